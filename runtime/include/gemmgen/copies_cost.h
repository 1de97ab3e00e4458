/* The cost of copying operands into scratch before the product. */
#ifndef GEMMGEN_COPIES_COST_H
#define GEMMGEN_COPIES_COST_H

#include "gemmgen/cost_terms.h"
#include "gemmgen/workload.h"

static inline double gemmgen_repack_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                       const gemmgen_workload *work, double a_bytes,
                                       double b_bytes) {
  const bool of_a = gemmgen_is_repacked(kernel, work, 0),
             of_b = gemmgen_is_repacked(kernel, work, 1);
  if (!of_a && !of_b)
    return 0;
  const int64_t rows = of_a * (kernel->a_layout == GEMMGEN_ROW_MAJOR ? work->m : work->k) +
                       of_b * (kernel->b_layout == GEMMGEN_ROW_MAJOR ? work->k : work->n);
  return gemmgen_terms.repack_launch_us + gemmgen_terms.repack_rows_us * (double)rows / 1e4 +
         gemmgen_terms.repack_passes * (of_a * a_bytes + of_b * b_bytes) / gpu->dram_bytes_per_us;
}

/* What the launches that copy, and the one that finishes sums, cost. */
static inline double gemmgen_copies_us(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                                       const gemmgen_workload *work, double a_bytes,
                                       double b_bytes) {
  const double rounded_bytes =
      gemmgen_needs_tf32_copy(work, 0) * a_bytes + gemmgen_needs_tf32_copy(work, 1) * b_bytes;
  double us = 0;
  for (int i = 0; i < kernel->launch_count; i++) {
    const int32_t role = gemmgen_launch_at(kernel, i)->role;
    if (role == GEMMGEN_REPACK)
      us += gemmgen_repack_us(kernel, gpu, work, a_bytes, b_bytes);
    else if (role == GEMMGEN_WIDEN && (work->narrow[0] || work->narrow[1]))
      us += gemmgen_terms.repack_launch_us + /* It reads half as many bytes as it writes. */
            1.5 * (work->narrow[0] * a_bytes + work->narrow[1] * b_bytes) / gpu->dram_bytes_per_us;
    else if (role == GEMMGEN_SUM) /* Partial sums in FP32 are written once and read once. */
      us += gemmgen_terms.reduce_launch_us + 8.0 * (double)work->m * (double)work->n *
                                                 (double)work->batch / kernel->summed_rows /
                                                 gpu->dram_bytes_per_us;
    else if (role == GEMMGEN_ROUND && rounded_bytes > 0)
      us += gemmgen_terms.repack_launch_us + 2 * rounded_bytes / gpu->dram_bytes_per_us;
    else if (role == GEMMGEN_GUARD) /* A split copy has twice the bytes, from the same reads. */
      us += gemmgen_terms.guard_launch_us + (gemmgen_is_copied_along_k(kernel)
                                                 ? (gemmgen_terms.guard_passes + 1) / 2
                                                 : gemmgen_terms.guard_passes) *
                                                (a_bytes + b_bytes) / gpu->dram_bytes_per_us;
  }
  return us;
}

#endif
