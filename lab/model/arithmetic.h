// The tensor cores' arithmetic. Products are added in FP32 with round-to-nearest, which is not how
// tensor cores round; only FP8's far coarser sums are modelled.
#pragma once

#include "lab/model/ptx.cuh"

#include <cstddef>

namespace model {

// [k][row of A or column of B]. The padding spreads a column over the host's cache sets.
using Panel = float[32][256 + 16];

inline int per_register(gg::Dtype type) {
  return type == gg::F32 ? 1 : gg::is_fp8(type) || type == gg::I8 ? 4 : 2;
}

// The sums of INT8 are the bits of integers.
inline void add_product(gg::Dtype type, float &sum, float product) {
  sum = type == gg::I8 ? gg::as_float(gg::as_bits(sum) + gg::u32(int(product))) : sum + product;
}

// Element i of a register. The tensor cores ignore the bits of an FP32 that TF32 lacks.
float decode(gg::Dtype type, gg::u32 word, int i);

// Decodes 16 bytes, to values that lie `step` apart.
void decode_chunk(gg::Dtype type, const char *chunk, float *to, size_t step);

// Adds one wgmma's products to a row of n sums.
void add_products(gg::Dtype type, float *sums, const Panel &a, int row, const Panel &b, int n);

} // namespace model
