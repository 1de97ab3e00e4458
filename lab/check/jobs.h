/* The tester's work on single elements, written once for the host and the GPU. It shares no code
 * with the templates. Where it is compiled as CUDA it is C++, so it keeps to what both languages
 * take. */
#ifndef GEMMGEN_LAB_CHECK_JOBS_H
#define GEMMGEN_LAB_CHECK_JOBS_H

#include "gen/spec/expr.h"
#include "lab/check/formats.h"

/* A tensor by its logical coordinates. A stride of 0 repeats it along that side. */
typedef struct View {
  char *data;
  int dtype;
  int64_t batches, rows, columns;
  int64_t batch_stride, row_stride, column_stride;
} View;

typedef enum Data {
  DATA_INTEGERS,
  DATA_NORMAL,
  DATA_WITH_NAN_AND_INF,
  DATA_SCALES,
  DATA_NAN,
  /* For views of bytes. */
  DATA_EXPONENTS,
  DATA_ZERO_POINTS
} Data;

/* One scale serves 2^line_shift rows of A or columns of B, and 128 values of k. */
typedef struct Scales {
  View view; /* [line][block of K]; with no data, all are 1. */
  int line_shift;
} Scales;

/* Of a packed B, as [span][column]. */
typedef struct Spans {
  View scales, zero_points;
  int64_t length;
} Spans;

/* A part of D, in every batch. With a gate, each of its columns stands for two of the product. */
typedef struct Window {
  int64_t row, rows, column, columns;
} Window;

typedef struct ReferenceStep {
  int op;
  float params[2];
  View input;
  const Expr *expr;
} ReferenceStep;

typedef struct Tally {
  unsigned long long wrong, first_wrong, stray, fingerprint;
} Tally;

typedef enum JobKind {
  JOB_FILL,
  JOB_PRODUCT,
  JOB_EXPECT,
  JOB_COMPARE,
  JOB_SWEEP,
  JOB_KINDS
} JobKind;

typedef struct Job {
  View a, b, c, d; /* JOB_FILL and JOB_SWEEP act on `d`. */
  Scales a_scales, b_scales, d_scale;
  Spans spans;
  const int32_t *gather; /* For each row of D, the row of A, if they differ. */
  int data;              /* Data */
  uint64_t seed;

  Window window;
  int halves;
  int only_half; /* If not 0, the epilogue ends before the gate, in the first half or the second. */
  double *sums;  /* [batch][row][half][column] of the window. */
  float *magnitudes;  /* The sums of |a||b|. */
  const float *rival; /* If set, cuBLAS's sums, [batch][M][N], which replace `sums`. */
  double sum_error;   /* As a share of the magnitude. */
  double alpha, beta;
  ReferenceStep steps[GEMMGEN_MAX_STEPS];
  int step_count, gate_step;
  View inputs[GEMMGEN_MAX_INPUTS];
  float *bounds; /* For each output its least and greatest right value; both NaN if NaN is right. In
                    I32, two parts of the one right value. */
  Tally *tally;
} Job;

JOB_FUNCTION char *view_address(const View *view, int64_t batch, int64_t row, int64_t column) {
  return view->data +
         (batch * view->batch_stride + row * view->row_stride + column * view->column_stride) *
             bytes_of(view->dtype);
}

JOB_FUNCTION float view_at(const View *view, int64_t batch, int64_t row, int64_t column) {
  return decode_element(view->dtype, view_address(view, batch, row, column));
}

JOB_FUNCTION float scale_of(const Scales *scales, int64_t batch, int64_t line, int64_t k) {
  return scales->view.data ? view_at(&scales->view, batch, line >> scales->line_shift, k / 128) : 1;
}

/* The tester's scales are powers of two, so these are exact. */
JOB_FUNCTION float a_at(const Job *job, int64_t batch, int64_t row, int64_t k) {
  if (job->gather)
    row = job->gather[row] < 0             ? 0
          : job->gather[row] < job->a.rows ? job->gather[row]
                                           : job->a.rows - 1;
  return view_at(&job->a, batch, row, k) * scale_of(&job->a_scales, batch, row, k);
}

JOB_FUNCTION int byte_at(const View *view, int64_t batch, int64_t row, int64_t column) {
  return *(const uint8_t *)view_address(view, batch, row, column);
}

JOB_FUNCTION float packed_at(const Job *job, int64_t batch, int64_t k, int64_t column) {
  /* The values of k in a word's nibbles, less twice the word's place among four. */
  const int order[] = {0, 8, 16, 24, 1, 9, 17, 25}, word = (int)(k % 8 / 2);
  int nibble = 0;
  while (order[nibble] + 2 * word != k % 32)
    nibble++;
  const int code =
      byte_at(&job->b, batch, k / 32 * 16 + 4L * word + nibble / 2, column) >> nibble % 2 * 4 & 15;
  const Spans *spans = &job->spans;
  const int64_t span = spans->length ? k / spans->length : 0;
  if (job->b.dtype == GEMMGEN_MXFP4)
    return round_to(job->a.dtype, decode_mxfp4(code, byte_at(&spans->scales, batch, span, column)));
  const int zero = spans->zero_points.data ? byte_at(&spans->zero_points, batch, span, column) : 8;
  return round_to(job->a.dtype,
                  (double)(code - zero) * view_at(&spans->scales, batch, span, column));
}

JOB_FUNCTION float b_at(const Job *job, int64_t batch, int64_t k, int64_t column) {
  return (has_nibbles(job->b.dtype) ? packed_at(job, batch, k, column)
                                    : view_at(&job->b, batch, k, column)) *
         scale_of(&job->b_scales, batch, column, k);
}

/* SplitMix64's finaliser. */
JOB_FUNCTION uint64_t scramble(uint64_t x) {
  x += 0x9E3779B97F4A7C15U;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
  x = (x ^ x >> 27) * 0x94D049BB133111EBU;
  return x ^ x >> 31;
}

JOB_FUNCTION uint8_t draw_byte(const Job *job, uint64_t random) {
  return (uint8_t)(job->data == DATA_NAN                                      ? 255
                   : job->data == DATA_EXPONENTS                              ? 125 + random % 5
                   : job->data == DATA_ZERO_POINTS                            ? random % 16
                   : job->data == DATA_INTEGERS && !has_nibbles(job->d.dtype) ? random % 7 - 3
                                                                              : random);
}

JOB_FUNCTION void fill_element(const Job *job, int64_t index) {
  const View *view = &job->d;
  /* Walk in memory order, which a GPU needs for speed. */
  const bool by_rows = view->column_stride <= 1;
  const int64_t inner = by_rows ? view->columns : view->rows,
                outer = by_rows ? view->rows : view->columns;
  const int64_t i = index % inner, o = index / inner % outer, batch = index / inner / outer;
  const uint64_t random = scramble(scramble(job->seed) + (uint64_t)index);
  char *address = view_address(view, batch, by_rows ? o : i, by_rows ? i : o);
  if (view->dtype == GEMMGEN_I8 || has_nibbles(view->dtype)) {
    *(uint8_t *)address = draw_byte(job, random);
    return;
  }
  const float u = (float)((random >> 40) + 1) / (1 << 24),
              v = (float)(random & 0xFFFFFF) / (1 << 24);
  float value = job->data == DATA_NAN        ? NAN
                : job->data == DATA_SCALES   ? (float)(1 << random % 5) / 4
                : job->data == DATA_INTEGERS ? (float)(random % 7) - 3
                                             : sqrtf(-2 * logf(u)) * cosf(6.2831853F * v);
  /* About three in a matrix, so that most outputs stay finite and a stray NaN shows. */
  if (job->data == DATA_WITH_NAN_AND_INF && scramble(random) % (uint64_t)(inner * outer + 12) < 3)
    value = random % 3 == 0 ? NAN : random % 3 == 1 ? INFINITY : -INFINITY;
  encode_element(view->dtype, address, value);
}

/* The column of the product that a window's column `j` of `halves * columns` stands for. */
JOB_FUNCTION int64_t product_column(const Job *job, int64_t j) {
  return job->window.column + j % job->window.columns + j / job->window.columns * job->d.columns;
}

JOB_FUNCTION void tally_add(unsigned long long *counter, unsigned long long amount) {
#ifdef __CUDACC__
  atomicAdd(counter, amount);
#else
  *counter += amount;
#endif
}

/* Returns its share of the fingerprint. Poisons the output again, for JOB_SWEEP and the next run.
 */
JOB_FUNCTION uint64_t compare_element(const Job *job, int64_t index) {
  const Window *window = &job->window;
  char *address = view_address(&job->d, index / window->columns / window->rows,
                               window->row + index / window->columns % window->rows,
                               window->column + index % window->columns);
  const float got = decode_element(job->d.dtype, address), low = job->bounds[2 * index],
              high = job->bounds[2 * index + 1];
  const bool anything_goes = low == -INFINITY && high == INFINITY;
  const int bytes = bytes_of(job->d.dtype);
  if (!(job->d.dtype == GEMMGEN_I32
            ? *(const int32_t *)address == (isnan(low) ? -1 : (double)low + high)
        : isnan(low) ? isnan(got)
                     : anything_goes || (got >= low && got <= high))) {
    tally_add(&job->tally->wrong, 1);
#ifdef __CUDACC__
    atomicMin(&job->tally->first_wrong, (unsigned long long)index);
#else
    if ((unsigned long long)index < job->tally->first_wrong)
      job->tally->first_wrong = (unsigned long long)index;
#endif
    return 0;
  }
  memset(address, 0xFF, (size_t)bytes);
  return scramble((uint64_t)index << 32 ^ (isnan(got) ? 0 : float_to_bits(got)));
}

JOB_FUNCTION void sweep_element(const Job *job, int64_t index) {
  if (((const uint16_t *)job->d.data)[index] != UINT16_MAX)
    tally_add(&job->tally->stray, 1);
}

#endif
