/* The table of tile orders: how a product's work is numbered, and how blocks share it out. */
#ifndef GEMMGEN_TILE_ORDER_H
#define GEMMGEN_TILE_ORDER_H

#include "gemmgen/descriptor.h"

/* D in the tiles of whole clusters, and K in slices. */
typedef struct gemmgen_tiling {
  int64_t tiles_m, tiles_n, batch, slices, group_m;
} gemmgen_tiling;

typedef struct gemmgen_tile_place {
  int64_t tile_m, tile_n, batch, slice;
} gemmgen_tile_place;

/* How many waves there are, and the blocks in each but the last and in the last. */
typedef struct gemmgen_waves {
  int64_t count, usual, last;
} gemmgen_waves;

/* A work item is what one cluster does in one go. */
typedef struct gemmgen_tile_order {
  int32_t grid;          /* gemmgen_grid */
  bool grouped;          /* The host then knows only the most items that there can be. */
  const char *numbering; /* Its device code is templates/tile_orders/NUMBERING.in. */
  bool persistent;       /* A block goes on from one item to the next. */
  int64_t (*count_items)(gemmgen_tiling tiling);
  int64_t (*item_at)(gemmgen_tiling tiling, gemmgen_tile_place place);
  int64_t (*count_clusters)(int64_t items, int64_t resident_clusters);
  gemmgen_waves (*waves)(int64_t blocks, int64_t places);
} gemmgen_tile_order;

static inline gemmgen_tiling gemmgen_tiling_of(const gemmgen_descriptor *kernel, int64_t m,
                                               int64_t n, int64_t batch, int64_t slices) {
  const gemmgen_tiling tiling = {gemmgen_ceil_div(m, (int64_t)kernel->block_m * kernel->cluster_m),
                                 gemmgen_ceil_div(n, (int64_t)kernel->block_n * kernel->cluster_n),
                                 batch, slices, kernel->group_m};
  return tiling;
}

static inline int64_t gemmgen_cluster_tiles(const gemmgen_descriptor *kernel, int64_t m,
                                            int64_t n) {
  const gemmgen_tiling tiling = gemmgen_tiling_of(kernel, m, n, 1, 1);
  return tiling.tiles_m * tiling.tiles_n;
}

static inline int64_t gemmgen_count_tile_slices(gemmgen_tiling tiling) {
  return tiling.tiles_m * tiling.tiles_n * tiling.batch * tiling.slices;
}

static inline int64_t gemmgen_item_in_bands(gemmgen_tiling tiling, gemmgen_tile_place place) {
  const int64_t top = place.tile_m / tiling.group_m * tiling.group_m,
                height = gemmgen_min(tiling.group_m, tiling.tiles_m - top);
  const int64_t position = top * tiling.tiles_n + place.tile_n * height + place.tile_m - top;
  return (place.batch * tiling.tiles_m * tiling.tiles_n + position) * tiling.slices + place.slice;
}

static inline int64_t gemmgen_cluster_for_each(int64_t items, int64_t resident_clusters) {
  (void)resident_clusters;
  return items;
}

/* The fewest clusters that need no further wave: they share more of their operands in L2. */
static inline int64_t gemmgen_fewest_clusters(int64_t items, int64_t resident_clusters) {
  return gemmgen_ceil_div(items, gemmgen_ceil_div(items, resident_clusters));
}

static inline int64_t gemmgen_all_that_fit(int64_t items, int64_t resident_clusters) {
  return gemmgen_min(items, resident_clusters);
}

static inline gemmgen_waves gemmgen_full_waves(int64_t blocks, int64_t places) {
  const int64_t count = gemmgen_ceil_div(blocks, places);
  const gemmgen_waves waves = {count, places, blocks - (count - 1) * places};
  return waves;
}

static inline gemmgen_waves gemmgen_even_waves(int64_t blocks, int64_t places) {
  const int64_t count = gemmgen_ceil_div(blocks, places), each = gemmgen_ceil_div(blocks, count);
  const gemmgen_waves waves = {count, each, each};
  return waves;
}

static inline const gemmgen_tile_order *gemmgen_tile_order_of(const gemmgen_descriptor *kernel) {
  static const gemmgen_tile_order table[] = {
      {GEMMGEN_GRID_TILES, false, "bands", false, gemmgen_count_tile_slices, gemmgen_item_in_bands,
       gemmgen_cluster_for_each, gemmgen_full_waves},
      {GEMMGEN_GRID_PERSISTENT, false, "bands", true, gemmgen_count_tile_slices,
       gemmgen_item_in_bands, gemmgen_fewest_clusters, gemmgen_even_waves},
      {GEMMGEN_GRID_GEOMETRY, false, "geometry", true, gemmgen_count_tile_slices,
       gemmgen_item_in_bands, gemmgen_fewest_clusters, gemmgen_even_waves},
      {GEMMGEN_GRID_TILES, true, "groups", false, gemmgen_count_tile_slices, NULL,
       gemmgen_cluster_for_each, gemmgen_full_waves},
      {GEMMGEN_GRID_PERSISTENT, true, "groups", true, gemmgen_count_tile_slices, NULL,
       gemmgen_all_that_fit, gemmgen_even_waves},
      {GEMMGEN_GRID_GEOMETRY, true, "groups", true, gemmgen_count_tile_slices, NULL,
       gemmgen_all_that_fit, gemmgen_even_waves},
  };
  const int32_t grid = gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->grid;
  for (size_t i = 0; i < sizeof table / sizeof *table; i++)
    if (table[i].grid == grid &&
        table[i].grouped == (gemmgen_grouping_of(kernel) != GEMMGEN_UNGROUPED))
      return &table[i];
  return NULL;
}

#endif
