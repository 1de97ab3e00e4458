// Reading the scales of A and B. A missing scale is 1.
#pragma once

#include "gemmgen/copy.cuh"
#include "gemmgen/weights.cuh"

namespace gg {

GG_DEVICE float scale_at(const float *scale) { return scale ? load_global<float>(scale) : 1.0F; }

// The scales of A's rows or of B's columns. Lines from `end` on get the last one's.
class LineScales {
  const float *first;
  int last;

public:
  GG_DEVICE LineScales(const gemmgen_args &args, bool of_b, int batch, int end)
      : first(static_cast<const float *>(args.scales[of_b].lines.data)), last(end - 1) {
    if (first)
      first += batch * args.scales[of_b].lines.batch_stride;
  }

  GG_DEVICE float at(int line) const {
    return first ? load_global<float>(first + smaller(line, last)) : 1.0F;
  }

  // A whole warp calls this before its product, so that the finish does not wait for L2.
  GG_DEVICE void prefetch(int line, int count) const {
    const int ahead = int(threadIdx.x % 32) * 32;
    if (first && ahead < count + 32)
      prefetch_to_l1(first + smaller(line + ahead, last));
  }
};

// The first block scale of a row of A or a column of B, or null. Lines beyond the matrix get the
// last one's.
template <class Index>
GG_DEVICE const float *block_scales_of(const gemmgen_args &args, bool of_b, Index batch, Index line,
                                       Index lines) {
  const gemmgen_block_scales &scales = args.scales[of_b].blocks;
  return !scales.data ? nullptr
                      : scales.data + batch * scales.batch_stride +
                            smaller<Index>(line, lines - 1) / (of_b ? GEMMGEN_SCALE_BLOCK : 1) *
                                scales.line_stride;
}

// The block scales along one line. Values of k beyond the matrix get the last one's scale.
class BlockScales {
  const gemmgen_block_scales &scales;
  const float *first;

public:
  template <class Index>
  GG_DEVICE BlockScales(const gemmgen_args &args, bool of_b, Index batch, Index line, Index lines)
      : scales(args.scales[of_b].blocks), first(block_scales_of(args, of_b, batch, line, lines)) {}

  template <class Index>
  GG_DEVICE float at(Index k, Index k_end) const {
    return first ? load_global<float>(first + smaller<Index>(k, k_end - 1) / GEMMGEN_SCALE_BLOCK *
                                                  scales.k_stride)
                 : 1.0F;
  }
};

// A DirectLine that also takes quantised types, and applies the scales along K as it reads.
struct ScaledLine {
  const gemmgen_args &args;
  const char *first;
  i64 step, first_span;
  int dtype;
  BlockScales scales;

  template <class Index>
  GG_DEVICE ScaledLine(const gemmgen_args &call, bool of_b, int type, bool k_major, Index batch,
                       Index index, bool inside)
      : args(call), dtype(type), scales(args, of_b, batch, inside ? index : 0, index + 1) {
    const gemmgen_operand &operand = of_b ? args.b : args.a;
    const i64 line = inside ? index : 0;
    first = element_address(operand, operand.bytes, batch, k_major ? line : 0, k_major ? 0 : line);
    step = (k_major ? 1 : operand.ld) * operand.bytes;
    first_span = batch * args.spans.batch_stride + line;
  }

  GG_DEVICE int integer_at(i64 k) const { return load_global<signed char>(first + k * step); }

  GG_DEVICE float packed_at(i64 k) const {
    const auto read = dtype == MXFP4 ? packed_weight<MXFP4, BF16>(args.spans, first, first_span, k)
                      : args.a.dtype == BF16
                          ? packed_weight<INT4, BF16>(args.spans, first, first_span, k)
                          : packed_weight<INT4, F16>(args.spans, first, first_span, k);
    return widen(args.a.dtype, read);
  }

  GG_DEVICE float at(i64 k) const {
    const char *address = first + (is_packed(dtype) ? 0 : k * step);
    const float value = dtype == F32       ? load_global<float>(address)
                        : is_packed(dtype) ? packed_at(k)
                        : dtype == I8      ? float(integer_at(k))
                        : is_fp8(dtype)
                            ? f16_to_float(u16(fp8_to_f16(dtype, load_global<u8>(address))))
                            : widen(dtype, load_global<u16>(address));
    return multiply(value, scales.at(k, k + 1));
  }
};

} // namespace gg
