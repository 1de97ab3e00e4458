// ladder_15_mma: D = epilogue(alpha * A[M,K] * B[K,N] + beta * C)
//
// gemmgen wrote this from templates/mma/kernel.cu.in and this spec:
//
//   version: 1
//   name: ladder_15_mma
//   family: mma
//   dtype: {a: bf16, b: bf16, out: bf16}
//   layout: {a: row, b: row}
//   shape: {m: any, n: any, k: any}
//   tile:
//     block: [128, 128, 64]
//     warp: [64, 64]
//   split_k: 1
//   reduce: auto
//   swizzle: xor128
//   stages: 3
//   group: 8
//   dispatch: false
//
// A block has 128 threads and 98304 bytes of shared memory:
//
//    offset    bytes
//         0    98304  the ring: 3 stages, each A (128 x 64) then B (128 x 64)
//
// Each section uses those before it, so the kernel comes late. Search for "----" to find them:
//
//   Sizes
//   Tile order
//   Epilogue
//   Finishing a tile from shared memory
//   The ring of stages: A and B, each as it lies in memory
//   The kernel

#include "gemmgen/kernel.cuh"

using namespace gg;

namespace {

// ---- Sizes ----

using Args = gemmgen_args;
using Index = int;

constexpr int THREADS = 128, STAGES = 3;
constexpr int BLOCK_M = 128, BLOCK_N = 128, BLOCK_K = 64;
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
using SumsLayout = SharedLayout</*PITCH=*/544, /*MASK=*/0, /*SHIFT=*/0>;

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

// ---- The ring of stages: A and B, each as it lies in memory ----

constexpr int A_BYTES = 16384, STAGE_BYTES = 32768;
using LayoutA = SharedLayout</*PITCH=*/128, /*MASK=*/7, /*SHIFT=*/0>;
using LayoutB = SharedLayout</*PITCH=*/256, /*MASK=*/7, /*SHIFT=*/0>;
using CopyA = PanelCopy<LayoutA, K_MAJOR, AS_STORED, BLOCK_M, /*HALVES=*/1, BLOCK_K,
                        /*BYTES=*/2, /*WIDTH=*/8, /*ACROSS=*/8, THREADS>;
using CopyB = PanelCopy<LayoutB, MN_MAJOR, AS_STORED, BLOCK_N, /*HALVES=*/1, BLOCK_K,
                        /*BYTES=*/2, /*WIDTH=*/8, /*ACROSS=*/16, THREADS>;

// A fragment is 16 rows of A, or 16 columns of B, by 16 values of k, in four registers.
using FragmentsA = Fragments<LayoutA, K_MAJOR, /*BYTES=*/2, TALL>;
using FragmentsB = Fragments<LayoutB, MN_MAJOR, /*BYTES=*/2, NARROW>;

} // namespace

// ---- The kernel ----

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    ladder_15_mma_gemm(const __grid_constant__ Args args) {
  // A warp multiplies 64 rows of A by 64 columns of B.
  const int warp = int(threadIdx.x / 32), lane = int(threadIdx.x % 32);
  const int warp_row = warp / 2 * 64, warp_column = warp % 2 * 64;
  const FragmentsA fragments_a(warp_row, lane);
  const FragmentsB fragments_b(warp_column, lane);
  Shared ring = shared_base();
  keep(ring);
  const TileOrder order{args};
  const Tile tile = order.at(order.first);
  CopyA copy_a(args.a, tile.batch, {tile.row, size_m(args)}, 0);
  CopyB copy_b(args.b, tile.batch, {tile.column, out_columns(args)}, 0);

  wait_for_previous_kernel();
  let_next_kernel_start();
  const Epilogue epilogue{args};
  const int k_tiles = epilogue.k_tiles(tile);

  // sums_mX_nY is rows X.. by columns Y.. of the warp's tile, 16 by 8.
  float sums_m0_n0[4] = {};
  float sums_m0_n8[4] = {};
  float sums_m0_n16[4] = {};
  float sums_m0_n24[4] = {};
  float sums_m0_n32[4] = {};
  float sums_m0_n40[4] = {};
  float sums_m0_n48[4] = {};
  float sums_m0_n56[4] = {};
  float sums_m16_n0[4] = {};
  float sums_m16_n8[4] = {};
  float sums_m16_n16[4] = {};
  float sums_m16_n24[4] = {};
  float sums_m16_n32[4] = {};
  float sums_m16_n40[4] = {};
  float sums_m16_n48[4] = {};
  float sums_m16_n56[4] = {};
  float sums_m32_n0[4] = {};
  float sums_m32_n8[4] = {};
  float sums_m32_n16[4] = {};
  float sums_m32_n24[4] = {};
  float sums_m32_n32[4] = {};
  float sums_m32_n40[4] = {};
  float sums_m32_n48[4] = {};
  float sums_m32_n56[4] = {};
  float sums_m48_n0[4] = {};
  float sums_m48_n8[4] = {};
  float sums_m48_n16[4] = {};
  float sums_m48_n24[4] = {};
  float sums_m48_n32[4] = {};
  float sums_m48_n40[4] = {};
  float sums_m48_n48[4] = {};
  float sums_m48_n56[4] = {};
  // While one set of fragments is loaded, the other is multiplied, even across a barrier. The zeros
  // stand for the step before the first.
  u32 a_even[4][4], a_odd[4][4] = {};
  u32 b_even[4][4], b_odd[4][4] = {};
  const auto multiply_step = [&](const auto &a, const auto &b) {
    mma<BF16>(sums_m0_n0, a[0], b[0][0], b[0][1]);
    mma<BF16>(sums_m16_n0, a[1], b[0][0], b[0][1]);
    mma<BF16>(sums_m32_n0, a[2], b[0][0], b[0][1]);
    mma<BF16>(sums_m48_n0, a[3], b[0][0], b[0][1]);
    mma<BF16>(sums_m48_n8, a[3], b[0][2], b[0][3]);
    mma<BF16>(sums_m32_n8, a[2], b[0][2], b[0][3]);
    mma<BF16>(sums_m16_n8, a[1], b[0][2], b[0][3]);
    mma<BF16>(sums_m0_n8, a[0], b[0][2], b[0][3]);
    mma<BF16>(sums_m0_n16, a[0], b[1][0], b[1][1]);
    mma<BF16>(sums_m16_n16, a[1], b[1][0], b[1][1]);
    mma<BF16>(sums_m32_n16, a[2], b[1][0], b[1][1]);
    mma<BF16>(sums_m48_n16, a[3], b[1][0], b[1][1]);
    mma<BF16>(sums_m48_n24, a[3], b[1][2], b[1][3]);
    mma<BF16>(sums_m32_n24, a[2], b[1][2], b[1][3]);
    mma<BF16>(sums_m16_n24, a[1], b[1][2], b[1][3]);
    mma<BF16>(sums_m0_n24, a[0], b[1][2], b[1][3]);
    mma<BF16>(sums_m0_n32, a[0], b[2][0], b[2][1]);
    mma<BF16>(sums_m16_n32, a[1], b[2][0], b[2][1]);
    mma<BF16>(sums_m32_n32, a[2], b[2][0], b[2][1]);
    mma<BF16>(sums_m48_n32, a[3], b[2][0], b[2][1]);
    mma<BF16>(sums_m48_n40, a[3], b[2][2], b[2][3]);
    mma<BF16>(sums_m32_n40, a[2], b[2][2], b[2][3]);
    mma<BF16>(sums_m16_n40, a[1], b[2][2], b[2][3]);
    mma<BF16>(sums_m0_n40, a[0], b[2][2], b[2][3]);
    mma<BF16>(sums_m0_n48, a[0], b[3][0], b[3][1]);
    mma<BF16>(sums_m16_n48, a[1], b[3][0], b[3][1]);
    mma<BF16>(sums_m32_n48, a[2], b[3][0], b[3][1]);
    mma<BF16>(sums_m48_n48, a[3], b[3][0], b[3][1]);
    mma<BF16>(sums_m48_n56, a[3], b[3][2], b[3][3]);
    mma<BF16>(sums_m32_n56, a[2], b[3][2], b[3][3]);
    mma<BF16>(sums_m16_n56, a[1], b[3][2], b[3][3]);
    mma<BF16>(sums_m0_n56, a[0], b[3][2], b[3][3]);
  };

  RingCursor<STAGES> filling, reading;
#pragma unroll 1
  for (int k_tile = 0; k_tile < STAGES - 1; ++k_tile, filling.advance()) {
    if (k_tile < k_tiles) {
      const Shared to = ring + filling.stage * STAGE_BYTES;
      copy_a.start(to, k_tile * BLOCK_K, size_k(args));
      copy_b.start(to + A_BYTES, k_tile * BLOCK_K, size_k(args));
    }
    copy_async_commit();
  }

#pragma unroll 1
  for (int k_tile = 0; k_tile < k_tiles; ++k_tile, reading.advance(), filling.advance()) {
    copy_async_wait<STAGES - 2>();
    sync_block();
    const Shared a = ring + reading.stage * STAGE_BYTES, b = a + A_BYTES;
    // Tile `ahead` goes to the stage that the tile before this one has left.
    const int ahead = k_tile + STAGES - 1;
    const Shared to = ring + filling.stage * STAGE_BYTES;
    copy_a.begin(to, ahead * BLOCK_K, size_k(args), ahead < k_tiles);
    copy_b.begin(to + A_BYTES, ahead * BLOCK_K, size_k(args), ahead < k_tiles);

    fragments_a.load(a_even, a, 0);
    fragments_b.load(b_even, b, 0);
    copy_a.start_part<0, 2>(to);
    copy_b.start_part<0, 2>(to + A_BYTES);
    multiply_step(a_odd, b_odd);

    fragments_a.load(a_odd, a, 16);
    fragments_b.load(b_odd, b, 16);
    copy_a.start_part<1, 2>(to);
    copy_b.start_part<1, 2>(to + A_BYTES);
    multiply_step(a_even, b_even);

    fragments_a.load(a_even, a, 32);
    fragments_b.load(b_even, b, 32);
    multiply_step(a_odd, b_odd);

    fragments_a.load(a_odd, a, 48);
    fragments_b.load(b_odd, b, 48);
    multiply_step(a_even, b_even);
    copy_async_commit();
  }
  multiply_step(a_odd, b_odd);
  sync_block();

  // The ring is idle now, and takes the sums.
  const Shared mine = ring + SumsLayout::at(warp_row + lane / 4, 4 * (warp_column + lane % 4 * 2));
  const auto put = [=](int row, int column, const float(&sums)[4]) {
    store_shared(mine + SumsLayout::at(row, 4 * column), Vector<float, 2>{{sums[0], sums[1]}});
    store_shared(mine + SumsLayout::at(row + 8, 4 * column), Vector<float, 2>{{sums[2], sums[3]}});
  };
  put(0, 0, sums_m0_n0);
  put(0, 8, sums_m0_n8);
  put(0, 16, sums_m0_n16);
  put(0, 24, sums_m0_n24);
  put(0, 32, sums_m0_n32);
  put(0, 40, sums_m0_n40);
  put(0, 48, sums_m0_n48);
  put(0, 56, sums_m0_n56);
  put(16, 0, sums_m16_n0);
  put(16, 8, sums_m16_n8);
  put(16, 16, sums_m16_n16);
  put(16, 24, sums_m16_n24);
  put(16, 32, sums_m16_n32);
  put(16, 40, sums_m16_n40);
  put(16, 48, sums_m16_n48);
  put(16, 56, sums_m16_n56);
  put(32, 0, sums_m32_n0);
  put(32, 8, sums_m32_n8);
  put(32, 16, sums_m32_n16);
  put(32, 24, sums_m32_n24);
  put(32, 32, sums_m32_n32);
  put(32, 40, sums_m32_n40);
  put(32, 48, sums_m32_n48);
  put(32, 56, sums_m32_n56);
  put(48, 0, sums_m48_n0);
  put(48, 8, sums_m48_n8);
  put(48, 16, sums_m48_n16);
  put(48, 24, sums_m48_n24);
  put(48, 32, sums_m48_n32);
  put(48, 40, sums_m48_n40);
  put(48, 48, sums_m48_n48);
  put(48, 56, sums_m48_n56);
  if (epilogue.beta == 0 && args.d.aligned &&
      tile.row + BLOCK_M <= size_m(args) && tile.column + BLOCK_N <= size_n(args)) {
    // With nothing to test or apply, several runs can be on their way at once.
    sync_block();
#pragma unroll 8
    for (u32 run = threadIdx.x; run < BLOCK_M * BLOCK_N / 4; run += THREADS) {
      const u32 row = run / (BLOCK_N / 4), column = run % (BLOCK_N / 4) * 4;
      Run out;
      out.take<0>(load_shared<Four>(ring + SumsLayout::at(row, 4 * column)).at, epilogue.alpha);
      out.place_inside(tile.batch, tile.row + row, tile.column + column);
      out.store(args.d, BF16);
    }
    return;
  }
  finish_from_shared<THREADS>(epilogue, tile, ring);
}
