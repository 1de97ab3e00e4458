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
// Search for "----" to find the sections. The sizes and the plumbing are in the header:
//
//   The kernel

#include "gemmgen/kernels/ladder_15_mma.cuh"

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
