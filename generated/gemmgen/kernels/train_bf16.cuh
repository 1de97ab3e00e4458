// What the kernel in train_bf16.cu uses. gemmgen wrote both.
//
// Each section uses those before it. Search for "----" to find them:
//
//   Sizes
//   Tile order
//   Epilogue
//   The ring of stages
//   Staged store
//   Held output
#pragma once

#include "gemmgen/kernel.cuh"

using namespace gg;

namespace {

// ---- Sizes ----

using Args = gemmgen_args;
using Index = int;

constexpr int THREADS = 384, STAGES = 4;
constexpr int BLOCK_M = 128, BLOCK_N = 256, BLOCK_K = 64;
constexpr int OUT_N = BLOCK_N; // columns of D in a tile

GG_DEVICE Index size_m(const Args &args) { return Index(args.m); }
GG_DEVICE Index size_n(const Args &) { return 4096; }
GG_DEVICE Index size_k(const Args &) { return 4096; }
GG_DEVICE Index out_columns(const Args &args) { return size_n(args); }

// ---- Tile order ----

constexpr int CLUSTER_M = 2, CLUSTER_N = 1, CLUSTER_BLOCKS = CLUSTER_M * CLUSTER_N;
constexpr int GROUP_M = 8;

struct Tile {
  Index batch, row, column; // of its first output
  Index k_tiles;
};

// A work item is one cluster's tiles.
// Items run down GROUP_M rows of tiles before they move along N, so those in flight together cover
// a squarish part of D and share A and B in L2.
struct TileOrder {
  const Args &args;
  Index tiles_m = ceil_div(size_m(args), BLOCK_M * CLUSTER_M);
  Index tiles_n = ceil_div(out_columns(args), OUT_N);
  Index count = tiles_m * tiles_n * Index(args.batch);
  Index first = Index(blockIdx.x / CLUSTER_BLOCKS);
  Index step = Index(gridDim.x / CLUSTER_BLOCKS);

  GG_DEVICE Tile at(Index item) const {
    const Index position = item % (tiles_m * tiles_n);
    const Index group = position / (GROUP_M * tiles_n), within = position % (GROUP_M * tiles_n);
    const Index height = smaller<Index>(GROUP_M, tiles_m - group * GROUP_M);
    const Index tile_m = group * GROUP_M + within % height, tile_n = within / height;
    Tile tile;
    tile.batch = item / (tiles_m * tiles_n);
    tile.row = (tile_m * CLUSTER_M + Index(blockIdx.x % CLUSTER_M)) * BLOCK_M;
    tile.column = tile_n * OUT_N;
    tile.k_tiles = ceil_div(size_k(args), BLOCK_K);
    return tile;
  }
};

// ---- Epilogue ----

// Made after the wait for the previous kernel, which may write alpha and beta.
struct Epilogue {
  const Args &args;
  float alpha = args.device_alpha ? load_global<float>(args.device_alpha) : args.alpha;
  float beta = args.device_beta ? load_global<float>(args.device_beta) : args.beta;

  // With alpha 0, A and B are not read.
  GG_DEVICE Index k_tiles(const Tile &tile) const { return alpha == 0 ? 0 : tile.k_tiles; }

  GG_DEVICE void prefetch(const Tile &tile, int thread, int threads) const {
    const u32 in_use = args.operand_mask & ~(u32(beta == 0) << GEMMGEN_ARG_C);
#pragma unroll 1
    for (int i = 0; in_use >> i; ++i)
      if (in_use >> i & 1)
        prefetch_input(args.operands[i], tile.batch, tile.row, tile.column,
                       count_inside(tile.row, size_m(args), BLOCK_M),
                       count_inside(tile.column, out_columns(args), OUT_N), thread, threads);
  }

  // The patch comes in as alpha times its sums, and leaves as the output.
  template <class Patch>
  GG_DEVICE void apply(Patch &x, Index batch, Index row, Index column) const {
    x.place(batch, row, column, size_m(args), size_n(args));
    add_c(x);
  }

  template <class Patch> GG_DEVICE void add_c(Patch &x) const {
    if (beta == 0)
      return;
    typename Patch::Values c;
    x.gather(args.operands[GEMMGEN_ARG_C], c);
    x.map([this](float v, float c_value) { return fmaf(beta, c_value, v); }, c);
  }
};

// ---- The ring of stages ----

constexpr int A_BYTES = 16384, STAGE_BYTES = 49152;
constexpr int BARRIERS_OFFSET = 229376, CONSUMER_THREADS = 256;

using Cursor = RingCursor<STAGES>;

GG_DEVICE Shared stage_a(int stage) { return shared_base() + stage * STAGE_BYTES; }
GG_DEVICE Shared stage_b(int stage) { return stage_a(stage) + A_BYTES; }

// `full` ends a phase when a stage's bytes have landed; `empty` when all its readers are done.
GG_DEVICE Shared full(int stage) { return shared_base() + BARRIERS_OFFSET + 8 * stage; }
GG_DEVICE Shared empty(int stage) { return full(STAGES + stage); }

// Blocks in a row of the cluster share their tile of A; blocks in a column share their tile of B.
GG_DEVICE int place_m() { return cluster_rank() % CLUSTER_M; }

// ---- Staged store ----

// wgmma leaves a thread pairs of columns, 8 apart, in rows lane / 4 and lane / 4 + 8 of 16.
constexpr int PATCH_N = 32, PIECE_N = 64, OUT_BYTES = 2;
constexpr int STAGING_OFFSET = 196608, STAGING_BYTES_PER_WARP = 4096;
using OutputPatch =
    Patch</*ROWS=*/2, /*ROW_STEP=*/8, /*RUNS=*/PATCH_N / 8, /*RUN_STEP=*/8, /*LENGTH=*/2>;
using PieceLayout = SharedLayout</*PITCH=*/128, /*MASK=*/7, /*SHIFT=*/0>;

enum Route { BY_ELEMENTS, BY_TMA, ADD_BY_TMA };

// Each warp gathers pieces of 16 x PIECE_N outputs in its own buffers, and TMA takes them from
// there while the warp goes on. No warp waits for another.
struct StagedStore {
  static constexpr int BUFFERS = 2, BUFFER_BYTES = 2048;
  const Args &args;
  Shared buffers;
  int lane, current = 0;

  // TMA needs aligned rows.
  GG_DEVICE Route route_for(int) const { return args.d.aligned ? BY_TMA : BY_ELEMENTS; }

  GG_DEVICE Shared buffer() const { return buffers + current * BUFFER_BYTES; }

  GG_DEVICE void begin_piece() const {
    tma_store_wait<BUFFERS - 1>();
    sync_warp();
  }

  // Sixteen columns, from `offset` in the piece.
  GG_DEVICE void put_packed(int offset, const u32 (&pairs)[4]) const {
    store_matrices(buffer() + PieceLayout::at(lane % 16, 2 * (offset + lane / 16 * 8)), pairs);
  }

  // `offset` is the patch's column in the piece.
  GG_DEVICE void put_patch(const OutputPatch &patch, int offset) const {
    const float *v = patch.value;
    put_packed(offset,
               {pack(BF16, v[0], v[1]), pack(BF16, v[2], v[3]),
                pack(BF16, v[4], v[5]), pack(BF16, v[6], v[7])});
    put_packed(offset + 16,
               {pack(BF16, v[8], v[9]), pack(BF16, v[10], v[11]),
                pack(BF16, v[12], v[13]), pack(BF16, v[14], v[15])});
  }

  // `row` and `column` are those of the warp's patch in D.
  GG_DEVICE void put(const OutputPatch &patch, int batch, int row, int column, int offset,
                     Route route) {
    if (offset == 0)
      begin_piece();
    put_patch(patch, offset);
    if (offset + PATCH_N == PIECE_N)
      end_piece(batch, row, column - offset, route);
  }

  GG_DEVICE void end_piece(int batch, int row, int column, Route route) {
    fence_async_proxy();
    sync_warp();
    if (route == BY_ELEMENTS)
      copy_out(batch, row, column);
    else if (lane == 0)
      tma_store(args.d_map, column, row, batch, buffer());
    tma_store_commit();
    current = (current + 1) % BUFFERS;
  }

  GG_DEVICE void copy_out(int batch, int first_row, int first_column) const {
    const int rows = count_inside(first_row, size_m(args), 16),
        columns = count_inside(first_column, out_columns(args), PIECE_N);
    // A row's aligned chunks in D straddle those in the buffer. The few outputs before and after
    // them go singly.
    constexpr int CHUNKS = PIECE_N / 8;
    const int chunk = lane % CHUNKS;
#pragma unroll 1
    for (int row = lane / CHUNKS; row < rows; row += 32 / CHUNKS) {
      char *to = element_address(args.d, 2, batch, first_row + row, first_column);
      const int head = smaller(int(-misalignment(to) % 16 / 2), columns);
      const int whole = (columns - head) & ~7;
      const auto at = [&](int column) { return buffer() + PieceLayout::at(row, 2 * column); };
      if (8 * chunk < whole)
        store_global(to + 2 * head + 16 * chunk,
                     straddle(load_shared<Chunk>(at(8 * chunk)),
                              load_shared<Chunk>(at((8 * chunk + 8) % PIECE_N)), 2 * head));
#pragma unroll 1
      for (int single = chunk; single < columns - whole; single += CHUNKS) {
        const int column = single < head ? single : single + whole;
        store_global(to + 2 * column, load_shared<u16>(at(column)));
      }
    }
  }
};

// ---- Held output ----

// A finished tile, rounded and packed into half the registers. It leaves a piece at a time during
// the next tile's product, so the tensor cores wait only for the rounding.
struct HeldOutput {
  static constexpr int FIRST_PIECE = 0, PIECES = 4;
  int batch = 0, row = 0, column = 0, next = PIECES;
  u32 pairs[64] = {};

  template <int FIRST, int COUNT> GG_DEVICE void hold(const float (&sums)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT / 2; ++i)
      pairs[FIRST + i] = pack(BF16, sums[2 * i], sums[2 * i + 1]);
  }

  template <int PIECE> GG_DEVICE void put(const StagedStore &store) const {
#pragma unroll
    for (int offset = 0; offset < PIECE_N; offset += 16) {
      const u32 *p = pairs + (PIECE * PIECE_N + offset) / 4;
      store.put_packed(offset, {p[0], p[1], p[2], p[3]});
    }
  }

  GG_DEVICE void send_piece(StagedStore &store) {
    store.begin_piece();
    switch (next) {
    default: put<0>(store); break;
    case 1: put<1>(store); break;
    case 2: put<2>(store); break;
    case 3: put<3>(store); break;
    }
    const int top = row, left = column + next * PIECE_N;
    store.end_piece(batch, top, left, store.route_for(left));
    ++next;
  }

  GG_DEVICE void send_the_rest(StagedStore &store) {
#pragma unroll 1
    while (next < PIECES)
      send_piece(store);
  }
};

GG_DEVICE void consume(const Args &args, int warp);
GG_DEVICE void produce(const Args &args);

} // namespace
