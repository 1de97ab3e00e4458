// FP8 conversions in integer arithmetic, for GPUs that have no instruction. The CPU model runs
// these.
#pragma once

#include "gemmgen/types.cuh"

namespace gg {

// From FP32 bits, to nearest even, saturating.
GG_DEVICE u32 round_to_fp8(int dtype, u32 bits) {
  const int fraction_bits = dtype == E4M3 ? 3 : 2, bias = dtype == E4M3 ? 7 : 15;
  const u32 largest = dtype == E4M3 ? 0x7E : 0x7B, magnitude = bits & 0x7FFFFFFF;
  if (magnitude > 0x7F800000)
    return 0x7F;
  const int exponent = int(magnitude >> 23) - 127 + bias;
  const int wanted = 23 - fraction_bits + (exponent < 1 ? 1 - exponent : 0),
            dropped = wanted < 25 ? wanted : 25;
  const u32 digits = (magnitude & 0x7FFFFF) | 0x800000;
  const u32 rounded = (digits + (1U << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
  const u32 code = (exponent < 1 ? 0 : u32(exponent - 1) << fraction_bits) + rounded;
  return (bits >> 24 & 0x80) | (code < largest ? code : largest);
}

// Two E4M3 values, each in the high byte of a half, as FP16 values 256 times smaller.
GG_DEVICE u32 e4m3_over_256(u32 spread) {
  const u32 magnitudes = spread >> 1 & 0x3F803F80;
  // Only NaN has all seven bits set, and so carries into the top of the exponent.
  return (spread & 0x80008000) | magnitudes | ((magnitudes + 0x00800080) & 0x40004000);
}

} // namespace gg
