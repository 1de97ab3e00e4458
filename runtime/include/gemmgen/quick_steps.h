/* Which steps a swapped kernel's quick finish can run, and where it holds their inputs. */
#ifndef GEMMGEN_QUICK_STEPS_H
#define GEMMGEN_QUICK_STEPS_H

#include "gemmgen/steps.h"

/* For steps that the call lists: each has a later turn than the last, and a gate is alone. */
static inline bool gemmgen_take_turns(const int *ops, int count) {
  for (int i = 0, last = 0; i < count; i++) {
    const gemmgen_op_info *op = gemmgen_op_lookup(ops[i]);
    if (op->turn <= last || (op->gate && count > 1))
      return false;
    last = op->turn;
  }
  return true;
}

enum { GEMMGEN_MAX_KEPT = 3, GEMMGEN_MAX_MATRICES = 2 };

/* Slots number the steps' inputs, and then the named ones. */
typedef struct gemmgen_kept_input {
  int slot;
  bool scalar, of_up; /* Before a gate, an input is kept for each half. */
} gemmgen_kept_input;

typedef struct gemmgen_quick_inputs {
  bool possible;
  int kept_count;
  gemmgen_kept_input kept[GEMMGEN_MAX_KEPT];
  int matrix_count, matrix_slots[GEMMGEN_MAX_MATRICES];
} gemmgen_quick_inputs;

static inline void gemmgen_hold_input(gemmgen_quick_inputs *inputs, int slot, int extent,
                                      int halves) {
  if (extent == GEMMGEN_MATRIX && halves == 1 && inputs->matrix_count < GEMMGEN_MAX_MATRICES) {
    inputs->matrix_slots[inputs->matrix_count++] = slot;
  } else if ((extent == GEMMGEN_SCALAR || extent == GEMMGEN_PER_COLUMN) &&
             inputs->kept_count + halves <= GEMMGEN_MAX_KEPT) {
    for (int half = 0; half < halves; half++) {
      const gemmgen_kept_input kept = {slot, extent == GEMMGEN_SCALAR, half == 1};
      inputs->kept[inputs->kept_count++] = kept;
    }
  } else if (extent != GEMMGEN_NO_INPUT) {
    inputs->possible = false;
  }
}

/* Steps that are compiled in may be any, as far as the registers hold their inputs. */
static inline gemmgen_quick_inputs gemmgen_quick_inputs_of(const gemmgen_epilogue *epilogue) {
  gemmgen_quick_inputs inputs = {true, 0, {{0, false, false}}, 0, {0}};
  if (epilogue->from_call && !epilogue->gated)
    gemmgen_hold_input(&inputs, 0, GEMMGEN_PER_COLUMN, 1);
  for (int i = 0, halves = 1 + epilogue->gated; i < epilogue->step_count; i++) {
    const gemmgen_op_info *op = gemmgen_op_lookup(epilogue->steps[i].op);
    gemmgen_hold_input(&inputs, i, op->input, halves);
    halves -= op->gate;
  }
  for (int i = 0; i < epilogue->input_count; i++)
    gemmgen_hold_input(&inputs, GEMMGEN_MAX_STEPS + i, epilogue->inputs[i].extent,
                       1 + (epilogue->gated && !epilogue->inputs[i].after_gate));
  return inputs;
}

#endif
