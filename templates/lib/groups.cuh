// Groups whose sizes are in device memory.
#pragma once

#include "gemmgen/patch.cuh"
#include "gemmgen/unaligned.cuh"

namespace gg {

GG_DEVICE int int_from_lane(int value, int lane) {
  return int(as_bits(from_lane(as_float(u32(value)), lane)));
}

// Gives each lane the values of all lanes up to its own, joined.
template <class Join>
GG_DEVICE int running(int value, Join join) {
  const int lane = int(threadIdx.x % 32);
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const int earlier = int_from_lane(value, (lane - distance) & 31);
    value = lane >= distance ? join(earlier, value) : value;
  }
  return value;
}

// The row of A that a row of D is made from.
GG_DEVICE int source_row(const gemmgen_groups_args &groups, int row) {
  return groups.gather ? clamp_count(load_global<int>(groups.gather + row), groups.a_rows - 1)
                       : row;
}

// Four warps do what TMA does with a box of 128-byte lines of 16-bit values, but with an end of the
// rows that no tensor map knows.
GG_DEVICE void copy_box_by_chunks(Shared to, int lines, const gemmgen_operand &from, int first_row,
                                  int rows, int first_column, int columns) {
  const int chunk = int(threadIdx.x % 8), first_line = int(threadIdx.x % 128 / 8);
  const int bytes = 2 * count_inside(first_column + 8 * chunk, columns, 8);
  const char *source =
      element_address(from, 2, 0, first_row + first_line, first_column + 8 * chunk);
#pragma unroll 4
  for (int line = first_line; line < lines; line += 16, source += 16 * 2 * from.ld)
    copy_async(to + SharedLayout<128, 7, 0>::at(line, 16 * chunk), source,
               first_row + line < rows ? bytes : 0, EVICT_NORMAL);
}

// The first `count` of eight 16-bit values, and zeros.
GG_DEVICE Chunk load_eight(const char *from, int count, bool aligned) {
  return aligned && count == 8 ? load_global<Chunk>(from)
                               : UnalignedChunk<2>(from, 2 * count).get();
}

GG_DEVICE float widen_one(int dtype, const Chunk &chunk, int i) {
  return widen(dtype == BF16 ? BF16 : F16, chunk.at[i / 2] >> i % 2 * 16 & 0xFFFF);
}

// Rounds them to the 16 bits of the matrix, and writes those that are inside.
GG_DEVICE void store_eight(const gemmgen_operand &to, int row, int column, int columns,
                           const float (&values)[8]) {
  char *address = element_address(to, 2, 0, row, column);
  Chunk chunk;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    chunk.at[i] = pack(to.dtype, values[2 * i], values[2 * i + 1]);
  if (to.aligned && column + 8 <= columns) {
    store_global(address, chunk);
    return;
  }
#pragma unroll
  for (int i = 0; i < 8; ++i)
    if (column + i < columns)
      store_global(address + 2 * i, u16(chunk.at[i / 2] >> i % 2 * 16));
}

} // namespace gg
