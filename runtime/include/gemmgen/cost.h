/* The one cost model. The runtime picks kernels with it, the generator fills in what a spec leaves
 * out, and the tuner ranks candidates. Its constants are in gemmgen/cost_terms.h. */
#ifndef GEMMGEN_COST_H
#define GEMMGEN_COST_H

#include "gemmgen/grouped_cost.h"
#include "gemmgen/swapped_search.h"

#include <math.h>

/* What one operand asks of the memories. Times are for one K tile of one block. */
typedef struct gemmgen_operand_cost {
  double bytes, dram_us; /* These two are for the whole operand. */
  double sm_us, l2_us;
  double wait_us; /* Where threads have to carry the tile through their registers. */
} gemmgen_operand_cost;

/* The simt family, on operands that it need not convert. */
static inline bool gemmgen_is_plain_simt(const gemmgen_descriptor *kernel) {
  return kernel->a_dtype == GEMMGEN_F32 && kernel->order == GEMMGEN_FMA_CHAIN;
}

static inline gemmgen_operand_cost gemmgen_weigh_operand(const gemmgen_descriptor *kernel,
                                                         const gemmgen_gpu *gpu,
                                                         const gemmgen_workload *work, bool is_b) {
  const int box_bytes = (is_b ? kernel->b_box : kernel->a_box).swizzle_bytes,
            sharers = is_b ? kernel->cluster_m : kernel->cluster_n;
  const double element = gemmgen_bytes_of_value(kernel, is_b);
  const bool along_k = gemmgen_is_k_major(kernel, is_b),
             unaligned = gemmgen_is_unaligned(work, is_b),
             by_tma = gemmgen_loads_by_tma(kernel, is_b),
             copied = by_tma && (unaligned || gemmgen_compute_lookup(kernel->compute)->digits);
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
      gemmgen_smaller(by_tma ? box_bytes : INFINITY, (along_k ? depth : mean) * element);
  const double requests = lines * gemmgen_larger(128, run_bytes + skew) / run_bytes / sharers;

  gemmgen_operand_cost cost = {(double)size * (double)work->k * (double)work->batch * element, 0, 0,
                               0, 0};
  /* DRAM is at its best on long runs, which TMA makes of short ones by fetching ahead. */
  cost.dram_us = cost.bytes *
                 (gemmgen_terms.dram_read_share +
                  (by_tma ? gemmgen_terms.dram_tma_run_bytes / (along_k ? depth : mean) / element
                          : gemmgen_terms.dram_thread_run_bytes / run_bytes +
                                gemmgen_terms.dram_thread_skew_share * (skew > 0))) /
                 gpu->dram_bytes_per_us;
  const bool splits_sectors = skew > 96, in_words = skew <= 124;
  cost.l2_us = mean / widest *
               (gemmgen_terms.l2_request_ns * requests +
                gemmgen_terms.l2_split_sector_ns * splits_sectors * lines / sharers) /
               1e3 / gpu->sm_count;
  if (gemmgen_is_in_fp8(kernel)) {
    cost.dram_us *= gemmgen_terms.fp8_dram_share;
    cost.l2_us *= kernel->cluster_m * kernel->cluster_n > 1 ? gemmgen_terms.fp8_cluster_l2_share
                                                            : gemmgen_terms.fp8_l2_share;
  }
  if (gemmgen_is_plain_simt(kernel)) {
    /* What runs along K is copied by words anyway. */
    const bool is_slow = unaligned && !along_k && kernel->costs.copies_singly;
    cost.sm_us = lines_in_stage / 1e3 *
                 (is_slow ? gemmgen_terms.simt_looped_line_ns : gemmgen_terms.simt_line_ns);
    cost.l2_us *= gemmgen_terms.simt_l2_share;
    return cost;
  }
  if (by_tma) {
    if (element == 2 && work->batch == 1)
      cost.dram_us *= gemmgen_terms.dram_lone_tma_share;
    cost.sm_us =
        (gemmgen_terms.tma_line_ns * lines + gemmgen_terms.tma_request_ns * requests) / 1e3;
    /* TMA asks even for what is out of range, and a small operand lies in few of L2's slices. */
    const double filled =
        along_k
            ? mean / (double)extent
            : (double)work->k / (double)gemmgen_round_up(gemmgen_max(1, work->k), kernel->block_k);
    if (is_b || !gemmgen_has_edge_box(kernel))
      cost.l2_us += gemmgen_terms.l2_outside_line_ns *
                    (lines_in_stage - gemmgen_smaller(lines, filled * lines_in_stage)) / sharers /
                    1e3 / (1 + cost.bytes / gemmgen_terms.small_operand_bytes);
    return cost;
  }
  /* A kernel that is slow on unaligned rows has the leaner copy for aligned ones. */
  const double aligned_ns = kernel->costs.copies_singly ? gemmgen_terms.lean_copy_line_ns
                                                        : gemmgen_terms.aligned_copy_line_ns;
  cost.sm_us = (!unaligned ? aligned_ns
                : in_words ? gemmgen_terms.word_copy_line_ns
                           : gemmgen_terms.shifted_copy_line_ns) *
               lines_in_stage / 1e3;
  const double chunks = 8 * lines_in_stage / gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->threads;
  if (unaligned && kernel->costs.copies_singly)
    cost.wait_us = gemmgen_terms.single_chunk_us * chunks;
  else if (unaligned && !in_words)
    cost.wait_us = gemmgen_terms.four_chunks_us * ceil(chunks / 4) +
                   gemmgen_terms.shifting_us * lines_in_stage / 128;
  return cost;
}

/* What steps, C and an unaligned D add to a tile. */
static inline double gemmgen_steps_us(const gemmgen_descriptor *kernel,
                                      const gemmgen_workload *work) {
  const bool by_tma = kernel->d_box.columns != 0;
  const bool in_place =
      work->steps_in_place && gemmgen_method_of(kernel).unit == GEMMGEN_UNIT_WGMMA;
  const double for_steps = !work->step_count ? 0
                                             : (in_place ? gemmgen_terms.in_place_patch_cycles
                                                         : gemmgen_terms.general_patch_cycles) +
                                                   gemmgen_terms.step_cycles * work->step_count;
  return kernel->costs.patches *
         (for_steps + work->d_unaligned * by_tma * gemmgen_terms.unaligned_patch_cycles) /
         GEMMGEN_CYCLES_PER_US;
}

/* What adding up the slices of K costs. */
static inline double gemmgen_reduce_us(const gemmgen_gpu *gpu, gemmgen_split split, double outputs,
                                       double outputs_per_sm) {
  return split.reduce == GEMMGEN_REDUCE_IN_CLUSTER
             ? gemmgen_terms.cluster_reduce_us * outputs_per_sm / 1e4
         : split.reduce == GEMMGEN_REDUCE_BY_LAUNCH
             ? gemmgen_terms.reduce_launch_us + gemmgen_terms.reduce_slice_us * split.slices +
                   gemmgen_terms.partial_store_us * outputs_per_sm / 1e4 +
                   gemmgen_terms.reduce_passes * outputs * 4 * split.slices / gpu->dram_bytes_per_us
             : 0;
}

static inline double gemmgen_k_tile_wait_us(const gemmgen_descriptor *kernel, double carrying_us) {
  return carrying_us +
         (gemmgen_is_plain_simt(kernel) ? gemmgen_terms.simt_wait_share : 1) *
             gemmgen_larger(
                 gemmgen_terms.load_latency_us / (double)gemmgen_max(1, kernel->stages - 1),
                 gemmgen_terms.chain_share * kernel->costs.chain_cycles / GEMMGEN_CYCLES_PER_US);
}

static inline double gemmgen_tiles_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                      const gemmgen_workload *work, gemmgen_split split) {
  const bool by_tma = gemmgen_uses_tma(kernel);
  const gemmgen_tile_order *order = gemmgen_tile_order_of(kernel);
  const gemmgen_costs *costs = &kernel->costs;
  const int sharers = kernel->cluster_m * kernel->cluster_n,
            cluster = sharers * (split.reduce == GEMMGEN_REDUCE_IN_CLUSTER ? split.slices : 1);
  const int64_t sms = gemmgen_usable_sms(gpu, cluster);
  const int64_t blocks =
      order->count_items(gemmgen_tiling_of(kernel, work->m, work->n, work->batch, split.slices)) *
      sharers;
  const gemmgen_waves waves = order->waves(blocks, sms * costs->blocks_per_sm);
  const double k_tiles =
      (double)gemmgen_ceil_div(gemmgen_ceil_div(work->k, kernel->block_k), split.slices);

  const gemmgen_operand_cost a = gemmgen_weigh_operand(kernel, gpu, work, false),
                             b = gemmgen_weigh_operand(kernel, gpu, work, true);
  const double outputs = (double)work->m * (double)work->n * (double)work->batch,
               tile_outputs = (double)gemmgen_min(work->m, kernel->block_m) * kernel->block_n;
  const int out_bytes =
      gemmgen_dtype_bytes(kernel->out_dtype == GEMMGEN_ANY ? kernel->a_dtype : kernel->out_dtype);
  /* Each wave's output is written during the next. */
  const bool narrow_by_tma = by_tma && gemmgen_dtype_bytes(kernel->a_dtype) == 2,
             splits_lines = narrow_by_tma && work->n * out_bytes % 128;
  const double write_us = outputs * out_bytes / (double)waves.count / gpu->dram_bytes_per_us *
                          (1 + gemmgen_terms.split_line_write_share * splits_lines);
  const double dram_us =
      a.dram_us + b.dram_us +
      gemmgen_terms.overlapped_write_share * (double)(waves.count - 1) * write_us;
  const double product_us = k_tiles * costs->k_tile_cycles / GEMMGEN_CYCLES_PER_US;
  const bool is_paired = narrow_by_tma && costs->blocks_per_sm > 1 && blocks > sms;
  const double wait_us = gemmgen_k_tile_wait_us(kernel, a.wait_us + b.wait_us) +
                         is_paired * gemmgen_terms.paired_latency_us / kernel->stages;

  const double start_us = gemmgen_terms.tma_start_us * by_tma +
                          gemmgen_terms.cluster_start_us * (cluster > 1) +
                          gemmgen_terms.first_wait_share * (k_tiles > 1) * (a.wait_us + b.wait_us);
  const bool is_simt = gemmgen_is_plain_simt(kernel);
  const double between_waves_us =
      is_simt ? gemmgen_terms.simt_next_block_us +
                    gemmgen_terms.simt_block_output_us * tile_outputs / 1e4
      : order->persistent
          ? gemmgen_terms.next_tile_us / costs->blocks_per_sm +
                gemmgen_terms.finish_share * costs->finish_cycles / GEMMGEN_CYCLES_PER_US
          : (by_tma ? gemmgen_terms.next_tma_block_us : gemmgen_terms.next_block_us) +
                gemmgen_terms.block_output_us * tile_outputs / split.slices / 1e4;
  const double scales_us = gemmgen_is_in_fp8(kernel) *
                           (gemmgen_terms.fp8_start_us +
                            gemmgen_terms.fp8_output_us * (double)waves.count * tile_outputs / 1e4);
  double us = start_us + is_simt * gemmgen_terms.simt_start_us + scales_us +
              (double)waves.count * between_waves_us + gemmgen_terms.last_write_share * write_us;
  for (int last = 0; last < 2; last++) {
    const int64_t active = last ? waves.last : waves.usual;
    const double per_sm = (double)gemmgen_ceil_div(active, sms),
                 l2_us = (double)active * k_tiles * (a.l2_us + b.l2_us);
    const double limits[] = {per_sm * product_us, per_sm * k_tiles * (a.sm_us + b.sm_us), l2_us,
                             dram_us * (double)active / (double)blocks, k_tiles * wait_us};
    /* Traffic in L2 never quite hides: it takes power, and delays every load. */
    us += (last ? 1 : (double)(waves.count - 1)) *
          (gemmgen_soft_maximum(limits, sizeof limits / sizeof *limits) +
           gemmgen_terms.l2_exposed_share * l2_us);
  }
  /* Blocks that share a tile of B drift apart from wave to wave, unless the grid is persistent. */
  if (by_tma && !order->persistent && work->m > kernel->block_m)
    us += gemmgen_terms.drift_us * (double)(waves.count - 1);
  const double steps_us = gemmgen_steps_us(kernel, work);
  us += steps_us +
        (double)(waves.count - 1) * gemmgen_larger(0, steps_us - costs->hides_steps * product_us);
  return us + gemmgen_reduce_us(gpu, split, outputs, (double)waves.count * tile_outputs) +
         gemmgen_copies_us(kernel, gpu, work, a.bytes, b.bytes);
}

/* An edge strip is a launch of its own, with 32 x 32 tiles that each walk the whole of K. */
static inline double gemmgen_strip_us(const gemmgen_gpu *gpu, const gemmgen_workload *work,
                                      int64_t m, int64_t n) {
  const int64_t blocks = gemmgen_ceil_div(m, 32) * gemmgen_ceil_div(n, 32) * work->batch;
  return blocks ? gemmgen_terms.edge_strip_launch_us +
                      (double)gemmgen_ceil_div(blocks, gpu->sm_count) *
                          (gemmgen_terms.edge_strip_wave_us +
                           (double)work->k / gemmgen_terms.edge_strip_k_per_us)
                : 0;
}

/* What is left for the tiles with strips along M (bit 0 of `sides`) and along N (bit 1). */
static inline gemmgen_workload gemmgen_tiled_part(const gemmgen_descriptor *kernel,
                                                  const gemmgen_workload *work, int sides) {
  const int64_t height = (int64_t)kernel->block_m * kernel->cluster_m,
                width = (int64_t)kernel->block_n * kernel->cluster_n;
  gemmgen_workload tiled = *work;
  tiled.m -= (sides & 1) && work->m > height ? work->m % height : 0;
  tiled.n -= (sides & 2) && work->n > width ? work->n % width : 0;
  return tiled;
}

static inline gemmgen_split gemmgen_with_best_strips(const gemmgen_descriptor *kernel,
                                                     const gemmgen_gpu *gpu,
                                                     const gemmgen_workload *work,
                                                     gemmgen_split split) {
  split.predicted_us = INFINITY;
  for (int sides = kernel->edges == GEMMGEN_SPLIT_EDGES ? 3 : 0;
       sides <= (kernel->edges == GEMMGEN_MASK_EDGES ? 0 : 3); sides++) {
    const gemmgen_workload tiled = gemmgen_tiled_part(kernel, work, sides);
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

/* Settles the strips of a split whose slices are set, and predicts its time. */
static inline gemmgen_split gemmgen_predict(const gemmgen_descriptor *kernel,
                                            const gemmgen_gpu *gpu, const gemmgen_workload *work,
                                            gemmgen_split split) {
  if (!gemmgen_is_swapped(kernel))
    return gemmgen_with_best_strips(kernel, gpu, work, split);
  return (gemmgen_grouping_of(kernel) ? gemmgen_predict_groups : gemmgen_predict_geometry)(
      kernel, gpu, work, &split.geometry);
}

/* gemmgen_tiles_us as if the work spread evenly, and slices of K met at no cost. */
static inline double gemmgen_even_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                     const gemmgen_workload *whole, int slices) {
  const gemmgen_workload work =
      gemmgen_tiled_part(kernel, whole, kernel->edges == GEMMGEN_MASK_EDGES ? 0 : 3);
  const gemmgen_operand_cost a = gemmgen_weigh_operand(kernel, gpu, &work, false),
                             b = gemmgen_weigh_operand(kernel, gpu, &work, true);
  const double tiles = (double)gemmgen_cluster_tiles(kernel, work.m, work.n) * (double)work.batch *
                       kernel->cluster_m * kernel->cluster_n,
               k_tiles = (double)gemmgen_ceil_div(work.k, kernel->block_k),
               depth = gemmgen_larger(1, k_tiles / slices),
               on_sm = gemmgen_larger(depth, tiles * k_tiles / gpu->sm_count),
               l2_us = tiles * k_tiles * (a.l2_us + b.l2_us);
  const double limits[] = {on_sm * kernel->costs.k_tile_cycles / GEMMGEN_CYCLES_PER_US,
                           on_sm * (a.sm_us + b.sm_us), l2_us, a.dram_us + b.dram_us,
                           depth * gemmgen_k_tile_wait_us(kernel, a.wait_us + b.wait_us)};
  const double start_us = gemmgen_uses_tma(kernel)                    ? gemmgen_terms.tma_start_us
                          : gemmgen_is_plain_simt(kernel)             ? gemmgen_terms.simt_start_us
                          : gemmgen_tile_order_of(kernel)->persistent ? 0
                                                                      : gemmgen_terms.next_block_us;
  return start_us + gemmgen_soft_maximum(limits, sizeof limits / sizeof *limits) +
         gemmgen_terms.l2_exposed_share * l2_us +
         gemmgen_copies_us(kernel, gpu, &work, a.bytes, b.bytes);
}

/* A cheap figure that no split of at most `max_slices` gets under. */
static inline double gemmgen_least_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                      const gemmgen_workload *work, int max_slices) {
  return gemmgen_is_swapped(kernel)
             ? gemmgen_least_geometry_us(kernel, gpu, work)
             : gemmgen_even_us(kernel, gpu, work, (int)gemmgen_min(max_slices, kernel->max_split));
}

/* What gemmgen_best_split gives, if that is under the ceiling. Otherwise 0 slices, or some split
 * that is not under it. */
static inline gemmgen_split gemmgen_best_split_under(const gemmgen_descriptor *kernel,
                                                     const gemmgen_gpu *gpu,
                                                     const gemmgen_workload *work, int reduce,
                                                     int max_slices, double ceiling_us) {
  reduce &= kernel->reduce;
  if (gemmgen_is_swapped(kernel))
    return gemmgen_grouping_of(kernel)
               ? gemmgen_best_for_groups(kernel, gpu, work)
               : gemmgen_best_geometry(kernel, gpu, work, reduce, max_slices, ceiling_us);
  const double least_us = kernel->max_split > kernel->min_split
                              ? gemmgen_least_us(kernel, gpu, work, max_slices)
                              : 0,
               outputs = (double)work->m * (double)work->n * (double)work->batch;
  gemmgen_split best = gemmgen_split_into(0);
  for (int slices = kernel->min_split; slices <= kernel->max_split && slices <= max_slices;
       slices += slices < 6    ? 1
                 : slices == 6 ? 2
                               : slices) {
    gemmgen_split split = gemmgen_split_into(slices);
    if (slices > 1) {
      const bool in_cluster = (reduce & GEMMGEN_REDUCE_IN_CLUSTER) &&
                              slices * kernel->cluster_m * kernel->cluster_n <= GEMMGEN_MAX_CLUSTER;
      split.reduce = in_cluster ? GEMMGEN_REDUCE_IN_CLUSTER : reduce & GEMMGEN_REDUCE_BY_LAUNCH;
      if (!split.reduce || least_us + gemmgen_reduce_us(gpu, split, outputs, 0) >
                               gemmgen_smaller(ceiling_us, best.predicted_us))
        continue;
    }
    split = gemmgen_with_best_strips(kernel, gpu, work, split);
    if (!best.slices || split.predicted_us < best.predicted_us)
      best = split;
  }
  return best;
}

/* The cheapest split of at most `max_slices` among the `reduce` methods; 0 slices if none is. */
static inline gemmgen_split gemmgen_best_split(const gemmgen_descriptor *kernel,
                                               const gemmgen_gpu *gpu, const gemmgen_workload *work,
                                               int reduce, int max_slices) {
  return gemmgen_best_split_under(kernel, gpu, work, reduce, max_slices, INFINITY);
}

/* For a kernel that is not swapped: just so many slices, or 0 if `reduce` cannot add them up. */
static inline gemmgen_split gemmgen_given_split(const gemmgen_descriptor *kernel,
                                                const gemmgen_gpu *gpu,
                                                const gemmgen_workload *work, int reduce,
                                                int32_t slices) {
  gemmgen_descriptor fixed = *kernel;
  fixed.min_split = slices;
  gemmgen_split split = gemmgen_best_split(&fixed, gpu, work, reduce, slices);
  split.geometry.split_k = slices;
  return split;
}

#endif
