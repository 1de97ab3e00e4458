/* The table of the epilogue's steps, and an epilogue as a kernel has it. */
#ifndef GEMMGEN_STEPS_H
#define GEMMGEN_STEPS_H

#include "gemmgen.h"
#include "gemmgen/args.h"

#include <stdbool.h>

typedef enum gemmgen_extent {
  GEMMGEN_NO_INPUT,
  GEMMGEN_SCALAR,
  GEMMGEN_PER_ROW,
  GEMMGEN_PER_COLUMN,
  GEMMGEN_MATRIX,
  GEMMGEN_PER_RUN /* For each 128 values of a row. Only an output has it. */
} gemmgen_extent;

typedef struct gemmgen_op_info {
  const char *name;
  int param_count;
  gemmgen_extent input;
  bool gate;
  bool in_place; /* Common and short enough to be unrolled over all of a thread's sums. */
  int turn; /* In the quick finish of a swapped kernel that takes any steps; 0 if it has none. */
  gemmgen_extent output; /* That it writes besides D. */
} gemmgen_op_info;

/* NULL for an unknown op, so that `for (op = 1; gemmgen_op_lookup(op); op++)` visits all. */
static inline const gemmgen_op_info *gemmgen_op_lookup(int op) {
  static const gemmgen_op_info table[] = {
      {"bias", 0, GEMMGEN_PER_COLUMN, false, true, 1, GEMMGEN_NO_INPUT},
      {"relu", 0, GEMMGEN_NO_INPUT, false, true, 2, GEMMGEN_NO_INPUT},
      {"leaky_relu", 1, GEMMGEN_NO_INPUT, false, true, 2, GEMMGEN_NO_INPUT},
      {"clamp", 2, GEMMGEN_NO_INPUT, false, true, 3, GEMMGEN_NO_INPUT},
      {"scale", 1, GEMMGEN_NO_INPUT, false, true, 2, GEMMGEN_NO_INPUT},
      {"scale_rows", 0, GEMMGEN_PER_ROW, false, false, 0, GEMMGEN_NO_INPUT},
      {"scale_columns", 0, GEMMGEN_PER_COLUMN, false, false, 0, GEMMGEN_NO_INPUT},
      {"residual", 0, GEMMGEN_MATRIX, false, true, 4, GEMMGEN_NO_INPUT},
      {"gelu_tanh", 0, GEMMGEN_NO_INPUT, false, true, 2, GEMMGEN_NO_INPUT},
      {"gelu_erf", 0, GEMMGEN_NO_INPUT, false, false, 2, GEMMGEN_NO_INPUT},
      {"silu", 0, GEMMGEN_NO_INPUT, false, true, 2, GEMMGEN_NO_INPUT},
      {"sigmoid", 0, GEMMGEN_NO_INPUT, false, false, 0, GEMMGEN_NO_INPUT},
      {"tanh", 0, GEMMGEN_NO_INPUT, false, false, 0, GEMMGEN_NO_INPUT},
      {"swiglu", 0, GEMMGEN_NO_INPUT, true, true, 2, GEMMGEN_NO_INPUT},
      {"geglu", 0, GEMMGEN_NO_INPUT, true, true, 2, GEMMGEN_NO_INPUT},
      {"expr", 0, GEMMGEN_NO_INPUT, false, true, 0, GEMMGEN_NO_INPUT},
      {"gate_expr", 0, GEMMGEN_NO_INPUT, true, true, 0, GEMMGEN_NO_INPUT},
      {"save", 0, GEMMGEN_NO_INPUT, false, false, 0, GEMMGEN_MATRIX},
      {"column_sums", 0, GEMMGEN_NO_INPUT, false, false, 0, GEMMGEN_PER_COLUMN},
      {"row_sums", 0, GEMMGEN_NO_INPUT, false, false, 0, GEMMGEN_PER_ROW},
      {"quantise", 0, GEMMGEN_NO_INPUT, false, true, 0, GEMMGEN_PER_RUN},
  };
  return op >= 1 && op <= (int)(sizeof table / sizeof *table) ? &table[op - 1] : NULL;
}

/* Whether it takes an exponential, and so many times the instructions of a bias. */
static inline bool gemmgen_is_curved(int op) { return op >= GEMMGEN_GELU_TANH; }

static inline bool gemmgen_is_expr(int op) { return op == GEMMGEN_EXPR || op == GEMMGEN_GATE_EXPR; }

static inline bool gemmgen_is_sum(int op) {
  return op == GEMMGEN_COLUMN_SUMS || op == GEMMGEN_ROW_SUMS;
}

/* Of a step's tensor with this extent, beside so many columns of results. */
static inline int64_t gemmgen_columns_of(gemmgen_extent extent, int64_t columns) {
  return extent == GEMMGEN_PER_RUN     ? (columns + GEMMGEN_SCALE_BLOCK - 1) / GEMMGEN_SCALE_BLOCK
         : extent < GEMMGEN_PER_COLUMN ? 1
                                       : columns;
}

/* Whether only a kernel that has the step compiled in can run it. */
static inline bool gemmgen_needs_own_kernel(int op) {
  return gemmgen_is_expr(op) || gemmgen_op_lookup(op)->output;
}

/* Whether a list of steps with no named inputs can run in place: each can, at most one is a bias,
 * and a gate is alone but for the quantising. */
static inline bool gemmgen_run_in_place(const int *ops, int count) {
  int vectors = 0;
  count -= count > 0 && ops[count - 1] == GEMMGEN_QUANTISE;
  for (int i = 0; i < count; i++) {
    const gemmgen_op_info *op = gemmgen_op_lookup(ops[i]);
    vectors += op->input == GEMMGEN_PER_COLUMN;
    if (!op->in_place || vectors > 1 || (op->gate && count > 1))
      return false;
  }
  return true;
}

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

#endif
