/* The cost of groups, whose sizes the host does not know. The model sees them as a batch of typical
 * ones. */
#ifndef GEMMGEN_GROUPED_COST_H
#define GEMMGEN_GROUPED_COST_H

#include "gemmgen/swapped_offers.h"

/* Groups that are drawn at random vary by the root of their mean, and the larger ones set the
 * time. */
static inline void gemmgen_make_typical(gemmgen_workload *work, int grouping, int64_t expected) {
  int64_t *size = grouping == GEMMGEN_GROUPED_K ? &work->k : &work->m;
  if (!grouping || !*size || !work->batch)
    return;
  const bool masked = grouping == GEMMGEN_GROUPED_MASKED;
  if (grouping == GEMMGEN_GROUPED_ROWS)
    work->batch = gemmgen_min(work->batch, work->m);
  const int64_t most = masked ? *size : gemmgen_ceil_div(*size, work->batch),
                mean = expected ? gemmgen_min(expected, most) : most;
  *size = gemmgen_min(*size, mean + (int64_t)sqrt((double)mean));
}

/* A group's tiles are as short as they can be, and blocks with no item do not count. */
static inline gemmgen_split gemmgen_predict_groups(const gemmgen_descriptor *kernel,
                                                   const gemmgen_gpu *gpu,
                                                   const gemmgen_workload *work,
                                                   const gemmgen_geometry *geometry) {
  const gemmgen_task task = gemmgen_task_of(kernel, gpu, work, false);
  gemmgen_geometry typical = *geometry;
  typical.tile_rows =
      gemmgen_even_height(&task, 1, (int32_t)gemmgen_max(GEMMGEN_GROUP_ROWS, geometry->tile_rows));
  typical.clusters =
      (int32_t)gemmgen_min(geometry->clusters, gemmgen_items_of(kernel, work, &typical).whole);
  return gemmgen_split_as(work, geometry, gemmgen_geometry_us(&task, &typical));
}

/* For a swapped kernel. Its stages have room for twice the typical rows, so that few groups need a
 * second tile. */
static inline gemmgen_split gemmgen_best_for_groups(const gemmgen_descriptor *kernel,
                                                    const gemmgen_gpu *gpu,
                                                    const gemmgen_workload *work) {
  const gemmgen_task task = gemmgen_task_of(kernel, gpu, work, false);
  gemmgen_geometry geometry = gemmgen_tallest_outline(&task, 1, 1);
  if (gemmgen_groups_rows(gemmgen_grouping_of(kernel)))
    geometry.tile_rows = (int32_t)gemmgen_max(
        kernel->swap.min_rows,
        gemmgen_min(kernel->block_m, gemmgen_round_up(2 * work->m + 8, GEMMGEN_GROUP_ROWS)));
  geometry.stages = gemmgen_stages_that_fit(kernel, geometry.tile_rows, false);
  geometry.clusters = gemmgen_room_for(&task, 1);
  const gemmgen_split overlapped = gemmgen_predict_groups(kernel, gpu, work, &geometry);
  geometry.placed = work->m > kernel->block_m;
  const gemmgen_split placed = gemmgen_predict_groups(kernel, gpu, work, &geometry);
  return placed.predicted_us < overlapped.predicted_us ? placed : overlapped;
}

#endif
