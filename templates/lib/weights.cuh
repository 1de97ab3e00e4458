// Quantised weights, on their way from a stage to the tensor cores in A's 16-bit type.
#pragma once

#include "gemmgen/layout.cuh"

namespace gg {

GG_DEVICE constexpr u32 twice(u32 half) { return half * 0x10001; }

// Arithmetic on two 16-bit values at once.
template <Dtype TYPE>
struct Pairs {
  // 128 or 1024. Its last place is 1, so an integer in its low bits adds itself to it.
  static constexpr u32 WHOLE = TYPE == BF16 ? 0x43004300 : 0x64006400;
  static constexpr u32 MINUS_ONE = TYPE == BF16 ? 0xBF80BF80 : 0xBC00BC00;

  static GG_DEVICE u32 minus(u32 a, u32 b) { return fma_pairs<TYPE>(b, MINUS_ONE, a); }
  static GG_DEVICE u32 times(u32 a, u32 b) { return fma_pairs<TYPE>(a, b, 0x80008000); }
};

// A span's scale and zero point, in the form that widens a pair.
template <Dtype STORED, Dtype TYPE>
struct Span {
  static constexpr int SCALE_BYTES = STORED == MXFP4 ? 1 : 2;
  u32 factor, offset;

  Span() = default;

  // MXFP4's least and greatest scales are no plain exponents: they are 2^-127 and NaN.
  GG_DEVICE Span(u32 scale, u32 zero_point)
      : factor(twice(STORED == MXFP4 ? scale << 7 | (scale - 1 > 253 ? 0x40 : 0) : scale)),
        offset(twice(zero_point) + Pairs<TYPE>::WHOLE) {}

  // Takes the lowest four bits of each half.
  GG_DEVICE u32 widen(u32 codes) const {
    using Math = Pairs<TYPE>;
    // Folding the offset into the product would round it, and so move every weight.
    if (STORED == INT4)
      return Math::times(Math::minus(and_or(codes, twice(15), Math::WHOLE), offset), factor);
    // The sign goes to bit 15 and the rest to bits 8 to 6, which makes the value over 2^126.
    constexpr u32 TWO_TO_126 = 0x7E807E80;
    return Math::times(Math::times((codes & twice(15)) * 0x1040 & twice(0x81C0), TWO_TO_126),
                       factor);
  }
};

// Two adjacent 8-bit weights, exactly.
template <Dtype STORED, Dtype TYPE>
GG_DEVICE u32 widen_bytes(u16 pair) {
  if constexpr (STORED == I8) {
    const u32 spread = pick_bytes(pair, 0, 0x4140);
    return Pairs<TYPE>::minus(and_or(spread, twice(0x7F), Pairs<TYPE>::WHOLE),
                              and_or(spread, twice(0x80), Pairs<TYPE>::WHOLE));
  }
  const u32 halves = fp8_to_f16(STORED, pair);
  return TYPE == F16 ? halves
                     : pick_bytes(as_bits(f16_to_float(u16(halves))),
                                  as_bits(f16_to_float(u16(halves >> 16))), 0x7632);
}

// The scales in a stage: a row of COLUMNS for each of its SPANS, and then rows of zero points.
template <Dtype STORED, Dtype TYPE, int COLUMNS, int SPANS, int LENGTH>
struct SpanTile {
  static constexpr int SCALE_BYTES = Span<STORED, TYPE>::SCALE_BYTES;
  static constexpr int ZERO_POINTS = SPANS * COLUMNS * SCALE_BYTES;

  static GG_DEVICE bool has_zero_points(const gemmgen_spans_args &spans) {
    return STORED == INT4 && spans.zero_points;
  }

  // Values beyond K meet zeros in A, so any finite scale serves them.
  static GG_DEVICE i64 row_start(const gemmgen_spans_args &spans, int k, int k_end) {
    return (smaller(k, k_end - 1) >> spans.shift) * spans.ld;
  }

  static GG_DEVICE Span<STORED, TYPE> at(const gemmgen_spans_args &spans, Shared tile, int span,
                                         int column) {
    const int index = span * COLUMNS + column;
    return {SCALE_BYTES == 1 ? u32(load_shared<u8>(tile + index))
                             : load_shared<u16>(tile + 2 * index),
            has_zero_points(spans) ? load_shared<u8>(tile + ZERO_POINTS + index) : 8U};
  }

  // Fills it by cp.async. With HALVES of 2, the second half of the tile lies `end` further on.
  template <int HALVES, int THREADS>
  class Copy {
    static constexpr int CHUNKS = (ZERO_POINTS + (STORED == INT4 ? SPANS * COLUMNS : 0)) / 16,
                         ROUNDS = (CHUNKS + THREADS - 1) / THREADS;
    const gemmgen_spans_args &spans;
    struct {
      const char *address; // in the first span, or null
      int bytes, depth;    // of an element, and its first k in the tile
    } sources[ROUNDS];

  public:
    GG_DEVICE Copy(const gemmgen_spans_args &from, i64 batch, int first, int end) : spans(from) {
#pragma unroll
      for (int round = 0; round < ROUNDS; ++round) {
        const int offset = 16 * (int(threadIdx.x) + round * THREADS);
        const bool of_scales = offset < ZERO_POINTS;
        const int index = of_scales ? offset / SCALE_BYTES : offset - ZERO_POINTS,
                  bytes = of_scales ? SCALE_BYTES : 1, column = first + index % (COLUMNS / HALVES);
        const char *data = static_cast<const char *>(of_scales ? from.scales : from.zero_points);
        const i64 place =
            batch * from.batch_stride + index % COLUMNS / (COLUMNS / HALVES) * end + column;
        sources[round] = {data && offset < 16 * CHUNKS && column < end ? data + place * bytes
                                                                       : nullptr,
                          bytes, index / COLUMNS * LENGTH};
      }
    }

    GG_DEVICE void start(Shared tile, int k, int k_end) const {
#pragma unroll
      for (int round = 0; round < ROUNDS; ++round)
        if (const auto &source = sources[round]; source.address)
          copy_async(tile + 16 * (threadIdx.x + round * THREADS),
                     source.address + row_start(spans, k + source.depth, k_end) * source.bytes, 16,
                     EVICT_NORMAL);
    }
  };

  // Or by TMA, `columns` at a time, from one thread.
  static GG_DEVICE int landing_bytes(const gemmgen_spans_args &spans, int columns) {
    return SPANS * ceil_div(columns, 16) * 16 * (SCALE_BYTES + has_zero_points(spans));
  }

  static GG_DEVICE void load(const gemmgen_spans_args &spans, Shared tile, int to_column,
                             i64 from_place, int columns, int k, int k_end, Shared barrier) {
    const int padded = ceil_div(columns, 16) * 16;
#pragma unroll 1
    for (int span = 0; span < SPANS && columns > 0; ++span) {
      const i64 place = from_place + row_start(spans, k + span * LENGTH, k_end);
      const int index = span * COLUMNS + to_column;
      tma_load_bytes(tile + index * SCALE_BYTES,
                     static_cast<const char *>(spans.scales) + place * SCALE_BYTES,
                     padded * SCALE_BYTES, barrier);
      if (has_zero_points(spans))
        tma_load_bytes(tile + ZERO_POINTS + index,
                       static_cast<const char *>(spans.zero_points) + place, padded, barrier);
    }
  }
};

// A warp's 16 columns by 64 values of k. Lane 4 * c + i has the columns c and c + 8.
template <Dtype STORED, Dtype TYPE, class Layout>
class Weights {
  u32 words[is_packed(STORED) ? 4 : 16];

public:
  // `column` and `first_k` are the warp's own, and `more` and `k` constant steps from those.
  GG_DEVICE Weights(Shared tile, int lane, int column, int first_k, int more, int k) {
    if constexpr (is_packed(STORED)) {
      load_matrices<false>(
          words, tile + Layout::at(column + lane % 16, first_k / 2 + lane / 16 * 16, more, k / 2));
    } else {
#pragma unroll
      for (int i = 0; i < 16; ++i)
        words[i] = load_shared<u16>(tile + Layout::at(column + lane / 4, first_k + lane % 4 * 2,
                                                      more + i % 2 * 8, k + i / 2 * 8));
    }
  }

  // The tall operand for one of the four steps of 16.
  GG_DEVICE void widen(u32 (&to)[4], int step, const Span<STORED, TYPE> (&spans)[2]) const {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      to[i] = spans[i % 2].widen(words[step / 2 * 2 + i % 2] >> 4 * (step % 2 * 2 + i / 2));
  }

  GG_DEVICE void widen(u32 (&to)[4], int step) const {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      to[i] = widen_bytes<STORED, TYPE>(u16(words[4 * step + i]));
  }
};

// One packed weight, straight from global memory. `place` is that of its column's first scale.
template <Dtype STORED, Dtype TYPE>
GG_DEVICE u32 packed_weight(const gemmgen_spans_args &spans, const char *column, i64 place, i64 k) {
  const u32 word = load_global<u32>(column + k / 32 * 16 + k / 2 % 4 * 4);
  place += (k >> spans.shift) * spans.ld;
  const char *scales = static_cast<const char *>(spans.scales);
  const Span<STORED, TYPE> span(
      STORED == MXFP4 ? u32(load_global<u8>(scales + place)) : load_global<u16>(scales + 2 * place),
      spans.zero_points ? load_global<u8>(static_cast<const char *>(spans.zero_points) + place)
                        : 8);
  return span.widen(word >> 4 * (k % 2 * 4 + k / 8 % 4)) & 0xFFFF;
}

} // namespace gg
