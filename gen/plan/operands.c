#include "gen/plan/operands.h"

#include "gen/plan/family.h"

static int staged_dtype(const Spec *spec, int side) {
  return gemmgen_staged_dtype(side == SIDE_B ? spec->b_dtype : spec->a_dtype, spec->compute);
}

bool is_copied_along_k(const Spec *spec) {
  return spec->family && (spec->family->computes_along_k >> spec->compute & 1);
}

bool is_staged_along_k(const Spec *spec, int side) {
  return is_copied_along_k(spec) || (side == SIDE_B ? b_is_k_major(spec) : a_is_k_major(spec));
}

Operand usual_operand(const Spec *spec, int side) {
  return (Operand){.stored = side == SIDE_B ? spec->b_dtype : spec->a_dtype,
                   .staged = staged_dtype(spec, side),
                   .bytes = staged_bytes(spec, side),
                   .k_major = is_staged_along_k(spec, side),
                   .scales = spec->scales,
                   .multiplied = splits_operands(spec)
                                     ? GEMMGEN_F16
                                     : staged_dtype(spec, widens_weights(spec) ? SIDE_A : side),
                   .loader = GEMMGEN_LOAD_BY_THREADS,
                   .leads = side == SIDE_A};
}

int staged_bytes(const Spec *spec, int side) {
  return gemmgen_dtype_bytes(staged_dtype(spec, side));
}

int unpadded_stage_bytes(const Spec *spec) {
  const int *block = spec->settings[KEY_BLOCK].v;
  return block[0] * bytes_along_k(spec, SIDE_A, block[2]) +
         block[1] * bytes_along_k(spec, SIDE_B, block[2]) + spans_bytes(spec);
}

int bytes_along_k(const Spec *spec, int side, int values) {
  return values * gemmgen_dtype_bits(staged_dtype(spec, side)) / 8;
}

int staged_span(const Spec *spec) {
  const int block_k = spec->settings[KEY_BLOCK].v[2];
  return (int)gemmgen_min(spec->scale_span, block_k & -block_k);
}

int spans_bytes(const Spec *spec) {
  const int *block = spec->settings[KEY_BLOCK].v;
  if (!is_packed(spec->b_dtype) || !block[2])
    return 0;
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(spec->b_dtype);
  return block[2] / staged_span(spec) * block[1] *
         (info->packing.scale_bytes + info->packing.zero_point_bytes);
}

bool multiplies(const Spec *spec, gemmgen_dtype_kind kind) {
  return gemmgen_dtype_is(known_dtype(staged_dtype(spec, SIDE_A), GEMMGEN_F32), kind);
}

int step_k_of(const Spec *spec) {
  enum { BITS_IN_A_STEP = 256 };
  return BITS_IN_A_STEP /
         gemmgen_dtype_lookup(known_dtype(staged_dtype(spec, SIDE_A), GEMMGEN_F32))->bits;
}
