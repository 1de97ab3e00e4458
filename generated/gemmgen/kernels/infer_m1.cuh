// What the kernel in infer_m1.cu uses. gemmgen wrote both.
//
// Each section uses those before it. Search for "----" to find them:
//
//   Sizes
//   Tile order
//   Epilogue
//   Finishing a tile from shared memory
//   The ring of stages: activations (A) and weights (B), each as it lies in memory
#pragma once

#include "gemmgen/kernel.cuh"

using namespace gg;

namespace {

// ---- Sizes ----

using Args = gemmgen_args;
using Index = int;

constexpr int THREADS = 256, STAGES = 5;
constexpr int BLOCK_M = 8, BLOCK_N = 32, BLOCK_K = 512;
constexpr int OUT_N = BLOCK_N; // columns of D in a tile

GG_DEVICE Index size_m(const Args &) { return 1; }
GG_DEVICE Index size_n(const Args &) { return 4096; }
GG_DEVICE Index size_k(const Args &) { return 4096; }
GG_DEVICE Index out_columns(const Args &args) { return size_n(args); }

// ---- Tile order ----

constexpr int GROUP_M = 8;

struct Tile {
  Index batch, row, column; // of its first output
  Index k_tiles;
};

// A work item is one tile.
// Items run down GROUP_M rows of tiles before they move along N, so those in flight together cover
// a squarish part of D and share A and B in L2.
struct TileOrder {
  const Args &args;
  Index tiles_m = ceil_div(size_m(args), BLOCK_M);
  Index tiles_n = ceil_div(out_columns(args), OUT_N);
  Index count = tiles_m * tiles_n * Index(args.batch);
  Index first = Index(blockIdx.x);
  Index step = Index(gridDim.x);

  GG_DEVICE Tile at(Index item) const {
    const Index position = item % (tiles_m * tiles_n);
    const Index group = position / (GROUP_M * tiles_n), within = position % (GROUP_M * tiles_n);
    const Index height = smaller<Index>(GROUP_M, tiles_m - group * GROUP_M);
    const Index tile_m = group * GROUP_M + within % height, tile_n = within / height;
    Tile tile;
    tile.batch = item / (tiles_m * tiles_n);
    tile.row = tile_m * BLOCK_M;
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
    typename Patch::Values bias_0;
    x.gather_input(args, 0, bias_0);
    x.map([](float v, float in) { return step::bias(v, in); }, bias_0);
    x.map([](float v) { return step::leaky_relu(v, 0.1F); });
  }

  template <class Patch> GG_DEVICE void add_c(Patch &x) const {
    if (beta == 0)
      return;
    typename Patch::Values c;
    x.gather(args.operands[GEMMGEN_ARG_C], c);
    x.map([this](float v, float c_value) { return fmaf(beta, c_value, v); }, c);
  }
};

// ---- Finishing a tile from shared memory ----

using Run = Patch</*ROWS=*/1, /*ROW_STEP=*/1, /*RUNS=*/1, /*RUN_STEP=*/4, /*LENGTH=*/4>;
using Four = Vector<float, 4>;

GG_DEVICE void accumulate(Four &total, const Four &part) {
#pragma unroll
  for (int i = 0; i < 4; ++i)
    total.at[i] += part.at[i];
}

// `sums(half)` gives four adjacent whole sums.
template <class Sums>
GG_DEVICE void finish_run(const Epilogue &epilogue, Index batch, Index row, Index column,
                          Sums sums) {
  const Args &args = epilogue.args;
  Run out;
  out.take<0>(sums(0).at, epilogue.alpha);
  epilogue.apply(out, batch, row, column);
  out.store(args.d, BF16);
}

// The block's FP32 sums in shared memory. The padding keeps fragment stores free of conflicts.
using SumsLayout = SharedLayout</*PITCH=*/144, /*MASK=*/0, /*SHIFT=*/0>;

// Finishes a tile whose sums lie at `sums`, written by THREADS_AT_WORK threads.
template <int THREADS_AT_WORK>
GG_DEVICE void finish_from_shared(const Epilogue &epilogue, const Tile &tile, Shared sums) {
  const Args &args = epilogue.args;
  const int runs = count_inside(tile.row, size_m(args), BLOCK_M) * (OUT_N / 4);
  sync_threads(1, THREADS_AT_WORK);
#pragma unroll 1
  for (int run = int(threadIdx.x); run < runs; run += THREADS_AT_WORK) {
    const int row = run / (OUT_N / 4), column = run % (OUT_N / 4) * 4;
    const auto tile_sums = [&](int half) {
      const Shared address = sums + SumsLayout::at(row, 4 * (half * OUT_N + column));
      return load_shared<Four>(address);
    };
    finish_run(epilogue, tile.batch, tile.row + row, tile.column + column, tile_sums);
  }
}

// ---- The ring of stages: activations (A) and weights (B), each as it lies in memory ----

constexpr int A_BYTES = 8192, STAGE_BYTES = 40960;
using LayoutA = SharedLayout</*PITCH=*/1024, /*MASK=*/7, /*SHIFT=*/0>;
using LayoutB = SharedLayout</*PITCH=*/1024, /*MASK=*/7, /*SHIFT=*/0>;
using CopyA = ChunkCopy<LayoutA, K_MAJOR, BLOCK_M, /*HALVES=*/1, BLOCK_K, /*BYTES=*/2, THREADS>;
using CopyB = ChunkCopy<LayoutB, K_MAJOR, BLOCK_N, /*HALVES=*/1, BLOCK_K, /*BYTES=*/2, THREADS>;

} // namespace
