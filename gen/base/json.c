#include "gen/base/json.h"

#include <math.h>

static void write_string(Text *out, const char *text) {
  text_printf(out, "\"");
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    text_printf(out,
                *c == '\n'                ? "\\n"
                : *c < ' '                ? "\\u%04x"
                : *c == '"' || *c == '\\' ? "\\%c"
                                          : "%c",
                *c);
  text_printf(out, "\"");
}

static Text *begin_member(Json *json, const char *name) {
  if (json->indent)
    text_printf(json->out, "%s\n%*s", json->has_members ? "," : "", json->indent, "");
  else if (json->has_members)
    text_printf(json->out, ", ");
  json->has_members = true;
  if (name) {
    write_string(json->out, name);
    text_printf(json->out, ": ");
  }
  return json->out;
}

Json json_begin(Text *out, int indent) {
  text_printf(out, "{");
  return (Json){.out = out, .indent = indent};
}

Json json_object(Json *parent, const char *name) {
  return json_begin(begin_member(parent, name), 0);
}

Json json_array(Json *parent, const char *name, int indent) {
  text_printf(begin_member(parent, name), "[");
  return (Json){.out = parent->out, .indent = indent, .is_array = true};
}

void json_end(const Json *json) {
  if (json->indent && !json->is_array)
    text_printf(json->out, "\n%*s", json->indent - 2, "");
  text_printf(json->out, json->is_array ? "]" : "}");
}

void json_text(Json *json, const char *name, const char *text) {
  write_string(begin_member(json, name), text);
}

void json_number(Json *json, const char *name, double value, int digits) {
  const bool whole = value == floor(value);
  text_printf(begin_member(json, name), whole ? "%.*f" : "%.*g", whole ? 0 : digits, value);
}

void json_integer(Json *json, const char *name, long long value) {
  text_printf(begin_member(json, name), "%lld", value);
}
