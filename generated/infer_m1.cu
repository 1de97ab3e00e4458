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
// Search for "----" to find the sections. The sizes and the plumbing are in the header:
//
//   The kernel

#include "gemmgen/kernels/infer_m1.cuh"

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
