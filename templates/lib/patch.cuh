// What a family hands the epilogue: a few of one thread's FP32 results, with their coordinates.
#pragma once

#include "gemmgen/layout.cuh"

namespace gg {

GG_DEVICE float widen(int dtype, u32 bits) {
  return dtype == F32    ? as_float(bits)
         : dtype == BF16 ? as_float(bits << 16)
                         : f16_to_float(u16(bits));
}

// What takes the place of alpha for sums of integers. Those travel as bits in floats, so that they
// share all their way with other sums, and an output in I32 keeps the bits.
struct IntegerFactor {
  float value;
  bool keeps_bits;
};

GG_DEVICE float multiply(IntegerFactor factor, float bits) {
  return factor.keeps_bits ? bits : multiply(factor.value, float(int(as_bits(bits))));
}
GG_DEVICE float multiply(IntegerFactor factor, i64 sum) {
  return factor.keeps_bits ? as_float(u32(sum)) : multiply(factor.value, float(sum));
}

// In each of ROWS rows, ROW_STEP apart, RUNS runs of LENGTH adjacent columns, RUN_STEP apart.
template <int ROWS, int ROW_STEP, int RUNS, int RUN_STEP, int LENGTH>
struct Patch {
  static constexpr int SIZE = ROWS * RUNS * LENGTH;
  static constexpr int HEIGHT = (ROWS - 1) * ROW_STEP + 1, WIDTH = (RUNS - 1) * RUN_STEP + LENGTH;
  using Values = float[SIZE];

  Values value; // [run][row][column of the run], which is the tensor cores' order
  i64 batch, row, column;
  int rows_inside, columns_inside;

  static GG_DEVICE int row_of(int i) { return i / LENGTH % ROWS * ROW_STEP; }
  static GG_DEVICE int column_of(int i) { return i / (LENGTH * ROWS) * RUN_STEP + i % LENGTH; }
  GG_DEVICE bool is_inside(int i) const {
    return row_of(i) < rows_inside && column_of(i) < columns_inside;
  }

  template <class Index>
  GG_DEVICE void place(Index at_batch, Index at_row, Index at_column, Index rows, Index columns) {
    batch = at_batch;
    row = at_row;
    column = at_column;
    rows_inside = count_inside(at_row, rows, HEIGHT);
    columns_inside = count_inside(at_column, columns, WIDTH);
  }

  // For a patch that is known to lie wholly inside.
  GG_DEVICE void place_inside(i64 at_batch, i64 at_row, i64 at_column) {
    batch = at_batch;
    row = at_row;
    column = at_column;
    rows_inside = HEIGHT;
    columns_inside = WIDTH;
  }

  template <int FIRST, int COUNT>
  GG_DEVICE void take(const float (&sums)[COUNT]) {
#pragma unroll
    for (int i = 0; i < SIZE; ++i)
      value[i] = sums[FIRST + i];
  }

  // Takes alpha times SIZE of the sums.
  template <int FIRST, int COUNT, class Sum, class Factor>
  GG_DEVICE void take(const Sum (&sums)[COUNT], Factor alpha) {
#pragma unroll
    for (int i = 0; i < SIZE; ++i)
      value[i] = multiply(alpha, sums[FIRST + i]);
  }

  // value[i] = function(value[i], others[i]...)
  template <class Function, class... Others>
  GG_DEVICE void map(Function function, const Others &...others) {
#pragma unroll
    for (int i = 0; i < SIZE; ++i)
      value[i] = function(value[i], others[i]...);
  }

  // The operand's elements at this patch's places; 0 outside the matrix.
  GG_DEVICE void gather(const gemmgen_operand &operand, Values &to) const {
    if (operand.dtype == F32) {
      gather_bits<u32>(operand, to);
      return;
    }
    gather_bits<u16>(operand, to);
    if (operand.dtype == BF16)
      widen_all(BF16, to);
    else
      widen_all(F16, to);
  }

  GG_DEVICE void gather_floats(const gemmgen_operand &operand, Values &to) const {
    gather_bits<u32>(operand, to);
  }

  // A family that has fetched some input ahead hides this with a version of its own.
  GG_DEVICE void gather_input(const gemmgen_args &args, int slot, Values &to) const {
    gather(args.operands[slot], to);
  }

  // Rounds the values to `dtype` and writes those that are inside the matrix.
  GG_DEVICE void store(const gemmgen_operand &operand, int dtype) const {
    if (dtype == F32)
      store_as<u32>(operand, dtype);
    else
      store_as<u16>(operand, dtype);
  }

  // The same for kernels with scales, whose output may also be FP8 or the bits of integers.
  GG_DEVICE void store_scaled(const gemmgen_operand &operand, int dtype) const {
    if (is_fp8(dtype))
      store_as<u8>(operand, dtype);
    else
      store(operand, dtype == I32 ? F32 : dtype);
  }

  GG_DEVICE bool moves_whole_runs(const gemmgen_operand &operand) const {
    return operand.aligned && columns_inside == WIDTH && column % LENGTH == 0;
  }

private:
  template <class Bits>
  GG_DEVICE void gather_bits(const gemmgen_operand &operand, Values &to) const {
    const char *first =
        element_address(operand, sizeof(Bits), batch, row, column * operand.column_step);
    const i64 row_bytes = operand.ld * i64(sizeof(Bits));
    if (moves_whole_runs(operand) && rows_inside == HEIGHT) {
#pragma unroll
      for (int i = 0; i < SIZE; i += LENGTH) {
        const auto run = load_global<Vector<Bits, LENGTH>>(first + row_of(i) * row_bytes +
                                                           column_of(i) * sizeof(Bits));
#pragma unroll
        for (int j = 0; j < LENGTH; ++j)
          to[i + j] = as_float(run.at[j]);
      }
      return;
    }
    const int column_bytes = operand.column_step * int(sizeof(Bits));
#pragma unroll
    for (int i = 0; i < SIZE; ++i)
      to[i] = as_float(is_inside(i) ? load_global<Bits>(first + row_of(i) * row_bytes +
                                                        column_of(i) * column_bytes)
                                    : 0);
  }

  static GG_DEVICE void widen_all(int dtype, Values &values) {
#pragma unroll
    for (int i = 0; i < SIZE; ++i)
      values[i] = widen(dtype, as_bits(values[i]));
  }

  template <class Bits>
  GG_DEVICE void store_as(const gemmgen_operand &operand, int dtype) const {
    char *first = element_address(operand, sizeof(Bits), batch, row, column);
    const bool whole_runs = moves_whole_runs(operand);
#pragma unroll
    for (int i = 0; i < SIZE; i += LENGTH) {
      char *to = first + (row_of(i) * operand.ld + column_of(i)) * i64(sizeof(Bits));
      Vector<Bits, LENGTH> run;
#pragma unroll
      for (int j = 0; j < LENGTH; ++j)
        run.at[j] = Bits(sizeof(Bits) == 4   ? as_bits(value[i + j])
                         : sizeof(Bits) == 2 ? pack(dtype, value[i + j], 0)
                                             : pack_fp8(dtype, value[i + j], 0));
      if (whole_runs && row_of(i) < rows_inside) {
        store_global(to, run);
        continue;
      }
#pragma unroll
      for (int j = 0; j < LENGTH; ++j)
        if (is_inside(i + j))
          store_global(to + j * sizeof(Bits), run.at[j]);
    }
  }
};

// Asks for the part of an epilogue input that a tile will need, so that its latency passes during
// the product. Vectors are small enough for L1.
GG_DEVICE void prefetch_input(const gemmgen_operand &operand, i64 batch, i64 row, i64 column,
                              int rows, int columns, int thread, int threads) {
  const int lines =
      operand.column_step ? ceil_div(columns * operand.bytes, 128) : smaller(columns, 1);
  if (lines == 0)
    return;
  const int count = lines * (operand.ld ? rows : smaller(rows, 1));
#pragma unroll 1
  for (int i = thread; i < count; i += threads) {
    const char *line = element_address(operand, operand.bytes, batch, row + i / lines,
                                       column * operand.column_step) +
                       i % lines * 128;
    if (operand.ld && operand.column_step)
      prefetch_to_l2(line);
    else
      prefetch_to_l1(line);
  }
}

} // namespace gg
