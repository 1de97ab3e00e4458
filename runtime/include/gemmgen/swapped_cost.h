/* The cost of a swapped kernel in one geometry. */
#ifndef GEMMGEN_SWAPPED_COST_H
#define GEMMGEN_SWAPPED_COST_H

#include "gemmgen/swapped_task.h"

/* L2 answers once when blocks in one GPC ask for the same line at about the same time, unless they
 * ask by multicast. This is what remains of a block's requests for a stage. */
static inline double gemmgen_merged_requests(const gemmgen_geometry *geometry,
                                             const gemmgen_spread *spread) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const double run =
      gemmgen_smaller((double)GEMMGEN_GPC_SMS * spread->per_sm / spread->size, geometry->clusters);
  const double tiles_m = spread->items.tiles_m, tiles_n = spread->items.tiles_n,
               band = spread->band;
  const double problems = gemmgen_larger(1, run / (tiles_m * tiles_n));
  const double distinct[] = {
      gemmgen_smaller(tiles_m, gemmgen_smaller(band, run) * (1 + (run - 1) / (band * tiles_n))),
      gemmgen_smaller(tiles_n, 1 + (run - 1) / band)};
  /* The GPCs that get a thin last band share least, and all wait for them. */
  const double last_band = spread->items.tiles_m % (int32_t)band,
               thinness = last_band > 0 ? gemmgen_larger(0, 1 - 2 * last_band / band) : 0;
  const double sharers[] = {spread->wave_width, spread->wave_height};
  const double placed_order = spread->slices > 1 ? terms->swap_placed_slices_order_share
                              : spread->size > 1 ? terms->swap_placed_pair_order_share
                                                 : terms->swap_placed_order_share;
  const double order =
      geometry->placed
          ? placed_order * gemmgen_larger(0, 1 - terms->swap_thin_band_share * thinness)
      : spread->size > 1 ? terms->swap_cluster_order_share
                         : terms->swap_block_order_share;
  const double chance = geometry->placed   ? 0
                        : spread->size > 1 ? terms->swap_cluster_chance_share
                                           : terms->swap_chance_share,
               drift = 1 + terms->swap_drift_share * spread->depth / (100.0 * spread->waves);
  double requests = 0;
  for (int side = 0; side < 2; side++) {
    const int32_t receivers = side ? geometry->cluster_m : geometry->cluster_n;
    if (receivers > 1) {
      requests += spread->fetched[side] * (receivers > 2 ? terms->swap_wide_multicast_share : 1);
      continue;
    }
    const double met = (run - 1) * (sharers[side] - 1);
    const double saved = order * gemmgen_larger(0, 1 - distinct[side] * problems / run) +
                         chance * met / (met + geometry->clusters),
                 skewed = 1 + terms->swap_skew_merge_share * (spread->requests[side] - 1);
    requests += spread->fetched[side] * gemmgen_larger(1 / run, 1 - saved / (drift * skewed));
  }
  return requests;
}

/* That share a port to L2, in a GPC that holds the rest back. One GPC is half as large as the
 * others. */
static inline double gemmgen_blocks_in_gpc(const gemmgen_geometry *geometry,
                                           const gemmgen_spread *spread) {
  const double full = GEMMGEN_GPC_SMS * spread->per_sm,
               mean = gemmgen_larger(spread->size,
                                     gemmgen_larger(spread->blocks / 8.0,
                                                    gemmgen_smaller(spread->blocks / 7.5, full))),
               fullest = gemmgen_smaller(full, spread->size * gemmgen_parts(geometry->clusters, 7)),
               dealt =
                   mean + gemmgen_terms.swap_fullest_gpc_share * gemmgen_larger(0, fullest - mean);
  /* A launch takes the SMs that the one before it left free, wherever those are. */
  const double crowded = spread->uneven > 0 ? gemmgen_terms.swap_uneven_gpc_share
                         : !geometry->placed && spread->size <= 2
                             ? gemmgen_terms.swap_small_grid_gpc_share
                             : 0;
  /* Past two clusters of 6 for each of the 8 GPCs, some GPC has three. */
  const bool has_three = spread->size == 6 && geometry->clusters > 2 * 8;
  return dealt + has_three * gemmgen_terms.swap_third_cluster_blocks +
         crowded * gemmgen_larger(0, gemmgen_smaller(GEMMGEN_GPC_SMS, spread->blocks) - dealt) +
         gemmgen_terms.swap_largest_gpc_share *
             gemmgen_larger(0, gemmgen_smaller(spread->blocks, 132) - 120) / 6;
}

static inline double gemmgen_reading_us(const gemmgen_task *task, const gemmgen_geometry *geometry,
                                        const gemmgen_spread *spread) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  /* Only what one cluster reads can be marked to leave L2 first. */
  const double crowding = geometry->placed && spread->size == 1 ? terms->swap_merged_crowding_share
                                                                : terms->swap_crowding_share,
               idle = gemmgen_larger(0, 1 - (double)spread->blocks / task->gpu->sm_count);
  return (task->dram_us[0] * (1 + crowding * (spread->items.tiles_n > 1)) +
          task->dram_us[1] * (1 + crowding * (spread->items.tiles_m > 1))) *
         (1 +
          (spread->size > 1 ? terms->swap_cluster_idle_dram_share : terms->swap_idle_dram_share) *
              idle);
}

/* From one tile's last product to the next one's first. */
static inline double gemmgen_pause_us(const gemmgen_task *task, const gemmgen_geometry *geometry,
                                      const gemmgen_spread *spread, double k_tiles_us) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  if (task->kernel->swap.pingpong) {
    const double curves_us = spread->pieces * task->curves_us,
                 finish_us = (spread->pieces_us - curves_us) * terms->swap_beside_share +
                             curves_us * terms->swap_curve_beside_share +
                             terms->swap_steps_beside_us *
                                 (task->work.step_count > 0 && task->kernel->epilogue.from_call);
    return terms->swap_turn_us + gemmgen_larger(0, finish_us - k_tiles_us / spread->waves) / 2;
  }
  const double sums = 1e-4 * task->kernel->block_n * geometry->tile_rows;
  return (terms->swap_next_us + spread->pieces_us + sums * terms->swap_next_sums_us) *
         (spread->per_sm > 1 ? terms->swap_paired_next_share : 1);
}

/* Where A runs along M and its columns share sectors, the chip takes a time for each cluster's
 * request at A's edge. A small A puts them all on a few lines. */
static inline double gemmgen_cut_sectors_us(const gemmgen_task *task,
                                            const gemmgen_spread *spread) {
  const gemmgen_workload *work = &task->work;
  if (gemmgen_is_k_major(task->kernel, 0) || task->skews[0] <= 96 || task->by_words[0])
    return 0;
  const double requests = (double)spread->items.tiles_n * (double)work->k * (double)work->batch,
               lines = task->bytes[0] / 128;
  return requests * (gemmgen_terms.swap_cut_sector_ns + gemmgen_terms.swap_cut_line_ns / lines) /
         1e3;
}

/* An operand with a row for each k has no shorter box for its last K tile. TMA asks for the missing
 * rows all in one place. */
static inline double gemmgen_past_k_us(const gemmgen_task *task, const gemmgen_spread *spread) {
  const gemmgen_descriptor *kernel = task->kernel;
  double lines = 0;
  for (int side = 0; side < 2; side++)
    lines += gemmgen_is_k_major(kernel, side) || task->by_words[side] ? 0 : spread->fetched[side];
  const double missing = task->k_tiles - (double)task->work.k / kernel->block_k,
               tiles = spread->mean_depth * task->gpu->sm_count / gemmgen_larger(1, task->k_tiles);
  return gemmgen_terms.swap_past_k_line_ns * lines * missing * tiles / 1e3 /
         (1 + (task->bytes[0] + task->bytes[1]) / gemmgen_terms.swap_past_k_bytes);
}

/* From the first load to the last product. */
static inline double gemmgen_loop_us(const gemmgen_task *task, const gemmgen_geometry *geometry,
                                     const gemmgen_spread *spread) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const gemmgen_descriptor *kernel = task->kernel;
  const double rows = geometry->tile_rows, on_sm = spread->depth * spread->per_sm / 1e3;
  const double math = gemmgen_math_cycles(task, rows),
               reads = task->slabs * (GEMMGEN_SLAB * kernel->swap.consumers_m + rows);
  double landing = 0, asked = 0, words = 0;
  for (int side = 0; side < 2; side++) {
    landing += spread->landing[side] *
               (1 + terms->swap_turned_line_share * !gemmgen_is_k_major(kernel, side) +
                terms->swap_landing_skew_share * (spread->requests[side] - 1));
    asked += spread->fetched[side];
    words += task->by_words[side] * spread->landing[side];
  }
  const double requests = gemmgen_merged_requests(geometry, spread);
  const double l2_us = spread->depth * gemmgen_blocks_in_gpc(geometry, spread) *
                       (requests * terms->swap_port_ns + landing * terms->swap_gpc_line_ns) / 1e3;
  /* A few rows of A lie in few of L2's slices, and every block asks those. */
  const double hot_us =
      spread->mean_depth * task->gpu->sm_count * spread->fetched[0] *
      (gemmgen_is_k_major(kernel, 0) ? terms->swap_slice_ns : terms->swap_turned_slice_ns) /
      (1e3 + 1e3 * (double)task->work.m * (double)task->work.batch * geometry->split_k *
                 gemmgen_lines_deep(kernel, 0));
  const double dram_us =
      gemmgen_reading_us(task, geometry, spread) +
      spread->write_us * terms->swap_write_share * (spread->waves - 1) / spread->waves;
  const bool multicast = spread->size > spread->slices;
  const double energy_us =
      spread->mean_depth *
          (math * terms->swap_math_energy_ns + landing * terms->swap_landing_energy_ns +
           requests * terms->swap_l2_energy_ns) /
          1e3 +
      dram_us * terms->swap_dram_energy_share;
  const double limits[] = {
      on_sm * (math * terms->swap_math_ns + task->slabs * terms->swap_slab_ns),
      on_sm * (reads * terms->swap_read_ns + landing * terms->swap_write_ns),
      on_sm *
          (landing * terms->swap_landing_ns + asked * terms->swap_request_ns +
           spread->beyond_share * terms->swap_edge_request_ns + words * terms->swap_word_line_ns),
      on_sm * task->widening_ns,
      l2_us,
      hot_us,
      gemmgen_cut_sectors_us(task, spread),
      spread->depth *
          (terms->swap_latency_us +
           terms->swap_busy_latency_us * gemmgen_smaller(1, dram_us / energy_us / 2) +
           multicast * terms->swap_multicast_latency_us +
           (words > 0) * terms->swap_word_latency_us) /
          gemmgen_larger(0.5, geometry->stages - terms->swap_held_stages),
      spread->depth *
          (terms->swap_chain_us + terms->swap_chain_step_us * gemmgen_lines_deep(kernel, 0) +
           terms->swap_chain_math_ns * math /
               (kernel->swap.consumers_m * kernel->swap.consumers_n) / 1e3)};
  const double k_tiles_us = gemmgen_soft_maximum(limits, sizeof limits / sizeof *limits),
               pauses_us =
                   (spread->waves - 1) * gemmgen_pause_us(task, geometry, spread, k_tiles_us),
               exposed_us = terms->swap_exposed_next_share * pauses_us;
  const double stores_us = terms->swap_store_us * 1e-4 * spread->write_us *
                           task->gpu->dram_bytes_per_us / spread->blocks * (spread->waves - 1) /
                           spread->waves;
  /* While the consumers pause between tiles, the ring fills and the chip cools. */
  const double whole[] = {
      k_tiles_us + pauses_us, dram_us + exposed_us,
      energy_us * (1 + terms->swap_idle_energy_share *
                           gemmgen_larger(0, 1 - (double)spread->blocks / task->gpu->sm_count)) +
          exposed_us,
      stores_us, kernel->swap.pingpong ? 0 : (spread->waves - 1) * terms->swap_least_tile_us};
  return gemmgen_soft_maximum(whole, sizeof whole / sizeof *whole) +
         spread->uneven * terms->swap_uneven_dram_share *
             gemmgen_smaller(GEMMGEN_UNEVEN_US, dram_us) +
         gemmgen_past_k_us(task, spread) + terms->swap_l2_exposed_share * l2_us +
         terms->swap_first_line_ns * landing / 1e3;
}

/* From the last product to D. */
static inline double gemmgen_finishing_us(const gemmgen_task *task,
                                          const gemmgen_geometry *geometry,
                                          const gemmgen_spread *spread) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const double sums = 1e-4 * task->kernel->block_n * geometry->tile_rows;
  double us = spread->pieces_us + terms->swap_last_write_share * spread->write_us / spread->waves;
  if (spread->slices > 1)
    us += terms->swap_meet_us + terms->swap_meet_slice_us * spread->slices +
          sums * spread->per_sm *
              (terms->swap_inbox_us + terms->swap_send_us * (spread->slices - 1) / spread->slices);
  if (spread->items.tail) {
    const double filled = gemmgen_smaller(1, (double)task->work.m / geometry->tile_rows);
    us += terms->swap_tail_us + terms->swap_tail_slice_us * geometry->split_k +
          gemmgen_parts(spread->items.tail, geometry->clusters) * spread->pieces *
              terms->swap_tail_piece_us +
          terms->swap_tail_passes * filled * spread->items.tail * spread->size * sums * 4e4 /
              task->gpu->dram_bytes_per_us;
  }
  return us;
}

static inline double gemmgen_geometry_us(const gemmgen_task *task,
                                         const gemmgen_geometry *geometry) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const gemmgen_spread spread = gemmgen_spread_of(task, geometry);
  const bool in_half = task->kernel->costs.blocks_per_sm > 1 &&
                       geometry->stages * gemmgen_stage_bytes(task->kernel, geometry->tile_rows) <=
                           GEMMGEN_HALF_SHARED_BYTES;
  /* The next kernel sets up beside this one as far as this one leaves it room. */
  const double taken = (double)spread.blocks / (task->gpu->sm_count * (1 + in_half));
  const double start_us =
      geometry->placed
          ? terms->swap_placed_us + terms->swap_steps_placed_us * (task->work.step_count > 0)
          : terms->swap_no_room_us * gemmgen_larger(0, taken - 0.4);
  return task->fixed_us + start_us + (spread.size > 1) * terms->swap_cluster_us +
         (spread.size > 4) * terms->swap_large_cluster_us +
         gemmgen_loop_us(task, geometry, &spread) + gemmgen_finishing_us(task, geometry, &spread);
}

static inline gemmgen_split gemmgen_split_as(const gemmgen_workload *work,
                                             const gemmgen_geometry *geometry, double us) {
  const int32_t reduce = geometry->tail_tiles    ? GEMMGEN_REDUCE_BY_LAUNCH
                         : geometry->split_k > 1 ? GEMMGEN_REDUCE_IN_CLUSTER
                                                 : 0;
  const gemmgen_split split = {geometry->split_k, reduce, work->m, work->n, us, *geometry};
  return split;
}

static inline gemmgen_split gemmgen_predict_geometry(const gemmgen_descriptor *kernel,
                                                     const gemmgen_gpu *gpu,
                                                     const gemmgen_workload *work,
                                                     const gemmgen_geometry *geometry) {
  const gemmgen_task task = gemmgen_task_of(kernel, gpu, work, geometry->unswapped);
  return gemmgen_split_as(work, geometry, gemmgen_geometry_us(&task, geometry));
}

#endif
