// Barriers of warps, blocks, clusters and grids. Before Hopper the last two do nothing, and the
// launcher then uses neither clusters nor dependent launch.
#pragma once

#include "gemmgen/types.cuh"

#if __CUDA_ARCH__ >= 900
#define GG_HOPPER_ASM(text) asm volatile(text ::: "memory")
#else
#define GG_HOPPER_ASM(text)
#endif

namespace gg {

GG_DEVICE void sync_warp() { __syncwarp(); }
GG_DEVICE void sync_block() { __syncthreads(); }

// A barrier for some of the block's warps. sync_block() has id 0.
GG_DEVICE void sync_threads(int id, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// Lane 0's value. The compiler can then keep it, and what follows from it, in uniform registers.
GG_DEVICE int warp_uniform(int value) { return __shfl_sync(0xffffffff, value, 0); }

GG_DEVICE float from_lane(float value, int lane) { return __shfl_sync(0xffffffff, value, lane); }

// Bit i is lane i's condition.
GG_DEVICE u32 lanes_where(bool condition) {
  u32 bits;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
               : "=r"(bits)
               : "r"(u32(condition)));
  return bits;
}

GG_DEVICE int count_bits(u32 bits) {
  int count;
  asm("popc.b32 %0, %1;" : "=r"(count) : "r"(bits));
  return count;
}

// True in one lane of the warp, the same one every time.
GG_DEVICE bool elect_one() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected;
}

GG_DEVICE int cluster_rank() {
  int rank = 0;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
#endif
  return rank;
}

GG_DEVICE int cluster_index() {
  int index;
  asm("mov.u32 %0, %%clusterid.x;" : "=r"(index));
  return index;
}

// The cluster barrier counts every thread that has not exited. The first form publishes writes to
// shared memory only, which spares it a fence for the whole GPU; the relaxed form publishes none.
GG_DEVICE void cluster_arrive() {
  GG_HOPPER_ASM(
      "fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed;");
}
GG_DEVICE void cluster_arrive_relaxed() { GG_HOPPER_ASM("barrier.cluster.arrive.relaxed;"); }
GG_DEVICE void cluster_wait() { GG_HOPPER_ASM("barrier.cluster.wait.acquire;"); }

GG_DEVICE void wait_for_previous_kernel() { GG_HOPPER_ASM("griddepcontrol.wait;"); }
GG_DEVICE void let_next_kernel_start() { GG_HOPPER_ASM("griddepcontrol.launch_dependents;"); }

GG_DEVICE void mbarrier_init(Shared barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

GG_DEVICE void mbarrier_publish_init() { GG_HOPPER_ASM("fence.mbarrier_init.release.cluster;"); }

GG_DEVICE void mbarrier_arrive(Shared barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

GG_DEVICE void mbarrier_arrive_at_peer(Shared barrier, int rank) {
  asm volatile("{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
               "  mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier),
               "r"(rank)
               : "memory");
}

GG_DEVICE void mbarrier_arrive_expecting(Shared barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

// Waits until the phase with this parity has ended. On a new barrier, parity 1 passes at once.
GG_DEVICE void mbarrier_wait(Shared barrier, int parity) {
  asm volatile("{ .reg .pred done;\n"
               "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
               "  @!done bra again; }" ::"r"(barrier),
               "r"(parity)
               : "memory");
}

template <int REGISTERS>
GG_DEVICE void shrink_registers_to() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS>
GG_DEVICE void grow_registers_to() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

} // namespace gg
