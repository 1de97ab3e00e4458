/* The one parameter of every kernel. Device code reads this file, so it includes nothing. */
#ifndef GEMMGEN_ARGS_H
#define GEMMGEN_ARGS_H

enum { GEMMGEN_ARG_STEPS = 8, GEMMGEN_ARG_INPUTS = 4 };

/* Step i's input is operands[i]. The named inputs of `expr` follow, then C. */
enum { GEMMGEN_ARG_C = GEMMGEN_ARG_STEPS + GEMMGEN_ARG_INPUTS, GEMMGEN_ARG_OPERANDS };

/* Element (batch, row, column), in stored order, is at
 * data[batch * batch_stride + row * ld + column * column_step]. */
typedef struct gemmgen_operand {
  const void *data;
  long long ld, batch_stride;
  unsigned char dtype, bytes, column_major, column_step;
  unsigned char aligned; /* Every row starts on a 16-byte boundary. */
} gemmgen_operand;

enum { GEMMGEN_SCALE_BLOCK = 128, GEMMGEN_GUARD_FLAGS = 1024 };

typedef struct gemmgen_block_scales {
  const float *data;
  long long line_stride, k_stride, batch_stride;
} gemmgen_block_scales;

/* At most one of the three is there. */
typedef struct gemmgen_scale_args {
  const float *tensor;
  gemmgen_operand lines;
  gemmgen_block_scales blocks;
} gemmgen_scale_args;

typedef struct gemmgen_step_args {
  int op;
  float params[2];
} gemmgen_step_args;

typedef struct gemmgen_tensor_map {
  unsigned long long opaque[16];
} __attribute__((aligned(64))) gemmgen_tensor_map;

/* x / value is x * multiplier >> shift, for x under 2^31. */
typedef struct gemmgen_divisor {
  int value;
  unsigned multiplier, shift;
} gemmgen_divisor;

/* Whole columns of cluster tiles, and how their work items are numbered. */
typedef struct gemmgen_region_args {
  int first_item, first_tile_n, k_share, k_rest;
  gemmgen_divisor per_slice, per_batch, per_band, band_height, last_height;
  int last_band;
} gemmgen_region_args;

enum { GEMMGEN_MAX_DEALT = 68 };

/* What a swapped kernel's launch settles. gemmgen/geometry.h works it out. */
typedef struct gemmgen_geometry_args {
  int rows, stages, stage_bytes, clusters, items;
  int shares[2];        /* The rows of one box, of A and of B. */
  int landing_bytes[2]; /* In a stage; for an operand that does not run along K, in one slab. */
  int read_once[2];     /* By one cluster alone. */
  int by_words[2];      /* Threads copy it. */
  int unswapped;        /* The arguments are those of the transposed problem. */
  int quick;            /* D takes the shortest way, if alpha is 1 and beta is 0. */
  unsigned quick_steps; /* The call's steps on that way: bit i stands for the gemmgen_op i. */
  float low, high;      /* Of its clamp. */
  int cluster_slices, groups_per_slice;
  int staging_offset, staging_bytes, staging_wraps;
  int row_of_cluster; /* The ranks that share block 0's tile of A, as bits. */
  gemmgen_divisor cluster_m, cluster_n;
  gemmgen_region_args whole, tail;
  int dealt; /* Each cluster's first item is in the table, and not its own number. */
  unsigned char first_items[GEMMGEN_MAX_DEALT];
  int tail_column; /* Of D. */
} gemmgen_geometry_args;

/* See gemmgen_groups. */
typedef struct gemmgen_groups_args {
  const int *ends, *gather;
  int a_rows; /* That A has in memory. */
  int masked, zero_rest;
} gemmgen_groups_args;

/* For the launches of an expert layer besides its products. They read A and write D. B holds the
 * routing's weights, or takes the scales of quantised rows. */
typedef struct gemmgen_layer_args {
  const void *index;
  int index_bytes, top_k;
  int *ends, *token_of_row, *row_of_slot;
  int by_gelu, interleaved;
  float limit, slope, offset;
} gemmgen_layer_args;

/* See gemmgen_spans. Value k lies in span k >> shift. */
typedef struct gemmgen_spans_args {
  const void *scales, *zero_points;
  long long ld, batch_stride;
  int shift;
} gemmgen_spans_args;

typedef struct gemmgen_args {
  long long m, n, k, batch;
  gemmgen_operand a, b, d;
  float alpha, beta;
  const float *device_alpha, *device_beta;
  int split;         /* Slices of K. */
  int early_weights; /* B may be read before the previous kernel ends. */
  int may_add_to_d;  /* C is D, so with beta 1 the memory system may do the adding. */
  int step_count;
  int gate_step;            /* step_count when there is no gate. */
  int steps_in_place;       /* See gemmgen_run_in_place. Any residual is also 16-bit and aligned. */
  int vector_step;          /* The first step with an input per column, or -1. */
  unsigned operand_mask;    /* Which of `operands` are in use. */
  gemmgen_operand partials; /* FP32 [split * batch, M, N] in scratch, or null. */
  gemmgen_step_args steps[GEMMGEN_ARG_STEPS];
  gemmgen_operand operands[GEMMGEN_ARG_OPERANDS];
  gemmgen_operand unpacked_a, unpacked_b; /* The caller's A and B, where `a` and `b` are copies. */
  gemmgen_tensor_map a_map, b_map, d_map;
  gemmgen_scale_args scales[2]; /* Of A, then of B. */
  const float *d_scale;
  unsigned *guard_flags; /* GEMMGEN_GUARD_FLAGS findings of the scan, then their disjunction. */
  gemmgen_geometry_args geometry;
  gemmgen_tensor_map a_edge_map, b_edge_map; /* With a box of the lines that the last tile has. */
  gemmgen_groups_args groups;
  gemmgen_layer_args layer;
  gemmgen_spans_args spans;
} gemmgen_args;

#endif
