/* gemmlab tune with no -o: a search for each problem's entry in the store. */
#ifndef GEMMGEN_LAB_TUNE_FILL_STORE_H
#define GEMMGEN_LAB_TUNE_FILL_STORE_H

#include "lab/tune/worker.h"

typedef struct Target {
  Spec spec;
  Shape shape;
  const char *path; /* Of its tuned spec. */
} Target;

typedef struct Filling {
  const char *store; /* Null for the default one. */
  double budget;     /* May be INFINITY. */
  bool constant_weights, again;
} Filling;

void fill_store(Worker *worker, const Target *targets, int count, Filling filling,
                Diagnostics *diagnostics);

Outcome search_in_worker(const Trial *trial);

#endif
