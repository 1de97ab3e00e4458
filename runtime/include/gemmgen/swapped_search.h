/* The geometries that are worth weighing for a swapped kernel, and the best of them. */
#ifndef GEMMGEN_SWAPPED_SEARCH_H
#define GEMMGEN_SWAPPED_SEARCH_H

#include "gemmgen/swapped_cost.h"

typedef struct gemmgen_geometry_search {
  gemmgen_task task;
  int reduce, max_slices;
  void (*visit)(const gemmgen_geometry *geometry, void *context);
  void *context;
} gemmgen_geometry_search;

/* Tall bands spare DRAM. Where it has nothing to spare, a GPC's tiles are made to share the most.
 */
static inline int32_t gemmgen_band_for(const gemmgen_task *task, const gemmgen_geometry *geometry,
                                       const gemmgen_items *items) {
  enum { TILES_IN_A_BAND = 16, BYTES_THAT_STAY = 12 << 20 };
  const int32_t tall = gemmgen_parts(
      items->tiles_m,
      gemmgen_parts(items->tiles_m, gemmgen_parts(TILES_IN_A_BAND, geometry->cluster_m)));
  if (geometry->clusters < tall * items->tiles_n &&
      task->bytes[1] > BYTES_THAT_STAY * (double)task->work.batch)
    return tall;
  const double run = (double)GEMMGEN_GPC_SMS / gemmgen_cluster_size(geometry);
  const double square = sqrt(run * task->kernel->block_n * geometry->cluster_n /
                             (geometry->tile_rows * geometry->cluster_m));
  return 2 * square > run ? tall : (int32_t)gemmgen_min(tall, (int64_t)(square + 0.6));
}

/* Gives the geometry as many stages as `shared_bytes` hold, and visits it if it fits. */
static inline void gemmgen_offer_stages(const gemmgen_geometry_search *search,
                                        gemmgen_geometry geometry, const gemmgen_items *items,
                                        int32_t shared_bytes) {
  const gemmgen_descriptor *kernel = search->task.kernel;
  const gemmgen_gpu *gpu = search->task.gpu;
  const bool one_tile = geometry.clusters == items->whole + items->tail;
  if (kernel->swap.free_stages) {
    const int32_t staging = one_tile && !kernel->swap.pingpong
                                ? 0
                                : gemmgen_consumers(kernel) * 2 * GEMMGEN_PIECE_BYTES;
    geometry.stages = (int32_t)gemmgen_min(GEMMGEN_MAX_FREE_STAGES,
                                           (shared_bytes - GEMMGEN_RING_OFFSET - staging) /
                                               gemmgen_stage_bytes(kernel, geometry.tile_rows));
  }
  if (geometry.stages < 2 ||
      gemmgen_staging_of(kernel, &geometry, one_tile).shared_bytes > shared_bytes)
    return;
  if (kernel->swap.free_group)
    geometry.group = (int32_t)gemmgen_max(1, gemmgen_band_for(&search->task, &geometry, items));
  search->visit(&geometry, search->context);
  const int32_t size = gemmgen_cluster_size(&geometry);
  geometry.placed = 1;
  if (kernel->swap.free_cluster && gpu->sm_count == 132 && 4 % size == 0 && items->tiles_m > 1 &&
      geometry.clusters * size >= 96 && shared_bytes > GEMMGEN_HALF_SHARED_BYTES &&
      search->task.k_tiles >= 12)
    search->visit(&geometry, search->context);
}

/* The fewest clusters that need no further wave: they share more of their operands in L2. */
static inline void gemmgen_offer_grid(const gemmgen_geometry_search *search,
                                      gemmgen_geometry geometry, int32_t room) {
  const gemmgen_descriptor *kernel = search->task.kernel;
  const gemmgen_items items = gemmgen_items_of(kernel, &search->task.work, &geometry);
  const int32_t count = items.whole + items.tail,
                most_bytes = gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->shared_bytes;
  const bool in_cluster = gemmgen_cluster_slices(&geometry) > 1,
             two_fit = kernel->costs.blocks_per_sm > 1;
  if (!kernel->swap.free_stages && two_fit)
    room *= 2;
  if (count <= room || !in_cluster || kernel->min_split > 1) {
    geometry.clusters = count <= room || in_cluster ? count
                        : items.tail                ? room
                                     : gemmgen_parts(count, gemmgen_parts(count, room));
    gemmgen_offer_stages(search, geometry, &items, most_bytes);
  }
  if (kernel->swap.free_stages && two_fit && (count <= 2 * room || (!in_cluster && !items.tail))) {
    geometry.clusters = gemmgen_parts(count, gemmgen_parts(count, 2 * room));
    gemmgen_offer_stages(search, geometry, &items, GEMMGEN_HALF_SHARED_BYTES);
  }
}

static inline void gemmgen_offer_splits(const gemmgen_geometry_search *search,
                                        gemmgen_geometry geometry) {
  const gemmgen_task *task = &search->task;
  const gemmgen_descriptor *kernel = task->kernel;
  const gemmgen_items items = gemmgen_items_of(kernel, &task->work, &geometry);
  const int32_t sharers = geometry.cluster_m * geometry.cluster_n;
  const int32_t most = (int32_t)gemmgen_max(
      kernel->min_split,
      gemmgen_min(gemmgen_min(kernel->max_split, search->max_slices), task->k_tiles / 2));
  const int32_t most_in_cluster =
      search->reduce & GEMMGEN_REDUCE_IN_CLUSTER ? GEMMGEN_MAX_CLUSTER / sharers : 1;
  for (int32_t slices = kernel->min_split; slices <= most && slices <= most_in_cluster; slices++) {
    geometry.split_k = slices;
    gemmgen_offer_grid(search, geometry,
                       (int32_t)gemmgen_usable_sms(task->gpu, sharers * slices) /
                           (sharers * slices));
  }
  if (!(search->reduce & GEMMGEN_REDUCE_BY_LAUNCH) || task->unswapped)
    return;
  /* The columns of tiles that do not fill a last wave are split so that they do. */
  const int32_t room = (int32_t)gemmgen_usable_sms(task->gpu, sharers) / sharers,
                column = items.tiles_m * (int32_t)task->work.batch;
  geometry.tail_tiles =
      items.tiles_n - (kernel->min_split > 1 ? 0 : items.whole / room * room / column);
  if (!geometry.tail_tiles)
    return;
  for (int32_t waves = 1, last = 1; waves <= 3; waves++) {
    geometry.split_k = (int32_t)gemmgen_max(
        kernel->min_split, gemmgen_min(most, waves * room / (geometry.tail_tiles * column)));
    if (geometry.split_k > last && (waves == 1 || geometry.split_k <= 5))
      gemmgen_offer_grid(search, geometry, room);
    last = geometry.split_k;
  }
}

/* Each height is the least that needs no more tiles. */
static inline void gemmgen_offer_heights(const gemmgen_geometry_search *search,
                                         gemmgen_geometry geometry) {
  const gemmgen_descriptor *kernel = search->task.kernel;
  const gemmgen_workload *work = &search->task.work;
  const int32_t m = gemmgen_parts((int32_t)work->m, geometry.cluster_m);
  for (int32_t most = kernel->block_m; most >= kernel->swap.min_rows;
       most = geometry.tile_rows - GEMMGEN_GROUP_ROWS) {
    geometry.tile_rows = (int32_t)gemmgen_max(
        kernel->swap.min_rows, gemmgen_whole_groups(gemmgen_parts(m, gemmgen_parts(m, most))));
    if (!gemmgen_can_number(kernel, work, geometry.tile_rows))
      return;
    if (!kernel->swap.free_cluster || (geometry.cluster_m - 1) * geometry.tile_rows < work->m)
      gemmgen_offer_splits(search, geometry);
  }
}

static inline void gemmgen_offer_clusters(const gemmgen_geometry_search *search) {
  static const int32_t clusters[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4},
                                        {2, 4}, {4, 2}, {3, 1}, {1, 3}, {8, 1}, {1, 8}};
  const gemmgen_descriptor *kernel = search->task.kernel;
  gemmgen_geometry geometry = {0,
                               kernel->cluster_m,
                               kernel->cluster_n,
                               1,
                               0,
                               kernel->stages,
                               kernel->group_m,
                               0,
                               search->task.unswapped,
                               0};
  if (!kernel->swap.free_cluster)
    gemmgen_offer_heights(search, geometry);
  for (size_t i = 0; kernel->swap.free_cluster && i < sizeof clusters / sizeof *clusters; i++) {
    geometry.cluster_m = clusters[i][0];
    geometry.cluster_n = clusters[i][1];
    if ((int64_t)(geometry.cluster_n - 1) * kernel->block_n < search->task.work.n)
      gemmgen_offer_heights(search, geometry);
  }
}

/* The search has all but its task. */
static inline void gemmgen_search_geometries(const gemmgen_descriptor *kernel,
                                             const gemmgen_gpu *gpu, const gemmgen_workload *work,
                                             gemmgen_geometry_search *search) {
  if (gemmgen_max(work->m, gemmgen_max(work->n, work->k)) > 1 << 30)
    return;
  const bool both_ways = kernel->swap.reversible && gemmgen_has_whole_chunks(work, false) &&
                         2 * work->m > kernel->block_n;
  for (int unswapped = 0; unswapped <= (int)both_ways; unswapped++) {
    search->task = gemmgen_task_of(kernel, gpu, work, unswapped);
    gemmgen_offer_clusters(search);
  }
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

static inline gemmgen_split gemmgen_best_geometry(const gemmgen_descriptor *kernel,
                                                  const gemmgen_gpu *gpu,
                                                  const gemmgen_workload *work, int reduce,
                                                  int max_slices) {
  gemmgen_geometry_contest contest;
  contest.search.reduce = reduce;
  contest.search.max_slices = max_slices;
  contest.search.visit = gemmgen_keep_better;
  contest.search.context = &contest;
  contest.best = gemmgen_split_into(0);
  gemmgen_search_geometries(kernel, gpu, work, &contest.search);
  return gemmgen_split_as(work, &contest.best.geometry, contest.best.predicted_us);
}

#endif
