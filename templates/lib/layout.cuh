// Where things lie: tiles in shared memory, and elements of the operands.
#pragma once

#include "gemmgen/ptx.cuh"

namespace gg {

template <class T>
GG_DEVICE T smaller(T a, T b) {
  return a < b ? a : b;
}
template <class T>
GG_DEVICE T larger(T a, T b) {
  return a > b ? a : b;
}
template <class T>
GG_DEVICE T ceil_div(T a, int b) {
  return (a + b - 1) / b;
}

struct Division {
  int quotient, remainder;
};

// The host has done the slow part.
GG_DEVICE Division divide(int x, const gemmgen_divisor &by) {
  const int quotient = int(u64(u32(x)) * by.multiplier >> by.shift);
  return {quotient, x - quotient * by.value};
}

// How many of `wanted` places from `first` on come before `end`.
GG_DEVICE int count_inside(int first, int end, int wanted) {
  return clamp_count(end - first, wanted);
}
GG_DEVICE int count_inside(i64 first, i64 end, int wanted) {
  return clamp_count(int(larger<i64>(-1, smaller<i64>(end - first, 1 << 30))), wanted);
}

// Rows PITCH bytes apart. Bits MASK of (row >> SHIFT) flip the index of each 16-byte chunk, which
// spreads a column over the banks. TMA's and wgmma's swizzles are cases of this.
template <int PITCH, int MASK, int SHIFT>
struct SharedLayout {
  static GG_DEVICE u32 at(u32 row, u32 byte) {
    return row * PITCH + (byte ^ (((row >> SHIFT) & MASK) << 4));
  }

  // The same for a place that is constant steps further on. Every swizzle repeats after 8 rows and
  // 128 bytes, so most of each step can become an instruction's immediate offset.
  static GG_DEVICE u32 at(u32 row, u32 byte, u32 down, u32 along) {
    if (MASK == 0)
      return at(row, byte) + at(down, along);
    return at(row + down % 8, byte + along % 128) + down / 8 * 8 * PITCH + along / 128 * 128;
  }
};

// A wgmma operand whose slab rows are SLAB_BYTES long. Adding n moves it on by 16 * n bytes.
template <int SLAB_BYTES, int LEADING_BYTES, int STRIDE_BYTES>
GG_DEVICE u64 wgmma_descriptor(Shared address) {
  constexpr u64 mode = SLAB_BYTES == 128 ? 1 : SLAB_BYTES == 64 ? 2 : SLAB_BYTES == 32 ? 3 : 0;
  return mode << 62 | u64(STRIDE_BYTES / 16) << 32 |
         (u32(LEADING_BYTES / 16) << 16 | (address & 0x3FFFF) / 16);
}

// A position in a ring of STAGES buffers, with the parity of its lap.
template <int STAGES>
struct RingCursor {
  int stage = 0, parity = 0;

  GG_DEVICE void advance() {
    if (++stage == STAGES) {
      stage = 0;
      parity ^= 1;
    }
  }

  GG_DEVICE void skip(int count) {
    parity ^= (stage + count) / STAGES & 1;
    stage = (stage + count) % STAGES;
  }
};

GG_DEVICE char *element_address(const gemmgen_operand &operand, int bytes, i64 batch, i64 row,
                                i64 column) {
  return static_cast<char *>(const_cast<void *>(operand.data)) +
         (batch * operand.batch_stride + row * operand.ld + column) * bytes;
}

} // namespace gg
