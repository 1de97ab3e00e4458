/* YAML as a tree of located nodes, with aliases and merge keys resolved, within limits. */
#ifndef GEMMGEN_GEN_SPEC_YAML_TREE_H
#define GEMMGEN_GEN_SPEC_YAML_TREE_H

#include "gen/base/diagnostics.h"

enum {
  MAX_YAML_BYTES = 64 * 1024,
  MAX_YAML_DEPTH = 16,
  MAX_YAML_NODES = 20000,
  MAX_YAML_KEYS = 64
};

typedef enum NodeKind { NODE_SCALAR, NODE_LIST, NODE_MAP } NodeKind;

typedef struct Node Node;

typedef struct Entry {
  const Node *key; /* A scalar; NULL in a list. */
  const Node *value;
} Entry;

struct Node {
  NodeKind kind;
  Location at;
  const char *text; /* Empty unless it is a scalar. */
  Entry *entries;
  int count;
  int weight, height; /* Nodes and levels, with aliases expanded. */
};

/* For messages: what the file is, and a line that it might have. */
typedef struct YamlKind {
  const char *name, *example;
} YamlKind;

/* NULL if the text is not one YAML mapping within the limits. */
const Node *parse_yaml(const Source *source, YamlKind kind, Diagnostics *diagnostics);

/* A list of numbers reads as they would in one word. */
const char *joined_text(Arena *arena, const Node *node);

const Entry *find_entry(const Node *map, const char *key);
const Node *find_value(const Node *map, const char *key);

#endif
