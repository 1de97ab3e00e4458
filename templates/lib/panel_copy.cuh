// The lean way to fill a stage: a thread keeps one address, and its runs lie at fixed steps from
// it.
#pragma once

#include "gemmgen/copy.cuh"

namespace gg {

enum Placing { AS_STORED, TRANSPOSED };

// Copies a panel K tile by K tile, in runs of WIDTH elements with ACROSS threads side by side on a
// line of the operand. Places beyond the matrix become zero. A ragged K tile, or an operand that is
// not aligned for its runs, takes a slower loop. For single words, UNROLLS_END avoids that loop: it
// pays where K is short, but slows a large tile's main loop.
template <class Layout, Major MAJOR, Placing PLACING, int EXTENT, int HALVES, int BLOCK_K,
          int BYTES, int WIDTH, int ACROSS, int THREADS, bool UNROLLS_END = false>
class PanelCopy {
  static constexpr bool ALONG_K = MAJOR == K_MAJOR;
  static constexpr int HALF = EXTENT / HALVES, DOWN = THREADS / ACROSS;
  static constexpr int LINES = ALONG_K ? HALF : BLOCK_K, LENGTH = ALONG_K ? BLOCK_K : HALF;
  static constexpr int PASSES = (LINES + DOWN - 1) / DOWN, RUNS = LENGTH / WIDTH / ACROSS;
  using Run = Vector<u32, WIDTH * BYTES / 4>;

  const gemmgen_operand &operand;
  i64 batch;
  Panel<EXTENT, HALVES> panel;
  bool regular;
  u32 line, place;              // of this thread's first run
  const char *next;             // that run, in the next K tile
  const char *walker = nullptr; // the first run of the line that is being copied
  bool in_parts = false;        // whether `begin` has left the tile to `start_part`
  int left;                     // rows of A, or columns of B, from that run to the end of the panel
  Run in_transit[HALVES * PASSES * RUNS];

  static GG_DEVICE u32 offset(u32 at_line, u32 at_place, u32 down = 0, u32 along = 0) {
    return PLACING == TRANSPOSED ? Layout::at(at_place, BYTES * at_line, along, BYTES * down)
                                 : Layout::at(at_line, BYTES * at_place, down, BYTES * along);
  }

  // Calls visit(slot, address, inside, down, along) for one of PARTS shares of this thread's runs;
  // the shares must come in order. `inside` is for a predicate: a branch round each copy would cost
  // more than the copy.
  template <int PART = 0, int PARTS = 1, class Visit>
  GG_DEVICE void for_each_run(Visit visit) {
    constexpr int PER_HALF = PASSES * RUNS;
    if (THREADS % ACROSS != 0 && line >= DOWN)
      return;
#pragma unroll
    for (int slot = HALVES * PER_HALF * PART / PARTS; slot < HALVES * PER_HALF * (PART + 1) / PARTS;
         ++slot) {
      const int half = slot / PER_HALF;
      const u32 down = slot % PER_HALF / RUNS * DOWN, along = slot % RUNS * ACROSS * WIDTH;
      if (down == 0 && along == 0) {
        walker = next + half * panel.end * (ALONG_K ? operand.ld : 1) * BYTES;
      } else if (along == 0) {
        walker += DOWN * operand.ld * BYTES;
        keep(walker);
      }
      if (down + DOWN <= LINES || line + down < LINES)
        visit(slot, walker + along * BYTES, int(ALONG_K ? down : along) < left,
              down + (ALONG_K ? half * HALF : 0), along + (ALONG_K ? 0 : half * HALF));
    }
  }

  // Calls visit(to, from, bytes) for this thread's share of the tile, in words or else chunks.
  template <class Index, class Visit>
  GG_DEVICE void for_each_piece(Shared stage, Index k, Index k_end, Visit visit) const {
    constexpr int PIECE = BYTES == 4 ? 1 : 16 / BYTES,
                  PER_LINE = (ALONG_K ? BLOCK_K : EXTENT) / PIECE;
    const int deep = count_inside(k, k_end, BLOCK_K);
#pragma unroll 1
    for (u32 piece = threadIdx.x; piece < EXTENT * BLOCK_K / PIECE; piece += THREADS) {
      const int at_line = int(piece / PER_LINE), at_place = int(piece % PER_LINE) * PIECE;
      const int inside = ALONG_K ? panel.inside(at_line, 1) * clamp_count(deep - at_place, PIECE)
                                 : (at_line < deep) * panel.inside(at_place, PIECE);
      visit(stage + offset(at_line, at_place),
            ALONG_K ? element_address(operand, BYTES, batch, panel.index(at_line), k + at_place)
                    : element_address(operand, BYTES, batch, k + at_line, panel.index(at_place)),
            inside * BYTES);
    }
  }

  template <class Index>
  GG_DEVICE bool is_plain(Index k, Index k_end) const {
    return regular && k + BLOCK_K <= k_end;
  }

  GG_DEVICE void advance() { next += (ALONG_K ? 1 : operand.ld) * BLOCK_K * BYTES; }

  template <int PART, int PARTS>
  GG_DEVICE void start_runs(Shared stage, bool wanted) {
    for_each_run<PART, PARTS>([&](int, const char *from, bool inside, u32 down, u32 along) {
      copy_async_if<sizeof(Run)>(wanted, stage + offset(line, place, down, along), from, inside);
    });
  }

  template <class Index>
  GG_DEVICE void start_pieces(Shared stage, Index k, Index k_end) {
    if constexpr (UNROLLS_END &&
                  WIDTH == 1) { // Words are always aligned, so it is only that K ends.
      const int deep = count_inside(k, k_end, BLOCK_K) - int(ALONG_K ? place : line);
      for_each_run([&](int, const char *from, bool inside, u32 down, u32 along) {
        copy_async_if<4>(true, stage + offset(line, place, down, along), from,
                         inside && int(ALONG_K ? along : down) < deep);
      });
    } else {
      for_each_piece(stage, k, k_end, [](Shared to, const char *from, int bytes) {
        if constexpr (BYTES == 4)
          copy_word_async(to, from, bytes);
        else
          store_shared(to, UnalignedChunk<BYTES>(from, bytes).get());
      });
    }
  }

public:
  GG_DEVICE PanelCopy(const gemmgen_operand &from, i64 at_batch, Panel<EXTENT, HALVES> part, i64 k)
      : operand(from), batch(at_batch), panel(part), line(threadIdx.x / ACROSS),
        place(threadIdx.x % ACROSS * WIDTH) {
    const int inside = count_inside(part.first, part.end, HALF);
    regular =
        WIDTH == 1 || (from.aligned && (ALONG_K || (HALVES == 1 ? inside : part.end) % WIDTH == 0));
    left = inside - int(ALONG_K ? line : place);
    next = element_address(from, BYTES, batch, (ALONG_K ? part.first : k) + line,
                           (ALONG_K ? k : part.first) + place);
    keep(line);
    keep(place);
  }

  // Starts cp.async copies of the next K tile, which begins at k.
  template <class Index>
  GG_DEVICE void start(Shared stage, Index k, Index k_end) {
    if (is_plain(k, k_end))
      start_runs<0, 1>(stage, true);
    else
      start_pieces(stage, k, k_end);
    advance();
  }

  // The same spread among the math, which then never pauses: `begin`, and then each part in turn.
  template <class Index>
  GG_DEVICE void begin(Shared stage, Index k, Index k_end, bool wanted) {
    in_parts = wanted && is_plain(k, k_end);
    if (wanted && !in_parts)
      start_pieces(stage, k, k_end);
  }

  template <int PART, int PARTS>
  GG_DEVICE void start_part(Shared stage) {
    start_runs<PART, PARTS>(stage, in_parts);
    if (PART + 1 == PARTS)
      advance();
  }

  // The same in two steps, through registers. Only for 4-byte elements.
  template <class Index>
  GG_DEVICE void fetch(Index k, Index k_end) {
    if (is_plain(k, k_end))
      for_each_run([this](int slot, const char *from, bool inside, u32, u32) {
        in_transit[slot] = inside ? load_global<Run>(from) : Run{};
      });
    advance();
  }

  template <class Index>
  GG_DEVICE void deposit(Shared stage, Index k, Index k_end) {
    if (is_plain(k, k_end))
      for_each_run([&](int slot, const char *, bool, u32 down, u32 along) {
        if constexpr (PLACING == TRANSPOSED) {
#pragma unroll
          for (int i = 0; i < WIDTH; ++i)
            store_shared(stage + offset(line, place, down, along + i), in_transit[slot].at[i]);
        } else {
          store_shared(stage + offset(line, place, down, along), in_transit[slot]);
        }
      });
    else
      for_each_piece(stage, k, k_end, [](Shared to, const char *from, int bytes) {
        store_shared(to, bytes ? load_global<u32>(from) : 0);
      });
  }
};

} // namespace gg
