/* The best geometry of a swapped kernel. A first call has time for few predictions, so the outlines
 * are ranked by a rough cost, and only the leaders are tried in clusters and weighed in full. */
#ifndef GEMMGEN_SWAPPED_SEARCH_H
#define GEMMGEN_SWAPPED_SEARCH_H

#include "gemmgen/swapped_offers.h"

/* The main terms of gemmgen_geometry_us, as if a good cluster had been found. It errs low. */
static inline double gemmgen_rough_us(const gemmgen_task *task, const gemmgen_geometry *outline,
                                      const gemmgen_items *items, int32_t room) {
  const gemmgen_cost_terms *terms = &gemmgen_terms;
  const gemmgen_descriptor *kernel = task->kernel;
  const int32_t slices = gemmgen_cluster_slices(outline), count = items->whole + items->tail,
                whole_waves = gemmgen_parts(items->whole, room), waves = gemmgen_parts(count, room);
  const double per_sm = task->two_per_sm && 2 * count > room ? 2 : 1,
               per_slice = 1.0 / outline->split_k,
               depth = per_sm * task->k_tiles *
                       (items->tail ? whole_waves + (waves - whole_waves) * per_slice
                                    : waves * per_slice);
  const double rows = outline->tile_rows, deep = (double)kernel->block_k / GEMMGEN_SLAB,
               math = task->slabs * 2 * rows, a_lines = rows * deep,
               b_lines = kernel->block_n * deep, sums = kernel->block_n * rows * 1e-4;
  const double shared = 0.55, /* What remains of the requests for a tile that others need too. */
      requests =
          a_lines * (items->tiles_n > 1 ? shared : 1) + b_lines * (items->tiles_m > 1 ? shared : 1),
               in_gpc = gemmgen_smaller(GEMMGEN_GPC_SMS, count * slices * (1 / 7.5)),
               dram_us = task->dram_us[0] + task->dram_us[1], per_ns = depth * 1e-3;
  const double limits[] = {
      per_ns * (math * terms->swap_math_ns + task->slabs * terms->swap_slab_ns),
      per_ns * task->slabs * (GEMMGEN_SLAB * kernel->swap.consumers_m + rows) * terms->swap_read_ns,
      per_ns * ((a_lines + b_lines) * terms->swap_landing_ns + requests * terms->swap_request_ns),
      per_ns * in_gpc * requests * terms->swap_port_ns,
      depth / per_sm * (terms->swap_chain_us + terms->swap_chain_step_us * deep),
      (double)items->tiles_m * items->tiles_n * (double)task->work.batch * task->k_tiles * math *
              terms->swap_math_energy_ns / (1e3 * task->gpu->sm_count) +
          dram_us * terms->swap_dram_energy_share,
      dram_us};
  const double own_us = (task->piece_us + terms->swap_piece_us) * kernel->block_n * rows /
                        (GEMMGEN_PIECE_ROWS * GEMMGEN_SLAB * slices * gemmgen_halves(kernel) *
                         kernel->swap.consumers_m * kernel->swap.consumers_n);
  const double between_us =
      kernel->swap.pingpong
          ? terms->swap_turn_us
          : (terms->swap_next_us + own_us + sums * terms->swap_next_sums_us) / per_sm;
  double us = task->fixed_us + gemmgen_soft_maximum(limits, sizeof limits / sizeof *limits) +
              own_us + (waves - 1) * between_us +
              terms->swap_last_write_share * task->write_us / waves;
  if (slices > 1)
    us += terms->swap_meet_us + terms->swap_meet_slice_us * slices +
          sums * (terms->swap_inbox_us + terms->swap_send_us * (1 - per_slice));
  if (items->tail)
    us += terms->swap_tail_us + terms->swap_tail_slice_us * outline->split_k +
          terms->swap_tail_passes * items->tail * sums * 4e4 / task->gpu->dram_bytes_per_us;
  return 1.02 * us; /* The terms that are left out come to more than that. */
}

enum { GEMMGEN_LEADERS = 3 };

/* The best come first. */
typedef struct gemmgen_leaders {
  int count;
  gemmgen_geometry outlines[GEMMGEN_LEADERS];
  double rough_us[GEMMGEN_LEADERS];
} gemmgen_leaders;

static inline void gemmgen_rank_outline(const gemmgen_geometry_search *search,
                                        const gemmgen_geometry *outline, const gemmgen_items *items,
                                        int32_t room) {
  gemmgen_leaders *leaders = (gemmgen_leaders *)search->context;
  const double us = gemmgen_rough_us(&search->task, outline, items, room);
  if (leaders->count == GEMMGEN_LEADERS && us >= leaders->rough_us[GEMMGEN_LEADERS - 1])
    return;
  int place = leaders->count < GEMMGEN_LEADERS ? leaders->count++ : GEMMGEN_LEADERS - 1;
  for (; place > 0 && us < leaders->rough_us[place - 1]; place--) {
    leaders->outlines[place] = leaders->outlines[place - 1];
    leaders->rough_us[place] = leaders->rough_us[place - 1];
  }
  leaders->outlines[place] = *outline;
  leaders->rough_us[place] = us;
}

static inline gemmgen_leaders gemmgen_find_leaders(const gemmgen_descriptor *kernel,
                                                   const gemmgen_gpu *gpu,
                                                   const gemmgen_workload *work, int reduce,
                                                   int max_slices) {
  gemmgen_leaders leaders;
  gemmgen_geometry_search search;
  leaders.count = 0;
  search.reduce = reduce;
  search.max_slices = max_slices;
  search.visit_outline = gemmgen_rank_outline;
  search.context = &leaders;
  for (int unswapped = 0; unswapped < gemmgen_count_ways(kernel, work); unswapped++) {
    search.task = gemmgen_task_of(kernel, gpu, work, unswapped);
    gemmgen_offer_heights(&search, 1, 1);
  }
  return leaders;
}

typedef struct gemmgen_geometry_contest {
  gemmgen_geometry_search search;
  gemmgen_split best;
} gemmgen_geometry_contest;

static inline void gemmgen_keep_better(const gemmgen_geometry *geometry, void *context) {
  gemmgen_geometry_contest *contest = (gemmgen_geometry_contest *)context;
  const double us = gemmgen_geometry_us(&contest->search.task, geometry);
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
  if (outline.tail_tiles || outline.split_k == task->kernel->min_split || items.whole <= room)
    gemmgen_offer_grid(search, &outline, &items, room);
}

static inline gemmgen_split gemmgen_best_geometry(const gemmgen_descriptor *kernel,
                                                  const gemmgen_gpu *gpu,
                                                  const gemmgen_workload *work, int reduce,
                                                  int max_slices) {
  enum { PAIRS_END = 3 };
  gemmgen_geometry_contest contest;
  gemmgen_geometry_search *search = &contest.search;
  const gemmgen_geometry *best = &contest.best.geometry;
  search->reduce = reduce;
  search->max_slices = max_slices;
  search->visit = gemmgen_keep_better;
  search->context = &contest;
  contest.best = gemmgen_split_into(0);
  if (kernel->swap.free_cluster) {
    const gemmgen_leaders leaders = gemmgen_find_leaders(kernel, gpu, work, reduce, max_slices);
    for (int i = 0; i < leaders.count && leaders.rough_us[i] < contest.best.predicted_us; i++) {
      const double before_us = contest.best.predicted_us;
      if (!i || leaders.outlines[i].unswapped != search->task.unswapped)
        search->task = gemmgen_task_of(kernel, gpu, work, leaders.outlines[i].unswapped);
      for (int shape = 0; shape < GEMMGEN_CLUSTER_SHAPES; shape++) {
        /* Larger clusters are for an outline that leads in a pair. */
        if (shape == PAIRS_END &&
            (contest.best.predicted_us == before_us || best->cluster_m * best->cluster_n == 1))
          break;
        gemmgen_try_in_cluster(search, leaders.outlines[i], shape);
      }
    }
  }
  /* A spec that fixes its cluster has few geometries. One that fixes its stages may fit no leader.
   */
  if (!best->tile_rows)
    gemmgen_search_geometries(kernel, gpu, work, search);
  return gemmgen_split_as(work, best, contest.best.predicted_us);
}

#endif
