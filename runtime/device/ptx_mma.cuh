// A warp's matrix instructions. Lane 8 * i + r gives the address of row r of 8x8 matrix i.
#pragma once

#include "gemmgen/ptx_math.cuh"

namespace gg {

template <bool TRANSPOSE>
GG_DEVICE void load_matrices(u32 (&to)[4], Shared row) {
  if constexpr (TRANSPOSE)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
}

GG_DEVICE void store_matrices(Shared row, const u32 (&from)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
               "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
               : "memory");
}

GG_DEVICE void store_matrices_transposed(Shared row, const u32 (&from)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
               "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
               : "memory");
}

// Lane 4 * r + c has the columns 2 * c and 2 * c + 1 of row r, before and after.
GG_DEVICE u32 transpose_matrix(u32 pair) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
  return pair;
}

#define GG_MMA(shape, type)                                                                        \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 "                              \
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                            \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                 \
      : "r"(tall[0]), "r"(tall[1]), "r"(tall[2]), "r"(tall[3]), "r"(narrow_k0), "r"(narrow_k8))

// sums[16x8] += tall[16x16] * narrow[16x8]. With F32, K is 8 and the operands count as TF32. With
// I8, K is 32 and `sums` holds the bits of integers.
template <Dtype TYPE>
GG_DEVICE void mma(float (&sums)[4], const u32 (&tall)[4], u32 narrow_k0, u32 narrow_k8) {
  if constexpr (TYPE == I8) {
    u32 exact[] = {as_bits(sums[0]), as_bits(sums[1]), as_bits(sums[2]), as_bits(sums[3])};
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(exact[0]), "+r"(exact[1]), "+r"(exact[2]), "+r"(exact[3])
        : "r"(tall[0]), "r"(tall[1]), "r"(tall[2]), "r"(tall[3]), "r"(narrow_k0), "r"(narrow_k8));
#pragma unroll
    for (int i = 0; i < 4; ++i)
      sums[i] = as_float(exact[i]);
  } else if constexpr (TYPE == BF16)
    GG_MMA("m16n8k16", "bf16");
  else if constexpr (TYPE == F16)
    GG_MMA("m16n8k16", "f16");
  else
    GG_MMA("m16n8k8", "tf32");
}

#undef GG_MMA

} // namespace gg
