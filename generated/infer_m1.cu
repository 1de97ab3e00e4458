// infer_m1: D = epilogue(alpha * A[M,K] * B[K,N] + beta * C)
//
// gemmgen wrote this from templates/decode/kernel.cu.in and this spec:
//
//   version: 1
//   name: infer_m1
//   family: decode
//   dtype: {a: bf16, b: bf16, out: bf16}
//   layout: {a: row, b: col}
//   shape: {m: 1, n: 4096, k: 4096}
//   tile:
//     block: [8, 32, 512]
//     warp: [8, 32, 64]
//   split_k: 1
//   reduce: auto
//   swizzle: xor128
//   stages: 5
//   epilogue: [bias, {leaky_relu: 0.1}]
//
// A block has 256 threads and 204800 bytes of shared memory:
//
//    offset    bytes
//         0   204800  the ring: 5 stages, each A (8 x 512) then B (32 x 512)
//
// Each section uses those before it, so the kernel comes late. Search for "----" to find them:
//
//   Sizes
//   Tile order
//   Epilogue
//   Finishing a tile from shared memory
//   The ring of stages: activations (A) and weights (B), each as it lies in memory
//   The kernel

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

// ---- The kernel ----

// Time here is the weights' bytes over the memory's bandwidth, so the kernel is built round the
// copies: 4 stages of them are always in flight.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    infer_m1_gemm(const __grid_constant__ Args args) {
  // A warp multiplies 8 rows of A by 32 columns of B, over 64 values of each K tile.
  const int warp = warp_uniform(int(threadIdx.x / 32)), lane = int(threadIdx.x % 32);
  const int warp_column = 0, warp_row = 0;
  const int warp_slice = warp, warp_k = warp_slice * 64;
  Shared ring = shared_base();
  keep(ring);
  const auto stage_a = [=](int stage) { return ring + stage * STAGE_BYTES; };
  const auto stage_b = [=](int stage) { return stage_a(stage) + A_BYTES; };
  const TileOrder order{args};
  const Tile tile = order.at(order.first);
  const CopyA copy_a{args.a, tile.batch, {tile.row, size_m(args)}};
  const CopyB copy_b{args.b, tile.batch, {tile.column, out_columns(args)}};

  // Constant weights need not wait for the previous kernel, so the first lap of them starts now.
  const int early = args.early_weights ? smaller(tile.k_tiles, STAGES - 1) : 0;
#pragma unroll 1
  for (int stage = 0; stage < early; ++stage)
    copy_b.start(stage_b(stage), stage * BLOCK_K, size_k(args), EVICT_FIRST);
  wait_for_previous_kernel();
  let_next_kernel_start();

  const Epilogue epilogue{args};
  const int k_tiles = epilogue.k_tiles(tile);

  // The weights are on the instruction's long side: sums_nX_mY is columns X.. by rows Y.. of D.
  float sums_n0_m0[4] = {};
  float sums_n16_m0[4] = {};

  // Tile `ahead` is requested, then the one 4 before it is multiplied.
  RingCursor<STAGES> filling, reading;
#pragma unroll 1
  for (int ahead = 0; ahead < k_tiles + STAGES - 1; ++ahead, filling.advance()) {
    if (ahead >= STAGES - 1) {
      copy_async_wait<STAGES - 2>();
      sync_block();
    }
    if (ahead < k_tiles) {
      if (ahead >= early)
        copy_b.start(stage_b(filling.stage), ahead * BLOCK_K, size_k(args), EVICT_FIRST);
      copy_a.start(stage_a(filling.stage), ahead * BLOCK_K, size_k(args), EVICT_NORMAL);
    }
    copy_async_commit();
    if (ahead == STAGES - 2) // The ring is full, and there is nothing to do but wait.
      epilogue.prefetch(tile, int(threadIdx.x), THREADS);
    if (ahead < STAGES - 1)
      continue;

    const Shared a = stage_a(reading.stage), b = stage_b(reading.stage);
    reading.advance();
    { // k = warp_k
      u32 a_m0[4];
      load_matrices<false>(a_m0,
          a + LayoutA::at(warp_row + lane % 8, 2 * (warp_k + lane / 8 * 8)));
      u32 b_n0_k0[4];
      load_matrices<false>(b_n0_k0,
          b + LayoutB::at(warp_column + lane % 16, 2 * (warp_k + lane / 16 * 8)));
      u32 b_n16_k0[4];
      load_matrices<false>(b_n16_k0,
          b + LayoutB::at(warp_column + 16 + lane % 16, 2 * (warp_k + lane / 16 * 8)));
      u32 b_n0_k16[4];
      load_matrices<false>(b_n0_k16,
          b + LayoutB::at(warp_column + lane % 16, 2 * (warp_k + 16 + lane / 16 * 8)));
      u32 b_n16_k16[4];
      load_matrices<false>(b_n16_k16,
          b + LayoutB::at(warp_column + 16 + lane % 16, 2 * (warp_k + 16 + lane / 16 * 8)));
      mma<BF16>(sums_n0_m0, b_n0_k0, a_m0[0], a_m0[1]);
      mma<BF16>(sums_n16_m0, b_n16_k0, a_m0[0], a_m0[1]);
      mma<BF16>(sums_n0_m0, b_n0_k16, a_m0[2], a_m0[3]);
      mma<BF16>(sums_n16_m0, b_n16_k16, a_m0[2], a_m0[3]);
    }
    { // k = warp_k + 32
      u32 a_m0[4];
      load_matrices<false>(a_m0,
          a + LayoutA::at(warp_row + lane % 8, 2 * (warp_k + 32 + lane / 8 * 8)));
      u32 b_n0_k0[4];
      load_matrices<false>(b_n0_k0,
          b + LayoutB::at(warp_column + lane % 16, 2 * (warp_k + 32 + lane / 16 * 8)));
      u32 b_n16_k0[4];
      load_matrices<false>(b_n16_k0,
          b + LayoutB::at(warp_column + 16 + lane % 16, 2 * (warp_k + 32 + lane / 16 * 8)));
      u32 b_n0_k16[4];
      load_matrices<false>(b_n0_k16,
          b + LayoutB::at(warp_column + lane % 16, 2 * (warp_k + 48 + lane / 16 * 8)));
      u32 b_n16_k16[4];
      load_matrices<false>(b_n16_k16,
          b + LayoutB::at(warp_column + 16 + lane % 16, 2 * (warp_k + 48 + lane / 16 * 8)));
      mma<BF16>(sums_n0_m0, b_n0_k0, a_m0[0], a_m0[1]);
      mma<BF16>(sums_n16_m0, b_n16_k0, a_m0[0], a_m0[1]);
      mma<BF16>(sums_n0_m0, b_n0_k16, a_m0[2], a_m0[3]);
      mma<BF16>(sums_n16_m0, b_n16_k16, a_m0[2], a_m0[3]);
    }
  }

  // The ring is idle now, and takes the sums: a copy of the tile for each of the 8 slices of warps.
  sync_block();
  const Shared mine = shared_base() + SumsLayout::at(warp_slice * BLOCK_M + warp_row + lane % 4 * 2,
                                                     4 * (warp_column + lane / 4));
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    store_shared(mine + SumsLayout::at(i % 2, 4 * (i / 2 * 8)), sums_n0_m0[i]);
    store_shared(mine + SumsLayout::at(i % 2, 4 * (16 + i / 2 * 8)), sums_n16_m0[i]);
  }
  sync_block();
  for (int run = int(threadIdx.x);
       run < count_inside(tile.row, size_m(args), BLOCK_M) * (BLOCK_N / 4); run += THREADS) {
    const Shared first =
        shared_base() + SumsLayout::at(run / (BLOCK_N / 4), run % (BLOCK_N / 4) * 16);
    Four total = load_shared<Four>(first);
    accumulate(total, load_shared<Four>(first + SumsLayout::at(BLOCK_M, 0)));
    accumulate(total, load_shared<Four>(first + SumsLayout::at(BLOCK_M * 2, 0)));
    accumulate(total, load_shared<Four>(first + SumsLayout::at(BLOCK_M * 3, 0)));
    accumulate(total, load_shared<Four>(first + SumsLayout::at(BLOCK_M * 4, 0)));
    accumulate(total, load_shared<Four>(first + SumsLayout::at(BLOCK_M * 5, 0)));
    accumulate(total, load_shared<Four>(first + SumsLayout::at(BLOCK_M * 6, 0)));
    accumulate(total, load_shared<Four>(first + SumsLayout::at(BLOCK_M * 7, 0)));
    store_shared(first, total);
  }
  finish_from_shared<THREADS>(epilogue, tile, shared_base());
}
