// The copies through which FP32 operands reach wgmma. A line is a row of A or a column of B.
#pragma once

#include "gemmgen/patch.cuh"

namespace gg {

// What a thread copies at once: 8 values of k, of one line if the operand runs along K, and
// otherwise of four.
template <bool ALONG_K>
struct Piece : Patch<ALONG_K ? 1 : 8, 1, ALONG_K ? 2 : 1, 4, 4> {
  static constexpr int LINES = ALONG_K ? 1 : 4, DEPTH = 8;

  GG_DEVICE void place_at(int in_batch, int line, int k, int lines, int depth) {
    if (ALONG_K)
      this->place(in_batch, line, k, lines, depth);
    else
      this->place(in_batch, k, line, depth, lines);
  }

  GG_DEVICE float &at(int line, int k) { return this->value[LINES * k + line]; }
  GG_DEVICE bool has_line(int line) const {
    return line < (ALONG_K ? this->rows_inside : this->columns_inside);
  }
  GG_DEVICE int first_k() const { return int(ALONG_K ? this->column : this->row); }

  // In a copy that runs along K, with 4 bytes for each value.
  GG_DEVICE char *start_of(int line, const gemmgen_operand &copy) const {
    return element_address(copy, 4, this->batch, (ALONG_K ? this->row : this->column) + line, 0);
  }
};

// The forms of a copy. Each is filled with zeros up to a multiple of its K_UNIT.

// In 16 bits, and in the operand's own layout.
template <Dtype TYPE>
struct Narrowed {
  static constexpr int K_UNIT = 1;

  template <class Piece>
  static GG_DEVICE void write(Piece &piece, const gemmgen_operand &copy) {
    piece.store(copy, TYPE);
  }
};

// Along K. For each 32 values: what they round to in FP16, and then what that leaves.
struct HighsAndLows {
  static constexpr int K_UNIT = 32;

  template <class Piece>
  static GG_DEVICE void write(Piece &piece, const gemmgen_operand &copy) {
    const int k = piece.first_k();
#pragma unroll
    for (int line = 0; line < Piece::LINES; ++line) {
      Vector<u32, 4> highs, lows;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float even = piece.at(line, 2 * i), odd = piece.at(line, 2 * i + 1);
        highs.at[i] = pack(F16, even, odd);
        lows.at[i] = pack(F16, add(even, -widen(F16, highs.at[i] & 0xFFFF)),
                          add(odd, -widen(F16, highs.at[i] >> 16)));
      }
      if (piece.has_line(line)) {
        char *to = piece.start_of(line, copy) + i64(k / K_UNIT) * 4 * K_UNIT + k % K_UNIT * 2;
        store_global(to, highs);
        store_global(to + 2 * K_UNIT, lows);
      }
    }
  }
};

// Along K, and rounded to TF32, of which wgmma would only cut off the last bits.
template <bool ALONG_K>
GG_DEVICE void copy_rounded(const gemmgen_operand &from, const gemmgen_operand &copy, i64 batches,
                            int lines, int depth) {
  using Piece = Piece<ALONG_K>;
  // A warp reads and writes whole lines of the cache.
  constexpr int SIDE_BY_SIDE = ALONG_K ? 1 : 8;
  const i64 deep = ceil_div(depth, Piece::DEPTH),
            wide = ceil_div(lines, SIDE_BY_SIDE * Piece::LINES);
  const i64 count = (from.batch_stride ? batches : 1) * wide * deep * SIDE_BY_SIDE;
  for (i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x; index < count;
       index += i64(gridDim.x) * blockDim.x) {
    const i64 group = index / SIDE_BY_SIDE / deep;
    const int k = int(index / SIDE_BY_SIDE % deep) * Piece::DEPTH;
    Piece piece;
    piece.place_at(int(group / wide),
                   int(group % wide * SIDE_BY_SIDE + index % SIDE_BY_SIDE) * Piece::LINES, k, lines,
                   depth);
    piece.gather(from, piece.value);
#pragma unroll
    for (int line = 0; line < Piece::LINES; ++line)
#pragma unroll
      for (int first = 0; first < Piece::DEPTH; first += 4) {
        Vector<u32, 4> rounded;
#pragma unroll
        for (int i = 0; i < 4; ++i)
          rounded.at[i] = round_to_tf32(as_bits(piece.at(line, first + i)));
        if (piece.has_line(line))
          store_global(piece.start_of(line, copy) + i64(k + first) * 4, rounded);
      }
  }
}

} // namespace gg
