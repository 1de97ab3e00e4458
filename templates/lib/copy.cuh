// Moving operands without TMA. Nothing here reads a byte outside a matrix.
#pragma once

#include "gemmgen/groups.cuh"
#include "gemmgen/layout.cuh"
#include "gemmgen/patch.cuh"
#include "gemmgen/unaligned.cuh"

namespace gg {

// The part of A or B that one block multiplies: EXTENT rows of A or columns of B from `first` on.
// With HALVES of 2, as a gate needs, the second half of the tile lies `end` further on.
template <int EXTENT, int HALVES>
struct Panel {
  static constexpr int HALF = EXTENT / HALVES;
  i64 first, end;
  const gemmgen_groups_args *groups = nullptr; // whose rows may be gathered

  GG_DEVICE i64 index(int i) const {
    if (groups)
      return source_row(*groups, int(smaller(first + i, end - 1)));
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
  bool aligned, in_words, margins_across;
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

  // For rows that are aligned to 4 bytes. Giving a warp adjoining words would spare L1, but working
  // out their addresses costs more.
  GG_DEVICE void start_words(Shared stage, int k) const {
#pragma unroll
    for (const Source &source : sources)
#pragma unroll
      for (int byte = 0; byte < 16; byte += 4)
        if (source.bytes > (MAJOR == K_MAJOR ? 0 : byte))
          copy_word_async(stage + source.offset + byte, source.address + k * k_bytes + byte,
                          MAJOR == K_MAJOR ? 4 : smaller(source.bytes - byte, 4));
  }

  // Rows that cp.async cannot read go through registers, BATCH chunks at a time.
  static constexpr int BATCH = ROUNDS < 4 ? ROUNDS : 4;

  // Whether the aligned chunks round each of this tile's lie inside the matrix.
  GG_DEVICE bool has_margins(int k, int k_end) const {
    return margins_across && k >= PER_CHUNK && k + BLOCK_K + 2 * PER_CHUNK <= k_end;
  }

  // Two wide loads ask a third as much of L1 as the narrow ones do. The thread waits for them, so
  // it also has a later tile brought as far as L2.
  GG_DEVICE void copy_with_margins(Shared stage, int k, int k_end) const {
    constexpr int FAR = BLOCK_K * (EXTENT * BLOCK_K < 8192 ? 4 : 2);
    const bool prefetches = threadIdx.x % 4 == 0 && k + FAR + BLOCK_K <= k_end;
#pragma unroll
    for (int first = 0; first < ROUNDS; first += BATCH) {
      Chunk low[BATCH] = {}, high[BATCH] = {};
#pragma unroll
      for (int i = 0; i < BATCH && first + i < ROUNDS; ++i) {
        const char *from = sources[first + i].address + k * k_bytes;
        if (sources[first + i].bytes) {
          low[i] = load_global<Chunk>(from - misalignment(from));
          high[i] = load_global<Chunk>(from - misalignment(from) + 16);
          if (prefetches)
            prefetch_to_l2(from + FAR * k_bytes);
        }
      }
#pragma unroll
      for (int i = 0; i < BATCH && first + i < ROUNDS; ++i)
        if (const Source &source = sources[first + i]; source.bytes)
          store_shared(stage + source.offset,
                       straddle(low[i], high[i], misalignment(source.address + k * k_bytes)));
    }
  }

  GG_DEVICE void copy_exactly(Shared stage, int k, int k_end) const {
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round += BATCH) {
      UnalignedChunk<BYTES> chunks[BATCH];
      Source batched[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; ++i) {
        const Source source = batched[i] = locate(round + i);
        chunks[i] = {source.address + k * k_bytes, bytes_before(k_end, source, k)};
      }
#pragma unroll
      for (int i = 0; i < BATCH; ++i)
        if (batched[i].bytes)
          store_shared(stage + batched[i].offset, chunks[i].get());
    }
  }

public:
  GG_DEVICE ChunkCopy(const gemmgen_operand &from, i64 at_batch, Panel<EXTENT, HALVES> part)
      : operand(from), batch(at_batch), k_bytes((MAJOR == K_MAJOR ? 1 : from.ld) * BYTES),
        panel(part),
        // The second half of a gated tile can start inside a chunk.
        aligned(from.aligned && (MAJOR == K_MAJOR || HALVES == 1 || part.end % PER_CHUNK == 0)),
        in_words((reinterpret_cast<u64>(from.data) |
                  (from.ld | from.batch_stride | (HALVES > 1 && MAJOR == MN_MAJOR ? part.end : 0)) *
                      BYTES) %
                     4 ==
                 0),
        // With no padding, the margins of one row are the ends of its neighbours.
        margins_across(
            MAJOR == K_MAJOR || from.ld == HALVES * part.end ||
            (part.first >= PER_CHUNK && part.first + EXTENT / HALVES + PER_CHUNK <= part.end)) {
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
      sources[round] = locate(round);
      keep(sources[round].address);
      keep(sources[round].offset);
    }
  }

  GG_DEVICE void start(Shared stage, int k, int k_end, CachePolicy policy) const {
    if (!aligned) {
      if (in_words && k + BLOCK_K <= k_end)
        start_words(stage, k);
      else if (has_margins(k, k_end))
        copy_with_margins(stage, k, k_end);
      else
        copy_exactly(stage, k, k_end);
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
