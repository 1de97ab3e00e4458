/* The cost of a swapped kernel in one geometry. */
#ifndef GEMMGEN_SWAPPED_COST_H
#define GEMMGEN_SWAPPED_COST_H

#include "gemmgen/copies_cost.h"
#include "gemmgen/geometry.h"

#include <math.h>

static inline double gemmgen_geometry_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                         const gemmgen_workload *work, const gemmgen_geometry *g) {
  const gemmgen_cost_terms *t = &gemmgen_terms;
  const gemmgen_items items = gemmgen_items_of(kernel, work, g);
  const int slices = gemmgen_cluster_slices(g), size = gemmgen_cluster_size(g),
            sharers = g->cluster_m * g->cluster_n;
  const int k_tiles = gemmgen_parts((int32_t)work->k, kernel->block_k);
  const int whole_waves = gemmgen_parts(items.whole, g->clusters),
            tail_waves = gemmgen_parts(items.tail, g->clusters);
  const double depth = (double)whole_waves * gemmgen_parts(k_tiles, slices) +
                       (double)tail_waves * gemmgen_parts(k_tiles, g->split_k);
  const double mean_depth = (double)items.tiles_m * items.tiles_n * (double)work->batch * sharers *
                            k_tiles / gpu->sm_count;
  const int per_sm = gemmgen_parts(g->clusters * size, (int32_t)gemmgen_usable_sms(gpu, size));
  double landing = 0, requests = 0, dram = 0, words = 0;
  for (int side = 0; side < 2; side++) {
    const gemmgen_panel p = gemmgen_panel_of(kernel, work->m, g, side);
    const bool by_words = gemmgen_is_copied_by_words(kernel, work, side);
    const int skew = gemmgen_is_repacked(kernel, work, side) ? 0
                     : side                                  ? work->b_skew
                                                             : work->a_skew;
    landing += p.landing_lines;
    words += by_words * p.stage_lines;
    requests += p.fetched_lines * (1 + t->swap_skew_share * skew / 128);
    dram += 2.0 * (double)(side ? work->n : work->m) * (double)work->k * (double)work->batch;
  }
  const double slabs = kernel->block_n / 64.0 * kernel->block_k / 64, rows = g->tile_rows;
  const double math = slabs * 2 * rows;
  const double outputs = (double)work->m * (double)work->n * (double)work->batch;
  const double limits[] = {
      depth * per_sm * math * t->swap_math_ns / 1e3,
      depth * per_sm * (slabs * (64 + rows) * t->swap_read_ns + landing * t->swap_write_ns) / 1e3,
      depth * per_sm * (landing * t->swap_landing_ns + requests * t->swap_request_ns + words * 2) /
          1e3,
      mean_depth * requests * t->swap_l2_ns / 1e3,
      (dram * t->swap_dram_share + outputs * work->out_bytes * t->swap_write_share) /
          gpu->dram_bytes_per_us,
      depth * t->swap_latency_us / (g->stages - 1),
      depth * t->swap_chain_us};
  double sum = 0;
  for (int i = 0; i < 7; i++) {
    const double square = limits[i] * limits[i], fourth = square * square;
    sum += fourth * fourth;
  }
  const int waves = whole_waves + tail_waves;
  const double tile = kernel->block_n * rows / 1e4;
  return sqrt(sqrt(sqrt(sum))) + limits[3] * t->swap_l2_exposed_share +
         mean_depth * math * t->swap_power_ns / 1e3 + t->swap_start_us +
         (size > 1) * t->swap_cluster_us +
         (kernel->swap.pingpong ? 2 : waves) * tile / slices * t->swap_finish_us +
         waves * t->swap_next_us + (slices > 1) * (t->swap_meet_us + tile * t->swap_exchange_us) +
         (items.tail > 0) * (2.5 + items.tail * sharers * tile * 4e4 * 2 / gpu->dram_bytes_per_us) +
         gemmgen_copies_us(kernel, gpu, work,
                           2.0 * (double)work->m * (double)work->k * (double)work->batch,
                           2.0 * (double)work->n * (double)work->k * (double)work->batch);
}

static inline gemmgen_split gemmgen_predict_geometry(const gemmgen_descriptor *kernel,
                                                     const gemmgen_gpu *gpu,
                                                     const gemmgen_workload *work,
                                                     const gemmgen_geometry *geometry) {
  const int32_t reduce = geometry->tail_tiles    ? GEMMGEN_REDUCE_BY_LAUNCH
                         : geometry->split_k > 1 ? GEMMGEN_REDUCE_IN_CLUSTER
                                                 : 0;
  const gemmgen_workload seen = gemmgen_as_seen(work, geometry->unswapped);
  const gemmgen_split split = {geometry->split_k,
                               reduce,
                               work->m,
                               work->n,
                               gemmgen_geometry_us(kernel, gpu, &seen, geometry),
                               *geometry};
  return split;
}

#endif
