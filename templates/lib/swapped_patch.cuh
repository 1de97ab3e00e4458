// A Patch of a swapped wgmma's sums. Of every group of 8 rows, a thread has two adjacent rows in
// two columns that are 8 apart. A kernel has few registers to spare, so one pointer walks down the
// rows.
#pragma once

#include "gemmgen/sums.cuh"

namespace gg {

// Some groups of 8 rows.
struct Groups {
  int first, end;

  GG_DEVICE bool has(int group) const { return group >= first && group < end; }

  // For a test that costs less than an instruction a group. There are at most 32 in a word.
  GG_DEVICE u32 bits_from(int group) const {
    const int low = clamp_count(first - group, 32), high = clamp_count(end - group, 32);
    return u32((u64(1) << high) - (u64(1) << smaller(low, high)));
  }
};

// The condition, in a form that makes the compiler put the code under it after its `else`. A launch
// brings only a kernel's first 64 KiB into the caches. Each line beyond those comes from DRAM when
// it is first run, and inside a model that costs a small product half of its time.
GG_DEVICE bool placed_last(bool condition) {
  u32 opposite = !condition;
  keep(opposite);
  return opposite == 0;
}

// An element of an input per column, or 0 from `end` on.
GG_DEVICE u32 bits_in_vector(const gemmgen_operand &vector, int batch, int column, int end) {
  const char *address = element_address(vector, vector.bytes, batch, 0, column);
  return vector.dtype == F32 ? load_global_if<u32>(column < end, address)
                             : load_global_if<u16>(column < end, address);
}

// The base holds the values, in the order [group][column][row], and knows nothing of their places.
template <int GROUPS>
struct SwappedPatch : private Patch<1, 1, 1, 1, 4 * GROUPS> {
  using Base = Patch<1, 1, 1, 1, 4 * GROUPS>;
  using Base::map, Base::SIZE, Base::take, Base::value;
  using typename Base::Values;

  int batch, row, column, rows_inside, columns_inside;

  GG_DEVICE void place(int at_batch, int at_row, int at_column, int rows, int columns) {
    batch = at_batch;
    row = at_row;
    column = at_column;
    rows_inside = rows - at_row;
    columns_inside = columns - at_column;
  }

  GG_DEVICE void gather(const gemmgen_operand &operand, Values &to) const {
    if (operand.dtype == F32) {
      gather_bits<u32>(operand, to);
      return;
    }
    gather_bits<u16>(operand, to);
#pragma unroll
    for (float &each : to)
      each = widen(operand.dtype == BF16 ? BF16 : F16, as_bits(each));
  }

  GG_DEVICE void gather_floats(const gemmgen_operand &operand, Values &to) const {
    gather_bits<u32>(operand, to);
  }

  GG_DEVICE void gather_input(const gemmgen_args &args, int slot, Values &to) const {
    const gemmgen_operand &input = args.operands[slot];
    if (slot != args.vector_step) {
      gather(input, to);
      return;
    }
    const int end = column + columns_inside;
    const u32 bits[] = {bits_in_vector(input, batch, column, end),
                        bits_in_vector(input, batch, column + 8, end)};
#pragma unroll
    for (int i = 0; i < SIZE; ++i)
      to[i] = widen(input.dtype, bits[i / 2 % 2]);
  }

  // A warp's FP32 values fill whole sectors as they lie, so they need no staging.
  GG_DEVICE void store_floats(const gemmgen_operand &operand, Groups wanted) const {
    for_each_place<4>(operand, [&](int i, const char *address, bool inside) {
      if (inside && wanted.has(i / 4))
        store_global(const_cast<char *>(address), value[i]);
    });
  }

  // The second outputs. A whole warp calls these, on a piece that starts at a multiple of its size.

  GG_DEVICE void store(const gemmgen_operand &operand, int dtype) const {
    const int lane = int(threadIdx.x % 32), warp_column = column - lane / 4;
    if (dtype == F32) {
      store_floats(operand, {0, GROUPS});
    } else if (!operand.aligned || warp_column % 2 || columns_inside + lane / 4 < 16) {
      for_each_place<2>(operand, [&](int i, const char *address, bool inside) {
        if (inside)
          store_global(const_cast<char *>(address), u16(pack(dtype, value[i], 0)));
      });
    } else if (dtype == BF16) {
      store_sectors<BF16>(operand);
    } else {
      store_sectors<F16>(operand);
    }
  }

  // `partials` is [M / (8 * GROUPS), N].
  GG_DEVICE void put_column_sums(const gemmgen_operand &partials) const {
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      float sum = 0;
#pragma unroll
      for (int i = 0; i < 2 * GROUPS; ++i)
        sum = add(sum, inside_or_zero(i / 2 * 4 + 2 * side + i % 2));
      sum = add_across_lanes<1, 2>(sum);
      if (threadIdx.x % 4 == 0 && rows_inside > 0 && 8 * side < columns_inside)
        store_global(element_address(partials, 4, batch, row / (8 * GROUPS), column + 8 * side),
                     sum);
    }
  }

  // `partials` is [N / 16, M].
  GG_DEVICE void put_row_sums(const gemmgen_operand &partials) const {
#pragma unroll
    for (int i = 0; i < 2 * GROUPS; ++i) {
      const int first = i / 2 * 4 + i % 2, down = i / 2 * 8 + i % 2;
      const float sum =
          add_across_lanes<4, 16>(add(inside_or_zero(first), inside_or_zero(first + 2)));
      if (threadIdx.x % 32 < 4 && down < rows_inside && columns_inside > 0)
        store_global(element_address(partials, 4, batch, column / 16, row + down), sum);
    }
  }

private:
  GG_DEVICE float inside_or_zero(int i) const {
    return i / 4 * 8 + i % 2 < rows_inside && i / 2 % 2 * 8 < columns_inside ? value[i] : 0.0F;
  }

  // A thread pairs its two columns, so that after the turn eight lanes have all 16 of one row.
  template <Dtype TYPE>
  GG_DEVICE void store_sectors(const gemmgen_operand &operand) const {
    u32 lane = threadIdx.x % 32;
    keep(lane); // There are no registers for what the compiler would work out once.
    const int down = int(lane / 8 * 2 - lane % 4 * 2);
    char *address =
        element_address(operand, 2, batch, row + down, column - int(lane / 4)) + lane % 8 * 4;
#pragma unroll
    for (int i = 0; i < 2 * GROUPS; ++i) {
      const int first = i / 2 * 4 + i % 2;
      const u32 pair = transpose_matrix(pack(TYPE, value[first], value[first + 2]));
      if (down + i / 2 * 8 + i % 2 < rows_inside)
        store_global(address, pair);
      address += (i % 2 ? 14 : 2) * operand.ld;
    }
  }

  template <int BYTES, class Visit>
  GG_DEVICE void for_each_place(const gemmgen_operand &operand, Visit visit) const {
    // In a transposed problem, D and the inputs are marked as column-major.
    const i64 down = BYTES * (operand.column_major ? operand.column_step : operand.ld);
    const i64 across = BYTES * (operand.column_major ? operand.ld : operand.column_step);
    const char *address =
        element_address(operand, BYTES, batch, 0, 0) + row * down + column * across;
#pragma unroll
    for (int i = 0; i < 2 * GROUPS; ++i) {
      const int group = i / 2, first = 4 * group + i % 2;
      const bool inside = 8 * group + i % 2 < rows_inside;
      keep(address);
      visit(first, address, inside && columns_inside > 0);
      visit(first + 2, address + 8 * across, inside && columns_inside > 8);
      address += i % 2 ? 7 * down : down;
    }
  }

  template <class Bits>
  GG_DEVICE void gather_bits(const gemmgen_operand &operand, Values &to) const {
    for_each_place<sizeof(Bits)>(operand, [&](int i, const char *address, bool inside) {
      to[i] = as_float(load_global_if<Bits>(inside, address));
    });
  }
};

// A warp's part of a 16-bit matrix input, for one SwappedPatch. It is read along the rows, a piece
// ahead of its use, and turned in the registers.
template <Dtype TYPE, int GROUPS>
struct MatrixAhead {
  const gemmgen_operand &matrix;
  int batch, column, end_row, end_column;
  u32 pairs[2 * GROUPS];

  GG_DEVICE void read(int first_row) {
    u32 lane = threadIdx.x % 32;
    keep(lane); // There are no registers for what the compiler would work out once.
    const int row = first_row + int(lane / 4);
    const char *pair = element_address(matrix, 2, batch, row, column) + lane % 4 * 4;
#pragma unroll
    for (int group = 0; group < GROUPS; ++group, pair += 16 * matrix.ld)
#pragma unroll
      for (int half = 0; half < 2; ++half)
        pairs[2 * group + half] = load_global_if<u32>(
            row + 8 * group < end_row && column + 8 * half < end_column, pair, 16 * half);
  }

  GG_DEVICE void take(float (&to)[4 * GROUPS]) const {
#pragma unroll
    for (int i = 0; i < 2 * GROUPS; ++i) {
      const u32 pair = transpose_matrix(pairs[i]);
      to[2 * i] = widen(TYPE, pair & 0xFFFF);
      to[2 * i + 1] = widen(TYPE, pair >> 16);
    }
  }

  GG_DEVICE void add_to(float *values) const {
    float mine[4 * GROUPS];
    take(mine);
#pragma unroll
    for (int i = 0; i < 4 * GROUPS; ++i)
      values[i] = add(values[i], mine[i]);
  }
};

} // namespace gg
