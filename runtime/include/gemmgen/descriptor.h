/* A kernel as plain data: what it accepts, how to launch it and what it costs. The generator writes
 * descriptors and the runtime reads them; neither knows more of the other. */
#ifndef GEMMGEN_DESCRIPTOR_H
#define GEMMGEN_DESCRIPTOR_H

#include "gemmgen/steps.h"
#include "gemmgen/types.h"

/* Covers this struct and gemmgen_args. Both grow only at the end, and every earlier version loads.
 */
#define GEMMGEN_DESCRIPTOR_VERSION 2
#define GEMMGEN_MAX_LAUNCHES 3
#define GEMMGEN_MAX_ARCHS 8
#define GEMMGEN_MAX_CLUSTER 8

static inline int64_t gemmgen_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t gemmgen_round_up(int64_t a, int64_t b) { return gemmgen_ceil_div(a, b) * b; }
static inline int64_t gemmgen_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t gemmgen_max(int64_t a, int64_t b) { return a > b ? a : b; }

typedef struct gemmgen_range {
  int64_t min, max;
} gemmgen_range;

/* The order in which one slice of K is summed. Unsplit kernels of one chain agree bit for bit. */
typedef enum gemmgen_order {
  GEMMGEN_FMA_CHAIN,    /* One FMA for each k, ascending. */
  GEMMGEN_TENSOR_CHAIN, /* One tensor-core step for each 16 values of k, ascending. */
  GEMMGEN_OTHER_ORDER   /* Fixed, but its own; as when warps take turns along K. */
} gemmgen_order;

enum { GEMMGEN_REDUCE_IN_CLUSTER = 1, GEMMGEN_REDUCE_BY_LAUNCH = 2 };

/* What becomes of the rows and columns that do not fill a cluster's tile. */
typedef enum gemmgen_edges {
  GEMMGEN_MASK_EDGES,  /* They get whole tiles, most of which is wasted. */
  GEMMGEN_SPLIT_EDGES, /* They go, as strips, to a kernel with small tiles. */
  GEMMGEN_AUTO_EDGES   /* The cost model decides, for each side. */
} gemmgen_edges;

typedef enum gemmgen_role {
  GEMMGEN_REPACK,  /* Runs only when A or B is not aligned for TMA: copies it into scratch. */
  GEMMGEN_PRODUCT, /* Always runs. */
  GEMMGEN_REDUCE,  /* Runs only when the slices of K meet in scratch. */
  GEMMGEN_GUARD,   /* Scales A and B into scratch, and flags what it cannot. */
  GEMMGEN_RESCUE,  /* Does the product in FP32 instead, if anything was flagged. */
  GEMMGEN_WIDEN, /* Runs only when A or B of a TF32 product has 16 bits: copies it into scratch. */
  /* These four run only in an expert layer, or for gemmgen_quantise_blocks. */
  GEMMGEN_SORT,
  GEMMGEN_GATE,
  GEMMGEN_QUANTISE_BLOCKS,
  GEMMGEN_COMBINE,
  GEMMGEN_QUANTISE_ROWS, /* Runs only for gemmgen_quantise_rows. */
  GEMMGEN_ROUND,         /* Copies A or B into scratch as TF32, along K. */
  GEMMGEN_SUM /* Runs once for each step that sums: adds up what the product left in scratch. */
} gemmgen_role;

enum { GEMMGEN_SUMMING_THREADS = 1024 };

/* The product's grid is a tile order, with a row in gemmgen/tile_order.h. */
typedef enum gemmgen_grid {
  GEMMGEN_GRID_TILES,      /* A block for each tile and slice of K. */
  GEMMGEN_GRID_PERSISTENT, /* No more blocks than are resident at once. */
  GEMMGEN_GRID_STRIDE,     /* For other launches: threads stride over short runs of elements. */
  GEMMGEN_GRID_GEOMETRY    /* As the launch's gemmgen_geometry says. */
} gemmgen_grid;

typedef struct gemmgen_launch_info {
  const char *entry;
  int32_t role, grid, threads, shared_bytes;
} gemmgen_launch_info;

/* A TMA box. No tensor map is made where `columns` is 0. */
typedef struct gemmgen_box {
  int32_t columns, rows, swizzle_bytes;
} gemmgen_box;

/* The inputs of gemmgen/cost.h. */
typedef struct gemmgen_costs {
  int32_t k_tile_cycles; /* How long one K tile occupies an SM's math or shared-memory pipes. */
  int32_t chain_cycles;  /* How long one K tile takes a block that has the SM to itself. */
  int32_t finish_cycles; /* The part of a tile's epilogue that nothing hides. */
  int32_t patches;    /* How many times in a row a thread runs the epilogue's steps for a tile. */
  bool hides_steps;   /* They run beside the next tile's product. */
  bool copies_singly; /* An unaligned operand takes a slow loop, piece by piece. */
  int32_t blocks_per_sm;
} gemmgen_costs;

/* How an operand's tiles reach shared memory. */
typedef enum gemmgen_loader {
  GEMMGEN_LOAD_BY_THREADS,     /* At any alignment. */
  GEMMGEN_LOAD_BY_TMA,         /* Only from rows that are 16-byte aligned. */
  GEMMGEN_LOAD_BY_TMA_OR_WORDS /* See gemmgen_is_copied_by_words. */
} gemmgen_loader;

typedef enum gemmgen_unit {
  GEMMGEN_UNIT_FMA,
  GEMMGEN_UNIT_MMA_SYNC,
  GEMMGEN_UNIT_WGMMA
} gemmgen_unit;

/* Of a kernel whose B takes the side of wgmma that moves in 64s. All 0 for any other. */
typedef struct gemmgen_swap {
  int32_t min_rows;                 /* Of a tile; `block_m` is the most. */
  int32_t consumers_m, consumers_n; /* The warpgroups that share a tile. */
  bool pingpong, free_cluster, free_stages, free_group;
  bool reversible;      /* A launch may give it the transposed problem, which undoes the swap. */
  int32_t column_bytes; /* In a stage, where B is widened. */
  int32_t spans_bytes;  /* Of a stage's scales. */
  int32_t expr_count, expr_instructions; /* Its expr steps, and what they take for one value. */
} gemmgen_swap;

typedef struct gemmgen_method {
  int32_t loaders[2]; /* gemmgen_loader of A, then of B */
  int32_t unit;       /* gemmgen_unit that multiplies */
} gemmgen_method;

struct gemmgen_descriptor {
  int32_t version;
  const char *name, *family;
  const char *spec; /* The spec with every key filled in, as YAML. */
  bool dispatch;

  int32_t
      archs[GEMMGEN_MAX_ARCHS]; /* Compute capabilities with machine code, such as 90; then 0. */
  int32_t ptx_arch;             /* The lowest that can compile the image's PTX, or 0. */
  int32_t a_dtype, b_dtype, out_dtype, a_layout, b_layout;
  int32_t compute; /* gemmgen_compute */
  int32_t scales;  /* The finest gemmgen_scale_kind taken. With any, also FP8 and d_scale. */
  gemmgen_range m, n, k;
  bool wide_indices; /* Sizes and tile counts may pass 2^30. */
  gemmgen_epilogue epilogue;

  int32_t block_m, block_n, block_k, stages, cluster_m, cluster_n;
  int32_t group_m; /* Tiles go down this many cluster tiles of M before they move along N. */
  int32_t order;   /* gemmgen_order */
  int32_t min_split, max_split, reduce;
  gemmgen_box a_box, b_box, d_box;
  int32_t launch_count;
  gemmgen_launch_info launches[GEMMGEN_MAX_LAUNCHES];
  gemmgen_costs costs;
  int32_t edges;                    /* gemmgen_edges */
  const gemmgen_descriptor *strips; /* In the same image; null where edges are masked. */

  gemmgen_method method; /* Version 1 ends before this, so read it through gemmgen_method_of. */
  gemmgen_swap swap;     /* And this only if gemmgen_is_swapped. */
  int32_t grouping;      /* And this through gemmgen_grouping_of. */
  int32_t scale_span;    /* And this only if B is packed. Calls may have any multiple of it. */
  /* And these only if a step sums: how many rows, or columns, each partial sum stands for. */
  int32_t summed_rows, summed_columns;
};

static inline gemmgen_grouping gemmgen_grouping_of(const gemmgen_descriptor *kernel) {
  return kernel->version >= 2 ? (gemmgen_grouping)kernel->grouping : GEMMGEN_UNGROUPED;
}

/* A kernel for runs of rows also takes masked batches. */
static inline bool gemmgen_takes_grouping(const gemmgen_descriptor *kernel, int grouping) {
  return grouping == (int)gemmgen_grouping_of(kernel) ||
         (grouping == GEMMGEN_GROUPED_MASKED &&
          gemmgen_grouping_of(kernel) == GEMMGEN_GROUPED_ROWS);
}

static inline bool gemmgen_groups_rows(int grouping) {
  return grouping == GEMMGEN_GROUPED_ROWS || grouping == GEMMGEN_GROUPED_MASKED;
}

static inline const char *gemmgen_grouping_name(int grouping) {
  static const char *const names[] = {"none", "rows", "masked", "k"};
  return grouping >= 0 && grouping <= GEMMGEN_GROUPED_K ? names[grouping] : NULL;
}

static inline bool gemmgen_is_swapped(const gemmgen_descriptor *kernel) {
  return kernel->version >= 2 && kernel->swap.min_rows;
}

static inline gemmgen_method gemmgen_method_of(const gemmgen_descriptor *kernel) {
  if (kernel->version >= 2)
    return kernel->method;
  const bool by_fma =
      kernel->order == GEMMGEN_FMA_CHAIN || (kernel->a_dtype == GEMMGEN_F32 && !kernel->compute);
  const int32_t loader = kernel->a_box.columns ? GEMMGEN_LOAD_BY_TMA : GEMMGEN_LOAD_BY_THREADS;
  const gemmgen_method method = {{loader, loader},
                                 kernel->a_box.columns ? GEMMGEN_UNIT_WGMMA
                                 : by_fma              ? GEMMGEN_UNIT_FMA
                                                       : GEMMGEN_UNIT_MMA_SYNC};
  return method;
}

/* Side 0 is A and side 1 is B. */
static inline bool gemmgen_loads_by_tma(const gemmgen_descriptor *kernel, int side) {
  return gemmgen_method_of(kernel).loaders[side] != GEMMGEN_LOAD_BY_THREADS;
}

static inline bool gemmgen_uses_tma(const gemmgen_descriptor *kernel) {
  return gemmgen_loads_by_tma(kernel, 0) || gemmgen_loads_by_tma(kernel, 1);
}

/* TMA cannot gather rows. A swapped kernel has threads for that beside it. */
static inline bool gemmgen_can_gather(const gemmgen_descriptor *kernel) {
  return !kernel->a_box.columns || gemmgen_is_swapped(kernel);
}

/* Whether a launch first copies A and B so that they run along K, whatever their layouts. */
static inline bool gemmgen_is_copied_along_k(const gemmgen_descriptor *kernel) {
  return (kernel->compute == GEMMGEN_SPLIT_F16 || kernel->compute == GEMMGEN_IN_TF32) &&
         gemmgen_uses_tma(kernel);
}

/* TMA asks L2 even for rows past the edge, and all in one place, where the requests queue up. So
 * such a kernel loads its last tile of A with a shorter box. */
static inline bool gemmgen_has_edge_box(const gemmgen_descriptor *kernel) {
  return kernel->version >= 2 && gemmgen_loads_by_tma(kernel, 0) && !gemmgen_is_swapped(kernel) &&
         !kernel->grouping &&
         (kernel->a_layout == GEMMGEN_ROW_MAJOR || gemmgen_is_copied_along_k(kernel)) &&
         kernel->cluster_n == 1;
}

/* The launches in their order; NULL after the last. */
static inline const gemmgen_launch_info *gemmgen_launch_at(const gemmgen_descriptor *kernel,
                                                           int index) {
  return index < kernel->launch_count ? &kernel->launches[index] : NULL;
}

static inline const gemmgen_launch_info *gemmgen_find_launch(const gemmgen_descriptor *kernel,
                                                             gemmgen_role role) {
  for (int i = 0; i < kernel->launch_count; i++)
    if (gemmgen_launch_at(kernel, i)->role == (int32_t)role)
      return gemmgen_launch_at(kernel, i);
  return NULL;
}

/* A generated registry defines these. */
typedef struct gemmgen_builtin {
  const gemmgen_descriptor *descriptor;
  const void *image;
} gemmgen_builtin;
extern const gemmgen_builtin gemmgen_builtins[];
extern const size_t gemmgen_builtin_count;

#endif
