// Host twins of the PTX wrappers. A kernel built against this header runs on the CPU model.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's own names.
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __builtin_assume(condition) ((condition) ? void() : gg::twin::false_assumption(#condition))
// NOLINTEND(bugprone-reserved-identifier)

#include "gemmgen/fp8_bits.cuh"

extern "C" {
float fmaf(float, float, float) noexcept;
float tanhf(float) noexcept;
float erff(float) noexcept;
float fabsf(float) noexcept;
float expf(float) noexcept;
float logf(float) noexcept;
float sqrtf(float) noexcept;
float powf(float, float) noexcept;
}
inline float rsqrtf(float x) { return 1 / sqrtf(x); }

namespace gg {

struct Index1 {
  u32 x;
};
extern Index1 threadIdx, blockIdx, blockDim, gridDim;

// What the templates below have in common, with their parameters as arguments.
namespace twin {
[[noreturn]] void false_assumption(const char *condition);
void *shared(Shared address, int bytes, int alignment);
void *global(const void *address, int bytes, int alignment, bool write);
void copy_async_wait(int pending);
void tma_store_wait(int pending);
void wgmma_wait(int pending);
void set_registers(int registers, bool grow);
void load_matrices(u32 *to, Shared row, bool transpose);
void mma(Dtype type, float *sums, const u32 *tall, u32 narrow_k0, u32 narrow_k8);
void wgmma(Dtype a_type, Dtype b_type, Major a_major, Major b_major, int n, float *sums, u64 a,
           u64 b, bool accumulate, const u32 *held = nullptr);
u32 fma_pairs(Dtype type, u32 a, u32 b, u32 c);

template <class To, class From>
To bit_cast(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}
} // namespace twin

inline float as_float(u32 bits) { return twin::bit_cast<float>(bits); }
inline u32 as_bits(float value) { return twin::bit_cast<u32>(value); }
inline float add(float a, float b) { return a + b; }
inline float multiply(float a, float b) { return a * b; }
inline float fast_exp2(float x) { return __builtin_exp2f(x); }
inline float fast_reciprocal(float x) { return 1 / x; }
inline float max_keeping_nan(float a, float b) { return a > b || __builtin_isnan(a) ? a : b; }
inline float min_keeping_nan(float a, float b) { return a < b || __builtin_isnan(a) ? a : b; }
inline int clamp_count(int x, int most) { return x < 0 ? 0 : x < most ? x : most; }
float f16_to_float(u16 bits);
inline u32 round_to_tf32(u32 bits) {
  return __builtin_isnan(as_float(bits)) ? 0x7FFFE000 : (bits + 0x1000) & ~0x1FFFU;
}
u32 pack(int dtype, float low, float high);
inline u16 pack_fp8(int dtype, float low, float high) {
  return u16(round_to_fp8(dtype, as_bits(low)) | round_to_fp8(dtype, as_bits(high)) << 8);
}
u32 fp8_to_f16(int dtype, u16 pair);
template <Dtype TYPE>
u32 fma_pairs(u32 a, u32 b, u32 c) {
  return twin::fma_pairs(TYPE, a, b, c);
}
inline u32 and_or(u32 word, u32 mask, u32 bits) { return (word & mask) | bits; }
inline u32 pick_bytes(u32 low, u32 high, u32 places) {
  u32 picked = 0;
  for (int i = 0; i < 4; i++)
    picked |= u32((u64(high) << 32 | low) >> 8 * (places >> 4 * i & 7) & 0xFF) << 8 * i;
  return picked;
}
inline int round_to_int(float x) { return __builtin_isnan(x) ? 0 : int(__builtin_rintf(x)); }

Shared shared_base();
template <class T>
T load_shared(Shared address) {
  return *static_cast<T *>(twin::shared(address, sizeof(T), sizeof(T)));
}
template <class T>
void store_shared(Shared address, T value) {
  *static_cast<T *>(twin::shared(address, sizeof(T), sizeof(T))) = value;
}
template <class T>
T load_global(const void *address) {
  return *static_cast<T *>(twin::global(address, sizeof(T), sizeof(T), false));
}
template <class T>
void store_global(void *address, T value) {
  *static_cast<T *>(twin::global(address, sizeof(T), sizeof(T), true)) = value;
}
template <class T>
void keep(T &) {}
template <class T>
u32 load_global_if(bool wanted, const char *base, int offset = 0) {
  return wanted ? load_global<T>(base + offset) : 0;
}
inline void prefetch_to_l1(const void *address) { twin::global(address, 1, 1, false); }
inline void prefetch_to_l2(const void *address) { twin::global(address, 1, 1, false); }
Vector<float, 4> load_from_peer(Shared address, int rank);
void store_to_peer(Shared address, Vector<float, 4> value, Shared barrier, int rank);
void copy_async(Shared to, const void *from, int bytes, CachePolicy policy);
void copy_word_async(Shared to, const void *from, int bytes);
template <int BYTES>
void copy_async_if(bool wanted, Shared to, const void *from, bool inside) {
  if (wanted && BYTES == 4)
    copy_word_async(to, from, inside ? 4 : 0);
  else if (wanted)
    copy_async(to, from, inside ? 16 : 0, EVICT_NORMAL);
}
inline void stream_word_async(Shared to, const void *from, int bytes) {
  copy_word_async(to, from, bytes);
}
void copy_async_arrive(Shared barrier);
void copy_async_commit();
template <int PENDING>
void copy_async_wait() {
  twin::copy_async_wait(PENDING);
}

void sync_warp();
void sync_block();
void sync_threads(int id, int threads);
float from_lane(float value, int lane);
u32 lanes_where(bool condition);
inline int count_bits(u32 bits) { return __builtin_popcount(bits); }
inline int warp_uniform(int value) { return int(as_bits(from_lane(as_float(value), 0))); }
bool elect_one();
int cluster_rank();
int cluster_index();
void cluster_arrive();
inline void cluster_arrive_relaxed() { cluster_arrive(); }
void cluster_wait();
void wait_for_previous_kernel();
inline void let_next_kernel_start() {}
void mbarrier_init(Shared barrier, int arrivals);
inline void mbarrier_publish_init() {}
void mbarrier_arrive(Shared barrier);
void mbarrier_arrive_at_peer(Shared barrier, int rank);
void mbarrier_arrive_expecting(Shared barrier, int bytes);
void mbarrier_wait(Shared barrier, int parity);
template <int REGISTERS>
void shrink_registers_to() {
  twin::set_registers(REGISTERS, false);
}
template <int REGISTERS>
void grow_registers_to() {
  twin::set_registers(REGISTERS, true);
}

inline void tma_prefetch_map(const gemmgen_tensor_map &) {}
void tma_load(Shared to, const gemmgen_tensor_map &map, int column, int row, int batch,
              Shared barrier, CachePolicy policy);
void tma_load_bytes(Shared to, const void *from, int bytes, Shared barrier);
void tma_multicast(Shared to, const gemmgen_tensor_map &map, int column, int row, int batch,
                   Shared barrier, CachePolicy policy, u16 ranks);
void tma_store(const gemmgen_tensor_map &map, int column, int row, int batch, Shared from);
void tma_add(const gemmgen_tensor_map &map, int column, int row, int batch, Shared from);
void tma_store_commit();
template <int PENDING>
void tma_store_wait() {
  twin::tma_store_wait(PENDING);
}
inline void fence_async_proxy() {}

template <bool TRANSPOSE>
void load_matrices(u32 (&to)[4], Shared row) {
  twin::load_matrices(to, row, TRANSPOSE);
}
void store_matrices(Shared row, const u32 (&from)[4]);
void store_matrices_transposed(Shared row, const u32 (&from)[4]);
inline u32 transpose_matrix(u32 pair) {
  const int lane = int(threadIdx.x % 32);
  const auto from_row = [&](int row) {
    return as_bits(from_lane(as_float(pair), 4 * row + lane / 8)) >> (lane / 4 % 2 * 16) & 0xFFFF;
  };
  const u32 low = from_row(lane % 4 * 2);
  return low | from_row(lane % 4 * 2 + 1) << 16;
}
template <Dtype TYPE>
void mma(float (&sums)[4], const u32 (&tall)[4], u32 narrow_k0, u32 narrow_k8) {
  twin::mma(TYPE, sums, tall, narrow_k0, narrow_k8);
}

inline void wgmma_fence() {}
void wgmma_commit();
template <int PENDING>
void wgmma_wait() {
  twin::wgmma_wait(PENDING);
}
template <class Word, int COUNT>
void pin_registers(Word (&)[COUNT]) {}
template <Dtype TYPE, Major A_MAJOR, Major B_MAJOR, Dtype B_TYPE = TYPE, int COUNT>
void wgmma(float (&sums)[COUNT], u64 a, u64 b, bool accumulate) {
  static_assert(COUNT % 4 == 0 && COUNT <= 128, "N is a multiple of 8 up to 256");
  static_assert(TYPE == F16 || TYPE == BF16 || (A_MAJOR == K_MAJOR && B_MAJOR == K_MAJOR),
                "only 16-bit types can be turned");
  twin::wgmma(TYPE, B_TYPE, A_MAJOR, B_MAJOR, 2 * COUNT, sums, a, b, accumulate);
}
template <Dtype TYPE, Major A_MAJOR, Major B_MAJOR, int COUNT>
void wgmma(int (&sums)[COUNT], u64 a, u64 b, bool accumulate) {
  static_assert(COUNT % (COUNT > 16 ? 8 : 4) == 0 && COUNT <= 128, "N goes in 16s beyond 32");
  static_assert(TYPE == I8 && A_MAJOR == K_MAJOR && B_MAJOR == K_MAJOR, "INT8 is K-major");
  twin::wgmma(I8, I8, K_MAJOR, K_MAJOR, 2 * COUNT, reinterpret_cast<float *>(sums), a, b,
              accumulate);
}
template <Dtype TYPE, Major B_MAJOR, int COUNT>
void wgmma_from_registers(float (&sums)[COUNT], const u32 (&a)[4], u64 b) {
  static_assert(COUNT % 4 == 0 && COUNT <= 128, "N is a multiple of 8 up to 256");
  twin::wgmma(TYPE, TYPE, K_MAJOR, B_MAJOR, 2 * COUNT, sums, 0, b, true, a);
}

} // namespace gg
