// The range guard's scan: FP32 operands become 16-bit ones, with a power of two for each line.
#pragma once

#include "gemmgen/fp32_copies.cuh"

namespace gg {

// The FP32 bits from which a magnitude is irregular: 2^64, whose product with another scale could
// overflow, and beyond it Inf and NaN.
constexpr u32 IRREGULAR = (127 + 64) << 23;

// Whether any thread of the block says so. Uses the first word of shared memory.
GG_DEVICE bool any_in_block(bool mine) {
  if (threadIdx.x == 0)
    store_shared<u32>(shared_base(), 0);
  sync_block();
  if (mine)
    store_shared<u32>(shared_base(), 1);
  sync_block();
  const bool any = load_shared<u32>(shared_base()) != 0;
  sync_block();
  return any;
}

// Gives each thread the largest of its peers' values. Peers' numbers differ only in `peer_bits`.
template <int THREADS, int COUNT>
GG_DEVICE void share_largest(Vector<u32, COUNT> &largest, u32 peer_bits) {
#pragma unroll
  for (u32 bit = 1; bit < 32; bit *= 2)
#pragma unroll
    for (u32 &each : largest.at)
      each = larger(each,
                    as_bits(from_lane(as_float(each), int(threadIdx.x % 32 ^ (peer_bits & bit)))));
  const u32 warp_bits = peer_bits & ~31U;
  store_shared(shared_base() + threadIdx.x * u32(sizeof largest), largest);
  sync_block();
#pragma unroll
  for (u32 first = 0; first < THREADS; first += 32) {
    const u32 peer = (threadIdx.x & ~warp_bits) | (first & warp_bits);
    const auto theirs = load_shared<Vector<u32, COUNT>>(shared_base() + peer * u32(sizeof largest));
#pragma unroll
    for (int i = 0; i < COUNT; ++i)
      largest.at[i] = larger(largest.at[i], theirs.at[i]);
  }
  sync_block();
}

// Scales each line so that its largest magnitude lies in [2^14, 2^15), and stores the factor that
// undoes this. Returns whether this thread met an irregular line.
template <class Form, bool ALONG_K, int THREADS>
GG_DEVICE bool scale_into_range(const gemmgen_operand &from, const gemmgen_operand &copy,
                                const gemmgen_operand &scales, i64 batches, int lines, int depth,
                                u32 first_work) {
  using Piece = Piece<ALONG_K>;
  // As many threads as possible share a line, so that it is still cached when it is read again.
  // Across K a block reads 64 bytes of each k, or 32 where it would leave most SMs without work.
  const int most_peers = ALONG_K ? THREADS : batches * lines > 2048 ? THREADS / 4 : THREADS / 2;
  int peers = 1;
  while (peers * Piece::DEPTH < depth && peers < most_peers)
    peers *= 2;
  const int slots = THREADS / peers, step = peers * Piece::DEPTH;
  const int slot = int(ALONG_K ? threadIdx.x / peers : threadIdx.x % slots);
  const int peer = int(ALONG_K ? threadIdx.x % peers : threadIdx.x / slots);
  const int padded = ceil_div(depth, Form::K_UNIT) * Form::K_UNIT;
  const i64 groups = ceil_div(lines, slots * Piece::LINES);
  bool irregular = false;
  for (i64 work = first_work; work < (from.batch_stride ? batches : 1) * groups;
       work += gridDim.x) {
    const int batch = int(work / groups), line = int(work % groups * slots + slot) * Piece::LINES;
    Piece piece;
    Vector<u32, Piece::LINES> largest = {};
    int k = peer * Piece::DEPTH;
    for (; k < padded; k += step) {
      piece.place_at(batch, line, k, lines, depth);
      piece.gather_floats(from, piece.value);
#pragma unroll
      for (int i = 0; i < Piece::SIZE; ++i) {
        u32 &of_line = largest.at[i % Piece::LINES];
        of_line = larger(of_line, as_bits(piece.value[i]) & 0x7FFFFFFF);
      }
    }
    share_largest<THREADS>(largest, u32((peers - 1) * (ALONG_K ? 1 : slots)));

    float shrink[Piece::LINES];
#pragma unroll
    for (int i = 0; i < Piece::LINES; ++i) {
      irregular |= largest.at[i] >= IRREGULAR;
      const u32 exponent = larger<u32>(largest.at[i] >> 23, 15) - 14; // of the undoing factor
      shrink[i] = as_float((254 - exponent) << 23);
      if (peer == 0 && line + i < lines)
        store_global(element_address(scales, 4, batch, 0, line + i), as_float(exponent << 23));
    }
    // Backwards: the last piece is still in registers, and those before it are likeliest in L2.
    for (bool is_held = true; (k -= step) >= 0; is_held = false) {
      if (!is_held) {
        piece.place_at(batch, line, k, lines, depth);
        piece.gather_floats(from, piece.value);
      }
#pragma unroll
      for (int i = 0; i < Piece::SIZE; ++i)
        piece.value[i] = multiply(piece.value[i], shrink[i % Piece::LINES]);
      Form::write(piece, copy);
    }
  }
  return irregular;
}

} // namespace gg
