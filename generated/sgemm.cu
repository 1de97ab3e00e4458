// sgemm: D = epilogue(alpha * A[M,K] * B[K,N] + beta * C)
//
// gemmgen wrote this from templates/simt/kernel.cu.in and this spec:
//
//   version: 1
//   name: sgemm
//   family: simt
//   dtype: {a: f32, b: f32, out: f32}
//   layout: {a: row, b: row}
//   shape: {m: any, n: any, k: any}
//   tile:
//     block: [128, 128, 8]
//     warp: [32, 64]
//     thread: [8, 8]
//   mapping: strips
//   staging: shared
//   copy: convert
//   vectors: shared
//   loaders: 0
//   swizzle: pad
//   stages: 2
//   fragments: 1
//   unroll: 8
//   epilogue: any
//
// A block has 256 threads and 16896 bytes of shared memory:
//
//    offset    bytes
//         0    16896  the ring: 2 stages, each A (8 x 128) then B (8 x 128), in FP32
//
// Search for "----" to find the sections. The sizes and the plumbing are in the header:
//
//   The kernel

#include "gemmgen/kernels/sgemm.cuh"

// ---- The kernel ----

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    sgemm_gemm(const __grid_constant__ Args args) {
  const int warp = int(threadIdx.x / 32), lane = int(threadIdx.x % 32);
  const int lane_m = lane / 8, lane_n = lane % 8;
  const int thread_row = warp / 2 * 32 + lane_m * 4;
  const int thread_column = warp % 2 * 64 + lane_n * 4;
  const TileOrder order{args};

  wait_for_previous_kernel();
  let_next_kernel_start();
  const Epilogue epilogue{args};

  for (Index item = order.first; item < order.count; item += order.step) {
    const Tile tile = order.at(item);
    const Index k_tiles = epilogue.k_tiles(tile);
    CopyA copy_a{args.a, F32, true, tile.batch, {tile.row, size_m(args)}, {}};
    CopyB copy_b{args.b, F32, false, tile.batch, {tile.column, out_columns(args)}, {}};
    float sums_r0[8] = {};
    float sums_r1[8] = {};
    float sums_r2[8] = {};
    float sums_r3[8] = {};
    float sums_r4[8] = {};
    float sums_r5[8] = {};
    float sums_r6[8] = {};
    float sums_r7[8] = {};

    // Tile `ahead` is on its way while the one 1 before it is multiplied.
    RingCursor<STAGES> filling, reading;
#pragma unroll 1
    for (Index ahead = 0; ahead < k_tiles + 1; ++ahead) {
      if (ahead < k_tiles) {
        copy_a.fetch(ahead * BLOCK_K, size_k(args));
        copy_b.fetch(ahead * BLOCK_K, size_k(args));
      }
      if (ahead >= 1) {
        const Shared stage = shared_base() + reading.stage * STAGE_BYTES;
        reading.advance();
        { // k = 0
          const StripA a0 = strip_of_a(stage, 0, thread_row);
          const StripA a1 = strip_of_a(stage, 0, thread_row + 16);
          const StripB b0 = strip_of_b(stage, 0, thread_column);
          const StripB b1 = strip_of_b(stage, 0, thread_column + 32);
          sums_r0[0] = fmaf(a0.at[0], b0.at[0], sums_r0[0]);
          sums_r0[1] = fmaf(a0.at[0], b0.at[1], sums_r0[1]);
          sums_r0[2] = fmaf(a0.at[0], b0.at[2], sums_r0[2]);
          sums_r0[3] = fmaf(a0.at[0], b0.at[3], sums_r0[3]);
          sums_r0[4] = fmaf(a0.at[0], b1.at[0], sums_r0[4]);
          sums_r0[5] = fmaf(a0.at[0], b1.at[1], sums_r0[5]);
          sums_r0[6] = fmaf(a0.at[0], b1.at[2], sums_r0[6]);
          sums_r0[7] = fmaf(a0.at[0], b1.at[3], sums_r0[7]);
          sums_r1[7] = fmaf(a0.at[1], b1.at[3], sums_r1[7]);
          sums_r1[6] = fmaf(a0.at[1], b1.at[2], sums_r1[6]);
          sums_r1[5] = fmaf(a0.at[1], b1.at[1], sums_r1[5]);
          sums_r1[4] = fmaf(a0.at[1], b1.at[0], sums_r1[4]);
          sums_r1[3] = fmaf(a0.at[1], b0.at[3], sums_r1[3]);
          sums_r1[2] = fmaf(a0.at[1], b0.at[2], sums_r1[2]);
          sums_r1[1] = fmaf(a0.at[1], b0.at[1], sums_r1[1]);
          sums_r1[0] = fmaf(a0.at[1], b0.at[0], sums_r1[0]);
          sums_r2[0] = fmaf(a0.at[2], b0.at[0], sums_r2[0]);
          sums_r2[1] = fmaf(a0.at[2], b0.at[1], sums_r2[1]);
          sums_r2[2] = fmaf(a0.at[2], b0.at[2], sums_r2[2]);
          sums_r2[3] = fmaf(a0.at[2], b0.at[3], sums_r2[3]);
          sums_r2[4] = fmaf(a0.at[2], b1.at[0], sums_r2[4]);
          sums_r2[5] = fmaf(a0.at[2], b1.at[1], sums_r2[5]);
          sums_r2[6] = fmaf(a0.at[2], b1.at[2], sums_r2[6]);
          sums_r2[7] = fmaf(a0.at[2], b1.at[3], sums_r2[7]);
          sums_r3[7] = fmaf(a0.at[3], b1.at[3], sums_r3[7]);
          sums_r3[6] = fmaf(a0.at[3], b1.at[2], sums_r3[6]);
          sums_r3[5] = fmaf(a0.at[3], b1.at[1], sums_r3[5]);
          sums_r3[4] = fmaf(a0.at[3], b1.at[0], sums_r3[4]);
          sums_r3[3] = fmaf(a0.at[3], b0.at[3], sums_r3[3]);
          sums_r3[2] = fmaf(a0.at[3], b0.at[2], sums_r3[2]);
          sums_r3[1] = fmaf(a0.at[3], b0.at[1], sums_r3[1]);
          sums_r3[0] = fmaf(a0.at[3], b0.at[0], sums_r3[0]);
          sums_r4[0] = fmaf(a1.at[0], b0.at[0], sums_r4[0]);
          sums_r4[1] = fmaf(a1.at[0], b0.at[1], sums_r4[1]);
          sums_r4[2] = fmaf(a1.at[0], b0.at[2], sums_r4[2]);
          sums_r4[3] = fmaf(a1.at[0], b0.at[3], sums_r4[3]);
          sums_r4[4] = fmaf(a1.at[0], b1.at[0], sums_r4[4]);
          sums_r4[5] = fmaf(a1.at[0], b1.at[1], sums_r4[5]);
          sums_r4[6] = fmaf(a1.at[0], b1.at[2], sums_r4[6]);
          sums_r4[7] = fmaf(a1.at[0], b1.at[3], sums_r4[7]);
          sums_r5[7] = fmaf(a1.at[1], b1.at[3], sums_r5[7]);
          sums_r5[6] = fmaf(a1.at[1], b1.at[2], sums_r5[6]);
          sums_r5[5] = fmaf(a1.at[1], b1.at[1], sums_r5[5]);
          sums_r5[4] = fmaf(a1.at[1], b1.at[0], sums_r5[4]);
          sums_r5[3] = fmaf(a1.at[1], b0.at[3], sums_r5[3]);
          sums_r5[2] = fmaf(a1.at[1], b0.at[2], sums_r5[2]);
          sums_r5[1] = fmaf(a1.at[1], b0.at[1], sums_r5[1]);
          sums_r5[0] = fmaf(a1.at[1], b0.at[0], sums_r5[0]);
          sums_r6[0] = fmaf(a1.at[2], b0.at[0], sums_r6[0]);
          sums_r6[1] = fmaf(a1.at[2], b0.at[1], sums_r6[1]);
          sums_r6[2] = fmaf(a1.at[2], b0.at[2], sums_r6[2]);
          sums_r6[3] = fmaf(a1.at[2], b0.at[3], sums_r6[3]);
          sums_r6[4] = fmaf(a1.at[2], b1.at[0], sums_r6[4]);
          sums_r6[5] = fmaf(a1.at[2], b1.at[1], sums_r6[5]);
          sums_r6[6] = fmaf(a1.at[2], b1.at[2], sums_r6[6]);
          sums_r6[7] = fmaf(a1.at[2], b1.at[3], sums_r6[7]);
          sums_r7[7] = fmaf(a1.at[3], b1.at[3], sums_r7[7]);
          sums_r7[6] = fmaf(a1.at[3], b1.at[2], sums_r7[6]);
          sums_r7[5] = fmaf(a1.at[3], b1.at[1], sums_r7[5]);
          sums_r7[4] = fmaf(a1.at[3], b1.at[0], sums_r7[4]);
          sums_r7[3] = fmaf(a1.at[3], b0.at[3], sums_r7[3]);
          sums_r7[2] = fmaf(a1.at[3], b0.at[2], sums_r7[2]);
          sums_r7[1] = fmaf(a1.at[3], b0.at[1], sums_r7[1]);
          sums_r7[0] = fmaf(a1.at[3], b0.at[0], sums_r7[0]);
        }
        { // k = 1
          const StripA a0 = strip_of_a(stage, 1, thread_row);
          const StripA a1 = strip_of_a(stage, 1, thread_row + 16);
          const StripB b0 = strip_of_b(stage, 1, thread_column);
          const StripB b1 = strip_of_b(stage, 1, thread_column + 32);
          sums_r0[0] = fmaf(a0.at[0], b0.at[0], sums_r0[0]);
          sums_r0[1] = fmaf(a0.at[0], b0.at[1], sums_r0[1]);
          sums_r0[2] = fmaf(a0.at[0], b0.at[2], sums_r0[2]);
          sums_r0[3] = fmaf(a0.at[0], b0.at[3], sums_r0[3]);
          sums_r0[4] = fmaf(a0.at[0], b1.at[0], sums_r0[4]);
          sums_r0[5] = fmaf(a0.at[0], b1.at[1], sums_r0[5]);
          sums_r0[6] = fmaf(a0.at[0], b1.at[2], sums_r0[6]);
          sums_r0[7] = fmaf(a0.at[0], b1.at[3], sums_r0[7]);
          sums_r1[7] = fmaf(a0.at[1], b1.at[3], sums_r1[7]);
          sums_r1[6] = fmaf(a0.at[1], b1.at[2], sums_r1[6]);
          sums_r1[5] = fmaf(a0.at[1], b1.at[1], sums_r1[5]);
          sums_r1[4] = fmaf(a0.at[1], b1.at[0], sums_r1[4]);
          sums_r1[3] = fmaf(a0.at[1], b0.at[3], sums_r1[3]);
          sums_r1[2] = fmaf(a0.at[1], b0.at[2], sums_r1[2]);
          sums_r1[1] = fmaf(a0.at[1], b0.at[1], sums_r1[1]);
          sums_r1[0] = fmaf(a0.at[1], b0.at[0], sums_r1[0]);
          sums_r2[0] = fmaf(a0.at[2], b0.at[0], sums_r2[0]);
          sums_r2[1] = fmaf(a0.at[2], b0.at[1], sums_r2[1]);
          sums_r2[2] = fmaf(a0.at[2], b0.at[2], sums_r2[2]);
          sums_r2[3] = fmaf(a0.at[2], b0.at[3], sums_r2[3]);
          sums_r2[4] = fmaf(a0.at[2], b1.at[0], sums_r2[4]);
          sums_r2[5] = fmaf(a0.at[2], b1.at[1], sums_r2[5]);
          sums_r2[6] = fmaf(a0.at[2], b1.at[2], sums_r2[6]);
          sums_r2[7] = fmaf(a0.at[2], b1.at[3], sums_r2[7]);
          sums_r3[7] = fmaf(a0.at[3], b1.at[3], sums_r3[7]);
          sums_r3[6] = fmaf(a0.at[3], b1.at[2], sums_r3[6]);
          sums_r3[5] = fmaf(a0.at[3], b1.at[1], sums_r3[5]);
          sums_r3[4] = fmaf(a0.at[3], b1.at[0], sums_r3[4]);
          sums_r3[3] = fmaf(a0.at[3], b0.at[3], sums_r3[3]);
          sums_r3[2] = fmaf(a0.at[3], b0.at[2], sums_r3[2]);
          sums_r3[1] = fmaf(a0.at[3], b0.at[1], sums_r3[1]);
          sums_r3[0] = fmaf(a0.at[3], b0.at[0], sums_r3[0]);
          sums_r4[0] = fmaf(a1.at[0], b0.at[0], sums_r4[0]);
          sums_r4[1] = fmaf(a1.at[0], b0.at[1], sums_r4[1]);
          sums_r4[2] = fmaf(a1.at[0], b0.at[2], sums_r4[2]);
          sums_r4[3] = fmaf(a1.at[0], b0.at[3], sums_r4[3]);
          sums_r4[4] = fmaf(a1.at[0], b1.at[0], sums_r4[4]);
          sums_r4[5] = fmaf(a1.at[0], b1.at[1], sums_r4[5]);
          sums_r4[6] = fmaf(a1.at[0], b1.at[2], sums_r4[6]);
          sums_r4[7] = fmaf(a1.at[0], b1.at[3], sums_r4[7]);
          sums_r5[7] = fmaf(a1.at[1], b1.at[3], sums_r5[7]);
          sums_r5[6] = fmaf(a1.at[1], b1.at[2], sums_r5[6]);
          sums_r5[5] = fmaf(a1.at[1], b1.at[1], sums_r5[5]);
          sums_r5[4] = fmaf(a1.at[1], b1.at[0], sums_r5[4]);
          sums_r5[3] = fmaf(a1.at[1], b0.at[3], sums_r5[3]);
          sums_r5[2] = fmaf(a1.at[1], b0.at[2], sums_r5[2]);
          sums_r5[1] = fmaf(a1.at[1], b0.at[1], sums_r5[1]);
          sums_r5[0] = fmaf(a1.at[1], b0.at[0], sums_r5[0]);
          sums_r6[0] = fmaf(a1.at[2], b0.at[0], sums_r6[0]);
          sums_r6[1] = fmaf(a1.at[2], b0.at[1], sums_r6[1]);
          sums_r6[2] = fmaf(a1.at[2], b0.at[2], sums_r6[2]);
          sums_r6[3] = fmaf(a1.at[2], b0.at[3], sums_r6[3]);
          sums_r6[4] = fmaf(a1.at[2], b1.at[0], sums_r6[4]);
          sums_r6[5] = fmaf(a1.at[2], b1.at[1], sums_r6[5]);
          sums_r6[6] = fmaf(a1.at[2], b1.at[2], sums_r6[6]);
          sums_r6[7] = fmaf(a1.at[2], b1.at[3], sums_r6[7]);
          sums_r7[7] = fmaf(a1.at[3], b1.at[3], sums_r7[7]);
          sums_r7[6] = fmaf(a1.at[3], b1.at[2], sums_r7[6]);
          sums_r7[5] = fmaf(a1.at[3], b1.at[1], sums_r7[5]);
          sums_r7[4] = fmaf(a1.at[3], b1.at[0], sums_r7[4]);
          sums_r7[3] = fmaf(a1.at[3], b0.at[3], sums_r7[3]);
          sums_r7[2] = fmaf(a1.at[3], b0.at[2], sums_r7[2]);
          sums_r7[1] = fmaf(a1.at[3], b0.at[1], sums_r7[1]);
          sums_r7[0] = fmaf(a1.at[3], b0.at[0], sums_r7[0]);
        }
        { // k = 2
          const StripA a0 = strip_of_a(stage, 2, thread_row);
          const StripA a1 = strip_of_a(stage, 2, thread_row + 16);
          const StripB b0 = strip_of_b(stage, 2, thread_column);
          const StripB b1 = strip_of_b(stage, 2, thread_column + 32);
          sums_r0[0] = fmaf(a0.at[0], b0.at[0], sums_r0[0]);
          sums_r0[1] = fmaf(a0.at[0], b0.at[1], sums_r0[1]);
          sums_r0[2] = fmaf(a0.at[0], b0.at[2], sums_r0[2]);
          sums_r0[3] = fmaf(a0.at[0], b0.at[3], sums_r0[3]);
          sums_r0[4] = fmaf(a0.at[0], b1.at[0], sums_r0[4]);
          sums_r0[5] = fmaf(a0.at[0], b1.at[1], sums_r0[5]);
          sums_r0[6] = fmaf(a0.at[0], b1.at[2], sums_r0[6]);
          sums_r0[7] = fmaf(a0.at[0], b1.at[3], sums_r0[7]);
          sums_r1[7] = fmaf(a0.at[1], b1.at[3], sums_r1[7]);
          sums_r1[6] = fmaf(a0.at[1], b1.at[2], sums_r1[6]);
          sums_r1[5] = fmaf(a0.at[1], b1.at[1], sums_r1[5]);
          sums_r1[4] = fmaf(a0.at[1], b1.at[0], sums_r1[4]);
          sums_r1[3] = fmaf(a0.at[1], b0.at[3], sums_r1[3]);
          sums_r1[2] = fmaf(a0.at[1], b0.at[2], sums_r1[2]);
          sums_r1[1] = fmaf(a0.at[1], b0.at[1], sums_r1[1]);
          sums_r1[0] = fmaf(a0.at[1], b0.at[0], sums_r1[0]);
          sums_r2[0] = fmaf(a0.at[2], b0.at[0], sums_r2[0]);
          sums_r2[1] = fmaf(a0.at[2], b0.at[1], sums_r2[1]);
          sums_r2[2] = fmaf(a0.at[2], b0.at[2], sums_r2[2]);
          sums_r2[3] = fmaf(a0.at[2], b0.at[3], sums_r2[3]);
          sums_r2[4] = fmaf(a0.at[2], b1.at[0], sums_r2[4]);
          sums_r2[5] = fmaf(a0.at[2], b1.at[1], sums_r2[5]);
          sums_r2[6] = fmaf(a0.at[2], b1.at[2], sums_r2[6]);
          sums_r2[7] = fmaf(a0.at[2], b1.at[3], sums_r2[7]);
          sums_r3[7] = fmaf(a0.at[3], b1.at[3], sums_r3[7]);
          sums_r3[6] = fmaf(a0.at[3], b1.at[2], sums_r3[6]);
          sums_r3[5] = fmaf(a0.at[3], b1.at[1], sums_r3[5]);
          sums_r3[4] = fmaf(a0.at[3], b1.at[0], sums_r3[4]);
          sums_r3[3] = fmaf(a0.at[3], b0.at[3], sums_r3[3]);
          sums_r3[2] = fmaf(a0.at[3], b0.at[2], sums_r3[2]);
          sums_r3[1] = fmaf(a0.at[3], b0.at[1], sums_r3[1]);
          sums_r3[0] = fmaf(a0.at[3], b0.at[0], sums_r3[0]);
          sums_r4[0] = fmaf(a1.at[0], b0.at[0], sums_r4[0]);
          sums_r4[1] = fmaf(a1.at[0], b0.at[1], sums_r4[1]);
          sums_r4[2] = fmaf(a1.at[0], b0.at[2], sums_r4[2]);
          sums_r4[3] = fmaf(a1.at[0], b0.at[3], sums_r4[3]);
          sums_r4[4] = fmaf(a1.at[0], b1.at[0], sums_r4[4]);
          sums_r4[5] = fmaf(a1.at[0], b1.at[1], sums_r4[5]);
          sums_r4[6] = fmaf(a1.at[0], b1.at[2], sums_r4[6]);
          sums_r4[7] = fmaf(a1.at[0], b1.at[3], sums_r4[7]);
          sums_r5[7] = fmaf(a1.at[1], b1.at[3], sums_r5[7]);
          sums_r5[6] = fmaf(a1.at[1], b1.at[2], sums_r5[6]);
          sums_r5[5] = fmaf(a1.at[1], b1.at[1], sums_r5[5]);
          sums_r5[4] = fmaf(a1.at[1], b1.at[0], sums_r5[4]);
          sums_r5[3] = fmaf(a1.at[1], b0.at[3], sums_r5[3]);
          sums_r5[2] = fmaf(a1.at[1], b0.at[2], sums_r5[2]);
          sums_r5[1] = fmaf(a1.at[1], b0.at[1], sums_r5[1]);
          sums_r5[0] = fmaf(a1.at[1], b0.at[0], sums_r5[0]);
          sums_r6[0] = fmaf(a1.at[2], b0.at[0], sums_r6[0]);
          sums_r6[1] = fmaf(a1.at[2], b0.at[1], sums_r6[1]);
          sums_r6[2] = fmaf(a1.at[2], b0.at[2], sums_r6[2]);
          sums_r6[3] = fmaf(a1.at[2], b0.at[3], sums_r6[3]);
          sums_r6[4] = fmaf(a1.at[2], b1.at[0], sums_r6[4]);
          sums_r6[5] = fmaf(a1.at[2], b1.at[1], sums_r6[5]);
          sums_r6[6] = fmaf(a1.at[2], b1.at[2], sums_r6[6]);
          sums_r6[7] = fmaf(a1.at[2], b1.at[3], sums_r6[7]);
          sums_r7[7] = fmaf(a1.at[3], b1.at[3], sums_r7[7]);
          sums_r7[6] = fmaf(a1.at[3], b1.at[2], sums_r7[6]);
          sums_r7[5] = fmaf(a1.at[3], b1.at[1], sums_r7[5]);
          sums_r7[4] = fmaf(a1.at[3], b1.at[0], sums_r7[4]);
          sums_r7[3] = fmaf(a1.at[3], b0.at[3], sums_r7[3]);
          sums_r7[2] = fmaf(a1.at[3], b0.at[2], sums_r7[2]);
          sums_r7[1] = fmaf(a1.at[3], b0.at[1], sums_r7[1]);
          sums_r7[0] = fmaf(a1.at[3], b0.at[0], sums_r7[0]);
        }
        { // k = 3
          const StripA a0 = strip_of_a(stage, 3, thread_row);
          const StripA a1 = strip_of_a(stage, 3, thread_row + 16);
          const StripB b0 = strip_of_b(stage, 3, thread_column);
          const StripB b1 = strip_of_b(stage, 3, thread_column + 32);
          sums_r0[0] = fmaf(a0.at[0], b0.at[0], sums_r0[0]);
          sums_r0[1] = fmaf(a0.at[0], b0.at[1], sums_r0[1]);
          sums_r0[2] = fmaf(a0.at[0], b0.at[2], sums_r0[2]);
          sums_r0[3] = fmaf(a0.at[0], b0.at[3], sums_r0[3]);
          sums_r0[4] = fmaf(a0.at[0], b1.at[0], sums_r0[4]);
          sums_r0[5] = fmaf(a0.at[0], b1.at[1], sums_r0[5]);
          sums_r0[6] = fmaf(a0.at[0], b1.at[2], sums_r0[6]);
          sums_r0[7] = fmaf(a0.at[0], b1.at[3], sums_r0[7]);
          sums_r1[7] = fmaf(a0.at[1], b1.at[3], sums_r1[7]);
          sums_r1[6] = fmaf(a0.at[1], b1.at[2], sums_r1[6]);
          sums_r1[5] = fmaf(a0.at[1], b1.at[1], sums_r1[5]);
          sums_r1[4] = fmaf(a0.at[1], b1.at[0], sums_r1[4]);
          sums_r1[3] = fmaf(a0.at[1], b0.at[3], sums_r1[3]);
          sums_r1[2] = fmaf(a0.at[1], b0.at[2], sums_r1[2]);
          sums_r1[1] = fmaf(a0.at[1], b0.at[1], sums_r1[1]);
          sums_r1[0] = fmaf(a0.at[1], b0.at[0], sums_r1[0]);
          sums_r2[0] = fmaf(a0.at[2], b0.at[0], sums_r2[0]);
          sums_r2[1] = fmaf(a0.at[2], b0.at[1], sums_r2[1]);
          sums_r2[2] = fmaf(a0.at[2], b0.at[2], sums_r2[2]);
          sums_r2[3] = fmaf(a0.at[2], b0.at[3], sums_r2[3]);
          sums_r2[4] = fmaf(a0.at[2], b1.at[0], sums_r2[4]);
          sums_r2[5] = fmaf(a0.at[2], b1.at[1], sums_r2[5]);
          sums_r2[6] = fmaf(a0.at[2], b1.at[2], sums_r2[6]);
          sums_r2[7] = fmaf(a0.at[2], b1.at[3], sums_r2[7]);
          sums_r3[7] = fmaf(a0.at[3], b1.at[3], sums_r3[7]);
          sums_r3[6] = fmaf(a0.at[3], b1.at[2], sums_r3[6]);
          sums_r3[5] = fmaf(a0.at[3], b1.at[1], sums_r3[5]);
          sums_r3[4] = fmaf(a0.at[3], b1.at[0], sums_r3[4]);
          sums_r3[3] = fmaf(a0.at[3], b0.at[3], sums_r3[3]);
          sums_r3[2] = fmaf(a0.at[3], b0.at[2], sums_r3[2]);
          sums_r3[1] = fmaf(a0.at[3], b0.at[1], sums_r3[1]);
          sums_r3[0] = fmaf(a0.at[3], b0.at[0], sums_r3[0]);
          sums_r4[0] = fmaf(a1.at[0], b0.at[0], sums_r4[0]);
          sums_r4[1] = fmaf(a1.at[0], b0.at[1], sums_r4[1]);
          sums_r4[2] = fmaf(a1.at[0], b0.at[2], sums_r4[2]);
          sums_r4[3] = fmaf(a1.at[0], b0.at[3], sums_r4[3]);
          sums_r4[4] = fmaf(a1.at[0], b1.at[0], sums_r4[4]);
          sums_r4[5] = fmaf(a1.at[0], b1.at[1], sums_r4[5]);
          sums_r4[6] = fmaf(a1.at[0], b1.at[2], sums_r4[6]);
          sums_r4[7] = fmaf(a1.at[0], b1.at[3], sums_r4[7]);
          sums_r5[7] = fmaf(a1.at[1], b1.at[3], sums_r5[7]);
          sums_r5[6] = fmaf(a1.at[1], b1.at[2], sums_r5[6]);
          sums_r5[5] = fmaf(a1.at[1], b1.at[1], sums_r5[5]);
          sums_r5[4] = fmaf(a1.at[1], b1.at[0], sums_r5[4]);
          sums_r5[3] = fmaf(a1.at[1], b0.at[3], sums_r5[3]);
          sums_r5[2] = fmaf(a1.at[1], b0.at[2], sums_r5[2]);
          sums_r5[1] = fmaf(a1.at[1], b0.at[1], sums_r5[1]);
          sums_r5[0] = fmaf(a1.at[1], b0.at[0], sums_r5[0]);
          sums_r6[0] = fmaf(a1.at[2], b0.at[0], sums_r6[0]);
          sums_r6[1] = fmaf(a1.at[2], b0.at[1], sums_r6[1]);
          sums_r6[2] = fmaf(a1.at[2], b0.at[2], sums_r6[2]);
          sums_r6[3] = fmaf(a1.at[2], b0.at[3], sums_r6[3]);
          sums_r6[4] = fmaf(a1.at[2], b1.at[0], sums_r6[4]);
          sums_r6[5] = fmaf(a1.at[2], b1.at[1], sums_r6[5]);
          sums_r6[6] = fmaf(a1.at[2], b1.at[2], sums_r6[6]);
          sums_r6[7] = fmaf(a1.at[2], b1.at[3], sums_r6[7]);
          sums_r7[7] = fmaf(a1.at[3], b1.at[3], sums_r7[7]);
          sums_r7[6] = fmaf(a1.at[3], b1.at[2], sums_r7[6]);
          sums_r7[5] = fmaf(a1.at[3], b1.at[1], sums_r7[5]);
          sums_r7[4] = fmaf(a1.at[3], b1.at[0], sums_r7[4]);
          sums_r7[3] = fmaf(a1.at[3], b0.at[3], sums_r7[3]);
          sums_r7[2] = fmaf(a1.at[3], b0.at[2], sums_r7[2]);
          sums_r7[1] = fmaf(a1.at[3], b0.at[1], sums_r7[1]);
          sums_r7[0] = fmaf(a1.at[3], b0.at[0], sums_r7[0]);
        }
        { // k = 4
          const StripA a0 = strip_of_a(stage, 4, thread_row);
          const StripA a1 = strip_of_a(stage, 4, thread_row + 16);
          const StripB b0 = strip_of_b(stage, 4, thread_column);
          const StripB b1 = strip_of_b(stage, 4, thread_column + 32);
          sums_r0[0] = fmaf(a0.at[0], b0.at[0], sums_r0[0]);
          sums_r0[1] = fmaf(a0.at[0], b0.at[1], sums_r0[1]);
          sums_r0[2] = fmaf(a0.at[0], b0.at[2], sums_r0[2]);
          sums_r0[3] = fmaf(a0.at[0], b0.at[3], sums_r0[3]);
          sums_r0[4] = fmaf(a0.at[0], b1.at[0], sums_r0[4]);
          sums_r0[5] = fmaf(a0.at[0], b1.at[1], sums_r0[5]);
          sums_r0[6] = fmaf(a0.at[0], b1.at[2], sums_r0[6]);
          sums_r0[7] = fmaf(a0.at[0], b1.at[3], sums_r0[7]);
          sums_r1[7] = fmaf(a0.at[1], b1.at[3], sums_r1[7]);
          sums_r1[6] = fmaf(a0.at[1], b1.at[2], sums_r1[6]);
          sums_r1[5] = fmaf(a0.at[1], b1.at[1], sums_r1[5]);
          sums_r1[4] = fmaf(a0.at[1], b1.at[0], sums_r1[4]);
          sums_r1[3] = fmaf(a0.at[1], b0.at[3], sums_r1[3]);
          sums_r1[2] = fmaf(a0.at[1], b0.at[2], sums_r1[2]);
          sums_r1[1] = fmaf(a0.at[1], b0.at[1], sums_r1[1]);
          sums_r1[0] = fmaf(a0.at[1], b0.at[0], sums_r1[0]);
          sums_r2[0] = fmaf(a0.at[2], b0.at[0], sums_r2[0]);
          sums_r2[1] = fmaf(a0.at[2], b0.at[1], sums_r2[1]);
          sums_r2[2] = fmaf(a0.at[2], b0.at[2], sums_r2[2]);
          sums_r2[3] = fmaf(a0.at[2], b0.at[3], sums_r2[3]);
          sums_r2[4] = fmaf(a0.at[2], b1.at[0], sums_r2[4]);
          sums_r2[5] = fmaf(a0.at[2], b1.at[1], sums_r2[5]);
          sums_r2[6] = fmaf(a0.at[2], b1.at[2], sums_r2[6]);
          sums_r2[7] = fmaf(a0.at[2], b1.at[3], sums_r2[7]);
          sums_r3[7] = fmaf(a0.at[3], b1.at[3], sums_r3[7]);
          sums_r3[6] = fmaf(a0.at[3], b1.at[2], sums_r3[6]);
          sums_r3[5] = fmaf(a0.at[3], b1.at[1], sums_r3[5]);
          sums_r3[4] = fmaf(a0.at[3], b1.at[0], sums_r3[4]);
          sums_r3[3] = fmaf(a0.at[3], b0.at[3], sums_r3[3]);
          sums_r3[2] = fmaf(a0.at[3], b0.at[2], sums_r3[2]);
          sums_r3[1] = fmaf(a0.at[3], b0.at[1], sums_r3[1]);
          sums_r3[0] = fmaf(a0.at[3], b0.at[0], sums_r3[0]);
          sums_r4[0] = fmaf(a1.at[0], b0.at[0], sums_r4[0]);
          sums_r4[1] = fmaf(a1.at[0], b0.at[1], sums_r4[1]);
          sums_r4[2] = fmaf(a1.at[0], b0.at[2], sums_r4[2]);
          sums_r4[3] = fmaf(a1.at[0], b0.at[3], sums_r4[3]);
          sums_r4[4] = fmaf(a1.at[0], b1.at[0], sums_r4[4]);
          sums_r4[5] = fmaf(a1.at[0], b1.at[1], sums_r4[5]);
          sums_r4[6] = fmaf(a1.at[0], b1.at[2], sums_r4[6]);
          sums_r4[7] = fmaf(a1.at[0], b1.at[3], sums_r4[7]);
          sums_r5[7] = fmaf(a1.at[1], b1.at[3], sums_r5[7]);
          sums_r5[6] = fmaf(a1.at[1], b1.at[2], sums_r5[6]);
          sums_r5[5] = fmaf(a1.at[1], b1.at[1], sums_r5[5]);
          sums_r5[4] = fmaf(a1.at[1], b1.at[0], sums_r5[4]);
          sums_r5[3] = fmaf(a1.at[1], b0.at[3], sums_r5[3]);
          sums_r5[2] = fmaf(a1.at[1], b0.at[2], sums_r5[2]);
          sums_r5[1] = fmaf(a1.at[1], b0.at[1], sums_r5[1]);
          sums_r5[0] = fmaf(a1.at[1], b0.at[0], sums_r5[0]);
          sums_r6[0] = fmaf(a1.at[2], b0.at[0], sums_r6[0]);
          sums_r6[1] = fmaf(a1.at[2], b0.at[1], sums_r6[1]);
          sums_r6[2] = fmaf(a1.at[2], b0.at[2], sums_r6[2]);
          sums_r6[3] = fmaf(a1.at[2], b0.at[3], sums_r6[3]);
          sums_r6[4] = fmaf(a1.at[2], b1.at[0], sums_r6[4]);
          sums_r6[5] = fmaf(a1.at[2], b1.at[1], sums_r6[5]);
          sums_r6[6] = fmaf(a1.at[2], b1.at[2], sums_r6[6]);
          sums_r6[7] = fmaf(a1.at[2], b1.at[3], sums_r6[7]);
          sums_r7[7] = fmaf(a1.at[3], b1.at[3], sums_r7[7]);
          sums_r7[6] = fmaf(a1.at[3], b1.at[2], sums_r7[6]);
          sums_r7[5] = fmaf(a1.at[3], b1.at[1], sums_r7[5]);
          sums_r7[4] = fmaf(a1.at[3], b1.at[0], sums_r7[4]);
          sums_r7[3] = fmaf(a1.at[3], b0.at[3], sums_r7[3]);
          sums_r7[2] = fmaf(a1.at[3], b0.at[2], sums_r7[2]);
          sums_r7[1] = fmaf(a1.at[3], b0.at[1], sums_r7[1]);
          sums_r7[0] = fmaf(a1.at[3], b0.at[0], sums_r7[0]);
        }
        { // k = 5
          const StripA a0 = strip_of_a(stage, 5, thread_row);
          const StripA a1 = strip_of_a(stage, 5, thread_row + 16);
          const StripB b0 = strip_of_b(stage, 5, thread_column);
          const StripB b1 = strip_of_b(stage, 5, thread_column + 32);
          sums_r0[0] = fmaf(a0.at[0], b0.at[0], sums_r0[0]);
          sums_r0[1] = fmaf(a0.at[0], b0.at[1], sums_r0[1]);
          sums_r0[2] = fmaf(a0.at[0], b0.at[2], sums_r0[2]);
          sums_r0[3] = fmaf(a0.at[0], b0.at[3], sums_r0[3]);
          sums_r0[4] = fmaf(a0.at[0], b1.at[0], sums_r0[4]);
          sums_r0[5] = fmaf(a0.at[0], b1.at[1], sums_r0[5]);
          sums_r0[6] = fmaf(a0.at[0], b1.at[2], sums_r0[6]);
          sums_r0[7] = fmaf(a0.at[0], b1.at[3], sums_r0[7]);
          sums_r1[7] = fmaf(a0.at[1], b1.at[3], sums_r1[7]);
          sums_r1[6] = fmaf(a0.at[1], b1.at[2], sums_r1[6]);
          sums_r1[5] = fmaf(a0.at[1], b1.at[1], sums_r1[5]);
          sums_r1[4] = fmaf(a0.at[1], b1.at[0], sums_r1[4]);
          sums_r1[3] = fmaf(a0.at[1], b0.at[3], sums_r1[3]);
          sums_r1[2] = fmaf(a0.at[1], b0.at[2], sums_r1[2]);
          sums_r1[1] = fmaf(a0.at[1], b0.at[1], sums_r1[1]);
          sums_r1[0] = fmaf(a0.at[1], b0.at[0], sums_r1[0]);
          sums_r2[0] = fmaf(a0.at[2], b0.at[0], sums_r2[0]);
          sums_r2[1] = fmaf(a0.at[2], b0.at[1], sums_r2[1]);
          sums_r2[2] = fmaf(a0.at[2], b0.at[2], sums_r2[2]);
          sums_r2[3] = fmaf(a0.at[2], b0.at[3], sums_r2[3]);
          sums_r2[4] = fmaf(a0.at[2], b1.at[0], sums_r2[4]);
          sums_r2[5] = fmaf(a0.at[2], b1.at[1], sums_r2[5]);
          sums_r2[6] = fmaf(a0.at[2], b1.at[2], sums_r2[6]);
          sums_r2[7] = fmaf(a0.at[2], b1.at[3], sums_r2[7]);
          sums_r3[7] = fmaf(a0.at[3], b1.at[3], sums_r3[7]);
          sums_r3[6] = fmaf(a0.at[3], b1.at[2], sums_r3[6]);
          sums_r3[5] = fmaf(a0.at[3], b1.at[1], sums_r3[5]);
          sums_r3[4] = fmaf(a0.at[3], b1.at[0], sums_r3[4]);
          sums_r3[3] = fmaf(a0.at[3], b0.at[3], sums_r3[3]);
          sums_r3[2] = fmaf(a0.at[3], b0.at[2], sums_r3[2]);
          sums_r3[1] = fmaf(a0.at[3], b0.at[1], sums_r3[1]);
          sums_r3[0] = fmaf(a0.at[3], b0.at[0], sums_r3[0]);
          sums_r4[0] = fmaf(a1.at[0], b0.at[0], sums_r4[0]);
          sums_r4[1] = fmaf(a1.at[0], b0.at[1], sums_r4[1]);
          sums_r4[2] = fmaf(a1.at[0], b0.at[2], sums_r4[2]);
          sums_r4[3] = fmaf(a1.at[0], b0.at[3], sums_r4[3]);
          sums_r4[4] = fmaf(a1.at[0], b1.at[0], sums_r4[4]);
          sums_r4[5] = fmaf(a1.at[0], b1.at[1], sums_r4[5]);
          sums_r4[6] = fmaf(a1.at[0], b1.at[2], sums_r4[6]);
          sums_r4[7] = fmaf(a1.at[0], b1.at[3], sums_r4[7]);
          sums_r5[7] = fmaf(a1.at[1], b1.at[3], sums_r5[7]);
          sums_r5[6] = fmaf(a1.at[1], b1.at[2], sums_r5[6]);
          sums_r5[5] = fmaf(a1.at[1], b1.at[1], sums_r5[5]);
          sums_r5[4] = fmaf(a1.at[1], b1.at[0], sums_r5[4]);
          sums_r5[3] = fmaf(a1.at[1], b0.at[3], sums_r5[3]);
          sums_r5[2] = fmaf(a1.at[1], b0.at[2], sums_r5[2]);
          sums_r5[1] = fmaf(a1.at[1], b0.at[1], sums_r5[1]);
          sums_r5[0] = fmaf(a1.at[1], b0.at[0], sums_r5[0]);
          sums_r6[0] = fmaf(a1.at[2], b0.at[0], sums_r6[0]);
          sums_r6[1] = fmaf(a1.at[2], b0.at[1], sums_r6[1]);
          sums_r6[2] = fmaf(a1.at[2], b0.at[2], sums_r6[2]);
          sums_r6[3] = fmaf(a1.at[2], b0.at[3], sums_r6[3]);
          sums_r6[4] = fmaf(a1.at[2], b1.at[0], sums_r6[4]);
          sums_r6[5] = fmaf(a1.at[2], b1.at[1], sums_r6[5]);
          sums_r6[6] = fmaf(a1.at[2], b1.at[2], sums_r6[6]);
          sums_r6[7] = fmaf(a1.at[2], b1.at[3], sums_r6[7]);
          sums_r7[7] = fmaf(a1.at[3], b1.at[3], sums_r7[7]);
          sums_r7[6] = fmaf(a1.at[3], b1.at[2], sums_r7[6]);
          sums_r7[5] = fmaf(a1.at[3], b1.at[1], sums_r7[5]);
          sums_r7[4] = fmaf(a1.at[3], b1.at[0], sums_r7[4]);
          sums_r7[3] = fmaf(a1.at[3], b0.at[3], sums_r7[3]);
          sums_r7[2] = fmaf(a1.at[3], b0.at[2], sums_r7[2]);
          sums_r7[1] = fmaf(a1.at[3], b0.at[1], sums_r7[1]);
          sums_r7[0] = fmaf(a1.at[3], b0.at[0], sums_r7[0]);
        }
        { // k = 6
          const StripA a0 = strip_of_a(stage, 6, thread_row);
          const StripA a1 = strip_of_a(stage, 6, thread_row + 16);
          const StripB b0 = strip_of_b(stage, 6, thread_column);
          const StripB b1 = strip_of_b(stage, 6, thread_column + 32);
          sums_r0[0] = fmaf(a0.at[0], b0.at[0], sums_r0[0]);
          sums_r0[1] = fmaf(a0.at[0], b0.at[1], sums_r0[1]);
          sums_r0[2] = fmaf(a0.at[0], b0.at[2], sums_r0[2]);
          sums_r0[3] = fmaf(a0.at[0], b0.at[3], sums_r0[3]);
          sums_r0[4] = fmaf(a0.at[0], b1.at[0], sums_r0[4]);
          sums_r0[5] = fmaf(a0.at[0], b1.at[1], sums_r0[5]);
          sums_r0[6] = fmaf(a0.at[0], b1.at[2], sums_r0[6]);
          sums_r0[7] = fmaf(a0.at[0], b1.at[3], sums_r0[7]);
          sums_r1[7] = fmaf(a0.at[1], b1.at[3], sums_r1[7]);
          sums_r1[6] = fmaf(a0.at[1], b1.at[2], sums_r1[6]);
          sums_r1[5] = fmaf(a0.at[1], b1.at[1], sums_r1[5]);
          sums_r1[4] = fmaf(a0.at[1], b1.at[0], sums_r1[4]);
          sums_r1[3] = fmaf(a0.at[1], b0.at[3], sums_r1[3]);
          sums_r1[2] = fmaf(a0.at[1], b0.at[2], sums_r1[2]);
          sums_r1[1] = fmaf(a0.at[1], b0.at[1], sums_r1[1]);
          sums_r1[0] = fmaf(a0.at[1], b0.at[0], sums_r1[0]);
          sums_r2[0] = fmaf(a0.at[2], b0.at[0], sums_r2[0]);
          sums_r2[1] = fmaf(a0.at[2], b0.at[1], sums_r2[1]);
          sums_r2[2] = fmaf(a0.at[2], b0.at[2], sums_r2[2]);
          sums_r2[3] = fmaf(a0.at[2], b0.at[3], sums_r2[3]);
          sums_r2[4] = fmaf(a0.at[2], b1.at[0], sums_r2[4]);
          sums_r2[5] = fmaf(a0.at[2], b1.at[1], sums_r2[5]);
          sums_r2[6] = fmaf(a0.at[2], b1.at[2], sums_r2[6]);
          sums_r2[7] = fmaf(a0.at[2], b1.at[3], sums_r2[7]);
          sums_r3[7] = fmaf(a0.at[3], b1.at[3], sums_r3[7]);
          sums_r3[6] = fmaf(a0.at[3], b1.at[2], sums_r3[6]);
          sums_r3[5] = fmaf(a0.at[3], b1.at[1], sums_r3[5]);
          sums_r3[4] = fmaf(a0.at[3], b1.at[0], sums_r3[4]);
          sums_r3[3] = fmaf(a0.at[3], b0.at[3], sums_r3[3]);
          sums_r3[2] = fmaf(a0.at[3], b0.at[2], sums_r3[2]);
          sums_r3[1] = fmaf(a0.at[3], b0.at[1], sums_r3[1]);
          sums_r3[0] = fmaf(a0.at[3], b0.at[0], sums_r3[0]);
          sums_r4[0] = fmaf(a1.at[0], b0.at[0], sums_r4[0]);
          sums_r4[1] = fmaf(a1.at[0], b0.at[1], sums_r4[1]);
          sums_r4[2] = fmaf(a1.at[0], b0.at[2], sums_r4[2]);
          sums_r4[3] = fmaf(a1.at[0], b0.at[3], sums_r4[3]);
          sums_r4[4] = fmaf(a1.at[0], b1.at[0], sums_r4[4]);
          sums_r4[5] = fmaf(a1.at[0], b1.at[1], sums_r4[5]);
          sums_r4[6] = fmaf(a1.at[0], b1.at[2], sums_r4[6]);
          sums_r4[7] = fmaf(a1.at[0], b1.at[3], sums_r4[7]);
          sums_r5[7] = fmaf(a1.at[1], b1.at[3], sums_r5[7]);
          sums_r5[6] = fmaf(a1.at[1], b1.at[2], sums_r5[6]);
          sums_r5[5] = fmaf(a1.at[1], b1.at[1], sums_r5[5]);
          sums_r5[4] = fmaf(a1.at[1], b1.at[0], sums_r5[4]);
          sums_r5[3] = fmaf(a1.at[1], b0.at[3], sums_r5[3]);
          sums_r5[2] = fmaf(a1.at[1], b0.at[2], sums_r5[2]);
          sums_r5[1] = fmaf(a1.at[1], b0.at[1], sums_r5[1]);
          sums_r5[0] = fmaf(a1.at[1], b0.at[0], sums_r5[0]);
          sums_r6[0] = fmaf(a1.at[2], b0.at[0], sums_r6[0]);
          sums_r6[1] = fmaf(a1.at[2], b0.at[1], sums_r6[1]);
          sums_r6[2] = fmaf(a1.at[2], b0.at[2], sums_r6[2]);
          sums_r6[3] = fmaf(a1.at[2], b0.at[3], sums_r6[3]);
          sums_r6[4] = fmaf(a1.at[2], b1.at[0], sums_r6[4]);
          sums_r6[5] = fmaf(a1.at[2], b1.at[1], sums_r6[5]);
          sums_r6[6] = fmaf(a1.at[2], b1.at[2], sums_r6[6]);
          sums_r6[7] = fmaf(a1.at[2], b1.at[3], sums_r6[7]);
          sums_r7[7] = fmaf(a1.at[3], b1.at[3], sums_r7[7]);
          sums_r7[6] = fmaf(a1.at[3], b1.at[2], sums_r7[6]);
          sums_r7[5] = fmaf(a1.at[3], b1.at[1], sums_r7[5]);
          sums_r7[4] = fmaf(a1.at[3], b1.at[0], sums_r7[4]);
          sums_r7[3] = fmaf(a1.at[3], b0.at[3], sums_r7[3]);
          sums_r7[2] = fmaf(a1.at[3], b0.at[2], sums_r7[2]);
          sums_r7[1] = fmaf(a1.at[3], b0.at[1], sums_r7[1]);
          sums_r7[0] = fmaf(a1.at[3], b0.at[0], sums_r7[0]);
        }
        { // k = 7
          const StripA a0 = strip_of_a(stage, 7, thread_row);
          const StripA a1 = strip_of_a(stage, 7, thread_row + 16);
          const StripB b0 = strip_of_b(stage, 7, thread_column);
          const StripB b1 = strip_of_b(stage, 7, thread_column + 32);
          sums_r0[0] = fmaf(a0.at[0], b0.at[0], sums_r0[0]);
          sums_r0[1] = fmaf(a0.at[0], b0.at[1], sums_r0[1]);
          sums_r0[2] = fmaf(a0.at[0], b0.at[2], sums_r0[2]);
          sums_r0[3] = fmaf(a0.at[0], b0.at[3], sums_r0[3]);
          sums_r0[4] = fmaf(a0.at[0], b1.at[0], sums_r0[4]);
          sums_r0[5] = fmaf(a0.at[0], b1.at[1], sums_r0[5]);
          sums_r0[6] = fmaf(a0.at[0], b1.at[2], sums_r0[6]);
          sums_r0[7] = fmaf(a0.at[0], b1.at[3], sums_r0[7]);
          sums_r1[7] = fmaf(a0.at[1], b1.at[3], sums_r1[7]);
          sums_r1[6] = fmaf(a0.at[1], b1.at[2], sums_r1[6]);
          sums_r1[5] = fmaf(a0.at[1], b1.at[1], sums_r1[5]);
          sums_r1[4] = fmaf(a0.at[1], b1.at[0], sums_r1[4]);
          sums_r1[3] = fmaf(a0.at[1], b0.at[3], sums_r1[3]);
          sums_r1[2] = fmaf(a0.at[1], b0.at[2], sums_r1[2]);
          sums_r1[1] = fmaf(a0.at[1], b0.at[1], sums_r1[1]);
          sums_r1[0] = fmaf(a0.at[1], b0.at[0], sums_r1[0]);
          sums_r2[0] = fmaf(a0.at[2], b0.at[0], sums_r2[0]);
          sums_r2[1] = fmaf(a0.at[2], b0.at[1], sums_r2[1]);
          sums_r2[2] = fmaf(a0.at[2], b0.at[2], sums_r2[2]);
          sums_r2[3] = fmaf(a0.at[2], b0.at[3], sums_r2[3]);
          sums_r2[4] = fmaf(a0.at[2], b1.at[0], sums_r2[4]);
          sums_r2[5] = fmaf(a0.at[2], b1.at[1], sums_r2[5]);
          sums_r2[6] = fmaf(a0.at[2], b1.at[2], sums_r2[6]);
          sums_r2[7] = fmaf(a0.at[2], b1.at[3], sums_r2[7]);
          sums_r3[7] = fmaf(a0.at[3], b1.at[3], sums_r3[7]);
          sums_r3[6] = fmaf(a0.at[3], b1.at[2], sums_r3[6]);
          sums_r3[5] = fmaf(a0.at[3], b1.at[1], sums_r3[5]);
          sums_r3[4] = fmaf(a0.at[3], b1.at[0], sums_r3[4]);
          sums_r3[3] = fmaf(a0.at[3], b0.at[3], sums_r3[3]);
          sums_r3[2] = fmaf(a0.at[3], b0.at[2], sums_r3[2]);
          sums_r3[1] = fmaf(a0.at[3], b0.at[1], sums_r3[1]);
          sums_r3[0] = fmaf(a0.at[3], b0.at[0], sums_r3[0]);
          sums_r4[0] = fmaf(a1.at[0], b0.at[0], sums_r4[0]);
          sums_r4[1] = fmaf(a1.at[0], b0.at[1], sums_r4[1]);
          sums_r4[2] = fmaf(a1.at[0], b0.at[2], sums_r4[2]);
          sums_r4[3] = fmaf(a1.at[0], b0.at[3], sums_r4[3]);
          sums_r4[4] = fmaf(a1.at[0], b1.at[0], sums_r4[4]);
          sums_r4[5] = fmaf(a1.at[0], b1.at[1], sums_r4[5]);
          sums_r4[6] = fmaf(a1.at[0], b1.at[2], sums_r4[6]);
          sums_r4[7] = fmaf(a1.at[0], b1.at[3], sums_r4[7]);
          sums_r5[7] = fmaf(a1.at[1], b1.at[3], sums_r5[7]);
          sums_r5[6] = fmaf(a1.at[1], b1.at[2], sums_r5[6]);
          sums_r5[5] = fmaf(a1.at[1], b1.at[1], sums_r5[5]);
          sums_r5[4] = fmaf(a1.at[1], b1.at[0], sums_r5[4]);
          sums_r5[3] = fmaf(a1.at[1], b0.at[3], sums_r5[3]);
          sums_r5[2] = fmaf(a1.at[1], b0.at[2], sums_r5[2]);
          sums_r5[1] = fmaf(a1.at[1], b0.at[1], sums_r5[1]);
          sums_r5[0] = fmaf(a1.at[1], b0.at[0], sums_r5[0]);
          sums_r6[0] = fmaf(a1.at[2], b0.at[0], sums_r6[0]);
          sums_r6[1] = fmaf(a1.at[2], b0.at[1], sums_r6[1]);
          sums_r6[2] = fmaf(a1.at[2], b0.at[2], sums_r6[2]);
          sums_r6[3] = fmaf(a1.at[2], b0.at[3], sums_r6[3]);
          sums_r6[4] = fmaf(a1.at[2], b1.at[0], sums_r6[4]);
          sums_r6[5] = fmaf(a1.at[2], b1.at[1], sums_r6[5]);
          sums_r6[6] = fmaf(a1.at[2], b1.at[2], sums_r6[6]);
          sums_r6[7] = fmaf(a1.at[2], b1.at[3], sums_r6[7]);
          sums_r7[7] = fmaf(a1.at[3], b1.at[3], sums_r7[7]);
          sums_r7[6] = fmaf(a1.at[3], b1.at[2], sums_r7[6]);
          sums_r7[5] = fmaf(a1.at[3], b1.at[1], sums_r7[5]);
          sums_r7[4] = fmaf(a1.at[3], b1.at[0], sums_r7[4]);
          sums_r7[3] = fmaf(a1.at[3], b0.at[3], sums_r7[3]);
          sums_r7[2] = fmaf(a1.at[3], b0.at[2], sums_r7[2]);
          sums_r7[1] = fmaf(a1.at[3], b0.at[1], sums_r7[1]);
          sums_r7[0] = fmaf(a1.at[3], b0.at[0], sums_r7[0]);
        }
      }
      if (ahead < k_tiles) {
        copy_a.deposit(shared_base() + filling.stage * STAGE_BYTES);
        copy_b.deposit(shared_base() + filling.stage * STAGE_BYTES + A_BYTES);
        filling.advance();
      }
      sync_block();
    }

    // A loop, so that the epilogue's code stands once.
#pragma unroll 1
    for (int i = 0; i < 8; ++i) {
      Row out;
      switch (i) {
      default: out.take<0>(sums_r0, epilogue.alpha); break;
      case 1: out.take<0>(sums_r1, epilogue.alpha); break;
      case 2: out.take<0>(sums_r2, epilogue.alpha); break;
      case 3: out.take<0>(sums_r3, epilogue.alpha); break;
      case 4: out.take<0>(sums_r4, epilogue.alpha); break;
      case 5: out.take<0>(sums_r5, epilogue.alpha); break;
      case 6: out.take<0>(sums_r6, epilogue.alpha); break;
      case 7: out.take<0>(sums_r7, epilogue.alpha); break;
      }
      const Index row = tile.row + thread_row + i / 4 * 16 + i % 4;
      epilogue.apply(out, tile.batch, row, tile.column + thread_column);
      out.store(args.d, F32);
    }
  }
}
