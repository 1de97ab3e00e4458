/* The search for one shape's fastest spec. */
#ifndef GEMMGEN_LAB_TUNE_TUNER_H
#define GEMMGEN_LAB_TUNE_TUNER_H

#include "gen/plan/family.h"
#include "lab/tune/log.h"
#include "lab/tune/worker.h"

typedef struct Tuner {
  Worker worker;
  Log log;
  Diagnostics *diagnostics;
  Options lists[KEY_COUNT];
  int candidates;    /* How many to screen, in the cost model's order. */
  int shard, shards; /* With more than one shard, a run only screens. */
  bool constant_weights;
} Tuner;

/* Returns the winner as a commented spec, or NULL: after an error, or for a shard. `seconds` may be
 * INFINITY. */
const char *tune_shape(Tuner *tuner, const Spec *spec, const Shape *shape, double seconds);

#endif
