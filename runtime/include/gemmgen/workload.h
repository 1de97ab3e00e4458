/* What the cost model knows of a GPU and of a problem, and the form of its answer. */
#ifndef GEMMGEN_WORKLOAD_H
#define GEMMGEN_WORKLOAD_H

#include "gemmgen/tile_order.h"

#include <math.h>

#define GEMMGEN_CYCLES_PER_US 1630.0 /* Under load. */
#define GEMMGEN_L2_BYTES_PER_SM_US 75e3

typedef struct gemmgen_gpu {
  int32_t arch; /* Compute capability, such as 90. */
  int32_t sm_count;
  int32_t shared_bytes_per_block;
  double dram_bytes_per_us;
  /* By a cluster's size, how many SMs such clusters can take. 0 stands for an H100's share. */
  int32_t cluster_sms[GEMMGEN_MAX_CLUSTER + 1];
} gemmgen_gpu;

static inline bool gemmgen_is_native(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu) {
  for (int i = 0; i < GEMMGEN_MAX_ARCHS && kernel->archs[i]; i++)
    if (kernel->archs[i] == gpu->arch)
      return true;
  return false;
}

static inline bool gemmgen_runs_on(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu) {
  return (gemmgen_is_native(kernel, gpu) || (kernel->ptx_arch && gpu->arch >= kernel->ptx_arch)) &&
         gemmgen_find_launch(kernel, GEMMGEN_PRODUCT)->shared_bytes <= gpu->shared_bytes_per_block;
}

typedef struct gemmgen_workload {
  int64_t m, n, k, batch;
  bool a_unaligned, b_unaligned;
  int32_t step_count; /* Reading C counts as a step. */
  bool steps_in_place;
  bool d_unaligned;
  /* How far into a 128-byte line a row of A or B may start: 128 less the rows' alignment. */
  int32_t a_skew, b_skew;
  int32_t out_bytes;     /* Of an element of D. */
  int32_t matrix_inputs; /* Among the steps. */
  bool narrow[2];        /* A, or B, is read and has 16 bits. */
  bool has_vector;       /* A step has an input per column. */
  bool reads_c;
  int32_t curved_steps;
  bool steps_take_turns; /* See gemmgen_take_turns. Any residual is also aligned and of A's type. */
  bool across_k[2];      /* A, or B, is not stored along K. */
} gemmgen_workload;

/* The skew of rows whose addresses have at most these bits set. */
static inline int32_t gemmgen_skew(uint64_t address_bits) {
  const uint32_t bits = (uint32_t)address_bits | 128;
  return (int32_t)(128 - (bits & (0 - bits)));
}

/* How the work is divided: K into slices, which meet as `reduce` says (0 when there is one); and D
 * into a tiled part and strips. */
typedef struct gemmgen_split {
  int32_t slices, reduce;
  int64_t tiled_m, tiled_n;
  double predicted_us;
  gemmgen_geometry geometry; /* Of a swapped kernel. */
} gemmgen_split;

static inline gemmgen_split gemmgen_split_into(int32_t slices) {
  const gemmgen_split split = {slices, 0, 0, 0, INFINITY, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0}};
  return split;
}

static inline double gemmgen_larger(double a, double b) { return a > b ? a : b; }

static inline double gemmgen_smaller(double a, double b) { return a < b ? a : b; }

/* The slowest resource sets the time, and those that come close get in its way: the 8-norm. */
static inline double gemmgen_soft_maximum(const double *times, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) {
    const double square = times[i] * times[i], fourth = square * square;
    sum += fourth * fourth;
  }
  return sqrt(sqrt(sqrt(sum)));
}

/* A cluster lives in one GPC, and some of each GPC's SMs are left over. */
static inline int64_t gemmgen_usable_sms(const gemmgen_gpu *gpu, int cluster) {
  static const int of_132[GEMMGEN_MAX_CLUSTER + 1] = {132, 132, 132, 114, 120, 110, 102, 105, 120};
  const int64_t size = gemmgen_min(cluster, GEMMGEN_MAX_CLUSTER);
  return gemmgen_max(cluster, gpu->cluster_sms[size] ? gpu->cluster_sms[size]
                                                     : gpu->sm_count * of_132[size] / 132);
}

/* Side 0 is A and side 1 is B. */
static inline bool gemmgen_is_k_major(const gemmgen_descriptor *kernel, int side) {
  return (side ? kernel->b_layout != GEMMGEN_ROW_MAJOR : kernel->a_layout != GEMMGEN_COL_MAJOR) ||
         gemmgen_is_copied_along_k(kernel);
}

/* As it is loaded, with its share of a span's scale. */
static inline double gemmgen_bytes_of_value(const gemmgen_descriptor *kernel, int side) {
  const int dtype = gemmgen_staged_dtype(side ? kernel->b_dtype : kernel->a_dtype, kernel->compute);
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(dtype);
  return !info ? 4
         : info->kind != GEMMGEN_PACKED
             ? info->bytes
             : info->bits / 8.0 + (double)info->packing.scale_bytes / kernel->scale_span;
}

static inline bool gemmgen_is_unaligned(const gemmgen_workload *work, int side) {
  return side ? work->b_unaligned : work->a_unaligned;
}

/* For TF32 on wgmma. TMA rounds what it can read as it lies. */
static inline bool gemmgen_needs_tf32_copy(const gemmgen_workload *work, int side) {
  return work->across_k[side] || work->narrow[side] || gemmgen_is_unaligned(work, side);
}

static inline bool gemmgen_is_copied_by_words(const gemmgen_descriptor *kernel,
                                              const gemmgen_workload *work, int side) {
  /* The smaller operand is read more often, so it is repacked unless that launch would dominate. */
  return gemmgen_is_unaligned(work, side) &&
         (side == (work->n >= work->m) ||
          (double)work->m * (double)work->n * (double)work->k * (double)work->batch < 1e9) &&
         (side ? work->b_skew : work->a_skew) <= 128 - 4 &&
         gemmgen_method_of(kernel).loaders[side] == GEMMGEN_LOAD_BY_TMA_OR_WORDS;
}

static inline bool gemmgen_is_repacked(const gemmgen_descriptor *kernel,
                                       const gemmgen_workload *work, int side) {
  return gemmgen_is_unaligned(work, side) && gemmgen_loads_by_tma(kernel, side) &&
         !gemmgen_is_copied_by_words(kernel, work, side);
}

#endif
