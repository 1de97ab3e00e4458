/* The geometries that are worth weighing for a swapped kernel. An outline has a geometry's height,
 * cluster and slices of K; the rest follows from it. */
#ifndef GEMMGEN_SWAPPED_OFFERS_H
#define GEMMGEN_SWAPPED_OFFERS_H

#include "gemmgen/swapped_cost.h"

typedef struct gemmgen_geometry_search {
  gemmgen_task task;
  int reduce, max_slices;
  void (*visit_outline)(const struct gemmgen_geometry_search *search,
                        const gemmgen_geometry *outline, const gemmgen_items *items, int32_t room);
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
  const int32_t most = (int32_t)gemmgen_max(1, gemmgen_min(tall, (int64_t)(square + 0.6)));
  return 2 * square > run ? tall
                          : gemmgen_parts(items->tiles_m, gemmgen_parts(items->tiles_m, most));
}

static inline int32_t gemmgen_stages_that_fit(const gemmgen_descriptor *kernel, int32_t tile_rows,
                                              bool one_tile) {
  if (!kernel->swap.free_stages)
    return kernel->stages;
  const int32_t staging = one_tile && !kernel->swap.pingpong
                              ? 0
                              : gemmgen_consumers(kernel) * 2 * GEMMGEN_PIECE_BYTES,
                for_ring = gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->shared_bytes -
                           GEMMGEN_RING_OFFSET - staging;
  return (int32_t)gemmgen_min(GEMMGEN_MAX_FREE_STAGES,
                              for_ring / gemmgen_stage_bytes(kernel, tile_rows));
}

/* Gives the geometry as many stages as there is room for, and visits it if it fits. */
static inline void gemmgen_offer_stages(const gemmgen_geometry_search *search,
                                        gemmgen_geometry geometry, const gemmgen_items *items) {
  const gemmgen_descriptor *kernel = search->task.kernel;
  const gemmgen_gpu *gpu = search->task.gpu;
  const int32_t size = gemmgen_cluster_size(&geometry);
  const int32_t shared_bytes = gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->shared_bytes;
  const bool one_tile = geometry.clusters == items->whole + items->tail;
  geometry.stages = gemmgen_stages_that_fit(kernel, geometry.tile_rows, one_tile);
  if (geometry.stages < 2 ||
      gemmgen_staging_of(kernel, &geometry, one_tile).shared_bytes > shared_bytes)
    return;
  if (kernel->swap.free_group)
    geometry.group = (int32_t)gemmgen_max(1, gemmgen_band_for(&search->task, &geometry, items));
  search->visit(&geometry, search->context);
  geometry.placed = 1;
  if (kernel->swap.free_cluster && gpu->sm_count == 132 && size <= 2 && items->tiles_m > 1 &&
      geometry.clusters * size >= 96 && shared_bytes > GEMMGEN_HALF_SHARED_BYTES &&
      search->task.k_tiles >= 12)
    search->visit(&geometry, search->context);
}

/* Takes the fewest clusters that need no further wave: they share more of their operands in L2. */
static inline void gemmgen_offer_grid(const gemmgen_geometry_search *search,
                                      const gemmgen_geometry *outline, const gemmgen_items *items,
                                      int32_t room) {
  const int32_t count = items->whole + items->tail;
  gemmgen_geometry geometry = *outline;
  geometry.clusters = count <= room || gemmgen_cluster_slices(outline) > 1 ? count
                      : items->tail                                        ? room
                                    : gemmgen_parts(count, gemmgen_parts(count, room));
  gemmgen_offer_stages(search, geometry, items);
}

/* How many clusters of this size run at once. */
static inline int32_t gemmgen_room_for(const gemmgen_task *task, int32_t size) {
  return (int32_t)gemmgen_usable_sms(task->gpu, size) / size *
         (!task->kernel->swap.free_stages && task->kernel->costs.blocks_per_sm > 1 ? 2 : 1);
}

/* The columns of tiles that do not fill a last wave are split so that they do. */
static inline void gemmgen_offer_tails(const gemmgen_geometry_search *search,
                                       gemmgen_geometry outline, gemmgen_items items,
                                       int32_t most) {
  const gemmgen_task *task = &search->task;
  const int32_t least = task->kernel->min_split,
                room = gemmgen_room_for(task, outline.cluster_m * outline.cluster_n),
                column = items.tiles_m * (int32_t)task->work.batch;
  outline.tail_tiles = items.tiles_n - (least > 1 ? 0 : items.whole / room * room / column);
  const int32_t tiles = outline.tail_tiles * column;
  items.whole -= tiles;
  for (int32_t waves = 1, last = 1; tiles && waves <= 2 && last < 4; waves++) {
    outline.split_k = (int32_t)gemmgen_max(least, gemmgen_min(most, waves * room / tiles));
    items.tail = tiles * outline.split_k;
    if (outline.split_k > last && (waves == 1 || outline.split_k <= 5))
      search->visit_outline(search, &outline, &items, room);
    last = outline.split_k;
  }
}

/* Slices that meet in a cluster pay only while they fill one wave. Of those that a kernel leaves
 * open, clusters of 5 and 7 leave too many SMs over. */
static inline void gemmgen_offer_splits(const gemmgen_geometry_search *search,
                                        gemmgen_geometry outline) {
  const gemmgen_task *task = &search->task;
  const gemmgen_descriptor *kernel = task->kernel;
  const gemmgen_items items = gemmgen_items_of(kernel, &task->work, &outline);
  const int32_t sharers = outline.cluster_m * outline.cluster_n, least = kernel->min_split;
  const int32_t most = (int32_t)gemmgen_max(
      least, gemmgen_min(gemmgen_min(kernel->max_split, search->max_slices), task->k_tiles / 2));
  const int32_t largest =
      search->reduce & GEMMGEN_REDUCE_IN_CLUSTER ? GEMMGEN_MAX_CLUSTER : sharers;
  for (int32_t slices = least; slices <= most && sharers * slices <= largest;
       slices += slices < 4 ? 1 : 2) {
    const int32_t room = gemmgen_room_for(task, sharers * slices);
    if (slices > least && items.whole > room)
      break;
    outline.split_k = slices;
    search->visit_outline(search, &outline, &items, room);
  }
  if (search->reduce & GEMMGEN_REDUCE_BY_LAUNCH && !task->unswapped && most > 1 &&
      (sharers == 1 || !kernel->swap.free_cluster))
    gemmgen_offer_tails(search, outline, items, most);
}

/* The least height that needs no more tiles than `most` rows do. */
static inline int32_t gemmgen_even_height(const gemmgen_task *task, int32_t cluster_m,
                                          int32_t most) {
  const int32_t m = gemmgen_parts((int32_t)task->work.m, cluster_m);
  return (int32_t)gemmgen_max(task->kernel->swap.min_rows,
                              gemmgen_whole_groups(gemmgen_parts(m, gemmgen_parts(m, most))));
}

/* Whether each block of the cluster has work somewhere, and the items can be numbered. */
static inline bool gemmgen_suits_task(const gemmgen_task *task, const gemmgen_geometry *outline) {
  const gemmgen_descriptor *kernel = task->kernel;
  return (!kernel->swap.free_cluster ||
          ((int64_t)(outline->cluster_m - 1) * outline->tile_rows < task->work.m &&
           (int64_t)(outline->cluster_n - 1) * kernel->block_n < task->work.n)) &&
         gemmgen_can_number(kernel, &task->work, outline->tile_rows);
}

static inline gemmgen_geometry gemmgen_tallest_outline(const gemmgen_task *task, int32_t cluster_m,
                                                       int32_t cluster_n) {
  const gemmgen_descriptor *kernel = task->kernel;
  const gemmgen_geometry outline = {gemmgen_even_height(task, cluster_m, kernel->block_m),
                                    cluster_m,
                                    cluster_n,
                                    1,
                                    0,
                                    kernel->stages,
                                    kernel->group_m,
                                    0,
                                    task->unswapped,
                                    0};
  return outline;
}

/* To the next height that has more tiles; after the last, to 0. */
static inline void gemmgen_lower_outline(const gemmgen_task *task, gemmgen_geometry *outline) {
  const int32_t most = outline->tile_rows - GEMMGEN_GROUP_ROWS;
  outline->tile_rows =
      most < task->kernel->swap.min_rows ? 0 : gemmgen_even_height(task, outline->cluster_m, most);
}

static inline void gemmgen_offer_heights(const gemmgen_geometry_search *search, int32_t cluster_m,
                                         int32_t cluster_n) {
  const gemmgen_task *task = &search->task;
  for (gemmgen_geometry outline = gemmgen_tallest_outline(task, cluster_m, cluster_n);
       outline.tile_rows; gemmgen_lower_outline(task, &outline))
    if (gemmgen_suits_task(task, &outline))
      gemmgen_offer_splits(search, outline);
}

/* For a kernel that leaves its cluster open, as M by N. Each is one that came before, doubled. */
enum { GEMMGEN_CLUSTER_SHAPES = 7 };
static const int32_t gemmgen_cluster_shapes[GEMMGEN_CLUSTER_SHAPES][2] = {
    {1, 1}, {2, 1}, {1, 2}, {4, 1}, {1, 4}, {2, 2}, {2, 4}};

/* 2 if the operands may also keep their sides, and 0 if the sizes are too large for any. */
static inline int gemmgen_count_ways(const gemmgen_descriptor *kernel,
                                     const gemmgen_workload *work) {
  if (gemmgen_max(work->m, gemmgen_max(work->n, work->k)) > 1 << 30)
    return 0;
  return 1 + (kernel->swap.reversible && gemmgen_has_whole_chunks(work, false) &&
              2 * work->m > kernel->block_n);
}

/* Visits them all. The search comes with its limits, its `visit` and its context. */
static inline void gemmgen_search_geometries(const gemmgen_descriptor *kernel,
                                             const gemmgen_gpu *gpu, const gemmgen_workload *work,
                                             gemmgen_geometry_search *search) {
  search->visit_outline = gemmgen_offer_grid;
  for (int unswapped = 0; unswapped < gemmgen_count_ways(kernel, work); unswapped++) {
    search->task = gemmgen_task_of(kernel, gpu, work, unswapped);
    if (!kernel->swap.free_cluster)
      gemmgen_offer_heights(search, kernel->cluster_m, kernel->cluster_n);
    for (int i = 0; kernel->swap.free_cluster && i < GEMMGEN_CLUSTER_SHAPES; i++)
      gemmgen_offer_heights(search, gemmgen_cluster_shapes[i][0], gemmgen_cluster_shapes[i][1]);
  }
}

#endif
