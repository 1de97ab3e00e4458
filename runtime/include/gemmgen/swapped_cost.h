/* The cost of a swapped kernel in one geometry. A first call weighs hundreds, so what they share is
 * worked out once. */
#ifndef GEMMGEN_SWAPPED_COST_H
#define GEMMGEN_SWAPPED_COST_H

#include "gemmgen/copies_cost.h"
#include "gemmgen/geometry.h"

enum { GEMMGEN_GPC_SMS = 16 }; /* That share one port to L2. */

/* A problem as one kernel sees it. */
typedef struct gemmgen_task {
  const gemmgen_descriptor *kernel;
  const gemmgen_gpu *gpu;
  gemmgen_workload work;
  bool unswapped, by_words[2];
  int32_t k_tiles;
  double slabs;      /* Of 64 x 64 in B's part of a stage. */
  double bytes[2];   /* Of A and of B. */
  double dram_us[2]; /* To read each once. */
  int32_t skews[2];
  double write_us; /* For all of D, and the inputs like it. */
  double piece_us; /* What a piece takes beyond the quick finish. */
  double fixed_us;
} gemmgen_task;

static inline gemmgen_task gemmgen_task_of(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                           const gemmgen_workload *given, bool unswapped) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  gemmgen_task task;
  task.kernel = kernel;
  task.gpu = gpu;
  task.work = gemmgen_as_seen(given, unswapped);
  task.unswapped = unswapped;
  const gemmgen_workload *work = &task.work;
  task.k_tiles = gemmgen_parts((int32_t)work->k, kernel->block_k);
  task.slabs = (double)kernel->block_n * kernel->block_k / (GEMMGEN_SLAB * GEMMGEN_SLAB);
  for (int side = 0; side < 2; side++) {
    const int skew = gemmgen_is_repacked(kernel, work, side) ? 0
                     : side                                  ? work->b_skew
                                                             : work->a_skew;
    const int run = gemmgen_is_k_major(kernel, side) ? kernel->block_k
                    : side                           ? kernel->block_n
                                                     : 128;
    task.by_words[side] = gemmgen_is_copied_by_words(kernel, work, side);
    task.bytes[side] =
        2.0 * (double)(side ? work->n : work->m) * (double)work->k * (double)work->batch;
    task.dram_us[side] =
        task.bytes[side] / gpu->dram_bytes_per_us *
        (terms->swap_dram_share +
         (terms->swap_dram_run_values + terms->swap_dram_skew_values * (skew > 0)) / run);
    task.skews[side] = skew;
  }
  const double outputs =
      (double)work->m * (double)work->n * (double)work->batch / gemmgen_halves(kernel);
  task.write_us = outputs * (work->out_bytes + 2 * work->matrix_inputs) / gpu->dram_bytes_per_us;
  task.piece_us =
      gemmgen_finishes_quickly(work, unswapped)
          ? work->step_count * terms->swap_quick_step_us
          : terms->swap_loop_us + terms->swap_step_us * work->step_count * gemmgen_halves(kernel) +
                terms->swap_gather_us * (work->matrix_inputs + (unswapped && work->has_vector)) +
                (work->out_bytes == 4 ? terms->swap_wide_us
                                      : terms->swap_ragged_us * work->d_unaligned);
  task.fixed_us = terms->swap_start_us + terms->swap_warpgroup_us * gemmgen_consumers(kernel) +
                  gemmgen_copies_us(kernel, gpu, work, task.bytes[0], task.bytes[1]);
  return task;
}

/* A geometry, with what its cost goes by. */
typedef struct gemmgen_spread {
  gemmgen_items items;
  double requests[2]; /* To L2 for one line of a box. */
  double fetched[2];  /* A block's mean requests for a stage. */
  double landing[2];  /* The lines of a full stage. */
  int32_t slices, size, blocks, per_sm, waves;
  double depth;      /* The K tiles of the busiest block. */
  double mean_depth; /* Of all SMs. */
  double band;       /* Its height, in cluster tiles. */
  double wave_height, wave_width;
  double beyond_share; /* The lines of a stage that a block at an edge fetches for others too. */
  double write_us, uneven;
} gemmgen_spread;

static inline gemmgen_spread gemmgen_spread_of(const gemmgen_task *task,
                                               const gemmgen_geometry *geometry) {
  gemmgen_spread spread;
  const gemmgen_items items = spread.items = gemmgen_items_of(task->kernel, &task->work, geometry);
  spread.beyond_share = 0;
  for (int side = 0; side < 2; side++) {
    const gemmgen_panel panel = gemmgen_panel_of(task->kernel, geometry, side);
    const double lines = (double)(side ? task->work.n : task->work.m),
                 extent = side ? task->kernel->block_n : geometry->tile_rows,
                 tiles = side ? items.tiles_n * geometry->cluster_n
                              : items.tiles_m * geometry->cluster_m;
    const bool k_major = gemmgen_is_k_major(task->kernel, side);
    const double filled = k_major ? gemmgen_smaller(1, lines / extent) : 1;
    /* A box that runs along M starts wherever its tile does. */
    const int32_t skew =
        side || gemmgen_is_k_major(task->kernel, 0) || tiles == 1
            ? task->skews[side]
            : (int32_t)gemmgen_max(task->skews[0], gemmgen_skew(2 * (uint64_t)geometry->tile_rows));
    const double requests = 1 + gemmgen_terms.swap_skew_share * skew / 128 +
                            gemmgen_terms.swap_sector_share * (skew > 96);
    const double edge = (int32_t)lines % (int32_t)extent;
    spread.beyond_share += k_major * requests * gemmgen_larger(0, edge - panel.share) *
                           task->kernel->block_k / GEMMGEN_SLAB;
    spread.requests[side] = requests;
    spread.fetched[side] =
        panel.fetched_lines * (k_major ? lines / (extent * tiles) : 1) * requests;
    spread.landing[side] = panel.landing_lines * filled;
  }
  const bool splits_sectors =
      task->unswapped ? (task->work.m | geometry->tile_rows) % 16 != 0 : task->work.n % 16 != 0;
  spread.write_us =
      task->write_us *
      (1 + (task->work.d_unaligned ? gemmgen_terms.swap_ragged_write_share
                                   : gemmgen_terms.swap_sector_write_share * splits_sectors));
  spread.slices = gemmgen_cluster_slices(geometry);
  spread.size = gemmgen_cluster_size(geometry);
  spread.blocks = geometry->clusters * spread.size;
  const int32_t sms = (int32_t)gemmgen_usable_sms(task->gpu, spread.size);
  spread.per_sm = gemmgen_parts(spread.blocks, sms);
  spread.uneven = geometry->placed ? 0 : gemmgen_unevenness(spread.blocks, sms);
  const int32_t whole_waves = gemmgen_parts(items.whole, geometry->clusters);
  spread.waves = gemmgen_parts(items.whole + items.tail, geometry->clusters);
  spread.depth =
      (double)whole_waves * gemmgen_parts(task->k_tiles, spread.slices) +
      (double)(spread.waves - whole_waves) * gemmgen_parts(task->k_tiles, geometry->split_k);
  spread.mean_depth = (double)items.tiles_m * items.tiles_n * (double)task->work.batch *
                      geometry->cluster_m * geometry->cluster_n * task->k_tiles /
                      task->gpu->sm_count;
  spread.band = (double)gemmgen_min(geometry->group, items.tiles_m);
  spread.wave_height = gemmgen_smaller(
      items.tiles_m, gemmgen_larger(spread.band, (double)geometry->clusters / items.tiles_n));
  spread.wave_width =
      gemmgen_smaller(items.tiles_n, gemmgen_larger(1, geometry->clusters / spread.wave_height));
  return spread;
}

/* L2 answers once when blocks in one GPC ask for the same line at about the same time. This is what
 * remains of a block's requests for a stage. */
static inline double gemmgen_merged_requests(const gemmgen_task *task,
                                             const gemmgen_geometry *geometry,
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
  const double sharers[] = {spread->wave_width, spread->wave_height};
  const double order = geometry->placed   ? (spread->size > 1 ? terms->swap_placed_pair_order_share
                                                              : terms->swap_placed_order_share)
                       : spread->size > 1 ? terms->swap_cluster_order_share
                                          : terms->swap_block_order_share;
  const double chance = geometry->placed ? 0 : terms->swap_chance_share;
  double requests = 0;
  for (int side = 0; side < 2; side++) {
    const double met = (run - 1) * (sharers[side] - 1);
    const double saved = order * gemmgen_larger(0, 1 - distinct[side] * problems / run) +
                         chance * met / (met + geometry->clusters);
    requests += spread->fetched[side] *
                gemmgen_larger(1 / run, 1 - saved / (1 + terms->swap_skew_merge_share *
                                                             (spread->requests[side] - 1)));
  }
  return requests;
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
         (1 + terms->swap_idle_dram_share * idle);
}

/* The loop over K, in all waves. */
static inline double gemmgen_loop_us(const gemmgen_task *task, const gemmgen_geometry *geometry,
                                     const gemmgen_spread *spread) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const gemmgen_descriptor *kernel = task->kernel;
  const double rows = geometry->tile_rows, on_sm = spread->depth * spread->per_sm / 1e3;
  const double math = task->slabs * 2 * rows,
               reads = task->slabs * (GEMMGEN_SLAB * kernel->swap.consumers_m + rows);
  double landing = 0, asked = 0, words = 0;
  for (int side = 0; side < 2; side++) {
    landing += spread->landing[side] *
               (1 + terms->swap_turned_line_share * !gemmgen_is_k_major(kernel, side) +
                terms->swap_landing_skew_share * (spread->requests[side] - 1));
    asked += spread->fetched[side];
    words += task->by_words[side] * spread->landing[side];
  }
  const double requests = gemmgen_merged_requests(task, geometry, spread);
  /* One GPC is half as large as the rest. */
  const double in_mean_gpc = gemmgen_larger(
      spread->size,
      gemmgen_larger(spread->blocks / 8.0,
                     gemmgen_smaller(spread->blocks / 7.5, GEMMGEN_GPC_SMS * spread->per_sm)));
  const double in_fullest = gemmgen_smaller(GEMMGEN_GPC_SMS * spread->per_sm,
                                            spread->size * gemmgen_parts(geometry->clusters, 7));
  const double in_gpc =
      in_mean_gpc + terms->swap_fullest_gpc_share * gemmgen_larger(0, in_fullest - in_mean_gpc);
  const double l2_us = spread->depth *
                       (in_gpc + terms->swap_uneven_gpc_share * (spread->uneven > 0) *
                                     gemmgen_larger(0, GEMMGEN_GPC_SMS - in_gpc)) *
                       (requests * terms->swap_port_ns + landing * terms->swap_gpc_line_ns) / 1e3;
  /* A few rows of A lie in few of L2's slices, and every block asks those. */
  const double hot_us =
      spread->mean_depth * task->gpu->sm_count * spread->fetched[0] *
      (gemmgen_is_k_major(kernel, 0) ? terms->swap_slice_ns : terms->swap_turned_slice_ns) /
      (1e3 + 1e3 * (double)task->work.m * (double)task->work.batch * geometry->split_k *
                 kernel->block_k / GEMMGEN_SLAB);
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
      l2_us,
      hot_us,
      dram_us,
      energy_us,
      spread->depth *
          (terms->swap_latency_us +
           terms->swap_busy_latency_us * gemmgen_smaller(1, dram_us / energy_us / 2) +
           multicast * terms->swap_multicast_latency_us +
           (words > 0) * terms->swap_word_latency_us) /
          gemmgen_larger(0.5, geometry->stages - terms->swap_held_stages),
      spread->depth *
          (terms->swap_chain_us + terms->swap_chain_step_us * kernel->block_k / GEMMGEN_SLAB +
           terms->swap_chain_math_ns * math /
               (kernel->swap.consumers_m * kernel->swap.consumers_n) / 1e3)};
  return gemmgen_soft_maximum(limits, sizeof limits / sizeof *limits) +
         spread->uneven * terms->swap_uneven_dram_share *
             gemmgen_smaller(GEMMGEN_UNEVEN_US, dram_us) +
         terms->swap_l2_exposed_share * l2_us + terms->swap_first_line_ns * landing / 1e3;
}

/* From the last product of each tile to D. */
static inline double gemmgen_finishing_us(const gemmgen_task *task,
                                          const gemmgen_geometry *geometry,
                                          const gemmgen_spread *spread, double loop_us) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const gemmgen_descriptor *kernel = task->kernel;
  const double pieces = gemmgen_pieces(kernel, geometry),
               sums = (double)kernel->block_n * geometry->tile_rows / 1e4;
  const double own_us = pieces * (task->piece_us + (task->unswapped ? terms->swap_unswapped_piece_us
                                                                    : terms->swap_piece_us));
  const double between_us =
      kernel->swap.pingpong
          ? terms->swap_turn_us +
                gemmgen_larger(0, own_us * terms->swap_beside_share - loop_us / spread->waves) / 2
          : (terms->swap_next_us + own_us + sums * terms->swap_next_sums_us) *
                (spread->per_sm > 1 ? terms->swap_paired_next_share : 1);
  double us = own_us + (spread->waves - 1) * between_us +
              terms->swap_last_write_share * spread->write_us / spread->waves;
  if (spread->slices > 1)
    us += terms->swap_meet_us + terms->swap_meet_slice_us * spread->slices +
          sums * spread->per_sm *
              (terms->swap_inbox_us + terms->swap_send_us * (spread->slices - 1) / spread->slices);
  if (spread->items.tail) {
    const double filled = gemmgen_smaller(1, (double)task->work.m / geometry->tile_rows);
    us +=
        terms->swap_tail_us + terms->swap_tail_slice_us * geometry->split_k +
        gemmgen_parts(spread->items.tail, geometry->clusters) * pieces * terms->swap_tail_piece_us +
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
  const double start_us = geometry->placed
                              ? terms->swap_placed_us
                              : terms->swap_no_room_us * gemmgen_larger(0, taken - 0.4);
  const double loop_us = gemmgen_loop_us(task, geometry, &spread);
  return task->fixed_us + start_us + (spread.size > 1) * terms->swap_cluster_us + loop_us +
         gemmgen_finishing_us(task, geometry, &spread, loop_us);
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
