/* The best geometry of a swapped kernel. A first call has time for few predictions, so the outlines
 * are ranked by a rough cost, and only the leaders are tried in clusters and weighed in full. */
#ifndef GEMMGEN_SWAPPED_SEARCH_H
#define GEMMGEN_SWAPPED_SEARCH_H

#include "gemmgen/swapped_offers.h"

/* A rough cost has the main terms of gemmgen_geometry_us, as if a good cluster had been found. This
 * part is the loop over K, for SMs that each take `depth` K tiles, with `blocks` running at once.
 */
static inline double gemmgen_rough_loop_us(const gemmgen_task *task, double rows,
                                           const gemmgen_items *items, double depth,
                                           double blocks) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const gemmgen_descriptor *kernel = task->kernel;
  const double deep = (double)kernel->block_k / GEMMGEN_SLAB, math = task->slabs * 2 * rows,
               a_lines = rows * deep, b_lines = kernel->block_n * deep;
  const double shared = 0.62, /* What remains of the requests for a tile that others need too. */
      requests =
          a_lines * (items->tiles_n > 1 ? shared : 1) + b_lines * (items->tiles_m > 1 ? shared : 1),
               in_gpc = gemmgen_smaller(GEMMGEN_GPC_SMS, blocks * (1 / 7.5)),
               dram_us = task->dram_us[0] + task->dram_us[1], per_ns = depth * 1e-3;
  const double limits[] = {
      per_ns * (math * terms->swap_math_ns + task->slabs * terms->swap_slab_ns),
      per_ns * task->slabs * (GEMMGEN_SLAB * kernel->swap.consumers_m + rows) * terms->swap_read_ns,
      per_ns * ((a_lines + b_lines) * terms->swap_landing_ns + requests * terms->swap_request_ns),
      per_ns * in_gpc * requests * terms->swap_port_ns,
      depth * (terms->swap_chain_us + terms->swap_chain_step_us * deep),
      (double)items->tiles_m * items->tiles_n * (double)task->work.batch * task->k_tiles * math *
              terms->swap_math_energy_ns / (1e3 * task->gpu->sm_count) +
          dram_us * terms->swap_dram_energy_share,
      dram_us};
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
    us += terms->swap_meet_us + terms->swap_meet_slice_us * slices +
          sums * (terms->swap_inbox_us + terms->swap_send_us * (1 - per_slice));
  if (items->tail)
    us += terms->swap_tail_us + terms->swap_tail_slice_us * outline->split_k +
          terms->swap_tail_passes * items->tail * sums * 4e4 / task->gpu->dram_bytes_per_us;
  const double lines =
                   (double)(outline->tile_rows + kernel->block_n) * kernel->block_k / GEMMGEN_SLAB,
               step_ns = gemmgen_larger(task->slabs * 2 * outline->tile_rows * terms->swap_math_ns,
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
  return us + gemmgen_rough_loop_us(task, outline->tile_rows, items, depth, count * slices) +
         own_us + (waves - 1) * between_us + terms->swap_last_write_share * task->write_us / waves;
}

/* As if the work spread evenly over the SMs. No outline of this height or a lower one costs less.
 */
static inline double gemmgen_least_rough_us(const gemmgen_task *task, int32_t rows) {
  const gemmgen_items items = {gemmgen_parts((int32_t)task->work.m, rows),
                               gemmgen_parts((int32_t)task->work.n, task->kernel->block_n), 0, 0};
  const double tiles = (double)items.tiles_m * items.tiles_n * (double)task->work.batch;
  return task->fixed_us + gemmgen_rough_loop_us(task, (double)task->work.m / items.tiles_m, &items,
                                                tiles * task->k_tiles / task->gpu->sm_count,
                                                task->gpu->sm_count);
}

enum { GEMMGEN_LEADERS = 2 };

/* The best come first. Places that are not taken hold the ceiling. */
typedef struct gemmgen_leaders {
  gemmgen_geometry outlines[GEMMGEN_LEADERS];
  double rough_us[GEMMGEN_LEADERS];
} gemmgen_leaders;

static inline void gemmgen_rank_outline(const gemmgen_geometry_search *search,
                                        const gemmgen_geometry *outline, const gemmgen_items *items,
                                        int32_t room) {
  gemmgen_leaders *leaders = (gemmgen_leaders *)search->context;
  int place = GEMMGEN_LEADERS - 1;
  const double us = gemmgen_rough_us(&search->task, outline, items, room, leaders->rough_us[place]);
  if (us >= leaders->rough_us[place])
    return;
  for (; place > 0 && us < leaders->rough_us[place - 1]; place--) {
    leaders->outlines[place] = leaders->outlines[place - 1];
    leaders->rough_us[place] = leaders->rough_us[place - 1];
  }
  leaders->outlines[place] = *outline;
  leaders->rough_us[place] = us;
}

static inline void gemmgen_find_leaders(gemmgen_geometry_search *search, gemmgen_leaders *leaders) {
  const gemmgen_task *task = &search->task;
  search->visit_outline = gemmgen_rank_outline;
  search->context = leaders;
  for (gemmgen_geometry outline = gemmgen_tallest_outline(task, 1, 1);
       outline.tile_rows &&
       gemmgen_least_rough_us(task, outline.tile_rows) < leaders->rough_us[GEMMGEN_LEADERS - 1];
       gemmgen_lower_outline(task, &outline))
    if (gemmgen_suits_task(task, &outline))
      gemmgen_offer_splits(search, outline);
}

typedef struct gemmgen_geometry_contest {
  gemmgen_geometry_search search;
  double rough_us; /* Of the outline in hand. A prediction is kept from falling under it. */
  gemmgen_split best;
} gemmgen_geometry_contest;

static inline void gemmgen_keep_better(const gemmgen_geometry *geometry, void *context) {
  gemmgen_geometry_contest *contest = (gemmgen_geometry_contest *)context;
  const double us =
      gemmgen_larger(contest->rough_us, gemmgen_geometry_us(&contest->search.task, geometry));
  if (us < contest->best.predicted_us) {
    contest->best.predicted_us = us;
    contest->best.geometry = *geometry;
  }
}

static inline void gemmgen_try_in_cluster(const gemmgen_geometry_search *search,
                                          gemmgen_geometry outline, int shape) {
  const gemmgen_task *task = &search->task;
  outline.cluster_m = gemmgen_cluster_shapes[shape][0];
  outline.cluster_n = gemmgen_cluster_shapes[shape][1];
  const int32_t size = gemmgen_cluster_size(&outline);
  if (size > GEMMGEN_MAX_CLUSTER || (shape && outline.tail_tiles) ||
      !gemmgen_suits_task(task, &outline))
    return;
  outline.tile_rows = gemmgen_even_height(task, outline.cluster_m, outline.tile_rows);
  const gemmgen_items items = gemmgen_items_of(task->kernel, &task->work, &outline);
  const int32_t room = gemmgen_room_for(task, size);
  if (outline.tail_tiles || outline.split_k == 1 || items.whole <= room)
    gemmgen_offer_grid(search, &outline, &items, room);
}

/* Any other kernel has few geometries, and might fit none of the leaders. All of them are weighed.
 */
static inline bool gemmgen_is_free(const gemmgen_descriptor *kernel) {
  return kernel->swap.free_cluster && kernel->swap.free_stages && kernel->min_split == 1;
}

/* Larger clusters are tried only for the first leader, if it does best in a pair. */
static inline void gemmgen_try_leader(gemmgen_geometry_contest *contest,
                                      const gemmgen_geometry *outline) {
  enum { PAIRS_END = 3 };
  const gemmgen_split earlier = contest->best;
  const gemmgen_geometry *best = &contest->best.geometry;
  contest->best = gemmgen_split_into(0);
  for (int shape = 0; shape < (earlier.geometry.tile_rows ? PAIRS_END : GEMMGEN_CLUSTER_SHAPES) &&
                      (shape < PAIRS_END || best->cluster_m * best->cluster_n > 1);
       shape++)
    gemmgen_try_in_cluster(&contest->search, *outline, shape);
  if (earlier.predicted_us <= contest->best.predicted_us)
    contest->best = earlier;
}

/* As gemmgen_best_split_under. */
static inline gemmgen_split gemmgen_best_geometry(const gemmgen_descriptor *kernel,
                                                  const gemmgen_gpu *gpu,
                                                  const gemmgen_workload *work, int reduce,
                                                  int max_slices, double ceiling_us) {
  gemmgen_geometry_contest contest;
  gemmgen_geometry_search *search = &contest.search;
  gemmgen_leaders leaders;
  gemmgen_task tasks[2];
  search->reduce = reduce;
  search->max_slices = max_slices;
  contest.rough_us = 0;
  contest.best = gemmgen_split_into(0);
  for (int i = 0; i < GEMMGEN_LEADERS; i++)
    leaders.rough_us[i] = ceiling_us;
  const bool by_leaders = gemmgen_is_free(kernel);
  for (int way = 0; by_leaders && way < gemmgen_count_ways(kernel, work); way++) {
    search->task = tasks[way] = gemmgen_task_of(kernel, gpu, work, way);
    gemmgen_find_leaders(search, &leaders);
  }
  search->visit = gemmgen_keep_better;
  search->context = &contest;
  for (int i = 0; i < GEMMGEN_LEADERS &&
                  leaders.rough_us[i] < gemmgen_smaller(ceiling_us, contest.best.predicted_us);
       i++) {
    search->task = tasks[leaders.outlines[i].unswapped];
    contest.rough_us = leaders.rough_us[i];
    gemmgen_try_leader(&contest, &leaders.outlines[i]);
  }
  if (!by_leaders)
    gemmgen_search_geometries(kernel, gpu, work, search);
  return gemmgen_split_as(work, &contest.best.geometry, contest.best.predicted_us);
}

/* As gemmgen_least_us. */
static inline double gemmgen_least_geometry_us(const gemmgen_descriptor *kernel,
                                               const gemmgen_gpu *gpu,
                                               const gemmgen_workload *work) {
  double us = gemmgen_is_free(kernel) ? INFINITY : 0;
  for (int way = 0; us > 0 && way < gemmgen_count_ways(kernel, work); way++) {
    const gemmgen_task task = gemmgen_task_of(kernel, gpu, work, way);
    us = gemmgen_smaller(us, gemmgen_least_rough_us(&task, kernel->block_m));
  }
  return us;
}

#endif
