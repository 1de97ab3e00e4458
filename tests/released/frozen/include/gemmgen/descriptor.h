/* A kernel as plain data: what it accepts, how to launch it and what it costs. The generator writes
 * descriptors and the runtime reads them; neither knows more of the other. */
#ifndef GEMMGEN_DESCRIPTOR_H
#define GEMMGEN_DESCRIPTOR_H

#include "gemmgen.h"

#include <stdbool.h>

/* Covers this struct and gemmgen_args. A kernel must be generated again when it changes. */
#define GEMMGEN_DESCRIPTOR_VERSION 1
#define GEMMGEN_MAX_LAUNCHES 3
#define GEMMGEN_MAX_ARCHS 8
#define GEMMGEN_MAX_CLUSTER 8
#define GEMMGEN_ANY (-1) /* A dtype or layout that the kernel reads from the call. */

typedef enum gemmgen_extent {
  GEMMGEN_NO_INPUT,
  GEMMGEN_SCALAR,
  GEMMGEN_PER_ROW,
  GEMMGEN_PER_COLUMN,
  GEMMGEN_MATRIX
} gemmgen_extent;

typedef struct gemmgen_op_info {
  const char *name;
  int param_count;
  gemmgen_extent input;
  bool gate;
  bool in_place; /* Common and short enough to be unrolled over all of a thread's sums. */
} gemmgen_op_info;

/* NULL for an unknown op, so that `for (op = 1; gemmgen_op_lookup(op); op++)` visits all. */
static inline const gemmgen_op_info *gemmgen_op_lookup(int op) {
  static const gemmgen_op_info table[] = {
      {"bias", 0, GEMMGEN_PER_COLUMN, false, true},
      {"relu", 0, GEMMGEN_NO_INPUT, false, true},
      {"leaky_relu", 1, GEMMGEN_NO_INPUT, false, true},
      {"clamp", 2, GEMMGEN_NO_INPUT, false, true},
      {"scale", 1, GEMMGEN_NO_INPUT, false, true},
      {"scale_rows", 0, GEMMGEN_PER_ROW, false, false},
      {"scale_columns", 0, GEMMGEN_PER_COLUMN, false, false},
      {"residual", 0, GEMMGEN_MATRIX, false, true},
      {"gelu_tanh", 0, GEMMGEN_NO_INPUT, false, true},
      {"gelu_erf", 0, GEMMGEN_NO_INPUT, false, false},
      {"silu", 0, GEMMGEN_NO_INPUT, false, true},
      {"sigmoid", 0, GEMMGEN_NO_INPUT, false, false},
      {"tanh", 0, GEMMGEN_NO_INPUT, false, false},
      {"swiglu", 0, GEMMGEN_NO_INPUT, true, true},
      {"geglu", 0, GEMMGEN_NO_INPUT, true, true},
      {"expr", 0, GEMMGEN_NO_INPUT, false, false},
  };
  return op >= 1 && op <= (int)(sizeof table / sizeof *table) ? &table[op - 1] : NULL;
}

/* Whether a list of steps can run in place: each can, at most one is a bias, and a gate is alone.
 */
static inline bool gemmgen_run_in_place(const int *ops, int count) {
  int vectors = 0;
  for (int i = 0; i < count; i++) {
    const gemmgen_op_info *op = gemmgen_op_lookup(ops[i]);
    vectors += op->input == GEMMGEN_PER_COLUMN;
    if (!op->in_place || vectors > 1 || (op->gate && count > 1))
      return false;
  }
  return true;
}

typedef struct gemmgen_dtype_info {
  const char *name;
  int bytes;
} gemmgen_dtype_info;

static inline const gemmgen_dtype_info *gemmgen_dtype_lookup(int dtype) {
  static const gemmgen_dtype_info table[] = {
      {"f32", 4}, {"f16", 2}, {"bf16", 2}, {"e4m3", 1}, {"e5m2", 1}};
  return dtype >= 1 && dtype <= (int)(sizeof table / sizeof *table) ? &table[dtype - 1] : NULL;
}

static inline const char *gemmgen_dtype_name(int dtype) {
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(dtype);
  return info ? info->name : "any";
}

/* GEMMGEN_ANY counts as the widest type. */
static inline int gemmgen_dtype_bytes(int dtype) {
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(dtype);
  return info ? info->bytes : 4;
}

/* How products are formed, where that gives up accuracy for speed. */
typedef enum gemmgen_compute {
  GEMMGEN_EXACTLY,
  GEMMGEN_IN_TF32,
  GEMMGEN_GUARDED_F16,
  GEMMGEN_GUARDED_BF16,
  GEMMGEN_FAST_FP8
} gemmgen_compute;

typedef struct gemmgen_compute_info {
  const char *name;
  uint64_t flag; /* Without which the library does not choose such a kernel. */
  int digits;    /* The bits of each FP32 operand that are kept; 0 for a mode that is for FP8. */
  int guarded_dtype; /* Into whose range the operands are scaled, in scratch; or 0. */
} gemmgen_compute_info;

static inline const gemmgen_compute_info *gemmgen_compute_lookup(int compute) {
  static const gemmgen_compute_info table[] = {
      {"exact", 0, 0, 0},
      {"tf32", GEMMGEN_ALLOW_TF32, 11, 0},
      {"guarded_f16", GEMMGEN_ALLOW_GUARDED_F16, 11, GEMMGEN_F16},
      {"guarded_bf16", GEMMGEN_ALLOW_GUARDED_BF16, 8, GEMMGEN_BF16},
      {"fast_fp8", GEMMGEN_ALLOW_FAST_FP8, 0, 0}};
  return compute >= 0 && compute < (int)(sizeof table / sizeof *table) ? &table[compute] : NULL;
}

/* The type in which A or B reaches the multiplying units. */
static inline int gemmgen_staged_dtype(int dtype, int compute) {
  const int guarded = gemmgen_compute_lookup(compute)->guarded_dtype;
  return guarded ? guarded : dtype;
}

static inline const char *gemmgen_scales_name(int kind) {
  static const char *const names[] = {"none", "tensor", "line", "block"};
  return names[kind];
}

static inline const char *gemmgen_layout_name(int layout) {
  return layout == GEMMGEN_ANY ? "any" : layout == GEMMGEN_ROW_MAJOR ? "row" : "col";
}

static inline int64_t gemmgen_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t gemmgen_round_up(int64_t a, int64_t b) { return gemmgen_ceil_div(a, b) * b; }
static inline int64_t gemmgen_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t gemmgen_max(int64_t a, int64_t b) { return a > b ? a : b; }

typedef struct gemmgen_range {
  int64_t min, max;
} gemmgen_range;

typedef struct gemmgen_compiled_step {
  int32_t op;
  bool constant; /* The call's params must equal these. */
  float params[2];
  const char *expr;
} gemmgen_compiled_step;

typedef struct gemmgen_named_input {
  const char *name;
  int32_t extent; /* gemmgen_extent */
  bool after_gate;
} gemmgen_named_input;

typedef struct gemmgen_epilogue {
  bool from_call; /* Runs whatever named steps the call lists. */
  bool gated;
  int32_t step_count, input_count;
  gemmgen_compiled_step steps[GEMMGEN_MAX_STEPS];
  gemmgen_named_input inputs[GEMMGEN_MAX_INPUTS];
} gemmgen_epilogue;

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
  GEMMGEN_RESCUE   /* Does the product in FP32 instead, if anything was flagged. */
} gemmgen_role;

typedef enum gemmgen_grid {
  GEMMGEN_GRID_TILES,      /* A block for each tile and slice of K. */
  GEMMGEN_GRID_PERSISTENT, /* No more blocks than are resident at once. */
  GEMMGEN_GRID_STRIDE      /* Threads stride over short runs of elements. */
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
  bool copies_singly; /* A thread waits for each chunk of an unaligned operand before the next. */
  int32_t blocks_per_sm;
} gemmgen_costs;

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
};

static inline const gemmgen_launch_info *gemmgen_find_launch(const gemmgen_descriptor *kernel,
                                                             gemmgen_role role) {
  for (int i = 0; i < kernel->launch_count; i++)
    if (kernel->launches[i].role == (int32_t)role)
      return &kernel->launches[i];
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
