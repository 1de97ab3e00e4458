// The range guard's scan: FP32 operands become 16-bit ones, with a power of two for each line.
#pragma once

#include "gemmgen/patch.cuh"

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

// Scales each row of A, or column of B, so that its largest magnitude lies in [2^14, 2^15), and
// stores the factor that undoes this. Returns whether this thread met an irregular line.
template <Dtype TYPE, Major MAJOR, int THREADS>
GG_DEVICE bool scale_into_range(const gemmgen_operand &from, const gemmgen_operand &to,
                                const gemmgen_operand &scales, i64 batches, int lines, int depth) {
  // Neighbouring threads read neighbouring elements, along a line or across several.
  constexpr bool ALONG = MAJOR == K_MAJOR;
  constexpr int LINES = ALONG ? THREADS / 32 : 16, PEERS = THREADS / LINES;
  const int slot = int(ALONG ? threadIdx.x / PEERS : threadIdx.x % LINES);
  const int peer = int(ALONG ? threadIdx.x % PEERS : threadIdx.x / LINES);
  const i64 groups = ceil_div(lines, LINES);
  bool irregular = false;
  for (i64 work = blockIdx.x; work < (from.batch_stride ? batches : 1) * groups;
       work += gridDim.x) {
    const i64 batch = work / groups, line = work % groups * LINES + slot;
    const auto address = [=](const gemmgen_operand &operand, int bytes, int k) {
      return element_address(operand, bytes, batch, ALONG ? line : k, ALONG ? k : line);
    };
    const int end = line < lines ? depth : 0;
    u32 largest = 0;
#pragma unroll 8
    for (int k = peer; k < end; k += PEERS)
      largest = larger(largest, load_global<u32>(address(from, 4, k)) & 0x7FFFFFFF);
    store_shared(shared_base() + 4 * (peer * LINES + slot), largest);
    sync_block();
    for (int other = 0; other < PEERS; ++other)
      largest = larger(largest, load_shared<u32>(shared_base() + 4 * (other * LINES + slot)));
    sync_block();

    irregular |= largest >= IRREGULAR;
    const u32 exponent = larger<u32>(largest >> 23, 15) - 14; // of the undoing factor, biased
    const float shrink = as_float((254 - exponent) << 23);
    if (peer == 0 && line < lines)
      store_global(element_address(scales, 4, batch, 0, line), as_float(exponent << 23));
#pragma unroll 8
    for (int k = peer; k < end; k += PEERS)
      store_global(address(to, 2, k),
                   u16(pack(TYPE, multiply(load_global<float>(address(from, 4, k)), shrink), 0)));
  }
  return irregular;
}

} // namespace gg
