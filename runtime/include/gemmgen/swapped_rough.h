/* A rough cost of a swapped kernel's outline: the main terms of gemmgen_geometry_us, as if a good
 * cluster had been found. */
#ifndef GEMMGEN_SWAPPED_ROUGH_H
#define GEMMGEN_SWAPPED_ROUGH_H

#include "gemmgen/swapped_task.h"

/* The loop over K, for SMs that each take `depth` K tiles, with `blocks` running at once. */
static inline double gemmgen_rough_loop_us(const gemmgen_task *task, double rows,
                                           const gemmgen_items *items, double depth, double blocks,
                                           double pauses_us) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const gemmgen_descriptor *kernel = task->kernel;
  const double deep = gemmgen_lines_deep(kernel, 0), math = gemmgen_math_cycles(task, rows),
               a_lines = rows * deep,
               b_lines = gemmgen_smaller(kernel->block_n, (double)task->work.n) *
                         gemmgen_lines_deep(kernel, 1);
  const double shared = 0.5, /* What remains of the requests for a tile that others need too. */
      requests =
          a_lines * (items->tiles_n > 1 ? shared : 1) + b_lines * (items->tiles_m > 1 ? shared : 1),
               in_gpc = gemmgen_smaller(GEMMGEN_GPC_SMS, blocks * (1 / 7.5)),
               dram_us = task->dram_us[0] + task->dram_us[1], per_ns = depth * 1e-3,
               exposed_us = terms->swap_exposed_next_share * pauses_us;
  const double limits[] = {
      per_ns * (math * terms->swap_math_ns + task->slabs * terms->swap_slab_ns) + pauses_us,
      per_ns * task->widening_ns + pauses_us,
      per_ns * task->slabs * (GEMMGEN_SLAB * kernel->swap.consumers_m + rows) * terms->swap_read_ns,
      per_ns * ((a_lines + b_lines) * terms->swap_landing_ns + requests * terms->swap_request_ns),
      per_ns * in_gpc * requests * terms->swap_port_ns,
      depth * (terms->swap_chain_us + terms->swap_chain_step_us * deep),
      (double)items->tiles_m * items->tiles_n * (double)task->work.batch * task->k_tiles * math *
              terms->swap_math_energy_ns / (1e3 * task->gpu->sm_count) +
          dram_us * terms->swap_dram_energy_share + exposed_us,
      dram_us + exposed_us};
  return 1.01 * gemmgen_soft_maximum(limits, sizeof limits / sizeof *limits);
}

/* May give up, with any figure that is not under the ceiling. */
static inline double gemmgen_rough_us(const gemmgen_task *task, const gemmgen_geometry *outline,
                                      const gemmgen_items *items, int32_t room, double ceiling_us) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const gemmgen_descriptor *kernel = task->kernel;
  const int32_t slices = gemmgen_cluster_slices(outline), count = items->whole + items->tail,
                whole_waves = items->tail ? gemmgen_parts(items->whole, room) : 0,
                waves = gemmgen_parts(count, room);
  const double per_slice = 1.0 / outline->split_k,
               depth = task->k_tiles * (whole_waves + (waves - whole_waves) * per_slice),
               sums = 1e-4 * kernel->block_n * outline->tile_rows;
  double us = task->fixed_us;
  if (slices > 1)
    us += terms->swap_cluster_us + terms->swap_meet_us + terms->swap_meet_slice_us * slices +
          sums * (terms->swap_inbox_us + terms->swap_send_us * (1 - per_slice));
  if (items->tail)
    us += terms->swap_tail_us + terms->swap_tail_slice_us * outline->split_k +
          terms->swap_tail_passes * items->tail * sums * 4e4 / task->gpu->dram_bytes_per_us;
  const double lines = (double)outline->tile_rows * gemmgen_lines_deep(kernel, 0) +
                       (double)gemmgen_min(kernel->block_n, task->work.n) *
                           gemmgen_lines_deep(kernel, 1),
               step_ns = gemmgen_larger(gemmgen_math_cycles(task, outline->tile_rows) *
                                            terms->swap_math_ns,
                                        lines * terms->swap_landing_ns);
  if (us + gemmgen_larger(depth * step_ns * 1e-3, task->dram_us[0] + task->dram_us[1]) >=
      ceiling_us)
    return ceiling_us;
  const double own_us = (task->piece_us + terms->swap_piece_us) * sums * 1e4 /
                        (GEMMGEN_PIECE_ROWS * GEMMGEN_SLAB * slices * gemmgen_halves(kernel) *
                         kernel->swap.consumers_m * kernel->swap.consumers_n);
  const double between_us = kernel->swap.pingpong
                                ? terms->swap_turn_us
                                : terms->swap_next_us + own_us + sums * terms->swap_next_sums_us;
  return us +
         gemmgen_rough_loop_us(task, outline->tile_rows, items, depth, count * slices,
                               (waves - 1) * between_us) +
         own_us + terms->swap_last_write_share * task->write_us / waves;
}

/* As if the work spread evenly over the SMs. No outline of this height or a lower one costs less.
 */
static inline double gemmgen_least_rough_us(const gemmgen_task *task, int32_t rows) {
  const gemmgen_items items = {gemmgen_parts((int32_t)task->work.m, rows),
                               gemmgen_parts((int32_t)task->work.n, task->kernel->block_n), 0, 0};
  const double tiles = (double)items.tiles_m * items.tiles_n * (double)task->work.batch;
  return task->fixed_us + gemmgen_rough_loop_us(task, (double)task->work.m / items.tiles_m, &items,
                                                tiles * task->k_tiles / task->gpu->sm_count,
                                                task->gpu->sm_count, 0);
}

#endif
