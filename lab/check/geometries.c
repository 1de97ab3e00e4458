#include "lab/check/geometries.h"

#include "gemmgen/geometry.h"

static int32_t draw(uint64_t *state, int64_t least, int64_t most) {
  *state = scramble(*state);
  return (int32_t)(least + (int64_t)(*state >> 11) % gemmgen_max(1, most - least + 1));
}

static gemmgen_items items_of(const gemmgen_descriptor *kernel, const Case *test,
                              const gemmgen_geometry *geometry) {
  const gemmgen_workload seen = gemmgen_as_seen(
      &(gemmgen_workload){.m = test->m, .n = test->n, .batch = test->batch}, geometry->unswapped);
  return gemmgen_items_of(kernel, &seen, geometry);
}

static gemmgen_geometry drawn(const gemmgen_descriptor *kernel, const Case *test, uint64_t *state) {
  if (!gemmgen_is_swapped(kernel))
    return (gemmgen_geometry){
        .split_k = draw(state, kernel->min_split, gemmgen_min(kernel->max_split, 12))};
  const gemmgen_swap *swap = &kernel->swap;
  const bool unswapped = swap->reversible && draw(state, 0, 1);
  const int64_t tallest =
      gemmgen_min(kernel->block_m, (unswapped ? test->n : test->m) + 2L * GEMMGEN_GROUP_ROWS);
  gemmgen_geometry geometry = {
      .tile_rows = test->tile_rows
                       ? test->tile_rows
                       : GEMMGEN_GROUP_ROWS * draw(state, swap->min_rows / GEMMGEN_GROUP_ROWS,
                                                   tallest / GEMMGEN_GROUP_ROWS),
      .cluster_m = kernel->cluster_m,
      .cluster_n = kernel->cluster_n,
      .split_k = kernel->min_split,
      .stages = swap->free_stages ? draw(state, 2, draw(state, 0, 3) ? 4 : GEMMGEN_MAX_FREE_STAGES)
                                  : kernel->stages,
      .group = swap->free_group ? draw(state, 1, 3) : kernel->group_m,
      .unswapped = unswapped,
      .placed = draw(state, 0, 3) == 0};
  /* Mostly small clusters, which take the CPU model the least time. */
  if (swap->free_cluster && draw(state, 0, 1)) {
    const int most = draw(state, 0, 3) ? 3 : GEMMGEN_MAX_CLUSTER, first = draw(state, 1, most),
              second = draw(state, 1, gemmgen_min(most - 1, GEMMGEN_MAX_CLUSTER / first));
    const bool along_m = draw(state, 0, 1);
    geometry.cluster_m = along_m ? first : second;
    geometry.cluster_n = along_m ? second : first;
  }
  if (test->square_cluster)
    geometry.cluster_m = geometry.cluster_n = 2;
  else if (kernel->min_split == 1 && draw(state, 0, 1))
    geometry.split_k = draw(state, 1, gemmgen_min(kernel->max_split, draw(state, 0, 3) ? 3 : 9));
  if (geometry.split_k > 1 && draw(state, 0, 1))
    geometry.tail_tiles = items_of(kernel, test, &geometry).tiles_n;
  if (geometry.tail_tiles && kernel->min_split == 1)
    geometry.tail_tiles = draw(state, 1, geometry.tail_tiles);
  const gemmgen_items items = items_of(kernel, test, &geometry);
  const int32_t count = items.whole + items.tail;
  geometry.clusters = gemmgen_cluster_slices(&geometry) > 1 || draw(state, 0, 2) == 0
                          ? count
                          : draw(state, 1, gemmgen_min(count, 200));
  return geometry;
}

void draw_geometry(gemmgen_kernel *kernel, const Case *test, uint64_t seed,
                   gemmgen_problem *problem) {
  for (int attempt = 0; attempt < 20; attempt++) {
    size_t bytes = 0;
    problem->geometry = drawn(gemmgen_kernel_descriptor(kernel), test, &seed);
    if (gemmgen_scratch_bytes(kernel, problem, &bytes) == GEMMGEN_OK &&
        !(test->no_scratch && problem->geometry.tail_tiles))
      return;
  }
  problem->geometry = (gemmgen_geometry){0};
}

gemmgen_geometry with_a_cluster_for_each(const gemmgen_descriptor *kernel, const Case *test,
                                         gemmgen_geometry geometry) {
  if (geometry.tail_tiles && kernel->min_split == 1) {
    geometry.tail_tiles = 0;
    geometry.split_k = 1;
  }
  const gemmgen_items items = items_of(kernel, test, &geometry);
  geometry.clusters = items.whole + items.tail;
  geometry.placed = 0;
  return geometry;
}
