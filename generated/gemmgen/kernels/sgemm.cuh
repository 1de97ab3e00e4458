// What the kernel in sgemm.cu uses. gemmgen wrote both.
//
// Each section uses those before it. Search for "----" to find them:
//
//   Sizes
//   Tile order
//   Epilogue
//   Shared tiles: FP32, a row for each k, so that a thread reads its strips whole
//   A thread's outputs
#pragma once

#include "gemmgen/kernel.cuh"

using namespace gg;

namespace {

// ---- Sizes ----

using Args = gemmgen_args;
using Index = i64;

constexpr int THREADS = 256, STAGES = 2;
constexpr int BLOCK_M = 128, BLOCK_N = 128, BLOCK_K = 8;
constexpr int OUT_N = BLOCK_N; // columns of D in a tile

GG_DEVICE Index size_m(const Args &args) { return Index(args.m); }
GG_DEVICE Index size_n(const Args &args) { return Index(args.n); }
GG_DEVICE Index size_k(const Args &args) { return Index(args.k); }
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

// The steps that a call may list, as in gemmgen_op.
enum Step {
  BIAS = 1,
  RELU = 2,
  LEAKY_RELU = 3,
  CLAMP = 4,
  SCALE = 5,
  SCALE_ROWS = 6,
  SCALE_COLUMNS = 7,
  RESIDUAL = 8,
  GELU_TANH = 9,
  GELU_ERF = 10,
  SILU = 11,
  SIGMOID = 12,
  TANH = 13,
  SWIGLU = 14,
  GEGLU = 15,
};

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
    run_steps(x, 0, args.step_count);
  }

  template <class Patch> GG_DEVICE void add_c(Patch &x) const {
    if (beta == 0)
      return;
    typename Patch::Values c;
    x.gather(args.operands[GEMMGEN_ARG_C], c);
    x.map([this](float v, float c_value) { return fmaf(beta, c_value, v); }, c);
  }

  // The call's steps. Each branch is taken by the whole block and covers a whole patch.
  template <class Patch> GG_DEVICE void run_steps(Patch &x, int first, int end) const {
#pragma unroll 1
    for (int i = first; i < end; ++i) {
      const float p0 = args.steps[i].params[0], p1 = args.steps[i].params[1];
      if (args.operand_mask >> i & 1) {
        typename Patch::Values input;
        x.gather_input(args, i, input);
        switch (args.steps[i].op) {
        case BIAS:
          x.map([](float v, float in) { return step::bias(v, in); }, input);
          break;
        case SCALE_ROWS:
          x.map([](float v, float in) { return step::scale_rows(v, in); }, input);
          break;
        case SCALE_COLUMNS:
          x.map([](float v, float in) { return step::scale_columns(v, in); }, input);
          break;
        case RESIDUAL:
          x.map([](float v, float in) { return step::residual(v, in); }, input);
          break;
        }
        continue;
      }
      switch (args.steps[i].op) {
      case RELU: x.map([=](float v) { return step::relu(v); }); break;
      case LEAKY_RELU: x.map([=](float v) { return step::leaky_relu(v, p0); }); break;
      case CLAMP: x.map([=](float v) { return step::clamp(v, p0, p1); }); break;
      case SCALE: x.map([=](float v) { return step::scale(v, p0); }); break;
      case GELU_TANH: x.map([=](float v) { return step::gelu_tanh(v); }); break;
      case GELU_ERF: x.map([=](float v) { return step::gelu_erf(v); }); break;
      case SILU: x.map([=](float v) { return step::silu(v); }); break;
      case SIGMOID: x.map([=](float v) { return step::sigmoid(v); }); break;
      case TANH: x.map([=](float v) { return step::tanh(v); }); break;
      }
    }
  }
};

// ---- Shared tiles: FP32, a row for each k, so that a thread reads its strips whole ----

constexpr int A_BYTES = 4224, STAGE_BYTES = 8448;
using LayoutA = SharedLayout</*PITCH=*/528, /*MASK=*/0, /*SHIFT=*/0>;
using LayoutB = SharedLayout</*PITCH=*/528, /*MASK=*/0, /*SHIFT=*/0>;
using CopyA = ElementCopy<LayoutA, BLOCK_M, /*HALVES=*/1, BLOCK_K, /*THREADS=*/256>;
using CopyB = ElementCopy<LayoutB, BLOCK_N, /*HALVES=*/1, BLOCK_K, /*THREADS=*/256>;
using StripA = Vector<float, 4>;
using StripB = Vector<float, 4>;

GG_DEVICE StripA strip_of_a(Shared stage, int k, int row) {
  return load_shared<StripA>(stage + LayoutA::at(k, 4 * row));
}

GG_DEVICE StripB strip_of_b(Shared stage, int k, int column) {
  return load_shared<StripB>(stage + A_BYTES + LayoutB::at(k, 4 * column));
}

// ---- A thread's outputs ----

// A thread's 8 x 8 outputs are strips of 4 rows, 16 apart, by strips of 4 columns, 32 apart.
// The strips of a warp's 4 x 8 lanes adjoin, so its reads are contiguous.
using Row = Patch</*ROWS=*/1, /*ROW_STEP=*/1, /*RUNS=*/2, /*RUN_STEP=*/32, /*LENGTH=*/4>;

} // namespace
