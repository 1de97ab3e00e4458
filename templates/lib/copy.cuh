// Moving operands without TMA. Nothing here reads a byte outside a matrix.
#pragma once

#include "gemmgen/layout.cuh"
#include "gemmgen/patch.cuh"

namespace gg {

// The first `bytes` of a chunk that is aligned only to its elements, then zeros.
template <int ELEMENT_BYTES = 2>
GG_DEVICE Chunk load_unaligned_chunk(const char *from, int bytes) {
  Chunk chunk = {};
  if constexpr (ELEMENT_BYTES == 1) {
#pragma unroll
    for (int i = 0; i < 16; ++i)
      if (i < bytes)
        chunk.at[i / 4] |= u32(load_global<u8>(from + i)) << (i % 4 * 8);
    return chunk;
  }
  if (bytes == 16) {
    // Three whole words lie inside the chunk whichever way it is aligned.
    const bool odd = reinterpret_cast<u64>(from) & 2;
    const char *words = from + (odd ? 2 : 0);
    const u32 w0 = load_global<u32>(words), w1 = load_global<u32>(words + 4),
              w2 = load_global<u32>(words + 8);
    const u32 spare = load_global<u16>(from + (odd ? 0 : 12)), last = load_global<u16>(from + 14);
    chunk.at[0] = odd ? spare | w0 << 16 : w0;
    chunk.at[1] = odd ? w0 >> 16 | w1 << 16 : w1;
    chunk.at[2] = odd ? w1 >> 16 | w2 << 16 : w2;
    chunk.at[3] = (odd ? w2 >> 16 : spare) | last << 16;
    return chunk;
  }
#pragma unroll
  for (int i = 0; i < 7; ++i)
    if (2 * i < bytes)
      chunk.at[i / 2] |= u32(load_global<u16>(from + 2 * i)) << (i % 2 * 16);
  return chunk;
}

// Copies a matrix to one with aligned rows. A warp takes 2 KB of a row at a time.
template <int BYTES>
GG_DEVICE void repack(const gemmgen_operand &from, const gemmgen_operand &to, i64 batches, int rows,
                      int columns) {
  constexpr int CHUNKS = 4, PER_CHUNK = 16 / BYTES, STEP = 32 * PER_CHUNK, SPAN = CHUNKS * STEP;
  const int spans = ceil_div(columns, SPAN), warps = int(blockDim.x / 32);
  const i64 count = (from.batch_stride ? batches : 1) * rows * spans;
  for (i64 work = i64(blockIdx.x) * warps + threadIdx.x / 32; work < count;
       work += i64(gridDim.x) * warps) {
    const i64 line = work / spans, batch = line / rows, row = line - batch * rows;
    const int column = int(work - line * spans) * SPAN + int(threadIdx.x % 32) * PER_CHUNK;
    Chunk chunks[CHUNKS];
#pragma unroll
    for (int i = 0; i < CHUNKS; ++i)
      chunks[i] =
          load_unaligned_chunk<BYTES>(element_address(from, BYTES, batch, row, column + i * STEP),
                                      BYTES * count_inside(column + i * STEP, columns, PER_CHUNK));
#pragma unroll
    for (int i = 0; i < CHUNKS; ++i)
      if (column + i * STEP < columns)
        store_global(element_address(to, BYTES, batch, row, column + i * STEP), chunks[i]);
  }
}

// The part of A or B that one block multiplies: EXTENT rows of A or columns of B from `first` on.
// With HALVES of 2, as a gate needs, the second half of the tile lies `end` further on.
template <int EXTENT, int HALVES>
struct Panel {
  static constexpr int HALF = EXTENT / HALVES;
  i64 first, end;

  GG_DEVICE i64 index(int i) const {
    return first + i % HALF + (HALVES > 1 && i >= HALF ? end : 0);
  }
  GG_DEVICE int inside(int i, int wanted) const {
    return clamp_count(count_inside(first, end, HALF) - i % HALF, wanted);
  }
};

// Fills stages with 16-byte chunks, keeping the operand's own layout. Rows of the panel beyond the
// matrix are left as they are: no output that is kept depends on them.
template <class Layout, Major MAJOR, int EXTENT, int HALVES, int BLOCK_K, int BYTES, int THREADS>
class ChunkCopy {
  static constexpr int PER_CHUNK = 16 / BYTES;
  static constexpr int ROW_CHUNKS = (MAJOR == K_MAJOR ? BLOCK_K : EXTENT) / PER_CHUNK;
  static constexpr int CHUNKS = EXTENT * BLOCK_K / PER_CHUNK,
                       ROUNDS = (CHUNKS + THREADS - 1) / THREADS;

  struct Source {
    const char *address; // at k = 0
    int bytes;           // inside the panel, K aside
    int depth;           // its first k in the tile
    u32 offset;
  };

  const gemmgen_operand &operand;
  i64 batch, k_bytes;
  Panel<EXTENT, HALVES> panel;
  bool aligned;
  Source sources[ROUNDS]; // Worked out once, which leaves a copy three instructions.

  GG_DEVICE Source locate(int round) const {
    __builtin_assume(threadIdx.x < THREADS);
    const u32 chunk = threadIdx.x + round * THREADS;
    const int row = int(chunk / ROW_CHUNKS), column = int(chunk % ROW_CHUNKS) * PER_CHUNK;
    const u32 offset = Layout::at(row, column * BYTES);
    if (chunk >= CHUNKS)
      return {};
    if (MAJOR == K_MAJOR)
      return {element_address(operand, BYTES, batch, panel.index(row), column),
              panel.inside(row, 1) * 16, column, offset};
    return {element_address(operand, BYTES, batch, row, panel.index(column)),
            panel.inside(column, PER_CHUNK) * BYTES, row, offset};
  }

  static GG_DEVICE int bytes_before(int k_end, const Source &source, int k) {
    return smaller(source.bytes, MAJOR == K_MAJOR
                                     ? count_inside(k + source.depth, k_end, PER_CHUNK) * BYTES
                                 : k + source.depth < k_end ? 16
                                                            : 0);
  }

  // For rows that cp.async cannot read.
  GG_DEVICE void copy_through_registers(Shared stage, int k, int k_end) const {
    constexpr int BATCH = ROUNDS < 4 ? ROUNDS : 4;
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round += BATCH) {
      Chunk chunks[BATCH];
      Source batched[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; ++i) {
        const Source source = batched[i] = locate(round + i);
        chunks[i] = load_unaligned_chunk<BYTES>(source.address + k * k_bytes,
                                                bytes_before(k_end, source, k));
      }
#pragma unroll
      for (int i = 0; i < BATCH; ++i)
        if (batched[i].bytes)
          store_shared(stage + batched[i].offset, chunks[i]);
    }
  }

public:
  GG_DEVICE ChunkCopy(const gemmgen_operand &from, i64 at_batch, Panel<EXTENT, HALVES> part)
      : operand(from), batch(at_batch), k_bytes((MAJOR == K_MAJOR ? 1 : from.ld) * BYTES),
        panel(part),
        // The second half of a gated tile can start inside a chunk.
        aligned(from.aligned && (MAJOR == K_MAJOR || HALVES == 1 || part.end % PER_CHUNK == 0)) {
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
      sources[round] = locate(round);
      keep(sources[round].address);
      keep(sources[round].offset);
    }
  }

  GG_DEVICE void start(Shared stage, int k, int k_end, CachePolicy policy) const {
    if (!aligned) {
      copy_through_registers(stage, k, k_end);
      return;
    }
    if (k + BLOCK_K > k_end) {
#pragma unroll 1
      for (int round = 0; round < ROUNDS; ++round) {
        const Source source = locate(round);
        if (source.bytes)
          copy_async(stage + source.offset, source.address + k * k_bytes,
                     bytes_before(k_end, source, k), EVICT_NORMAL);
      }
      return;
    }
#pragma unroll
    for (const Source &source : sources)
      if (source.bytes)
        copy_async(stage + source.offset, source.address + k * k_bytes,
                   MAJOR == K_MAJOR ? 16 : source.bytes, policy);
  }
};

// Fills stages of FP32 [BLOCK_K][EXTENT] through registers, from any type, layout and alignment.
// Neighbouring threads read neighbouring elements of the operand.
template <class Layout, int EXTENT, int HALVES, int BLOCK_K, int THREADS>
struct ElementCopy {
  static constexpr int ELEMENTS = EXTENT * BLOCK_K, ROUNDS = (ELEMENTS + THREADS - 1) / THREADS;

  const gemmgen_operand &operand;
  int dtype;
  bool k_major;
  i64 batch;
  Panel<EXTENT, HALVES> panel;
  u32 bits[ROUNDS];

  GG_DEVICE void fetch(i64 k, i64 k_end) {
    if (dtype == F32)
      fetch_as<u32>(k, count_inside(k, k_end, BLOCK_K));
    else
      fetch_as<u16>(k, count_inside(k, k_end, BLOCK_K));
  }

  GG_DEVICE void deposit(Shared stage) const {
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round)
      if (element(round) < ELEMENTS)
        store_shared(stage + Layout::at(depth(round), 4 * place(round)), widen(dtype, bits[round]));
  }

private:
  static GG_DEVICE u32 element(int round) {
    __builtin_assume(threadIdx.x < THREADS);
    return threadIdx.x + round * THREADS;
  }
  GG_DEVICE int depth(int round) const {
    return int(k_major ? element(round) % BLOCK_K : element(round) / EXTENT);
  }
  GG_DEVICE int place(int round) const {
    return int(k_major ? element(round) / BLOCK_K : element(round) % EXTENT);
  }

  template <class Bits>
  GG_DEVICE void fetch_as(i64 k, int depth_inside) {
    const i64 k_offset = k * (k_major ? 1 : operand.ld) * i64(sizeof(Bits));
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
      const i64 index = panel.index(place(round));
      const char *from =
          element_address(operand, sizeof(Bits), batch, k_major ? index : depth(round),
                          k_major ? depth(round) : index);
      const bool inside =
          element(round) < ELEMENTS && depth(round) < depth_inside && panel.inside(place(round), 1);
      bits[round] = inside ? load_global<Bits>(from + k_offset) : 0;
    }
  }
};

// A row of A or a column of B, read straight from global memory. One beyond the matrix stands in
// for the first, which spares every load a test.
struct DirectLine {
  const char *first;
  i64 step;
  int dtype;

  GG_DEVICE DirectLine(const gemmgen_operand &operand, int type, bool k_major, i64 batch, i64 index,
                       bool inside)
      : dtype(type) {
    const int bytes = type == F32 ? 4 : 2;
    const i64 line = inside ? index : 0;
    first = element_address(operand, bytes, batch, k_major ? line : 0, k_major ? 0 : line);
    step = (k_major ? 1 : operand.ld) * bytes;
    keep(first);
  }

  GG_DEVICE float at(i64 k) const {
    return widen(dtype, dtype == F32 ? load_global<u32>(first + k * step)
                                     : load_global<u16>(first + k * step));
  }
};

} // namespace gg
