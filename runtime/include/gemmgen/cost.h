/* The one cost model. The runtime picks kernels with it, the generator fills in what a spec leaves
 * out, and the tuner ranks candidates. Its constants were fitted to an H100. */
#ifndef GEMMGEN_COST_H
#define GEMMGEN_COST_H

#include "gemmgen/descriptor.h"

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
} gemmgen_workload;

/* How K is divided, and where the slices meet (0 when there is one). */
typedef struct gemmgen_split {
  int32_t slices, reduce;
  double predicted_us;
} gemmgen_split;

static inline int64_t gemmgen_cluster_tiles(const gemmgen_descriptor *kernel, int64_t m, int64_t n) {
  return gemmgen_ceil_div(m, (int64_t)kernel->block_m * kernel->cluster_m) *
         gemmgen_ceil_div(n, (int64_t)kernel->block_n * kernel->cluster_n);
}

static inline double gemmgen_larger(double a, double b) { return a > b ? a : b; }

static inline double gemmgen_predict_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                        const gemmgen_workload *work, gemmgen_split split) {
  const double cycles_per_us = 1600, sm_bytes_per_us = 75e3, l2_bytes_per_us = 42e3 * gpu->sm_count;
  const gemmgen_costs *costs = &kernel->costs;
  const int element = gemmgen_dtype_bytes(kernel->b_dtype);
  const int sharers = kernel->cluster_m * kernel->cluster_n;
  const int cluster = sharers * (split.reduce == GEMMGEN_REDUCE_IN_CLUSTER ? split.slices : 1);
  /* A cluster lives in one GPC, and the larger it is the more SMs are left over. */
  const int64_t sms = gemmgen_max(1, cluster > 2 ? gpu->sm_count * 10 / 11 : gpu->sm_count);
  const int64_t blocks =
      gemmgen_cluster_tiles(kernel, work->m, work->n) * work->batch * sharers * split.slices;
  const double k_tiles =
      (double)gemmgen_ceil_div(gemmgen_ceil_div(work->k, kernel->block_k), split.slices);
  const double per_sm = (double)gemmgen_ceil_div(blocks, sms);
  const double waves = (double)gemmgen_ceil_div(blocks, sms * costs->blocks_per_sm);

  const double a_tile = (double)gemmgen_min(work->m, kernel->block_m) * kernel->block_k * element;
  const double b_tile = (double)gemmgen_min(work->n, kernel->block_n) * kernel->block_k * element;
  const double a_bytes = (double)work->m * (double)work->k * (double)work->batch * element;
  const double b_bytes = (double)work->n * (double)work->k * (double)work->batch * element;
  const double outputs = (double)work->m * (double)work->n * (double)work->batch;
  const bool repacks = kernel->a_box.columns != 0;
  const bool slow_loads = !repacks && (work->a_unaligned || work->b_unaligned);

  const double math = per_sm * k_tiles * costs->k_tile_cycles / cycles_per_us;
  /* TMA fills a row that is out of range more slowly than it loads one. */
  const double filled = repacks ? (double)kernel->block_m * kernel->block_k * element - a_tile : 0;
  const double feed = per_sm * k_tiles * (a_tile + b_tile + 2.5 * filled) / sm_bytes_per_us;
  const double l2 = (double)blocks * k_tiles *
                    (a_tile / kernel->cluster_n + b_tile / kernel->cluster_m) / l2_bytes_per_us;
  const double dram = (a_bytes + b_bytes + outputs * gemmgen_dtype_bytes(kernel->out_dtype)) /
                      gpu->dram_bytes_per_us;
  const double load_wait = slow_loads ? 2.0 : 0.9 / (double)gemmgen_max(1, kernel->stages - 1);
  const double latency = waves * k_tiles * gemmgen_larger(load_wait, costs->chain_cycles / cycles_per_us);

  /* The slowest resource sets the time, and the others get a little in its way. */
  const double slowest =
      gemmgen_larger(gemmgen_larger(gemmgen_larger(math, feed), gemmgen_larger(l2, dram)), latency);
  double us = 1.5 + slowest + 0.04 * (math + feed + l2 + dram + latency - slowest) +
              waves * costs->finish_cycles / cycles_per_us;
  if (split.reduce == GEMMGEN_REDUCE_IN_CLUSTER)
    us += waves * (0.6 + (double)gemmgen_min(work->m, kernel->block_m) * kernel->block_n * 4 / 40e3);
  if (split.reduce == GEMMGEN_REDUCE_BY_LAUNCH)
    us += 2.0 + 2 * outputs * 4 * split.slices / gpu->dram_bytes_per_us;
  if (repacks && (work->a_unaligned || work->b_unaligned))
    us += 2.0 + 2 * (work->a_unaligned * a_bytes + work->b_unaligned * b_bytes) / gpu->dram_bytes_per_us;
  return us;
}

/* The cheapest split of at most `max_slices` among the `reduce` methods; 0 slices if none is. */
static inline gemmgen_split gemmgen_best_split(const gemmgen_descriptor *kernel,
                                               const gemmgen_gpu *gpu, const gemmgen_workload *work,
                                               int reduce, int max_slices) {
  gemmgen_split best = {0, 0, 0};
  reduce &= kernel->reduce;
  for (int slices = kernel->min_split; slices <= kernel->max_split && slices <= max_slices;
       slices *= 2) {
    gemmgen_split split = {slices, 0, 0};
    if (slices > 1) {
      const bool in_cluster = (reduce & GEMMGEN_REDUCE_IN_CLUSTER) &&
                              slices * kernel->cluster_m * kernel->cluster_n <= GEMMGEN_MAX_CLUSTER;
      split.reduce = in_cluster ? GEMMGEN_REDUCE_IN_CLUSTER : reduce & GEMMGEN_REDUCE_BY_LAUNCH;
      if (!split.reduce)
        continue;
    }
    split.predicted_us = gemmgen_predict_us(kernel, gpu, work, split);
    if (!best.slices || split.predicted_us < best.predicted_us)
      best = split;
  }
  return best;
}

#endif
