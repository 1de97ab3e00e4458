// Loads, stores and per-thread asynchronous copies.
#pragma once

#include "gemmgen/types.cuh"

namespace gg {

// Aligned to 1024 bytes, the period of the widest swizzle.
GG_DEVICE Shared shared_base() {
  extern __shared__ __align__(1024) char dynamic_shared[];
  return static_cast<Shared>(__cvta_generic_to_shared(dynamic_shared));
}

template <class T>
GG_DEVICE T load_shared(Shared address) {
  return *static_cast<const T *>(__cvta_shared_to_generic(address));
}

template <class T>
GG_DEVICE void store_shared(Shared address, T value) {
  *static_cast<T *>(__cvta_shared_to_generic(address)) = value;
}

// Never ld.global.nc: under dependent launch the previous kernel may still write this memory.
template <class T>
GG_DEVICE T load_global(const void *address) {
  __builtin_assume(__isGlobal(address));
  return *static_cast<const T *>(address);
}

// A word or half word, or else 0. A predicate, where the compiler might branch and then wait.
template <class T>
GG_DEVICE u32 load_global_if(bool wanted, const char *base, int offset = 0) {
  const char *address = base + offset;
  u32 value = 0;
  if constexpr (sizeof(T) == 4)
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u32 %0, [%1]; }"
                 : "+r"(value)
                 : "l"(address), "r"(u32(wanted))
                 : "memory");
  else
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u16 %0, [%1]; }"
                 : "+r"(value)
                 : "l"(address), "r"(u32(wanted))
                 : "memory");
  return value;
}

template <class T>
GG_DEVICE void store_global(void *address, T value) {
  __builtin_assume(__isGlobal(address));
  *static_cast<T *>(address) = value;
}

// Hides where a value came from. To save a register the compiler would otherwise work an address
// out afresh on every trip of a loop, at some 40 instructions each time.
GG_DEVICE void keep(u32 &value) { asm volatile("" : "+r"(value)); }
GG_DEVICE void keep(const char *&value) { asm volatile("" : "+l"(value)); }

GG_DEVICE void prefetch_to_l1(const void *address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}
GG_DEVICE void prefetch_to_l2(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Reads from the shared memory of block `rank` of this cluster.
GG_DEVICE Vector<float, 4> load_from_peer(Shared address, int rank) {
  Vector<float, 4> value = {};
#if __CUDA_ARCH__ >= 900
  asm volatile("{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %4, %5;\n"
               "  ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [remote]; }"
               : "=f"(value.at[0]), "=f"(value.at[1]), "=f"(value.at[2]), "=f"(value.at[3])
               : "r"(address), "r"(rank)
               : "memory");
#endif
  return value;
}

// Writes to the shared memory of block `rank`, and counts the bytes at that block's mbarrier.
GG_DEVICE void store_to_peer(Shared address, Vector<float, 4> value, Shared barrier, int rank) {
  asm volatile("{ .reg .b32 to, counter; mapa.shared::cluster.u32 to, %0, %2;\n"
               "  mapa.shared::cluster.u32 counter, %1, %2;\n"
               "  st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32"
               " [to], {%3, %4, %5, %6}, [counter]; }" ::"r"(address),
               "r"(barrier), "r"(rank), "f"(value.at[0]), "f"(value.at[1]), "f"(value.at[2]),
               "f"(value.at[3])
               : "memory");
}

// Copies the first `bytes` of a 16-byte chunk and fills the rest with zeros. The mask changes no
// address. It keeps ptxas 13.0 from taking a part of `to` from a uniform register, which together
// with a cache hint it encodes wrongly (as [R+UR0], desc[UR1]).
GG_DEVICE void copy_async(Shared to, const void *from, int bytes, CachePolicy policy) {
#if __CUDA_ARCH__ == 900
  if (policy != EVICT_NORMAL) {
    asm volatile(
        "{ .reg .b32 to; and.b32 to, %0, 0x7FFFFFFF;\n"
        "  cp.async.cg.shared.global.L2::cache_hint.L2::128B [to], [%1], 16, %2, %3; }" ::"r"(to),
        "l"(from), "r"(bytes), "l"(u64(policy))
        : "memory");
    return;
  }
#endif
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(bytes)
               : "memory");
}

// Copies one 4-byte word, or with `bytes` of 0 writes zero. Only this size can transpose.
GG_DEVICE void copy_word_async(Shared to, const void *from, int bytes) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(bytes)
               : "memory");
}

// If `wanted`, copies a word or a chunk that is `inside`, and writes zeros for one that is not.
// With no branch, it can stand among the math.
template <int BYTES>
GG_DEVICE void copy_async_if(bool wanted, Shared to, const void *from, bool inside) {
  if constexpr (BYTES == 4)
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0;\n"
                 "  @p cp.async.ca.shared.global [%0], [%1], 4, %2; }" ::"r"(to),
                 "l"(from), "r"(inside ? 4 : 0), "r"(u32(wanted))
                 : "memory");
  else
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0;\n"
                 "  @p cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2; }" ::"r"(to),
                 "l"(from), "r"(inside ? 16 : 0), "r"(u32(wanted))
                 : "memory");
}

// As copy_word_async, for a row that is read on: L2 fetches the whole line.
GG_DEVICE void stream_word_async(Shared to, const void *from, int bytes) {
  asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], 4, %2;" ::"r"(to), "l"(from),
               "r"(bytes)
               : "memory");
}

// Arrives at the mbarrier once all this thread's copies so far have landed.
GG_DEVICE void copy_async_arrive(Shared barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(barrier) : "memory");
}

GG_DEVICE void copy_async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int PENDING>
GG_DEVICE void copy_async_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

} // namespace gg
