// The tensor memory accelerator. Coordinates are (column, row, batch) in stored order.
#pragma once

#include "gemmgen/types.cuh"

namespace gg {

GG_DEVICE void tma_prefetch_map(const gemmgen_tensor_map &map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

GG_DEVICE void tma_load(Shared to, const gemmgen_tensor_map &map, int column, int row, int batch,
                        Shared barrier, CachePolicy policy) {
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
               ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
               "l"(&map), "r"(column), "r"(row), "r"(batch), "r"(barrier), "l"(u64(policy))
               : "memory");
}

// Adjacent bytes, with no map. Both addresses and the count are multiples of 16.
GG_DEVICE void tma_load_bytes(Shared to, const void *from, int bytes, Shared barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1], %2, [%3];" ::"r"(to),
               "l"(from), "r"(bytes), "r"(barrier)
               : "memory");
}

// Writes the box, and signals the barrier, at the same addresses in every block of `ranks`.
GG_DEVICE void tma_multicast(Shared to, const gemmgen_tensor_map &map, int column, int row,
                             int batch, Shared barrier, CachePolicy policy, u16 ranks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(to),
      "l"(&map), "r"(column), "r"(row), "r"(batch), "r"(barrier), "h"(ranks), "l"(u64(policy))
      : "memory");
}

// Rows are clipped exactly, but columns only to whole 16 bytes.
GG_DEVICE void tma_store(const gemmgen_tensor_map &map, int column, int row, int batch,
                         Shared from) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
      "r"(column), "r"(row), "r"(batch), "r"(from)
      : "memory");
}

// As tma_store, but adds the FP32 box to what is there. Subnormals count as zero.
GG_DEVICE void tma_add(const gemmgen_tensor_map &map, int column, int row, int batch, Shared from) {
  asm volatile("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%1, %2, "
               "%3}], [%4];" ::"l"(&map),
               "r"(column), "r"(row), "r"(batch), "r"(from)
               : "memory");
}

GG_DEVICE void tma_store_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until all but this thread's last PENDING groups have read their shared memory.
template <int PENDING>
GG_DEVICE void tma_store_wait() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

// Makes this thread's writes to shared memory visible to TMA and wgmma.
GG_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

} // namespace gg
