#include "gen/plan/operands.h"

static int staged_dtype(const Spec *spec, int side) {
  return gemmgen_staged_dtype(side == SIDE_B ? spec->b_dtype : spec->a_dtype, spec->compute);
}

Operand usual_operand(const Spec *spec, int side) {
  return (Operand){.stored = side == SIDE_B ? spec->b_dtype : spec->a_dtype,
                   .staged = staged_dtype(spec, side),
                   .bytes = staged_bytes(spec, side),
                   .k_major = side == SIDE_B ? b_is_k_major(spec) : a_is_k_major(spec),
                   .scales = spec->scales,
                   .multiplied = staged_dtype(spec, side),
                   .loader = GEMMGEN_LOAD_BY_THREADS,
                   .leads = side == SIDE_A};
}

int staged_bytes(const Spec *spec, int side) {
  return gemmgen_dtype_bytes(staged_dtype(spec, side));
}

int unpadded_stage_bytes(const Spec *spec) {
  const int *block = spec->settings[KEY_BLOCK].v;
  return (block[0] * staged_bytes(spec, SIDE_A) + block[1] * staged_bytes(spec, SIDE_B)) * block[2];
}

bool multiplies(const Spec *spec, gemmgen_dtype_kind kind) {
  return gemmgen_dtype_is(known_dtype(staged_dtype(spec, SIDE_A), GEMMGEN_F32), kind);
}

int step_k_of(const Spec *spec) {
  enum { BITS_IN_A_STEP = 256 };
  return BITS_IN_A_STEP /
         gemmgen_dtype_lookup(known_dtype(staged_dtype(spec, SIDE_A), GEMMGEN_F32))->bits;
}
