// Types that the PTX wrappers and their host twins share.
#pragma once

#include "gemmgen/args.h"

#define GG_DEVICE __device__ __forceinline__

// Where an SM holds 1,536 threads, ptxas would spill to fit them all unless told to ask for less.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 800 && __CUDA_ARCH__ != 900
#define GG_HELPER_BOUNDS(threads) __launch_bounds__(threads, 2)
#else
#define GG_HELPER_BOUNDS(threads) __launch_bounds__(threads)
#endif

namespace gg {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

// An address in the shared-memory window.
using Shared = u32;

// The values are those of gemmgen_dtype.
enum Dtype { F32 = 1, F16 = 2, BF16 = 3, E4M3 = 4, E5M2 = 5, I8 = 6, I32 = 7, INT4 = 8, MXFP4 = 9 };

GG_DEVICE constexpr bool is_fp8(int dtype) { return dtype == E4M3 || dtype == E5M2; }

GG_DEVICE constexpr bool is_packed(int dtype) { return dtype == INT4 || dtype == MXFP4; }

// N adjacent values, moved by one instruction.
template <class T, int N>
struct alignas(sizeof(T) * N) Vector {
  T at[N];
};

// The widest access: 16 bytes.
using Chunk = Vector<u32, 4>;

enum Major { K_MAJOR, MN_MAJOR };

// The L2 eviction policies of a load, as createpolicy encodes them on Hopper for a whole range.
enum CachePolicy : u64 { EVICT_NORMAL = 0x1000000000000000, EVICT_FIRST = 0x12F0000000000000 };

} // namespace gg
