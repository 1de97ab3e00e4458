// The lab's own kernels: the tester's jobs, and the helpers of the bench's rival.
#include "lab/bench/elementwise.h"
#include "lab/check/reference.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define FOR_EACH_INDEX(index, count)                                                               \
  for (int64_t index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; (index) < (count);          \
       (index) += int64_t(gridDim.x) * blockDim.x)

extern "C" __global__ void fill(const __grid_constant__ Job job, int64_t count) {
  FOR_EACH_INDEX(i, count) { fill_element(&job, i); }
}

extern "C" __global__ void expect(const __grid_constant__ Job job, int64_t count) {
  FOR_EACH_INDEX(i, count) { expect_element(&job, i); }
}

extern "C" __global__ void compare(const __grid_constant__ Job job, int64_t count) {
  uint64_t fingerprint = 0;
  FOR_EACH_INDEX(i, count) { fingerprint += compare_element(&job, i); }
  tally_add(&job.tally->fingerprint, fingerprint);
}

extern "C" __global__ void sweep(const __grid_constant__ Job job, int64_t count) {
  FOR_EACH_INDEX(i, count) { sweep_element(&job, i); }
}

// The FP64 product, in 64x64 tiles of 16x16 threads, so that even the largest shapes are checked
// whole.
extern "C" __global__ void product(const __grid_constant__ Job job, int64_t) {
  constexpr int TILE = 64, DEPTH = 16;
  __shared__ float a[DEPTH][TILE + 1], b[DEPTH][TILE + 1];
  const int64_t rows = job.window.rows, width = job.halves * job.window.columns,
                depth = job.a.columns;
  const int64_t tiles_m = (rows + TILE - 1) / TILE, tiles_n = (width + TILE - 1) / TILE;
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  for (int64_t tile = blockIdx.x; tile < job.d.batches * tiles_m * tiles_n; tile += gridDim.x) {
    const int64_t batch = tile / tiles_n / tiles_m, row = tile / tiles_n % tiles_m * TILE + y,
                  first = tile % tiles_n * TILE;
    double sums[4][4] = {};
    float magnitudes[4][4] = {};
    int64_t columns[4];
    for (int i = 0; i < 4; i++)
      columns[i] = product_column(&job, first + y + 16 * i);
    for (int64_t k = x; k - x < depth; k += DEPTH) {
      for (int i = 0; i < 4; i++) {
        a[x][y + 16 * i] = k < depth && row + 16 * i < rows
                               ? a_at(&job, batch, job.window.row + row + 16 * i, k)
                               : 0;
        b[x][y + 16 * i] =
            k < depth && first + y + 16 * i < width ? b_at(&job, batch, k, columns[i]) : 0;
      }
      __syncthreads();
      for (int step = 0; step < DEPTH; step++)
        for (int i = 0; i < 4; i++)
          for (int j = 0; j < 4; j++) {
            sums[i][j] += double(a[step][y + 16 * i]) * b[step][x + 16 * j];
            magnitudes[i][j] += fabsf(a[step][y + 16 * i]) * fabsf(b[step][x + 16 * j]);
          }
      __syncthreads();
    }
    for (int i = 0; i < 4; i++)
      for (int j = 0; j < 4; j++)
        if (row + 16 * i < rows && first + x + 16 * j < width) {
          const int64_t at = (batch * rows + row + 16 * i) * width + first + x + 16 * j;
          job.sums[at] = sums[i][j];
          job.magnitudes[at] = magnitudes[i][j];
        }
  }
}

// The least that a GEMM must do with its weights.
extern "C" __global__ void read_only(const uint4 *data, int64_t count, unsigned *never_written) {
  constexpr int IN_FLIGHT = 4;
  unsigned bits = 0;
  FOR_EACH_INDEX(i, count / IN_FLIGHT) {
#pragma unroll
    for (int j = 0; j < IN_FLIGHT; j++) {
      const uint4 chunk = __ldcs(data + j * (count / IN_FLIGHT) + i);
      bits ^= chunk.x ^ chunk.y ^ chunk.z ^ chunk.w;
    }
  }
  if (bits == 0x12345678 && never_written)
    *never_written = bits;
}

namespace {

template <class T, int N>
struct alignas(sizeof(T) * N) Run {
  T at[N];
};

template <class T, int N>
__device__ void load_run(const void *base, int64_t index, float (&to)[N]) {
  const auto run = *reinterpret_cast<const Run<T, N> *>(static_cast<const T *>(base) + index);
#pragma unroll
  for (int i = 0; i < N; i++)
    to[i] = float(run.at[i]);
}

__device__ float fast_sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }
__device__ float fast_gelu(float x) {
  return x * fast_sigmoid(x * (1.5957691F + 0.0713548F * x * x));
}

template <class T, int N>
__device__ void apply_steps(const Elementwise &work, int first, int end, int64_t row,
                            int64_t column, int64_t width, float (&x)[N]) {
#define EACH(value)                                                                                \
  _Pragma("unroll") for (int i = 0; i < N; i++) x[i] = (value);                                    \
  break
  for (int s = first; s < end; s++) {
    const gemmgen_step &step = work.steps[s];
    float in[N] = {};
    if (step.op == GEMMGEN_SCALE_ROWS)
      in[0] = float(static_cast<const T *>(step.input.data)[row]);
    else if (step.input.data)
      load_run<T>(step.input.data, step.op == GEMMGEN_RESIDUAL ? row * width + column : column, in);
    switch (step.op) {
    case GEMMGEN_BIAS:
    case GEMMGEN_RESIDUAL:
      EACH(x[i] + in[i]);
    case GEMMGEN_SCALE_COLUMNS:
      EACH(x[i] * in[i]);
    case GEMMGEN_SCALE_ROWS:
      EACH(x[i] * in[0]);
    case GEMMGEN_SCALE:
      EACH(x[i] * step.params[0]);
    case GEMMGEN_RELU:
      EACH(fmaxf(x[i], 0));
    case GEMMGEN_LEAKY_RELU:
      EACH(x[i] < 0 ? x[i] * step.params[0] : x[i]);
    case GEMMGEN_CLAMP:
      EACH(fminf(fmaxf(x[i], step.params[0]), step.params[1]));
    case GEMMGEN_GELU_TANH:
      EACH(fast_gelu(x[i]));
    case GEMMGEN_GELU_ERF:
      EACH(0.5F * x[i] * (1 + erff(x[i] * 0.70710678F)));
    case GEMMGEN_SILU:
      EACH(x[i] * fast_sigmoid(x[i]));
    case GEMMGEN_SIGMOID:
      EACH(fast_sigmoid(x[i]));
    default:
      EACH(2 * fast_sigmoid(2 * x[i]) - 1);
    }
  }
#undef EACH
}

template <class T, int N>
__device__ void run_elementwise(const Elementwise &work) {
  const bool gated = work.gate_step < work.step_count;
  const int64_t width = gated ? work.columns / 2 : work.columns;
  const unsigned runs = unsigned(width / N), blocks_per_row = (runs + blockDim.x - 1) / blockDim.x;
  const int64_t row = blockIdx.x / blocks_per_row,
                column = int64_t(blockIdx.x % blocks_per_row * blockDim.x + threadIdx.x) * N;
  if (column >= width)
    return;
  float x[N], up[N];
  load_run<T>(work.from, row * work.columns + column, x);
  if (gated)
    load_run<T>(work.from, row * work.columns + width + column, up);
  apply_steps<T>(work, 0, work.gate_step, row, column, work.columns, x);
  if (gated) {
    apply_steps<T>(work, 0, work.gate_step, row, width + column, work.columns, up);
#pragma unroll
    for (int i = 0; i < N; i++)
      x[i] = up[i] * (work.steps[work.gate_step].op == GEMMGEN_SWIGLU ? x[i] * fast_sigmoid(x[i])
                                                                      : fast_gelu(x[i]));
    apply_steps<T>(work, work.gate_step + 1, work.step_count, row, column, width, x);
  }
  Run<T, N> out;
#pragma unroll
  for (int i = 0; i < N; i++)
    out.at[i] = T(x[i]);
  *reinterpret_cast<Run<T, N> *>(static_cast<T *>(work.to) + row * width + column) = out;
}

template <class T>
__device__ void run_elementwise(const Elementwise &work) {
  if (work.run_length > 1)
    run_elementwise<T, 16 / sizeof(T)>(work);
  else
    run_elementwise<T, 1>(work);
}

} // namespace

extern "C" __global__ void elementwise(const __grid_constant__ Elementwise work) {
  if (work.dtype == GEMMGEN_BF16)
    run_elementwise<__nv_bfloat16>(work);
  else if (work.dtype == GEMMGEN_F16)
    run_elementwise<__half>(work);
  else
    run_elementwise<float>(work);
}
