// Conversions, and arithmetic whose rounding must be the same in every kernel.
#pragma once

#include "gemmgen/fp8_bits.cuh"

namespace gg {

GG_DEVICE float as_float(u32 bits) { return __uint_as_float(bits); }
GG_DEVICE u32 as_bits(float value) { return __float_as_uint(value); }

// Unlike + and *, these are never contracted into an FMA.
GG_DEVICE float add(float a, float b) { return __fadd_rn(a, b); }
GG_DEVICE float multiply(float a, float b) { return __fmul_rn(a, b); }

GG_DEVICE float fast_exp2(float x) {
  float y;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

GG_DEVICE float fast_reciprocal(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

GG_DEVICE float max_keeping_nan(float a, float b) {
  float y;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b));
  return y;
}

GG_DEVICE float min_keeping_nan(float a, float b) {
  float y;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b));
  return y;
}

// x limited to [0, most]. Written with min and max, this becomes VIMNMX.RELU, and ptxas 13.0 then
// folds a following `== most` into that instruction's predicate, with the wrong result on an H100.
GG_DEVICE int clamp_count(int x, int most) {
  int y;
  asm("{ .reg .s32 t; max.s32 t, %1, 0; min.u32 %0, t, %2; }" : "=r"(y) : "r"(x), "r"(most));
  return y;
}

GG_DEVICE float f16_to_float(u16 bits) {
  float y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(bits));
  return y;
}

// The tensor cores would cut the low bits off instead, and could turn a NaN into an infinity.
GG_DEVICE u32 round_to_tf32(u32 bits) {
  u32 rounded;
#if __CUDA_ARCH__ >= 900 // One instruction, where the other is three. They differ only on ties.
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
#endif
  return rounded;
}

// Rounds two values to a 16-bit type; `low` is the one at the lower address.
GG_DEVICE u32 pack(int dtype, float low, float high) {
  u32 pair;
  if (dtype == BF16)
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

// a * b + c on two 16-bit values at once, rounded once. Subnormals are kept.
template <Dtype TYPE>
GG_DEVICE u32 fma_pairs(u32 a, u32 b, u32 c) {
  u32 pair;
  if constexpr (TYPE == BF16)
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(pair) : "r"(a), "r"(b), "r"(c));
  else
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(pair) : "r"(a), "r"(b), "r"(c));
  return pair;
}

// (word & mask) | bits. With two constants, the compiler would take two instructions.
GG_DEVICE u32 and_or(u32 word, u32 mask, u32 bits) {
  asm("lop3.b32 %0, %0, %1, %2, 0xEA;" : "+r"(word) : "r"(mask), "r"(bits));
  return word;
}

// Each hexadecimal digit of `places` picks one of the eight bytes.
GG_DEVICE u32 pick_bytes(u32 low, u32 high, u32 places) { return __byte_perm(low, high, places); }

// To nearest even. NaN gives 0.
GG_DEVICE int round_to_int(float x) {
  int y;
  asm("cvt.rni.s32.f32 %0, %1;" : "=r"(y) : "f"(x));
  return y;
}

// As pack, for FP8, saturating at the largest finite value. Before sm_89 there is no instruction.
GG_DEVICE u16 pack_fp8(int dtype, float low, float high) {
#if __CUDA_ARCH__ >= 890
  u16 pair;
  if (dtype == E4M3)
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  else
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return u16(round_to_fp8(dtype, as_bits(low)) | round_to_fp8(dtype, as_bits(high)) << 8);
#endif
}

// Two FP8 values as two FP16 values, which is exact.
GG_DEVICE u32 fp8_to_f16(int dtype, u16 pair) {
  const u32 spread = __byte_perm(pair, 0, 0x1404);
  if (dtype == E5M2)
    return spread;
  u32 halves;
#if __CUDA_ARCH__ >= 890
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(pair));
#else
  asm("mul.f16x2 %0, %1, %2;" : "=r"(halves) : "r"(e4m3_over_256(spread)), "r"(0x5C005C00));
#endif
  return halves;
}

} // namespace gg
