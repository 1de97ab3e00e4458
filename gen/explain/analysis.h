/* What a plan costs on one problem and one GPU. The time is that of gemmgen/cost.h, but never
 * less than the least traffic takes. */
#ifndef GEMMGEN_GEN_EXPLAIN_ANALYSIS_H
#define GEMMGEN_GEN_EXPLAIN_ANALYSIS_H

#include "gen/explain/bound.h"
#include "gen/explain/gpus.h"
#include "gen/plan/plan.h"

/* Packed operands. `dtype` and `out_dtype` count only where the kernel reads them from the call. */
typedef struct Question {
  const Datasheet *sheet;
  int64_t m, n, k, batch;
  bool reads_c;
  int dtype, out_dtype;
  const gemmgen_epilogue *steps; /* Of the call; NULL for those of the spec. */
} Question;

typedef struct Analysis {
  const Plan *plan;
  Question question;
  gemmgen_split split;
  gemmgen_descriptor kernel; /* With a swapped kernel's geometry written in. */
  TileWork tile_work;        /* For that tile. */
  double operations;
  double least_bytes, c_bytes;               /* The first holds the second only if C is read. */
  double dram_bytes, l2_bytes, shared_bytes; /* As planned. */
  double compute_floor_us, memory_floor_us;

  int blocks_per_sm;
  const char *occupancy_cap;
  double occupancy;

  int64_t blocks, waves;
  double k_tiles;  /* Of all blocks together. */
  double tile_use; /* Products that are wanted, of those that whole tiles form. */
  double wave_use; /* Blocks, of the places that the waves have for them. */

  double busy_us[UNIT_COUNT]; /* In the product's launch, for the average SM. */
  double predicted_us;
  double other_launches_share; /* Of that time: a repack, the range guard, a reduction, strips. */
} Analysis;

/* False if the GPU has no way to add up the plan's slices of K. */
bool analyse(const Plan *plan, Question question, Analysis *analysis);

/* The load during the product's launch, if the whole call takes this long. */
Load load_over(const Analysis *analysis, double us);

#endif
