/* The one cost model. The runtime picks kernels with it, the generator fills in what a spec leaves
 * out, and the tuner ranks candidates. Its constants were fitted to an H100. */
#ifndef GEMMGEN_COST_H
#define GEMMGEN_COST_H

#include "gemmgen/descriptor.h"

#include <math.h>

#define GEMMGEN_CYCLES_PER_US 1630.0 /* Under load. */
#define GEMMGEN_L2_BYTES_PER_SM_US 90e3

typedef struct gemmgen_gpu {
  int32_t arch; /* Compute capability, such as 90. */
  int32_t sm_count;
  int32_t shared_bytes_per_block;
  double dram_bytes_per_us;
} gemmgen_gpu;

static inline bool gemmgen_is_native(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu) {
  for (int i = 0; i < GEMMGEN_MAX_ARCHS && kernel->archs[i]; i++)
    if (kernel->archs[i] == gpu->arch)
      return true;
  return false;
}

static inline bool gemmgen_runs_on(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu) {
  return (gemmgen_is_native(kernel, gpu) || (kernel->ptx_arch && gpu->arch >= kernel->ptx_arch)) &&
         gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->shared_bytes <= gpu->shared_bytes_per_block;
}

typedef struct gemmgen_workload {
  int64_t m, n, k, batch;
  bool a_unaligned, b_unaligned;
  int32_t step_count; /* Reading C counts as a step, and so does a D that TMA cannot write. */
  bool steps_in_place;
} gemmgen_workload;

/* How the work is divided: K into slices, which meet as `reduce` says (0 when there is one); and D
 * into a tiled part and strips. */
typedef struct gemmgen_split {
  int32_t slices, reduce;
  int64_t tiled_m, tiled_n;
  double predicted_us;
} gemmgen_split;

static inline int64_t gemmgen_cluster_tiles(const gemmgen_descriptor *kernel, int64_t m,
                                            int64_t n) {
  return gemmgen_ceil_div(m, (int64_t)kernel->block_m * kernel->cluster_m) *
         gemmgen_ceil_div(n, (int64_t)kernel->block_n * kernel->cluster_n);
}

static inline double gemmgen_larger(double a, double b) { return a > b ? a : b; }

/* The slowest resource sets the time, and those that come close get in its way: the 8-norm. */
static inline double gemmgen_soft_maximum(const double *times, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) {
    const double square = times[i] * times[i], fourth = square * square;
    sum += fourth * fourth;
  }
  return sqrt(sqrt(sqrt(sum)));
}

/* A cluster lives in one GPC, and some of each GPC's SMs are left over. */
static inline int64_t gemmgen_usable_sms(const gemmgen_gpu *gpu, int cluster) {
  static const int of_132[GEMMGEN_MAX_CLUSTER + 1] = {132, 132, 132, 114, 120, 110, 102, 105, 120};
  return gemmgen_max(cluster,
                     gpu->sm_count * of_132[gemmgen_min(cluster, GEMMGEN_MAX_CLUSTER)] / 132);
}

static inline double gemmgen_tiles_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                      const gemmgen_workload *work, gemmgen_split split) {
  const bool by_tma = kernel->a_box.columns != 0,
             guarded = gemmgen_compute_lookup(kernel->compute)->guarded_dtype != 0,
             unaligned = !guarded && (work->a_unaligned || work->b_unaligned);
  const double cycles_per_us = GEMMGEN_CYCLES_PER_US, sm_bytes_per_us = by_tma ? 99e3 : 61e3,
               l2_bytes_per_us = GEMMGEN_L2_BYTES_PER_SM_US * gpu->sm_count;
  const gemmgen_costs *costs = &kernel->costs;
  const int element = gemmgen_dtype_bytes(gemmgen_staged_dtype(kernel->b_dtype, kernel->compute)),
            sharers = kernel->cluster_m * kernel->cluster_n;
  const int64_t sms = gemmgen_usable_sms(
      gpu, sharers * (split.reduce == GEMMGEN_REDUCE_IN_CLUSTER ? split.slices : 1));
  const int64_t blocks =
      gemmgen_cluster_tiles(kernel, work->m, work->n) * work->batch * sharers * split.slices;
  const int64_t slots = sms * costs->blocks_per_sm, waves = gemmgen_ceil_div(blocks, slots);
  const double k_tiles =
      (double)gemmgen_ceil_div(gemmgen_ceil_div(work->k, kernel->block_k), split.slices);

  const double rows = (double)gemmgen_min(work->m, kernel->block_m),
               row_bytes = kernel->block_k * element;
  const double a_tile = rows * row_bytes,
               b_tile = (double)gemmgen_min(work->n, kernel->block_n) * row_bytes;
  /* TMA fills a row that is out of range more slowly than it loads one. */
  const double filled = by_tma ? 3 * (kernel->block_m - rows) * row_bytes : 0;
  const double a_bytes = (double)work->m * (double)work->k * (double)work->batch * element;
  const double b_bytes = (double)work->n * (double)work->k * (double)work->batch * element;
  const double outputs = (double)work->m * (double)work->n * (double)work->batch;
  const double dram_us = (a_bytes + b_bytes) * (0.97 + 9 / row_bytes) / gpu->dram_bytes_per_us;
  const double load_wait_us =
      unaligned && !by_tma ? 2.0 : 1.06 / (double)gemmgen_max(1, kernel->stages - 1);

  /* All waves but the last are full, except that a persistent grid is cut so that they are even. */
  const bool even = gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->grid == GEMMGEN_GRID_PERSISTENT;
  const int64_t usual = even ? gemmgen_ceil_div(blocks, waves) : slots;
  double us = 1.6 + (double)waves * 0.22 * costs->finish_cycles / cycles_per_us +
              outputs * gemmgen_dtype_bytes(kernel->out_dtype) / (double)waves /
                  (1.2 * gpu->dram_bytes_per_us);
  for (int last = 0; last < 2; last++) {
    const int64_t active = last && !even ? blocks - (waves - 1) * slots : usual;
    const double per_sm = (double)gemmgen_ceil_div(active, sms);
    const double limits[] = {
        per_sm * k_tiles * costs->k_tile_cycles / cycles_per_us,
        per_sm * k_tiles * (a_tile + b_tile + filled) / sm_bytes_per_us,
        (double)active * k_tiles * (a_tile / kernel->cluster_n + b_tile / kernel->cluster_m) /
            l2_bytes_per_us,
        dram_us * (double)active / (double)blocks,
        k_tiles * gemmgen_larger(load_wait_us, 0.47 * costs->chain_cycles / cycles_per_us)};
    us += (last ? 1 : (double)(waves - 1)) *
          gemmgen_soft_maximum(limits, sizeof limits / sizeof *limits);
  }
  /* Blocks that share a tile of B drift apart from wave to wave, unless the grid is persistent. */
  if (by_tma && !even && work->m > kernel->block_m)
    us += 1.5 * (double)(waves - 1);
  const double steps_us =
      !work->step_count ? 0
                        : costs->patches *
                              (work->steps_in_place && by_tma ? 120.0 * work->step_count
                                                              : 700.0 + 150 * work->step_count) /
                              cycles_per_us;
  const double hidden_us = costs->hides_steps ? k_tiles * costs->k_tile_cycles / cycles_per_us : 0;
  us += steps_us + (double)(waves - 1) * gemmgen_larger(0, steps_us - hidden_us);
  if (split.reduce == GEMMGEN_REDUCE_IN_CLUSTER)
    us += (double)waves * (0.3 + rows * kernel->block_n * 4 / 29e3);
  if (split.reduce == GEMMGEN_REDUCE_BY_LAUNCH)
    us += 3.8 + 2.4 * outputs * 4 * split.slices / gpu->dram_bytes_per_us;
  if (guarded) /* Two more launches; the operands are read twice in FP32 and written once. */
    us += 6 + 5 * (a_bytes + b_bytes) / gpu->dram_bytes_per_us;
  if (by_tma && unaligned)
    us += 3 +
          2 * (work->a_unaligned * a_bytes + work->b_unaligned * b_bytes) / gpu->dram_bytes_per_us;
  return us;
}

/* A strip is a launch of its own, with 32 x 32 tiles that each walk the whole of K. */
static inline double gemmgen_strip_us(const gemmgen_gpu *gpu, const gemmgen_workload *work,
                                      int64_t m, int64_t n) {
  const int64_t blocks = gemmgen_ceil_div(m, 32) * gemmgen_ceil_div(n, 32) * work->batch;
  return blocks ? 2 + (double)gemmgen_ceil_div(blocks, gpu->sm_count) * (1 + (double)work->k / 340)
                : 0;
}

/* Settles the strips of a split whose slices are set, and predicts its time. */
static inline gemmgen_split gemmgen_predict(const gemmgen_descriptor *kernel,
                                            const gemmgen_gpu *gpu, const gemmgen_workload *work,
                                            gemmgen_split split) {
  const int64_t spare_m = work->m % ((int64_t)kernel->block_m * kernel->cluster_m),
                spare_n = work->n % ((int64_t)kernel->block_n * kernel->cluster_n);
  split.predicted_us = INFINITY;
  for (int sides = kernel->edges == GEMMGEN_SPLIT_EDGES ? 3 : 0;
       sides <= (kernel->edges == GEMMGEN_MASK_EDGES ? 0 : 3); sides++) {
    gemmgen_workload tiled = *work;
    tiled.m -= (sides & 1) && spare_m < work->m ? spare_m : 0;
    tiled.n -= (sides & 2) && spare_n < work->n ? spare_n : 0;
    const double us = gemmgen_tiles_us(kernel, gpu, &tiled, split) +
                      gemmgen_strip_us(gpu, work, work->m, work->n - tiled.n) +
                      gemmgen_strip_us(gpu, work, work->m - tiled.m, tiled.n);
    if (us < split.predicted_us || !split.tiled_m) {
      split.predicted_us = us;
      split.tiled_m = tiled.m;
      split.tiled_n = tiled.n;
    }
  }
  return split;
}

/* The cheapest split of at most `max_slices` among the `reduce` methods; 0 slices if none is. */
static inline gemmgen_split gemmgen_best_split(const gemmgen_descriptor *kernel,
                                               const gemmgen_gpu *gpu, const gemmgen_workload *work,
                                               int reduce, int max_slices) {
  gemmgen_split best = {0, 0, 0, 0, 0};
  reduce &= kernel->reduce;
  for (int slices = kernel->min_split; slices <= kernel->max_split && slices <= max_slices;
       slices += slices < 6    ? 1
                 : slices == 6 ? 2
                               : slices) {
    gemmgen_split split = {slices, 0, 0, 0, 0};
    if (slices > 1) {
      const bool in_cluster = (reduce & GEMMGEN_REDUCE_IN_CLUSTER) &&
                              slices * kernel->cluster_m * kernel->cluster_n <= GEMMGEN_MAX_CLUSTER;
      split.reduce = in_cluster ? GEMMGEN_REDUCE_IN_CLUSTER : reduce & GEMMGEN_REDUCE_BY_LAUNCH;
      if (!split.reduce)
        continue;
    }
    split = gemmgen_predict(kernel, gpu, work, split);
    if (!best.slices || split.predicted_us < best.predicted_us)
      best = split;
  }
  return best;
}

#endif
