/* The way of A and of B from memory to the multiplying instruction. */
#ifndef GEMMGEN_GEN_PLAN_OPERANDS_H
#define GEMMGEN_GEN_PLAN_OPERANDS_H

#include "gen/spec/spec.h"

enum { SIDE_A, SIDE_B, SIDES };

typedef struct Operand {
  int stored, staged; /* Its type in the caller's memory, and in shared memory. */
  int bytes;          /* Of a staged element. */
  bool k_major;
  int scales; /* The finest gemmgen_scale_kind. */
  /* A family sets these three where its way differs from the usual one. */
  int multiplied; /* The type that the instruction gets. */
  gemmgen_loader loader;
  bool leads; /* It is the instruction's first operand, whose lines are the rows of the sums. */
} Operand;

/* As staged, loaded by threads, and with A leading. */
Operand usual_operand(const Spec *spec, int side);

/* Whether a launch first copies A and B so that they run along K, whatever their layouts. */
bool is_copied_along_k(const Spec *spec);
bool is_staged_along_k(const Spec *spec, int side);

/* The bytes of a staged element, and of a stage of the block tile with no padding. */
int staged_bytes(const Spec *spec, int side);
int unpadded_stage_bytes(const Spec *spec);

/* A's staged type picks the instruction. */
bool multiplies(const Spec *spec, gemmgen_dtype_kind kind);

static inline bool has_second_output(const Spec *spec) {
  return has_step(&spec->epilogue, writes_output);
}

static inline bool takes_swap(const Spec *spec) {
  const bool in_fp8 = is_fp8(spec->a_dtype) && is_fp8(spec->b_dtype) && !spec->grouping;
  return (in_fp8 || gemmgen_dtype_is(spec->a_dtype, GEMMGEN_NARROW_FLOAT)) && !spec->compute &&
         !is_fp8(spec->out_dtype) &&
         (in_fp8 || spec->scales <= (widens_weights(spec) ? GEMMGEN_PER_LINE : GEMMGEN_UNSCALED));
}

/* The bytes of so many staged values, which may be packed. */
int bytes_along_k(const Spec *spec, int side, int values);

/* Of a packed B: the values of k in a stage that share a row of scales, and all those rows. */
int staged_span(const Spec *spec);
int spans_bytes(const Spec *spec);

/* The values of k in one tensor-core instruction, and in a 128-byte row of A. */
int step_k_of(const Spec *spec);
static inline int line_k_of(const Spec *spec) { return 4 * step_k_of(spec); }

static inline bool a_is_k_major(const Spec *spec) { return spec->a_layout == GEMMGEN_ROW_MAJOR; }
static inline bool b_is_k_major(const Spec *spec) { return spec->b_layout == GEMMGEN_COL_MAJOR; }

#endif
