#include "lab/model/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

using namespace model;
using gg::u16;
using gg::u32;

namespace {

u16 encode(int dtype, float value) {
  const u32 bits = gg::as_bits(value);
  if (std::isnan(value))
    return 0x7FFF;
  if (dtype == gg::BF16)
    return u16((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  const float magnitude = std::fabs(value);
  const int exponent = std::max(int(bits >> 23 & 0xFF) - 127, -14);
  const float per_unit = gg::as_float(u32(127 + 10 - exponent) << 23);
  const int code =
      magnitude >= 65520 ? 0x7C00 : (exponent + 14) * 1024 + int(std::rint(magnitude * per_unit));
  return u16((bits >> 16 & 0x8000) | code);
}

template <gg::Dtype TYPE>
void decode_as(const char *chunk, float *to, size_t step) {
  u32 words[4];
  memcpy(words, chunk, sizeof words);
  const int in_word = per_register(TYPE);
  for (int i = 0; i < 4 * in_word; i++)
    to[i * step] = decode(TYPE, words[i / in_word], i % in_word);
}

// Hopper lines 32 FP8 products and the sum up with the largest of them, and keeps 13 bits after its
// point: the figure that published measurements give.
void add_fp8_products(float *sums, const Panel &a, int row, const Panel &b, int n) {
  std::array<float, 256> largest, per_unit;
  std::array<int, 256> units{};
  for (int column = 0; column < n; column++)
    largest[column] = std::max(std::fabs(sums[column]), 0x1p-60F);
  for (int k = 0; k < 32; k++)
    for (int column = 0; column < n; column++)
      largest[column] = std::max(largest[column], std::fabs(a[k][row] * b[k][column]));
  std::array<float, 256> exact;
  for (int column = 0; column < n; column++) {
    per_unit[column] = 0x1p13F / gg::as_float(gg::as_bits(largest[column]) & 0x7F800000);
    exact[column] = sums[column];
  }
  for (int k = 0; k <= 32; k++)
    for (int column = 0; column < n; column++) {
      const float term = k < 32 ? a[k][row] * b[k][column] : sums[column],
                  scaled = term * per_unit[column];
      exact[column] += k < 32 ? term : 0;
      units[column] += int(std::isnan(scaled) ? 0 : scaled);
    }
  for (int column = 0; column < n; column++)
    sums[column] =
        std::isfinite(exact[column]) ? float(units[column]) / per_unit[column] : exact[column];
}

template <int DEPTH>
void add_float_products(float *__restrict sums, const Panel &a, int row, const Panel &b, int n) {
  for (int column = 0; column < n; column++) {
    float sum = sums[column];
    for (int k = 0; k < DEPTH; k++)
      sum += a[k][row] * b[k][column];
    sums[column] = sum;
  }
}

void add_integer_products(float *sums, const Panel &a, int row, const Panel &b, int n) {
  for (int column = 0; column < n; column++) {
    float exact = 0;
    for (int k = 0; k < 32; k++)
      exact += a[k][row] * b[k][column];
    add_product(gg::I8, sums[column], exact);
  }
}

} // namespace

float model::decode(gg::Dtype type, u32 word, int i) {
  if (type == gg::F32)
    return gg::as_float(word & ~0x1FFFU);
  if (type == gg::I8)
    return int8_t(word >> 8 * i);
  if (gg::is_fp8(type))
    return gg::f16_to_float(u16(gg::fp8_to_f16(type, word >> 8 * i & 0xFF)));
  const u16 bits = u16(word >> 16 * i);
  return type == gg::BF16 ? gg::as_float(u32(bits) << 16) : gg::f16_to_float(bits);
}

void model::decode_chunk(gg::Dtype type, const char *chunk, float *to, size_t step) {
  const auto decoder = type == gg::BF16   ? decode_as<gg::BF16>
                       : type == gg::F16  ? decode_as<gg::F16>
                       : type == gg::F32  ? decode_as<gg::F32>
                       : type == gg::I8   ? decode_as<gg::I8>
                       : type == gg::E4M3 ? decode_as<gg::E4M3>
                                          : decode_as<gg::E5M2>;
  decoder(chunk, to, step);
}

void model::add_products(gg::Dtype type, float *sums, const Panel &a, int row, const Panel &b,
                         int n) {
  (type == gg::I8     ? add_integer_products
   : gg::is_fp8(type) ? add_fp8_products
   : type == gg::F32  ? add_float_products<8>
                      : add_float_products<16>)(sums, a, row, b, n);
}

float gg::f16_to_float(u16 bits) {
  const u32 sign = u32(bits & 0x8000) << 16, rest = u32(bits & 0x7FFF) << 13;
  return as_float(
      sign | ((bits & 0x7C00) == 0x7C00 ? rest | 0x7F800000 : as_bits(as_float(rest) * 0x1p112F)));
}

gg::u32 gg::pack(int dtype, float low, float high) {
  return encode(dtype, low) | u32(encode(dtype, high)) << 16;
}

// Kernels use it only where FP32 holds the result exactly, so it is rounded once here too.
gg::u32 gg::twin::fma_pairs(Dtype type, u32 a, u32 b, u32 c) {
  const auto half = [=](int i) {
    return std::fma(decode(type, a, i), decode(type, b, i), decode(type, c, i));
  };
  return pack(type, half(0), half(1));
}

gg::u32 gg::fp8_to_f16(int dtype, u16 pair) {
  static const auto e4m3 = [] {
    std::array<u16, 256> table{};
    for (u32 code = 0; code < table.size(); code++)
      table[code] = encode(F16, 256 * f16_to_float(u16(e4m3_over_256(code << 8))));
    return table;
  }();
  const u32 low = pair & 0xFF, high = pair >> 8;
  return dtype == E5M2 ? low << 8 | high << 24 : e4m3[low] | u32(e4m3[high]) << 16;
}
