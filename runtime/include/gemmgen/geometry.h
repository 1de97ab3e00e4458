/* What follows from a swapped kernel's geometry: its work items, its boxes and its shared memory.
 */
#ifndef GEMMGEN_GEOMETRY_H
#define GEMMGEN_GEOMETRY_H

#include "gemmgen/args.h"
#include "gemmgen/quick_steps.h"
#include "gemmgen/workload.h"

enum {
  GEMMGEN_LINE_BYTES = 128, /* A row of a box, and the width of the swizzle. */
  GEMMGEN_SLAB = 64,        /* The values in a line; also the columns of D in one wgmma. */
  GEMMGEN_GROUP_ROWS = 8,   /* wgmma's step along M. */
  GEMMGEN_PIECE_ROWS = 32,  /* Of a slab, that leave for D together. */
  GEMMGEN_PIECE_BYTES = GEMMGEN_PIECE_ROWS * GEMMGEN_LINE_BYTES,
  GEMMGEN_MAX_BOX = 256,
  GEMMGEN_MAX_FREE_STAGES = 16,
  GEMMGEN_RING_OFFSET = 1024,            /* The barriers come first. */
  GEMMGEN_HALF_SHARED_BYTES = 113 * 1024 /* With no more, two blocks fit on an SM. */
};

static inline int32_t gemmgen_parts(int32_t whole, int32_t part) {
  return (int32_t)(((uint32_t)whole + (uint32_t)part - 1) / (uint32_t)part);
}

static inline int32_t gemmgen_whole_groups(int32_t rows) {
  return gemmgen_parts(rows, GEMMGEN_GROUP_ROWS) * GEMMGEN_GROUP_ROWS;
}

static inline int32_t gemmgen_halves(const gemmgen_descriptor *kernel) {
  return kernel->epilogue.gated ? 2 : 1;
}

static inline bool gemmgen_is_in_fp8(const gemmgen_descriptor *kernel) {
  return kernel->a_dtype == GEMMGEN_E4M3 || kernel->a_dtype == GEMMGEN_E5M2;
}

static inline int32_t gemmgen_consumers(const gemmgen_descriptor *kernel) {
  return kernel->swap.pingpong ? 2 : kernel->swap.consumers_m * kernel->swap.consumers_n;
}

static inline int32_t gemmgen_cluster_slices(const gemmgen_geometry *geometry) {
  return geometry->tail_tiles ? 1 : geometry->split_k;
}

static inline int32_t gemmgen_cluster_size(const gemmgen_geometry *geometry) {
  return geometry->cluster_m * geometry->cluster_n * gemmgen_cluster_slices(geometry);
}

/* The work as the kernel sees it. The functions below take that. */
static inline gemmgen_workload gemmgen_as_seen(const gemmgen_workload *work, bool unswapped) {
  gemmgen_workload seen = *work;
  if (unswapped) {
    seen.m = work->n;
    seen.n = work->m;
    seen.a_unaligned = work->b_unaligned;
    seen.b_unaligned = work->a_unaligned;
    seen.a_skew = work->b_skew;
    seen.b_skew = work->a_skew;
  }
  return seen;
}

/* Whether a 16-bit D can be written in whole chunks of 16 bytes. */
static inline bool gemmgen_has_whole_chunks(const gemmgen_workload *work, bool unswapped) {
  return !work->d_unaligned && (unswapped ? work->m : work->n) % 8 == 0;
}

/* With an A in FP8, it is D's type that a quick finish reads. */
static inline bool gemmgen_is_read_like_a(const gemmgen_args *args, int slot) {
  return args->operands[slot].aligned &&
         args->operands[slot].dtype == (args->a.bytes == 1 ? args->d.dtype : args->a.dtype);
}

/* Whether the sums can take the shortest way through the steps and to D. */
static inline bool gemmgen_finishes_quickly(const gemmgen_descriptor *kernel,
                                            const gemmgen_workload *work, bool unswapped) {
  const gemmgen_epilogue *steps = &kernel->epilogue;
  return work->out_bytes == 2 && gemmgen_has_whole_chunks(work, unswapped) && !work->reads_c &&
         (steps->from_call ? work->steps_take_turns : gemmgen_quick_inputs_of(steps).possible) &&
         !(unswapped && work->step_count);
}

/* Whether 32 bits number the work items, however K is split. */
static inline bool gemmgen_can_number(const gemmgen_descriptor *kernel,
                                      const gemmgen_workload *work, int32_t tile_rows) {
  const double tiles = ((double)work->m / tile_rows + 1) * ((double)work->n / kernel->block_n + 1);
  return tiles * (double)work->batch * kernel->max_split * GEMMGEN_MAX_CLUSTER <= 1 << 30;
}

/* An item is what one cluster does in one go: a tile, or in the tail one slice of a tile. */
typedef struct gemmgen_items {
  int32_t tiles_m, tiles_n; /* Of whole clusters, with the tail. */
  int32_t whole, tail;
} gemmgen_items;

static inline gemmgen_items gemmgen_items_of(const gemmgen_descriptor *kernel,
                                             const gemmgen_workload *work,
                                             const gemmgen_geometry *geometry) {
  const int32_t tiles_m =
                    gemmgen_parts((int32_t)work->m, geometry->tile_rows * geometry->cluster_m),
                tiles_n = gemmgen_parts((int32_t)work->n, kernel->block_n * geometry->cluster_n),
                column = tiles_m * (int32_t)work->batch;
  const gemmgen_items items = {tiles_m, tiles_n, column * (tiles_n - geometry->tail_tiles),
                               column * geometry->tail_tiles * geometry->split_k};
  return items;
}

/* Each block that needs a tile fetches a share of its rows for all. Where the shares do not come
 * out even, the last ones overlap. */
typedef struct gemmgen_panel {
  int32_t share;         /* The rows of a box. */
  int32_t fetched_lines; /* By one block, for a stage. */
  int32_t landing_lines;
  int32_t slabs; /* Of each half of a gate. */
} gemmgen_panel;

/* A column of widened weights is one line, however long. */
static inline int32_t gemmgen_line_bytes(const gemmgen_descriptor *kernel, int side) {
  return side && kernel->swap.column_bytes ? kernel->swap.column_bytes : GEMMGEN_LINE_BYTES;
}

static inline int32_t gemmgen_lines_deep(const gemmgen_descriptor *kernel, int side) {
  return side && kernel->swap.column_bytes
             ? 1
             : (kernel->block_k / GEMMGEN_SLAB) >> gemmgen_is_in_fp8(kernel);
}

static inline int32_t gemmgen_boxes_in_share(const gemmgen_descriptor *kernel, int side) {
  return side && gemmgen_is_k_major(kernel, side)
             ? gemmgen_parts(kernel->block_n / gemmgen_halves(kernel), GEMMGEN_MAX_BOX)
             : 1;
}

static inline gemmgen_panel gemmgen_panel_of(const gemmgen_descriptor *kernel,
                                             const gemmgen_geometry *geometry, int side) {
  const bool k_major = gemmgen_is_k_major(kernel, side);
  const int32_t halves = side ? gemmgen_halves(kernel) : 1,
                extent = (side ? kernel->block_n : geometry->tile_rows) / halves,
                sharers = side ? geometry->cluster_m : geometry->cluster_n,
                boxes = gemmgen_boxes_in_share(kernel, side);
  const int32_t rows = k_major ? extent : kernel->block_k,
                slabs = halves * (k_major ? gemmgen_lines_deep(kernel, side)
                                          : gemmgen_parts(extent, GEMMGEN_SLAB));
  const int32_t share = gemmgen_whole_groups(gemmgen_parts(rows, sharers * boxes));
  const gemmgen_panel panel = {share, slabs * boxes * share, slabs * boxes * share * sharers,
                               slabs / halves};
  return panel;
}

static inline int32_t gemmgen_stage_bytes(const gemmgen_descriptor *kernel, int32_t tile_rows) {
  const int32_t rows = gemmgen_is_k_major(kernel, 0)
                           ? tile_rows
                           : gemmgen_parts(tile_rows, GEMMGEN_SLAB) * GEMMGEN_SLAB;
  return kernel->block_n * gemmgen_lines_deep(kernel, 1) * gemmgen_line_bytes(kernel, 1) +
         kernel->swap.spans_bytes + rows * gemmgen_lines_deep(kernel, 0) * GEMMGEN_LINE_BYTES;
}

static inline int32_t gemmgen_groups_per_slice(const gemmgen_descriptor *kernel,
                                               const gemmgen_geometry *geometry) {
  return gemmgen_parts(geometry->tile_rows, GEMMGEN_GROUP_ROWS * kernel->swap.consumers_m *
                                                gemmgen_cluster_slices(geometry));
}

/* The most pieces that a warpgroup sends to D for one tile. */
static inline int32_t gemmgen_pieces(const gemmgen_descriptor *kernel,
                                     const gemmgen_geometry *geometry) {
  const int32_t rows = gemmgen_groups_per_slice(kernel, geometry) * GEMMGEN_GROUP_ROWS,
                /* A slice's rows may start inside a piece. */
      straddles =
          gemmgen_cluster_slices(geometry) > 1 && rows % GEMMGEN_PIECE_ROWS > GEMMGEN_GROUP_ROWS;
  return kernel->block_n / gemmgen_halves(kernel) / GEMMGEN_SLAB / kernel->swap.consumers_n *
         (gemmgen_parts(rows, GEMMGEN_PIECE_ROWS) + straddles);
}

/* Where each warpgroup gathers its pieces. A block with one tile uses its ring, after the sums that
 * other slices send it. Any other has two buffers for each warpgroup, after the ring. */
typedef struct gemmgen_staging {
  int32_t offset, bytes; /* The bytes are each warpgroup's. */
  bool wraps;
  int32_t shared_bytes; /* That the block takes in all. */
} gemmgen_staging;

static inline gemmgen_staging gemmgen_staging_of(const gemmgen_descriptor *kernel,
                                                 const gemmgen_geometry *geometry, bool one_tile) {
  const int32_t ring = geometry->stages * gemmgen_stage_bytes(kernel, geometry->tile_rows),
                slices = gemmgen_cluster_slices(geometry), consumers = gemmgen_consumers(kernel);
  const int32_t inbox = slices == 1 ? 0
                                    : slices * gemmgen_groups_per_slice(kernel, geometry) *
                                          GEMMGEN_GROUP_ROWS * kernel->swap.consumers_m *
                                          kernel->block_n * 4;
  const int32_t all = gemmgen_pieces(kernel, geometry) * GEMMGEN_PIECE_BYTES;
  const bool in_ring = one_tile && !kernel->swap.pingpong && !gemmgen_grouping_of(kernel),
             wraps = !in_ring || inbox + consumers * all > ring;
  const int32_t offset = in_ring ? inbox : ring, bytes = wraps ? 2 * GEMMGEN_PIECE_BYTES : all;
  const gemmgen_staging staging = {GEMMGEN_RING_OFFSET + offset, bytes, wraps,
                                   GEMMGEN_RING_OFFSET +
                                       (int32_t)gemmgen_max(ring, offset + consumers * bytes)};
  return staging;
}

/* The kernel as if this geometry had been written into its spec. */
static inline gemmgen_descriptor gemmgen_as_launched(const gemmgen_descriptor *kernel,
                                                     const gemmgen_geometry *geometry) {
  gemmgen_descriptor launched = *kernel;
  launched.block_m = geometry->tile_rows;
  launched.cluster_m = geometry->cluster_m;
  launched.cluster_n = geometry->cluster_n;
  launched.stages = geometry->stages;
  launched.group_m = geometry->group;
  if (geometry->unswapped) {
    launched.block_m = kernel->block_n;
    launched.block_n = geometry->tile_rows;
    launched.cluster_m = geometry->cluster_n;
    launched.cluster_n = geometry->cluster_m;
  }
  return launched;
}

#endif
