// train_bf16: D = epilogue(alpha * A[M,K] * B[K,N] + beta * C)
//
// gemmgen wrote this from templates/wgmma/kernel.cu.in and this spec:
//
//   version: 1
//   name: train_bf16
//   arch: sm_90a
//   family: wgmma
//   dtype: {a: bf16, b: bf16, out: bf16}
//   layout: {a: row, b: col}
//   shape: {m: 2048..65536, n: 4096, k: 4096}
//   tile:
//     block: [128, 256, 64]
//     warp: [64, 256]
//   schedule: cooperative
//   cluster: [2, 1]
//   split_k: 1
//   reduce: auto
//   swizzle: xor128
//   stages: 4
//   edges: mask
//   group: 8
//
// A block has 384 threads and 229456 bytes of shared memory:
//
//    offset    bytes
//         0   196608  the ring: 4 stages, each A (128 x 64) then B (256 x 64)
//    196608    32768  output staging: for each of 8 warps, 2 x (16 x 64)
//    229376       80  mbarriers
//
// Search for "----" to find the sections. The sizes and the plumbing are in the header:
//
//   The kernel
//   Consumers: each warpgroup multiplies 64 x 256 of the tile
//   Producer: one thread keeps the ring full
//   The launch that aligns operands

#include "gemmgen/kernels/train_bf16.cuh"

// ---- The kernel ----

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    train_bf16_gemm(const __grid_constant__ Args args) {
  const int warp = warp_uniform(int(threadIdx.x / 32));
  if (threadIdx.x == CONSUMER_THREADS) {
    if (args.a.data) {
      tma_prefetch_map(args.a_map);
      tma_prefetch_map(args.b_map);
    }
    for (int stage = 0; stage < STAGES; ++stage) {
      mbarrier_init(full(stage), 1);
      mbarrier_init(empty(stage), 16); // 8 warps in each of the 2 blocks that this one writes to
    }
    mbarrier_publish_init();
  }
  sync_block();
  cluster_arrive_relaxed();
  cluster_wait();

  if (warp >= CONSUMER_THREADS / 32) {
    shrink_registers_to<40>();
    if (warp == CONSUMER_THREADS / 32 && elect_one())
      produce(args);
  } else {
    grow_registers_to<232>();
    consume(args, warp);
  }
}

namespace {

// ---- Consumers: each warpgroup multiplies 64 x 256 of the tile ----

// The first stage's A from one of its rows on, as wgmma is to read it.
GG_DEVICE u64 describe_a(int line) {
  constexpr int SLAB_BYTES = 128, LEADING_BYTES = 16, STRIDE_BYTES = 1024, LINE_BYTES = 128;
  return wgmma_descriptor<SLAB_BYTES, LEADING_BYTES, STRIDE_BYTES>(stage_a(0) + line * LINE_BYTES);
}

// The first stage's B from one of its columns on, as wgmma is to read it.
GG_DEVICE u64 describe_b(int line) {
  constexpr int SLAB_BYTES = 128, LEADING_BYTES = 16, STRIDE_BYTES = 1024, LINE_BYTES = 128;
  return wgmma_descriptor<SLAB_BYTES, LEADING_BYTES, STRIDE_BYTES>(stage_b(0) + line * LINE_BYTES);
}

GG_DEVICE void release(Shared barrier, int lane) {
  // A lane for each block whose producer writes to this stage.
  const int peer = cluster_rank() + (lane - place_m());
  if (lane < CLUSTER_M)
    mbarrier_arrive_at_peer(barrier, peer);
}

GG_DEVICE void consume(const Args &args, int warp) {
  const int lane = int(threadIdx.x % 32), consumer = warp / 4;
  const int warp_row = consumer * 64, warp_column = 0;
  const u64 ring_a = describe_a(warp_row), ring_b = describe_b(warp_column);
  const TileOrder order{args};

  wait_for_previous_kernel();
  const Epilogue epilogue{args};
  StagedStore store{args, shared_base() + STAGING_OFFSET + warp * STAGING_BYTES_PER_WARP, lane};
  HeldOutput held;
  // A tile's first wgmma overwrites the sums, so these zeros are the result only when K is empty.
  float sums_m0[128] = {};
  Cursor cursor;

  for (Index item = order.first; item < order.count; item += order.step) {
    const Tile tile = order.at(item);
    const int k_tiles = epilogue.k_tiles(tile);
    // Warps ask for the epilogue's inputs at different times: all at once would starve the ring.
    const int prefetch_at = args.operand_mask
        ? (warp % 8 * 16 + int(blockIdx.x % 16)) * smaller(k_tiles, 1 << 20) / 128 : -1;

    // One K tile's instructions stay in flight while the next are issued, so release lags by one.
    int previous = 0;
#pragma unroll 1
    for (int k_tile = 0; k_tile < k_tiles; ++k_tile, cursor.advance()) {
      // Adding 1 to a descriptor moves it on by 16 bytes.
      const u64 a = ring_a + u32(cursor.stage * (STAGE_BYTES / 16));
      const u64 b = ring_b + u32(cursor.stage * (STAGE_BYTES / 16));
      mbarrier_wait(full(cursor.stage), cursor.parity);
      wgmma_fence();
      wgmma<BF16, K_MAJOR, K_MAJOR>(sums_m0, a, b, k_tile > 0); // k = 0
      wgmma<BF16, K_MAJOR, K_MAJOR>(sums_m0, a + 2, b + 2, true); // k = 16
      wgmma<BF16, K_MAJOR, K_MAJOR>(sums_m0, a + 4, b + 4, true); // k = 32
      wgmma<BF16, K_MAJOR, K_MAJOR>(sums_m0, a + 6, b + 6, true); // k = 48
      wgmma_commit();
      wgmma_wait<1>();
      if (k_tile > 0)
        release(empty(previous), lane);
      previous = cursor.stage;
      if (k_tile == prefetch_at)
        epilogue.prefetch(tile, int(threadIdx.x % 256), 256);
      if (held.next < HeldOutput::PIECES)
        held.send_piece(store);
    }
    wgmma_wait<0>();
    pin_registers(sums_m0);
    if (k_tiles > 0)
      release(empty(previous), lane);

    const int row = tile.row + warp_row + warp % 4 * 16, column = tile.column + warp_column;
    OutputPatch out;
    held.send_the_rest(store);
    // The common case needs no patches: the sums are finished where they are.
    if (epilogue.alpha == 1 && epilogue.beta == 0) {
      held.hold<0>(sums_m0);
      held.batch = tile.batch;
      held.row = row;
      held.column = column;
      held.next = HeldOutput::FIRST_PIECE;
      continue;
    }
    // A loop, so that the epilogue's code stands once and stays in the instruction cache.
#pragma unroll 1
    for (int patch = 0; patch < 8; ++patch) {
      switch (patch) {
      default: out.take<0>(sums_m0, epilogue.alpha); break;
      case 1: out.take<16>(sums_m0, epilogue.alpha); break;
      case 2: out.take<32>(sums_m0, epilogue.alpha); break;
      case 3: out.take<48>(sums_m0, epilogue.alpha); break;
      case 4: out.take<64>(sums_m0, epilogue.alpha); break;
      case 5: out.take<80>(sums_m0, epilogue.alpha); break;
      case 6: out.take<96>(sums_m0, epilogue.alpha); break;
      case 7: out.take<112>(sums_m0, epilogue.alpha); break;
      }
      const int across = patch * PATCH_N;
      epilogue.apply(out, tile.batch, row + lane / 4, column + across + lane % 4 * 2);
      store.put(out, tile.batch, row, column + across, across % PIECE_N,
                store.route_for(column + across / PIECE_N * PIECE_N));
    }
    held = {}; // Tells the compiler that the loop above may use its registers.
  }
  held.send_the_rest(store);
  tma_store_wait<0>();

  // Other blocks may still be releasing this one's stages, so its shared memory must stay.
  cluster_arrive_relaxed();
  cluster_wait();
}

// ---- Producer: one thread keeps the ring full ----

// Rows past the edge would cost more than real ones, so the last tile has a shorter box.
GG_DEVICE int rows_of_a(const Args &args, const Tile &tile) {
  return count_inside(tile.row, size_m(args), BLOCK_M);
}
GG_DEVICE int landing_bytes(const Args &args, const Tile &tile) {
  return STAGE_BYTES - A_BYTES + rows_of_a(args, tile) * (A_BYTES / BLOCK_M);
}

GG_DEVICE void load_a(const Args &args, const Tile &tile, int k, int stage) {
  if (rows_of_a(args, tile) == 0)
    return;
  const gemmgen_tensor_map &map = rows_of_a(args, tile) < BLOCK_M ? args.a_edge_map : args.a_map;
  const int batch = args.a.batch_stride ? tile.batch : 0;
  const CachePolicy policy = EVICT_NORMAL;
  const Shared to = stage_a(stage);
  const int column = k, row = tile.row;
  tma_load(to, map, column, row, batch, full(stage), policy);
}

// Each of the 2 blocks that need this tile of B fetches 128 rows of each slab for all.
GG_DEVICE void load_b(const Args &args, const Tile &tile, int k, int stage) {
  const gemmgen_tensor_map &map = args.b_map;
  const int batch = args.b.batch_stride ? tile.batch : 0;
  const CachePolicy policy = EVICT_NORMAL;
  const int part = place_m() * 128;
  const u16 sharers = u16(3 << (cluster_rank() - place_m()));
  const Shared to = stage_b(stage) + part * 128;
  const int column = k, row = tile.column + part;
  tma_multicast(to, map, column, row, batch, full(stage), policy, sharers);
}

GG_DEVICE void produce(const Args &args) {
  const TileOrder order{args};
  Tile tile = order.at(order.first);

  // Constant weights need not wait for the previous kernel, so the first lap of them starts now.
  int early = args.early_weights ? smaller<int>(tile.k_tiles, STAGES) : 0;
  for (int stage = 0; stage < early; ++stage) {
    mbarrier_arrive_expecting(full(stage), landing_bytes(args, tile));
    load_b(args, tile, stage * BLOCK_K, stage);
  }
  wait_for_previous_kernel();
  let_next_kernel_start();

  const Epilogue epilogue{args};
  Cursor cursor;
  for (Index item = order.first; item < order.count; item += order.step, tile = order.at(item)) {
#pragma unroll 1
    for (int k_tile = 0; k_tile < epilogue.k_tiles(tile); ++k_tile, cursor.advance()) {
      const int k = k_tile * BLOCK_K;
      if (early > 0) {
        --early;
      } else {
        mbarrier_wait(empty(cursor.stage), cursor.parity ^ 1);
        mbarrier_arrive_expecting(full(cursor.stage), landing_bytes(args, tile));
        load_b(args, tile, k, cursor.stage);
      }
      load_a(args, tile, k, cursor.stage);
    }
  }
}

} // namespace

// ---- The launch that aligns operands ----

// Runs first when A or B has rows that are not 16-byte aligned, which TMA cannot read.
extern "C" __global__ void __launch_bounds__(256)
    train_bf16_repack(const __grid_constant__ Args args) {
  wait_for_previous_kernel();
  let_next_kernel_start();
  if (Epilogue{args}.alpha == 0)
    return;
#pragma unroll 1
  for (int is_b = 0; is_b < 2; ++is_b) {
    const gemmgen_operand &from = is_b ? args.unpacked_b : args.unpacked_a;
    const int extent = is_b ? size_n(args) : size_m(args);
    const bool k_major = from.column_major == is_b;
    if (from.data)
      repack<2>(from, is_b ? args.b : args.a, args.batch, k_major ? extent : size_k(args),
             k_major ? size_k(args) : extent);
  }
}
