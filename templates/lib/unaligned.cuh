// Chunks of 16 bytes from addresses that are aligned only to their elements.
#pragma once

#include "gemmgen/layout.cuh"

namespace gg {

GG_DEVICE u32 misalignment(const char *address) { return u32(reinterpret_cast<u64>(address) % 16); }

// The first `bytes` of a chunk that is aligned only to its elements, then zeros. Making one asks
// for the bytes with no branch and no wait, so the loads of several are in flight together.
template <int ELEMENT_BYTES>
class UnalignedChunk {
  Chunk words = {};       // the aligned words that lie wholly inside
  u32 head = 0, tail = 0; // the half words before and after them
  int skipped = 0, tail_at = 0;

public:
  UnalignedChunk() = default;

  GG_DEVICE UnalignedChunk(const char *from, int bytes) {
    if constexpr (ELEMENT_BYTES == 1) {
#pragma unroll
      for (int i = 0; i < 16; ++i)
        if (i < bytes)
          words.at[i / 4] |= u32(load_global<u8>(from + i)) << (i % 4 * 8);
      return;
    }
    skipped = ELEMENT_BYTES == 2 && bytes ? int(misalignment(from) & 2) : 0;
    const int rest = bytes - skipped;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      words.at[i] = load_global_if<u32>(4 * i + 4 <= rest, from + skipped + 4 * i);
    if constexpr (ELEMENT_BYTES == 2) {
      head = load_global_if<u16>(skipped, from);
      tail = load_global_if<u16>(rest & 2, from + bytes, -2);
      tail_at = rest >> 2;
    }
  }

  GG_DEVICE Chunk get() const {
    Chunk chunk;
    u32 before = head << 16;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u32 word = words.at[i] | (i == tail_at ? tail : 0);
      chunk.at[i] = skipped ? before >> 16 | word << 16 : word;
      before = word;
    }
    return chunk;
  }
};

// The 16 bytes from the `first`, of 0 to 15, of two adjoining chunks.
GG_DEVICE Chunk straddle(Chunk low, Chunk high, u32 first) {
  u32 words[8];
#pragma unroll
  for (int i = 0; i < 8; ++i)
    words[i] = i < 4 ? low.at[i % 4] : high.at[i % 4];
#pragma unroll
  for (int i = 0; i < 6; ++i)
    words[i] = first & 8 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 5; ++i)
    words[i] = first & 4 ? words[i + 1] : words[i];
  Chunk chunk;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    chunk.at[i] = u32((u64(words[i + 1]) << 32 | words[i]) >> first % 4 * 8);
  return chunk;
}

// Four warps do what TMA does with a box of 128-byte lines of 16-bit values, from rows that are
// aligned only to words. A lane has one word of each line.
GG_DEVICE void copy_box_by_words(Shared to, int lines, const gemmgen_operand &from, int batch,
                                 int first_row, int rows, int first_column, int columns) {
  const int lane = int(threadIdx.x % 32), first_line = int(threadIdx.x / 32 % 4) * 8;
  const int bytes = 2 * count_inside(first_column + 2 * lane, columns, 2);
  const char *source =
      element_address(from, 2, batch, first_row + first_line, first_column + 2 * lane);
#pragma unroll 1
  for (int line = first_line; line < lines; line += 32, source += 24 * 2 * from.ld) {
    const int rows_left = rows - first_row - line;
#pragma unroll
    for (int i = 0; i < 8; ++i, source += 2 * from.ld)
      stream_word_async(to + line * 128 + SharedLayout<128, 7, 0>::at(i, 4 * lane), source,
                        i < rows_left ? bytes : 0);
  }
}

// Copies a matrix to one with aligned rows. A team of lanes takes a span of a row at a time: a
// whole warp takes 2 KB, and shorter rows have smaller teams.
template <int BYTES>
GG_DEVICE void repack(const gemmgen_operand &from, const gemmgen_operand &to, i64 batches, int rows,
                      int columns) {
  constexpr int CHUNKS = 4, PER_CHUNK = 16 / BYTES;
  const int row_chunks = ceil_div(columns, PER_CHUNK);
  const int team = row_chunks > 16 * CHUNKS  ? 32
                   : row_chunks > 8 * CHUNKS ? 16
                   : row_chunks > 4 * CHUNKS ? 8
                                             : 4;
  const int step = team * PER_CHUNK, spans = ceil_div(row_chunks, CHUNKS * team),
            teams = int(blockDim.x) / team;
  const i64 count = (from.batch_stride ? batches : 1) * rows * spans;
  for (i64 work = i64(blockIdx.x) * teams + int(threadIdx.x) / team; work < count;
       work += i64(gridDim.x) * teams) {
    const i64 line = work / spans, batch = line / rows, row = line - batch * rows;
    const int column =
        int(work - line * spans) * CHUNKS * step + int(threadIdx.x) % team * PER_CHUNK;
    UnalignedChunk<BYTES> chunks[CHUNKS];
#pragma unroll
    for (int i = 0; i < CHUNKS; ++i)
      chunks[i] = {element_address(from, BYTES, batch, row, column + i * step),
                   BYTES * count_inside(column + i * step, columns, PER_CHUNK)};
#pragma unroll
    for (int i = 0; i < CHUNKS; ++i)
      if (column + i * step < columns)
        store_global(element_address(to, BYTES, batch, row, column + i * step), chunks[i].get());
  }
}

} // namespace gg
