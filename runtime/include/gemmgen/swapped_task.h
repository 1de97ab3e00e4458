/* What a swapped kernel's cost goes by. A first call weighs many geometries, so what they share is
 * worked out once. */
#ifndef GEMMGEN_SWAPPED_TASK_H
#define GEMMGEN_SWAPPED_TASK_H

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
  double slabs;       /* Of 64 lines in B's part of a stage. */
  double widening_ns; /* For those, beside their products. */
  double bytes[2];    /* Of A and of B. */
  double dram_us[2];  /* To read each once. */
  int32_t skews[2];
  double write_us;  /* For all of D, and the inputs like it. */
  double piece_us;  /* What a piece takes beyond the quick finish. */
  double curves_us; /* The part of that for steps with an exponential. */
  double fixed_us;
} gemmgen_task;

/* For a slab of quantised weights. More warpgroups hide more of its latency. */
static inline double gemmgen_widening_ns(const gemmgen_descriptor *kernel) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  if (!kernel->swap.column_bytes)
    return 0;
  return (terms->swap_widening_ns + terms->swap_widening_wait_ns / kernel->swap.consumers_n) *
         (!kernel->scale_span        ? terms->swap_widening_bytes_share
          : kernel->scale_span <= 32 ? terms->swap_widening_spans_share
                                     : 1);
}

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
  task.slabs = (double)kernel->block_n * gemmgen_lines_deep(kernel, 0) / GEMMGEN_SLAB;
  const bool promotes = gemmgen_is_in_fp8(kernel); /* A swapped kernel has no fast_fp8. */
  task.widening_ns = task.slabs * gemmgen_widening_ns(kernel);
  for (int side = 0; side < 2; side++) {
    const int skew = gemmgen_is_repacked(kernel, work, side) ? 0
                     : side                                  ? work->b_skew
                                                             : work->a_skew;
    const int run = gemmgen_is_k_major(kernel, side) ? kernel->block_k >> promotes
                    : side                           ? kernel->block_n
                                                     : 128;
    task.by_words[side] = gemmgen_is_copied_by_words(kernel, work, side);
    task.bytes[side] = gemmgen_bytes_of_value(kernel, side) * (double)(side ? work->n : work->m) *
                       (double)work->k * (double)work->batch;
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
      gemmgen_finishes_quickly(kernel, work, unswapped)
          ? work->step_count * terms->swap_quick_step_us +
                work->matrix_inputs * terms->swap_quick_matrix_us
          : terms->swap_loop_us + terms->swap_step_us * work->step_count * gemmgen_halves(kernel) +
                terms->swap_gather_us * (work->matrix_inputs + (unswapped && work->has_vector)) +
                (work->out_bytes == 4 ? terms->swap_wide_us
                                      : terms->swap_ragged_us * work->d_unaligned);
  const int32_t others = kernel->swap.consumers_m * kernel->swap.consumers_n - 1;
  enum { INSTRUCTIONS_OF_A_CURVE = 8 };
  const double curves = gemmgen_larger(0, work->curved_steps - kernel->swap.expr_count) +
                        (double)kernel->swap.expr_instructions / INSTRUCTIONS_OF_A_CURVE;
  task.curves_us = curves * (terms->swap_curve_us + terms->swap_curve_crowd_us * others);
  task.piece_us += task.curves_us + promotes * terms->swap_promoting_piece_us;
  task.fixed_us = promotes * terms->swap_promoting_start_us +
                  (task.widening_ns > 0) * terms->swap_widening_start_us + terms->swap_start_us +
                  terms->swap_first_step_us * work->step_count +
                  terms->swap_far_code_us *
                      (work->curved_steps && kernel->epilogue.from_call && kernel->block_m > 192) +
                  terms->swap_heights_us * kernel->block_m / 100 +
                  terms->swap_warpgroup_us * gemmgen_consumers(kernel) +
                  gemmgen_copies_us(kernel, gpu, work, task.bytes[0], task.bytes[1]);
  return task;
}

/* Of the tensor cores, for a stage. */
static inline double gemmgen_math_cycles(const gemmgen_task *task, double rows) {
  if (gemmgen_is_in_fp8(task->kernel))
    return task->slabs *
           (2 * rows * gemmgen_terms.swap_promoting_math_share +
            (task->kernel->scales == GEMMGEN_PER_BLOCK) * rows *
                gemmgen_terms.swap_promoting_scale_cycles +
            (gemmgen_consumers(task->kernel) == 1
                 ? gemmgen_terms.swap_promoting_lone_cycles
                 : gemmgen_terms.swap_promoting_exposed_cycles / task->kernel->swap.consumers_n));
  return task->slabs * (task->widening_ns > 0 ? 2 * rows * gemmgen_terms.swap_widening_math_share +
                                                    gemmgen_terms.swap_widening_exposed_cycles
                                              : 2 * rows);
}

/* In a chain of launches that each take over half of the SMs, some blocks start on those that the
 * last launch left idle, and the rest must wait for it. DRAM runs below its rate for a while. */
enum { GEMMGEN_UNEVEN_US = 20 };
static inline double gemmgen_unevenness(int64_t blocks, int64_t places) {
  return 2 * blocks > places && blocks < places ? 2 * (double)(places - blocks) / (double)places
                                                : 0;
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
  double write_us;     /* With what these tiles split of its lines. */
  double uneven;
  double pieces, pieces_us; /* Of a tile, for one warpgroup. */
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
                           gemmgen_lines_deep(task->kernel, side);
    spread.requests[side] = requests;
    spread.fetched[side] =
        panel.fetched_lines * (k_major ? lines / (extent * tiles) : 1) * requests;
    spread.landing[side] = panel.landing_lines * filled;
  }
  const int64_t starts = task->unswapped ? task->work.m | geometry->tile_rows : task->work.n;
  spread.write_us =
      task->write_us * (1 + (task->work.d_unaligned ? gemmgen_terms.swap_ragged_write_share
                             : starts % 16          ? gemmgen_terms.swap_sector_write_share
                             : starts % 64          ? gemmgen_terms.swap_line_write_share
                                                    : 0));
  spread.pieces = gemmgen_pieces(task->kernel, geometry);
  spread.pieces_us =
      spread.pieces * (task->piece_us + (task->unswapped ? gemmgen_terms.swap_unswapped_piece_us
                                                         : gemmgen_terms.swap_piece_us));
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

#endif
