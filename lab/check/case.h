/* One test problem, and the problems that a kernel's descriptor calls for. */
#ifndef GEMMGEN_LAB_CHECK_CASE_H
#define GEMMGEN_LAB_CHECK_CASE_H

#include "lab/check/jobs.h"

typedef enum Strides {
  STRIDES_ALIGNED, /* Rows padded to 16 bytes. */
  STRIDES_TIGHT,   /* No padding, and the inputs end where their allocations do. */
  STRIDES_WIDE,    /* Aligned views into larger tensors. */
  STRIDES_ODD
} Strides;

/* Which pointers are moved by one element. */
enum { OFFSET_A = 1, OFFSET_B = 2, OFFSET_D = 4, OFFSET_INPUTS = 8, OFFSET_ALL = 15 };

/* How the groups' sizes vary about their mean. */
typedef enum Sizes {
  SIZES_NEAR_MEAN, /* As an even routing gives them. */
  SIZES_EVEN,
  SIZES_DRAWN, /* Often with empty groups, and with rows left over. */
  SIZES_ALL_IN_ONE,
  SIZES_AROUND_128,  /* 0, 1, 127, 128, 129 and 0, as far as there is room. */
  SIZES_OUT_OF_RANGE /* The ends are in no order. They and the gathered rows pass both limits. */
} Sizes;

typedef struct Case {
  int64_t m, n, k, batch; /* With runs of rows or of K, that size is one group's mean. */
  int grouping;           /* gemmgen_grouping */
  Sizes sizes;
  bool gathers, zero_rest;
  int a_dtype, b_dtype, out_dtype, input_dtype, a_layout, b_layout;
  int compute;            /* The least exact way in which the product may be formed. */
  int a_scales, b_scales; /* gemmgen_scale_kind */
  bool d_scale;
  int64_t span; /* Of a packed B, as gemmgen_spans has its length. */
  bool zero_points;
  float alpha, beta;
  gemmgen_epilogue epilogue; /* Every step has its parameters. */
  Data data;
  Strides strides;
  unsigned offsets;
  bool in_place;       /* D is C. */
  bool shared_weights; /* B and the inputs have a batch stride of 0. */
  bool device_scalars;
  bool no_scratch;
  uint64_t flags;
  int tile_rows; /* For a swapped kernel; 0 leaves them open. */
  bool square_cluster;
} Case;

typedef struct Cases {
  Case *items;
  int count;
} Cases;

typedef enum Thoroughness { CASES_EDGES, CASES_ALL, CASES_ALL_AND_LARGE } Thoroughness;

/* The plain problem of this size that the kernel accepts. `turn` picks among what it leaves open.
 */
Case plain_case(const gemmgen_descriptor *kernel, int64_t m, int64_t n, int64_t k, int turn);

/* Gives the case such weights, with spans no shorter than `span`. `turn` picks what is left open.
 */
void give_weights(Case *test, int dtype, int span, int turn);

Cases cases_for(Arena *arena, const gemmgen_descriptor *kernel, Thoroughness thoroughness);

/* Gives the usual parameters to the steps that leave theirs open. */
void give_params(gemmgen_epilogue *epilogue);

/* Adds a step with its usual parameters. */
void add_step(gemmgen_epilogue *epilogue, int op);

const char *case_text(Arena *arena, const Case *test);

static inline int64_t all_rows(const Case *test) {
  return test->grouping == GEMMGEN_GROUPED_ROWS ? test->m * test->batch : test->m;
}

static inline int64_t all_of_k(const Case *test) {
  return test->grouping == GEMMGEN_GROUPED_K ? test->k * test->batch : test->k;
}

static inline int64_t rows_of_a(const Case *test) {
  return test->gathers ? all_rows(test) / 2 + 1 : all_rows(test);
}

static inline int64_t out_columns(const Case *test) {
  return test->epilogue.gated ? test->n / 2 : test->n;
}

#endif
