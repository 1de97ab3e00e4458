/* The one cost model. The runtime picks kernels with it, the generator fills in what a spec leaves
 * out, and the tuner ranks candidates. Its constants were fitted to an H100. */
#ifndef GEMMGEN_COST_H
#define GEMMGEN_COST_H

#include "gemmgen/descriptor.h"

#include <math.h>

#define GEMMGEN_CYCLES_PER_US 1630.0 /* Under load. */
#define GEMMGEN_L2_BYTES_PER_SM_US 75e3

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
  int32_t step_count; /* Reading C counts as a step. */
  bool steps_in_place;
  bool d_unaligned;
  /* How far into a 128-byte line a row of A or B may start: 128 less the rows' alignment. */
  int32_t a_skew, b_skew;
} gemmgen_workload;

/* The skew of rows whose addresses have at most these bits set. */
static inline int32_t gemmgen_skew(uint64_t address_bits) {
  const uint32_t bits = (uint32_t)address_bits | 128;
  return (int32_t)(128 - (bits & (0 - bits)));
}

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

/* What one operand asks of the memories. Times are for one K tile of one block. */
typedef struct gemmgen_operand_cost {
  double bytes, dram_us; /* These two are for the whole operand. */
  double sm_us, l2_us;
  double wait_us; /* Where threads have to carry the tile through their registers. */
} gemmgen_operand_cost;

static inline gemmgen_operand_cost gemmgen_weigh_operand(const gemmgen_descriptor *kernel,
                                                         const gemmgen_gpu *gpu,
                                                         const gemmgen_workload *work, bool is_b) {
  const int box_bytes = (is_b ? kernel->b_box : kernel->a_box).swizzle_bytes,
            element = gemmgen_dtype_bytes(
                gemmgen_staged_dtype(is_b ? kernel->b_dtype : kernel->a_dtype, kernel->compute)),
            sharers = is_b ? kernel->cluster_m : kernel->cluster_n;
  const bool along_k = is_b ? kernel->b_layout != GEMMGEN_ROW_MAJOR
                            : kernel->a_layout != GEMMGEN_COL_MAJOR,
             unaligned = is_b ? work->b_unaligned : work->a_unaligned,
             copied =
                 box_bytes && (unaligned || gemmgen_compute_lookup(kernel->compute)->guarded_dtype);
  const int64_t size = gemmgen_max(1, is_b ? work->n : work->m),
                extent = is_b ? kernel->block_n : kernel->block_m;
  const int skew = copied ? 0 : is_b ? work->b_skew : work->a_skew;

  const double widest = (double)gemmgen_min(size, extent),
               mean = (double)size / (double)gemmgen_ceil_div(size, extent),
               depth = (double)gemmgen_max(1, gemmgen_min(work->k, kernel->block_k));
  const double lines = widest * depth * element / 128,
               lines_in_stage = (double)extent * kernel->block_k * element / 128;
  /* L2 serves a line at a time, so a run that straddles two lines costs it twice. */
  const double run_bytes =
      fmin(box_bytes ? box_bytes : INFINITY, (along_k ? depth : mean) * element);
  const double requests = lines * gemmgen_larger(128, run_bytes + skew) / run_bytes / sharers;

  gemmgen_operand_cost cost = {(double)size * (double)work->k * (double)work->batch * element, 0, 0,
                               0, 0};
  /* DRAM is at its best on long runs, which TMA makes of short ones by fetching ahead. */
  cost.dram_us = cost.bytes *
                 (0.92 + (box_bytes ? 5.5 / (along_k ? depth : mean) / element : 13 / run_bytes)) /
                 gpu->dram_bytes_per_us;
  const bool splits_sectors = skew > 96, in_words = skew <= 124;
  cost.l2_us = mean / widest * (0.78 * requests + 1.7 * splits_sectors * lines / sharers) / 1e3 /
               gpu->sm_count;
  if (box_bytes) {
    cost.sm_us = (1.14 * lines + 0.2 * requests) / 1e3;
    /* TMA asks even for what is out of range, and a small operand lies in few of L2's slices. */
    cost.l2_us += 0.047 * (lines_in_stage - lines) / sharers / 1e3 / (1 + cost.bytes / 4e6);
    return cost;
  }
  /* A kernel that is slow on unaligned rows has the leaner copy for aligned ones. */
  const double aligned_ns = kernel->costs.copies_singly ? 1.4 : 3.1;
  cost.sm_us = (!unaligned ? aligned_ns : in_words ? 5.5 : 5) * lines_in_stage / 1e3;
  const double chunks = 8 * lines_in_stage / gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->threads;
  if (unaligned && kernel->costs.copies_singly)
    cost.wait_us = 0.5 * chunks;
  else if (unaligned && !in_words)
    cost.wait_us = 0.29 * ceil(chunks / 4) + 0.37 * lines_in_stage / 128;
  return cost;
}

/* What steps, C and an unaligned D add to a tile. */
static inline double gemmgen_steps_us(const gemmgen_descriptor *kernel,
                                      const gemmgen_workload *work) {
  const bool by_tma = kernel->d_box.columns != 0;
  const bool in_place = work->steps_in_place && kernel->a_box.columns;
  const double for_steps = !work->step_count ? 0 : (in_place ? 150 : 700) + 150 * work->step_count;
  return kernel->costs.patches * (for_steps + work->d_unaligned * by_tma * 1100) /
         GEMMGEN_CYCLES_PER_US;
}

/* What adding up the slices of K costs. */
static inline double gemmgen_reduce_us(const gemmgen_gpu *gpu, gemmgen_split split, double outputs,
                                       double outputs_per_sm) {
  return split.reduce == GEMMGEN_REDUCE_IN_CLUSTER ? outputs_per_sm / 1e4
         : split.reduce == GEMMGEN_REDUCE_BY_LAUNCH
             ? 1.35 + 0.14 * split.slices + 0.67 * outputs_per_sm / 1e4 +
                   1.21 * outputs * 4 * split.slices / gpu->dram_bytes_per_us
             : 0;
}

/* What the launches before the product cost: the range guard's, or a repack. */
static inline double gemmgen_copies_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                       const gemmgen_workload *work, double a_bytes,
                                       double b_bytes) {
  if (gemmgen_compute_lookup(kernel->compute)->guarded_dtype)
    return 6 +
           5 * (a_bytes + b_bytes) / gpu->dram_bytes_per_us; /* Read twice in FP32, written once. */
  if (!kernel->a_box.columns || !(work->a_unaligned || work->b_unaligned))
    return 0;
  const int64_t rows =
      work->a_unaligned * (kernel->a_layout == GEMMGEN_ROW_MAJOR ? work->m : work->k) +
      work->b_unaligned * (kernel->b_layout == GEMMGEN_ROW_MAJOR ? work->k : work->n);
  return 3.5 + 2.19 * (double)rows / 1e4 +
         1.87 * (work->a_unaligned * a_bytes + work->b_unaligned * b_bytes) /
             gpu->dram_bytes_per_us;
}

static inline double gemmgen_tiles_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                      const gemmgen_workload *work, gemmgen_split split) {
  const bool by_tma = kernel->a_box.columns != 0;
  const gemmgen_costs *costs = &kernel->costs;
  const int sharers = kernel->cluster_m * kernel->cluster_n,
            cluster = sharers * (split.reduce == GEMMGEN_REDUCE_IN_CLUSTER ? split.slices : 1);
  const int64_t sms = gemmgen_usable_sms(gpu, cluster);
  const int64_t blocks =
      gemmgen_cluster_tiles(kernel, work->m, work->n) * work->batch * sharers * split.slices;
  const int64_t slots = sms * costs->blocks_per_sm, waves = gemmgen_ceil_div(blocks, slots);
  const double k_tiles =
      (double)gemmgen_ceil_div(gemmgen_ceil_div(work->k, kernel->block_k), split.slices);

  const gemmgen_operand_cost a = gemmgen_weigh_operand(kernel, gpu, work, false),
                             b = gemmgen_weigh_operand(kernel, gpu, work, true);
  const double outputs = (double)work->m * (double)work->n * (double)work->batch,
               tile_outputs = (double)gemmgen_min(work->m, kernel->block_m) * kernel->block_n;
  const int out_bytes =
      gemmgen_dtype_bytes(kernel->out_dtype == GEMMGEN_ANY ? kernel->a_dtype : kernel->out_dtype);
  /* Each wave's output is written during the next. */
  const double write_us = outputs * out_bytes / (double)waves / gpu->dram_bytes_per_us;
  const double dram_us = a.dram_us + b.dram_us + 1.29 * (double)(waves - 1) * write_us;
  const double product_us = k_tiles * costs->k_tile_cycles / GEMMGEN_CYCLES_PER_US;
  const double wait_us = a.wait_us + b.wait_us +
                         gemmgen_larger(0.98 / (double)gemmgen_max(1, kernel->stages - 1),
                                        0.47 * costs->chain_cycles / GEMMGEN_CYCLES_PER_US);

  /* All waves but the last are full, except that a persistent grid is cut so that they are even. */
  const bool even = gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->grid == GEMMGEN_GRID_PERSISTENT;
  const int64_t usual = even ? gemmgen_ceil_div(blocks, waves) : slots;
  const double start_us =
      1.2 * by_tma + 0.7 * (cluster > 1) + 0.57 * (k_tiles > 1) * (a.wait_us + b.wait_us);
  const double between_waves_us =
      even ? 0.34 / costs->blocks_per_sm + 0.14 * costs->finish_cycles / GEMMGEN_CYCLES_PER_US
           : (by_tma ? 0.55 : 1.86) + 2.8 * tile_outputs / split.slices / 1e4;
  double us = start_us + (double)waves * between_waves_us + 1.59 * write_us;
  for (int last = 0; last < 2; last++) {
    const int64_t active = last && !even ? blocks - (waves - 1) * slots : usual;
    const double per_sm = (double)gemmgen_ceil_div(active, sms),
                 l2_us = (double)active * k_tiles * (a.l2_us + b.l2_us);
    const double limits[] = {per_sm * product_us, per_sm * k_tiles * (a.sm_us + b.sm_us), l2_us,
                             dram_us * (double)active / (double)blocks, k_tiles * wait_us};
    /* Traffic in L2 never quite hides: it takes power, and delays every load. */
    us += (last ? 1 : (double)(waves - 1)) *
          (gemmgen_soft_maximum(limits, sizeof limits / sizeof *limits) + 0.2 * l2_us);
  }
  /* Blocks that share a tile of B drift apart from wave to wave, unless the grid is persistent. */
  if (by_tma && !even && work->m > kernel->block_m)
    us += 1.71 * (double)(waves - 1);
  const double steps_us = gemmgen_steps_us(kernel, work);
  us += steps_us +
        (double)(waves - 1) * gemmgen_larger(0, steps_us - costs->hides_steps * product_us);
  return us + gemmgen_reduce_us(gpu, split, outputs, (double)waves * tile_outputs) +
         gemmgen_copies_us(kernel, gpu, work, a.bytes, b.bytes);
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
