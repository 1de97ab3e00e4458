#include "gen/spec/yaml_tree.h"

#include "gen/base/characters.h"

#include <string.h>
#include <yaml.h>

typedef struct Anchor {
  const char *name;
  const Node *node;
} Anchor;

typedef struct Parser {
  yaml_parser_t yaml;
  yaml_event_t event;
  const Source *source;
  YamlKind kind;
  Diagnostics *diagnostics;
  Anchor *anchors;
  int anchor_count;
} Parser;

const Entry *find_entry(const Node *map, const char *key) {
  for (int i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
    if (strcmp(map->entries[i].key->text, key) == 0)
      return &map->entries[i];
  return NULL;
}

const Node *find_value(const Node *map, const char *key) {
  const Entry *entry = find_entry(map, key);
  return entry ? entry->value : NULL;
}

const char *joined_text(Arena *arena, const Node *node) {
  if (node->kind != NODE_LIST)
    return node->kind == NODE_SCALAR ? node->text : "{...}";
  enum { MOST_ITEMS = 32 }; /* Aliases could make a list's text huge. */
  Text text = text_new(arena);
  for (int i = 0; i < node->count && i < MOST_ITEMS; i++) {
    const Node *item = node->entries[i].value;
    text_printf(&text, "%s%s", i ? ", " : "",
                item->kind == NODE_LIST ? "[...]" : joined_text(arena, item));
  }
  text_printf(&text, "%s", node->count > MOST_ITEMS ? ", ..." : "");
  return text.data;
}

static Location locate(const Parser *parser, yaml_mark_t mark) {
  return (Location){parser->source, (int)mark.line + 1, (int)mark.column + 1};
}

/* libyaml gives an encoding error only as a byte offset. */
static Location locate_offset(const Parser *parser, size_t offset) {
  Location at = {parser->source, 1, 1};
  for (size_t i = 0; i < offset && i < parser->source->length; i++) {
    const bool newline = parser->source->text[i] == '\n';
    at.line += newline;
    at.column = newline ? 1 : at.column + 1;
  }
  return at;
}

/* YAML takes one for part of a word, and may stumble only lines later. */
static void note_lookalike(const Source *source, Diagnostics *diagnostics) {
  int line = 1, column = 0;
  bool in_comment = false;
  for (const char *c = after_bom(source); *c; c++) {
    const Lookalike *lookalike = in_comment ? NULL : lookalike_at(c);
    column += (*c & 0xC0) != 0x80;
    if (lookalike) {
      add_note(diagnostics, "line %d, column %d holds no plain character, but this: %s", line,
               column, lookalike->name);
      return;
    }
    in_comment |= *c == '#';
    if (*c == '\n') {
      line++;
      column = 0;
      in_comment = false;
    }
  }
}

static bool advance(Parser *parser) {
  yaml_event_delete(&parser->event);
  const yaml_parser_t *yaml = &parser->yaml;
  if (yaml_parser_parse(&parser->yaml, &parser->event))
    return true;
  if (yaml->error == YAML_READER_ERROR)
    return report(parser->diagnostics, locate_offset(parser, yaml->problem_offset),
                  "%s; save the file as UTF-8 text", yaml->problem);
  report(parser->diagnostics, locate(parser, yaml->problem_mark), "invalid YAML: %s",
         yaml->problem ? yaml->problem : "out of memory");
  if (yaml->context)
    add_note(parser->diagnostics, "%s that starts on line %zu", yaml->context,
             yaml->context_mark.line + 1);
  if (strstr(parser->source->text, "\n\t"))
    add_note(parser->diagnostics, "YAML is indented with spaces, and this file has tabs");
  note_lookalike(parser->source, parser->diagnostics);
  return false;
}

static bool append(Parser *parser, Node *parent, Entry entry) {
  PUSH(parser->diagnostics->arena, parent->entries, parent->count) = entry;
  parent->weight += entry.value->weight;
  if (entry.value->height >= parent->height)
    parent->height = entry.value->height + 1;
  if (parent->weight > MAX_YAML_NODES)
    return report(parser->diagnostics, parent->at,
                  "this expands to more than the limit of %d values", MAX_YAML_NODES);
  if (parent->height > MAX_YAML_DEPTH)
    return report(parser->diagnostics, parent->at, "this nests deeper than the limit of %d levels",
                  MAX_YAML_DEPTH);
  if (parent->kind == NODE_MAP && parent->count > MAX_YAML_KEYS)
    return report(parser->diagnostics, parent->at, "this has more than the limit of %d keys",
                  MAX_YAML_KEYS);
  return true;
}

static bool merge_map(Parser *parser, Node *map, const Node *from) {
  if (from->kind != NODE_MAP)
    return report(parser->diagnostics, from->at, "'<<' merges a mapping, or a list of mappings");
  for (int i = 0; i < from->count; i++)
    if (!find_entry(map, from->entries[i].key->text) && !append(parser, map, from->entries[i]))
      return false;
  return true;
}

static const Node *parse_node(Parser *parser, int depth);

static bool parse_list(Parser *parser, Node *list, int depth) {
  while (advance(parser)) {
    if (parser->event.type == YAML_SEQUENCE_END_EVENT)
      return true;
    const Node *item = parse_node(parser, depth + 1);
    if (!item || !append(parser, list, (Entry){NULL, item}))
      break;
  }
  return false;
}

static bool parse_map(Parser *parser, Node *map, int depth) {
  Entry merged = {0};
  for (;;) {
    if (!advance(parser))
      return false;
    if (parser->event.type == YAML_MAPPING_END_EVENT)
      break;
    const Node *key = parse_node(parser, depth + 1);
    const Node *value = key && advance(parser) ? parse_node(parser, depth + 1) : NULL;
    if (!value)
      return false;
    if (key->kind != NODE_SCALAR)
      return report(parser->diagnostics, key->at, "a key must be a plain word");
    const bool is_merge = strcmp(key->text, "<<") == 0;
    const Entry *old = is_merge && merged.key ? &merged : find_entry(map, key->text);
    if (old)
      report(parser->diagnostics, key->at, "duplicate key '%s'; it is first given on line %d",
             printable(parser->diagnostics->arena, key->text), old->key->at.line);
    else if (is_merge)
      merged = (Entry){key, value};
    else if (!append(parser, map, (Entry){key, value}))
      return false;
  }
  if (merged.value && merged.value->kind != NODE_LIST)
    return merge_map(parser, map, merged.value);
  for (int i = 0; merged.value && i < merged.value->count; i++)
    if (!merge_map(parser, map, merged.value->entries[i].value))
      return false;
  return true;
}

static const Node *resolve_alias(Parser *parser, Location at) {
  const char *name = (const char *)parser->event.data.alias.anchor;
  for (int i = parser->anchor_count - 1; i >= 0; i--)
    if (strcmp(parser->anchors[i].name, name) == 0)
      return parser->anchors[i].node;
  report(parser->diagnostics, at, "no anchor '&%s' is complete before this alias",
         printable(parser->diagnostics->arena, name));
  return NULL;
}

static const Node *parse_node(Parser *parser, int depth) {
  Arena *arena = parser->diagnostics->arena;
  const yaml_event_t *event = &parser->event;
  const Location at = locate(parser, event->start_mark);
  if (event->type == YAML_ALIAS_EVENT)
    return resolve_alias(parser, at);
  if (depth > MAX_YAML_DEPTH) {
    report(parser->diagnostics, at, "this nests deeper than the limit of %d levels",
           MAX_YAML_DEPTH);
    return NULL;
  }
  Node *node = NEW(arena, Node);
  *node = (Node){.at = at, .text = "", .weight = 1, .height = 1};
  node->kind = event->type == YAML_SCALAR_EVENT           ? NODE_SCALAR
               : event->type == YAML_SEQUENCE_START_EVENT ? NODE_LIST
                                                          : NODE_MAP;
  const yaml_char_t *label = node->kind == NODE_SCALAR ? event->data.scalar.anchor
                             : node->kind == NODE_LIST ? event->data.sequence_start.anchor
                                                       : event->data.mapping_start.anchor;
  const char *anchor = label ? arena_printf(arena, "%s", (const char *)label) : NULL;
  if (node->kind == NODE_SCALAR) {
    node->text =
        arena_copy(arena, (const char *)event->data.scalar.value, event->data.scalar.length);
    node->weight += (int)(event->data.scalar.length / 64);
    if (strlen(node->text) != event->data.scalar.length) {
      report(parser->diagnostics, at, "this text holds a NUL character");
      return NULL;
    }
  } else if (!(node->kind == NODE_LIST ? parse_list : parse_map)(parser, node, depth)) {
    return NULL;
  }
  if (anchor)
    PUSH(arena, parser->anchors, parser->anchor_count) = (Anchor){anchor, node};
  return node;
}

static const Node *parse_document(Parser *parser) {
  const Node *root = NULL;
  while (advance(parser)) {
    const yaml_event_type_t type = parser->event.type;
    if (type == YAML_STREAM_START_EVENT || type == YAML_DOCUMENT_START_EVENT ||
        type == YAML_DOCUMENT_END_EVENT)
      continue;
    if (type == YAML_STREAM_END_EVENT) {
      if (!root)
        report(parser->diagnostics, (Location){parser->source, 1, 1},
               "the %s is empty; it needs keys such as '%s'", parser->kind.name,
               parser->kind.example);
      return root;
    }
    if (type == YAML_SCALAR_EVENT && parser->event.data.scalar.length == 0)
      continue; /* A stray `---` makes an empty document. */
    if (root) {
      report(parser->diagnostics, locate(parser, parser->event.start_mark),
             "a second YAML document; use 'variants' or another file");
      return NULL;
    }
    root = parse_node(parser, 1);
    if (!root)
      break;
  }
  return NULL;
}

const Node *parse_yaml(const Source *source, YamlKind kind, Diagnostics *diagnostics) {
  Parser parser = {.source = source, .kind = kind, .diagnostics = diagnostics};
  if (!yaml_parser_initialize(&parser.yaml)) {
    report(diagnostics, (Location){source, 0, 0}, "out of memory");
    return NULL;
  }
  yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)source->text, source->length);
  const Node *root = parse_document(&parser);
  yaml_event_delete(&parser.event);
  yaml_parser_delete(&parser.yaml);
  if (!root || root->kind == NODE_MAP)
    return root;
  report(diagnostics, root->at,
         "a %s is a mapping of keys to values, such as '%s' (with a space after the colon)",
         kind.name, kind.example);
  note_lookalike(source, diagnostics);
  return NULL;
}
