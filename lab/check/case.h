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

typedef struct Case {
  int64_t m, n, k, batch;
  int a_dtype, b_dtype, out_dtype, input_dtype, a_layout, b_layout;
  int compute;            /* The least exact way in which the product may be formed. */
  int a_scales, b_scales; /* gemmgen_scale_kind */
  bool d_scale;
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

Cases cases_for(Arena *arena, const gemmgen_descriptor *kernel, Thoroughness thoroughness);

/* Gives the usual parameters to the steps that leave theirs open. */
void give_params(gemmgen_epilogue *epilogue);

/* Adds a step with its usual parameters. */
void add_step(gemmgen_epilogue *epilogue, int op);

const char *case_text(Arena *arena, const Case *test);

static inline int64_t out_columns(const Case *test) {
  return test->epilogue.gated ? test->n / 2 : test->n;
}

#endif
