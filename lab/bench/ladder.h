/* The teaching kernels of specs/ladder, and the table that compares each with the one before. */
#ifndef GEMMGEN_LAB_BENCH_LADDER_H
#define GEMMGEN_LAB_BENCH_LADDER_H

#include "lab/bench/results.h"

typedef struct Rungs {
  gemmgen_kernel **items;
  int count;
} Rungs;

/* The built-in kernels named ladder_*, lowest first. */
Rungs find_rungs(Arena *arena);

/* The rungs' results at one shape. */
const char *ladder_text(Arena *arena, const Result *results, int count, const Datasheet *sheet);

#endif
