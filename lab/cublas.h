/* cuBLAS and cuBLASLt, loaded when first needed: the tester's second reference and the bench's
 * rival. */
#ifndef GEMMGEN_LAB_CUBLAS_H
#define GEMMGEN_LAB_CUBLAS_H

#include "gemmgen.h"
#include "gen/base/diagnostics.h"

bool load_cublas(Diagnostics *diagnostics);
int cublas_version(void);

/* These return NULL or what went wrong. A problem's `ld` fields must be filled in. */

/* A * B alone, into packed FP32, with no TF32 and no reduction in reduced precision. */
const char *cublas_exact_sums(const gemmgen_problem *problem, float *sums, gemmgen_stream stream);

/* D = alpha * A * B + beta * D, as fast as cuBLAS's defaults allow. */
const char *cublas_gemm_ex(const gemmgen_problem *problem, gemmgen_stream stream);

bool only_lt_takes(const gemmgen_problem *problem);

enum { LT_CANDIDATES = 8 };

typedef struct LtPlan LtPlan;

/* Plans as many of the leading steps as cuBLASLt can fuse, but no more than `most_steps`. */
LtPlan *plan_lt(const gemmgen_problem *problem, int most_steps);
int lt_candidate_count(const LtPlan *plan);
int lt_fused_steps(const LtPlan *plan);
const char *run_lt(const LtPlan *plan, int candidate, const gemmgen_problem *problem,
                   gemmgen_stream stream);
void release_lt(LtPlan *plan);

#endif
