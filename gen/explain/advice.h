/* The changes to a spec that the cost model likes best. */
#ifndef GEMMGEN_GEN_EXPLAIN_ADVICE_H
#define GEMMGEN_GEN_EXPLAIN_ADVICE_H

#include "gen/explain/analysis.h"

typedef struct Change {
  const char *key;   /* "tile" stands for all three tiles. */
  const char *lines; /* YAML for that key, and for any others that have to follow it. */
  Spec spec;
  double predicted_us;
} Change;

enum { MOST_CHANGES = 3 };

typedef struct Advice {
  Change changes[MOST_CHANGES]; /* The best first, and at most one for each key. */
  int count;
} Advice;

Advice advise(Arena *arena, const Analysis *analysis);

#endif
