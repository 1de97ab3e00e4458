/* Writes JSON. A member's `name` is NULL inside an array. */
#ifndef GEMMGEN_GEN_BASE_JSON_H
#define GEMMGEN_GEN_BASE_JSON_H

#include "gen/base/arena.h"

#include <stdbool.h>

/* An object or an array that is still open. */
typedef struct Json {
  Text *out;
  int indent; /* Of the line that each member gets; 0 keeps them all on one. */
  bool is_array, has_members;
} Json;

Json json_begin(Text *out, int indent); /* An object that has no parent. */
Json json_object(Json *parent, const char *name);
Json json_array(Json *parent, const char *name, int indent);
void json_end(const Json *json);

void json_text(Json *json, const char *name, const char *text);

/* A whole number is written in full, and any other to `digits` significant digits. */
void json_number(Json *json, const char *name, double value, int digits);
void json_integer(Json *json, const char *name, long long value);

#endif
