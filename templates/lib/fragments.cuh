// Reading mma.sync's operands from a shared tile.
#pragma once

#include "gemmgen/layout.cuh"

namespace gg {

// The order of a fragment's quarters: the 16-row operand steps along its rows first, and a pair of
// 8-column operands along k.
enum Role { TALL, NARROW };

// A fragment is 16 rows or columns by 32 bytes of K. FP32 is rounded to TF32 on the way.
template <class Layout, Major MAJOR, int BYTES, Role ROLE>
class Fragments {
  static constexpr int QUARTER_K = 16 / BYTES;
  static constexpr bool BY_WORDS =
      BYTES == 4 && MAJOR == MN_MAJOR; // ldmatrix cannot transpose these

  u32 index, depth; // where this lane points, in the warp's first fragment

  static GG_DEVICE int index_of(int quarter) {
    return (ROLE == TALL ? quarter % 2 : quarter / 2) * 8;
  }
  static GG_DEVICE int depth_of(int quarter) {
    return (ROLE == TALL ? quarter / 2 : quarter % 2) * QUARTER_K;
  }

  GG_DEVICE u32 offset(int along, int k) const {
    return MAJOR == K_MAJOR ? Layout::at(index, BYTES * depth, along, BYTES * k)
                            : Layout::at(depth, BYTES * index, k, BYTES * along);
  }

public:
  GG_DEVICE Fragments(int first, int lane) {
    index = first + (BY_WORDS ? lane / 4 : index_of(lane / 8) + (MAJOR == K_MAJOR ? lane % 8 : 0));
    depth = BY_WORDS ? lane % 4 : depth_of(lane / 8) + (MAJOR == K_MAJOR ? 0 : lane % 8);
    keep(index);
    keep(depth);
  }

  template <int COUNT>
  GG_DEVICE void load(u32 (&to)[COUNT][4], Shared tile, int k) const {
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      if constexpr (!BY_WORDS)
        load_matrices<MAJOR == MN_MAJOR>(to[i], tile + offset(16 * i, k));
#pragma unroll
      for (int quarter = 0; quarter < 4; ++quarter) {
        if constexpr (BY_WORDS)
          to[i][quarter] =
              load_shared<u32>(tile + offset(16 * i + index_of(quarter), k + depth_of(quarter)));
        if constexpr (BYTES == 4)
          to[i][quarter] = round_to_tf32(to[i][quarter]);
      }
    }
  }
};

// sums[16x8] += tall[16x32] * narrow[32x8] in FP8, as two steps in FP16.
template <Dtype TALL_TYPE, Dtype NARROW_TYPE>
GG_DEVICE void mma_widening(float (&sums)[4], const u32 (&tall)[4], u32 narrow_k0, u32 narrow_k16) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const u32 upper = tall[2 * half], lower = tall[2 * half + 1],
              narrow = half ? narrow_k16 : narrow_k0;
    mma<F16>(sums,
             {fp8_to_f16(TALL_TYPE, u16(upper)), fp8_to_f16(TALL_TYPE, u16(lower)),
              fp8_to_f16(TALL_TYPE, u16(upper >> 16)), fp8_to_f16(TALL_TYPE, u16(lower >> 16))},
             fp8_to_f16(NARROW_TYPE, u16(narrow)), fp8_to_f16(NARROW_TYPE, u16(narrow >> 16)));
  }
}

} // namespace gg
