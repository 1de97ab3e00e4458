/* Hardware counters, read through Nsight Compute. */
#ifndef GEMMGEN_LAB_PROFILE_COUNTERS_H
#define GEMMGEN_LAB_PROFILE_COUNTERS_H

#include "gen/base/diagnostics.h"
#include "gen/explain/bound.h"

/* Of one launch. Shares run from 0 to 1. */
typedef struct Counters {
  const char *entry;
  Load load;
  double occupancy;
  double conflicts;                /* Of the passes through shared memory. */
  double fma, integer, load_store; /* Of the instructions. */
  const char *stall;               /* What warps wait for most. */
} Counters;

typedef struct Launches {
  Counters *items;
  int count;
  const char *trouble; /* Why there are none. */
} Launches;

/* From the output of `ncu --csv --page raw`. Launches for edge strips are left out. */
Launches read_counters(Arena *arena, const char *output);

/* Runs a command under ncu, which counts the product launches between cudaProfilerStart and Stop.
 */
Launches count_launches(Arena *arena, char *const *command, int words);

#endif
