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
// Each section uses those before it, so the kernel comes late. Search for "----" to find them:
//
//   Sizes
//   Tile order
//   Epilogue
//   The ring of stages
//   Producer: one thread keeps the ring full
//   Staged store
//   Held output
//   Consumers: each warpgroup multiplies 64 x 256 of the tile
//   The kernel
//   The launch that aligns operands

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

} // namespace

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
