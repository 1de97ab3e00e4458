/* Expands a spec's `variants` key into one tree for each kernel. */
#ifndef GEMMGEN_GEN_SPEC_VARIANTS_H
#define GEMMGEN_GEN_SPEC_VARIANTS_H

#include "gen/spec/yaml_tree.h"

enum { MAX_VARIANTS = 256 };

typedef struct Variant {
  const Node *root;
  const char *suffix; /* For the kernel's name: empty, or it starts with '_'. */
} Variant;

typedef struct Variants {
  Variant *items;
  int count;
} Variants;

Variants expand_variants(const Node *root, Diagnostics *diagnostics);

#endif
