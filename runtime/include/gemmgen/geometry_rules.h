/* Whether a geometry that comes from outside is sound. */
#ifndef GEMMGEN_GEOMETRY_RULES_H
#define GEMMGEN_GEOMETRY_RULES_H

#include "gemmgen/geometry.h"

static inline bool gemmgen_is_within(int64_t value, int64_t least, int64_t most) {
  return value >= least && value <= most;
}

static inline bool gemmgen_sets_more_than_slices(const gemmgen_geometry *geometry) {
  return geometry->tile_rows | geometry->cluster_m | geometry->cluster_n | geometry->tail_tiles |
         geometry->stages | geometry->group | geometry->clusters | geometry->unswapped |
         geometry->placed;
}

static inline const char *gemmgen_flaw_by_spec(const gemmgen_descriptor *kernel,
                                               const gemmgen_geometry *geometry) {
  const gemmgen_swap *swap = &kernel->swap;
  if (!gemmgen_is_within(geometry->tile_rows, swap->min_rows, kernel->block_m) ||
      geometry->tile_rows % GEMMGEN_GROUP_ROWS)
    return "needs a geometry.tile_rows in 8s, from its min_rows to its tile's M";
  if (swap->free_cluster
          ? !gemmgen_is_within(geometry->cluster_m, 1, GEMMGEN_MAX_CLUSTER) ||
                !gemmgen_is_within(geometry->cluster_n, 1, GEMMGEN_MAX_CLUSTER)
          : geometry->cluster_m != kernel->cluster_m || geometry->cluster_n != kernel->cluster_n)
    return "does not take this geometry.cluster_m and cluster_n";
  if (swap->free_stages ? !gemmgen_is_within(geometry->stages, 2, GEMMGEN_MAX_FREE_STAGES)
                        : geometry->stages != kernel->stages)
    return "does not take this geometry.stages";
  if (swap->free_group ? geometry->group < 1 : geometry->group != kernel->group_m)
    return "does not take this geometry.group";
  if (!gemmgen_is_within(geometry->split_k, kernel->min_split, kernel->max_split))
    return "does not take this geometry.split_k";
  if (!gemmgen_is_within(geometry->placed, 0, 1))
    return "needs a geometry.placed of 0 or 1";
  const int reduce = geometry->tail_tiles ? GEMMGEN_REDUCE_BY_LAUNCH : GEMMGEN_REDUCE_IN_CLUSTER;
  if (geometry->split_k == 1 ? geometry->tail_tiles != 0 : !(kernel->reduce & reduce))
    return "cannot have slices of K meet as geometry.tail_tiles says";
  return gemmgen_cluster_size(geometry) > GEMMGEN_MAX_CLUSTER
             ? "needs a geometry with at most 8 blocks in a cluster, its slices of K included"
             : NULL;
}

static inline const char *gemmgen_flaw_without_swap(const gemmgen_descriptor *kernel,
                                                    const gemmgen_geometry *geometry) {
  if (gemmgen_sets_more_than_slices(geometry))
    return "takes no geometry but split_k, as its spec lacks 'swap: true'";
  return gemmgen_is_within(geometry->split_k, kernel->min_split, kernel->max_split)
             ? NULL
             : "does not take this geometry.split_k";
}

/* Ends "kernel NAME ...", or is NULL if the kernel can run the work in this geometry. */
static inline const char *gemmgen_geometry_flaw(const gemmgen_descriptor *kernel,
                                                const gemmgen_workload *given,
                                                const gemmgen_geometry *geometry) {
  if (!gemmgen_is_swapped(kernel))
    return gemmgen_flaw_without_swap(kernel, geometry);
  const char *flaw = gemmgen_flaw_by_spec(kernel, geometry);
  if (flaw)
    return flaw;
  const gemmgen_workload seen = gemmgen_as_seen(given, geometry->unswapped), *work = &seen;
  if (geometry->unswapped && (geometry->unswapped != 1 || !kernel->swap.reversible ||
                              geometry->tail_tiles || !gemmgen_has_whole_chunks(work, true)))
    return "takes a geometry.unswapped of 1 only with 'swap: auto', no tail, and rows of D in "
           "whole 16 bytes";
  if (!gemmgen_can_number(kernel, work, geometry->tile_rows))
    return "cannot index so many tiles";
  const int64_t tiles_n = gemmgen_ceil_div(work->n, (int64_t)kernel->block_n * geometry->cluster_n);
  if (geometry->tail_tiles &&
      !gemmgen_is_within(geometry->tail_tiles, kernel->min_split > 1 ? tiles_n : 1, tiles_n))
    return "needs geometry.tail_tiles to be at most the columns of tiles, and all of them if its "
           "split_k is fixed";
  const gemmgen_items items = gemmgen_items_of(kernel, work, geometry);
  const int32_t count = items.whole + items.tail;
  if (!gemmgen_is_within(geometry->clusters, gemmgen_cluster_slices(geometry) > 1 ? count : 1,
                         gemmgen_grouping_of(kernel) ? 1 << 20 : count))
    return "needs geometry.clusters to be at most the number of work items, and as many where "
           "slices meet in a cluster";
  return gemmgen_staging_of(kernel, geometry, geometry->clusters == count).shared_bytes >
                 gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->shared_bytes
             ? "has too little shared memory for this geometry"
             : NULL;
}

#endif
