/* The best geometry of a swapped kernel. A first call has time for few predictions, so the outlines
 * are ranked by a rough cost, and only the leaders are tried in clusters and weighed in full. */
#ifndef GEMMGEN_SWAPPED_SEARCH_H
#define GEMMGEN_SWAPPED_SEARCH_H

#include "gemmgen/swapped_offers.h"
#include "gemmgen/swapped_rough.h"

enum { GEMMGEN_LEADERS = 3 };

/* The best come first. Places that are not taken hold the ceiling. */
typedef struct gemmgen_leaders {
  gemmgen_geometry outlines[GEMMGEN_LEADERS];
  double rough_us[GEMMGEN_LEADERS];
  int count;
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
  leaders->count += leaders->count < GEMMGEN_LEADERS;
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
  if (contest->rough_us + geometry->placed * gemmgen_terms.swap_placed_us >=
      contest->best.predicted_us)
    return;
  const double us =
      gemmgen_larger(contest->rough_us, gemmgen_geometry_us(&contest->search.task, geometry));
  if (us < contest->best.predicted_us) {
    contest->best.predicted_us = us;
    contest->best.geometry = *geometry;
  }
}

/* Larger clusters leave SMs over, so their tiles may have to be taller to take no more waves. */
static inline void gemmgen_try_in_cluster(const gemmgen_geometry_search *search,
                                          gemmgen_geometry outline, int32_t waves, int shape) {
  const gemmgen_task *task = &search->task;
  const gemmgen_descriptor *kernel = task->kernel;
  outline.cluster_m = gemmgen_cluster_shapes[shape][0];
  outline.cluster_n = gemmgen_cluster_shapes[shape][1];
  const int32_t size = gemmgen_cluster_size(&outline);
  if (size > GEMMGEN_MAX_CLUSTER || !gemmgen_suits_task(task, &outline))
    return;
  const int32_t room = gemmgen_room_for(task, size);
  if (shape) {
    const int32_t across =
                      gemmgen_parts((int32_t)task->work.n, kernel->block_n * outline.cluster_n) *
                      (int32_t)task->work.batch,
                  down = (int32_t)gemmgen_max(1, waves * room / across) * outline.cluster_m,
                  needed = gemmgen_whole_groups(gemmgen_parts((int32_t)task->work.m, down));
    outline.tile_rows = gemmgen_even_height(
        task, outline.cluster_m,
        (int32_t)gemmgen_min(kernel->block_m, gemmgen_max(outline.tile_rows, needed)));
  }
  const gemmgen_items items = gemmgen_items_of(kernel, &task->work, &outline);
  if (gemmgen_cluster_slices(&outline) == 1 || items.whole <= room)
    gemmgen_offer_grid(search, &outline, &items, room);
}

/* Any other kernel has few geometries, and might fit none of the leaders. All of them are weighed.
 */
static inline bool gemmgen_is_free(const gemmgen_descriptor *kernel) {
  return kernel->swap.free_cluster && kernel->swap.free_stages && kernel->min_split == 1;
}

/* Clusters beyond pairs are tried only while the traffic still costs more than it had to. */
static inline void gemmgen_try_leader(gemmgen_geometry_contest *contest,
                                      const gemmgen_geometry *outline) {
  enum { PAIRS_END = 3 };
  const gemmgen_task *task = &contest->search.task;
  const gemmgen_split earlier = contest->best;
  const int32_t waves = gemmgen_parts(gemmgen_items_of(task->kernel, &task->work, outline).whole,
                                      gemmgen_room_for(task, gemmgen_cluster_size(outline)));
  /* With one row of tiles DRAM sets the time, and the rough cost is close. */
  const double slack = task->work.m <= outline->tile_rows ? 1.015 : 1.05;
  contest->best = gemmgen_split_into(0);
  for (int shape = 0;
       shape < (outline->tail_tiles ? 1 : GEMMGEN_CLUSTER_SHAPES) &&
       contest->best.predicted_us > contest->rough_us * (shape < PAIRS_END ? 1 : slack);
       shape++)
    gemmgen_try_in_cluster(&contest->search, *outline, waves, shape);
  if (earlier.predicted_us <= contest->best.predicted_us)
    contest->best = earlier;
}

/* As gemmgen_best_split_under. */
static inline gemmgen_split gemmgen_best_geometry(const gemmgen_descriptor *kernel,
                                                  const gemmgen_gpu *gpu,
                                                  const gemmgen_workload *work, int reduce,
                                                  int max_slices, double ceiling_us) {
  const double least_excess = 1.02; /* Of a full cost over its rough one, as a rule. */
  gemmgen_geometry_contest contest;
  gemmgen_geometry_search *search = &contest.search;
  gemmgen_leaders leaders;
  gemmgen_task tasks[2];
  search->reduce = reduce;
  search->max_slices = max_slices;
  contest.rough_us = 0;
  contest.best = gemmgen_split_into(0);
  leaders.count = 0;
  for (int i = 0; i < GEMMGEN_LEADERS; i++)
    leaders.rough_us[i] = ceiling_us;
  const bool by_leaders = gemmgen_is_free(kernel);
  for (int way = 0; by_leaders && way < gemmgen_count_ways(kernel, work); way++) {
    search->task = tasks[way] = gemmgen_task_of(kernel, gpu, work, way);
    gemmgen_find_leaders(search, &leaders);
  }
  search->visit = gemmgen_keep_better;
  search->context = &contest;
  for (int i = 0;
       i < leaders.count && leaders.rough_us[i] < contest.best.predicted_us / least_excess; i++) {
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
