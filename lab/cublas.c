/* cuBLAS is column-major, so every call here computes D^T = B^T * A^T. */
#include "lab/cublas.h"

#include "gemmgen/descriptor.h"
#include "jit/toolkit.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>

/* clang-format off */
#define BLAS_FUNCTIONS(X) \
  X(cublasCreate) X(cublasSetStream) \
  X(cublasSetWorkspace) X(cublasSetMathMode) \
  X(cublasGetVersion) X(cublasGemmEx) \
  X(cublasGemmEx_64) X(cublasGemmStridedBatchedEx_64) \
  X(cublasGetStatusString)
#define LT_FUNCTIONS(X) \
  X(cublasLtCreate) X(cublasLtMatmulDescCreate) \
  X(cublasLtMatmulDescDestroy) X(cublasLtMatmulDescSetAttribute) \
  X(cublasLtMatrixLayoutCreate) X(cublasLtMatrixLayoutDestroy) \
  X(cublasLtMatrixLayoutSetAttribute) X(cublasLtMatmulPreferenceCreate) \
  X(cublasLtMatmulPreferenceDestroy) X(cublasLtMatmulPreferenceSetAttribute) \
  X(cublasLtMatmulAlgoGetHeuristic) X(cublasLtMatmul)
/* clang-format on */

static const size_t workspace_bytes = 64 << 20;

static struct {
  BLAS_FUNCTIONS(TOOLKIT_MEMBER)
  LT_FUNCTIONS(TOOLKIT_MEMBER)
  cublasHandle_t fast, exact;
  cublasLtHandle_t lt;
  void *workspace;
  gemmgen_stream fast_stream;
} blas;

bool load_cublas(Diagnostics *diagnostics) {
  if (blas.workspace)
    return true;
  void *lt = open_toolkit_library("cublasLt"), *classic = open_toolkit_library("cublas");
  int missing = 0;
#define BIND_BLAS(function) missing += !TOOLKIT_BIND(classic, blas, function);
#define BIND_LT(function) missing += !TOOLKIT_BIND(lt, blas, function);
  BLAS_FUNCTIONS(BIND_BLAS)
  LT_FUNCTIONS(BIND_LT)
  if (missing)
    return report(
        diagnostics, (Location){0},
        "cannot load libcublas and libcublasLt; install the CUDA toolkit, or set CUDA_HOME");
  if (blas.cublasCreate(&blas.fast) || blas.cublasCreate(&blas.exact) ||
      blas.cublasLtCreate(&blas.lt) ||
      blas.cublasSetMathMode(blas.exact, CUBLAS_DEFAULT_MATH |
                                             CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) ||
      cudaMalloc(&blas.workspace, workspace_bytes))
    return report(diagnostics, (Location){0}, "cuBLAS does not start on this GPU%s",
                  getenv("CUDA_FORCE_PTX_JIT")
                      ? " with CUDA_FORCE_PTX_JIT; 'verify --no-cublas' needs none"
                      : "");
  return true;
}

int cublas_version(void) {
  int version = 0;
  blas.cublasGetVersion(blas.fast, &version);
  return version;
}

static const char *message(cublasStatus_t status) {
  return status ? blas.cublasGetStatusString(status) : NULL;
}

static cudaDataType type_of(const gemmgen_tensor *tensor) {
  static const cudaDataType types[] = {[GEMMGEN_F32] = CUDA_R_32F,
                                       [GEMMGEN_F16] = CUDA_R_16F,
                                       [GEMMGEN_BF16] = CUDA_R_16BF,
                                       [GEMMGEN_E4M3] = CUDA_R_8F_E4M3,
                                       [GEMMGEN_E5M2] = CUDA_R_8F_E5M2};
  return types[tensor->dtype];
}

static cublasOperation_t operation_on(const gemmgen_tensor *tensor) {
  return tensor->layout == GEMMGEN_ROW_MAJOR ? CUBLAS_OP_N : CUBLAS_OP_T;
}

static cublasComputeType_t compute_type_of(const gemmgen_problem *problem) {
  return problem->flags & GEMMGEN_ALLOW_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

bool only_lt_takes(const gemmgen_problem *problem) {
  return problem->a_scales.kind || problem->b_scales.kind ||
         gemmgen_dtype_is(problem->a.dtype, GEMMGEN_FP8) ||
         gemmgen_dtype_is(problem->d.dtype, GEMMGEN_FP8);
}

static const char *gemm(cublasHandle_t handle, const gemmgen_problem *p) {
  void *d = (void *)p->d.data;
  if (only_lt_takes(p))
    return "cublasGemmEx takes neither FP8 nor scales";
  if (p->batch > 1)
    return message(blas.cublasGemmStridedBatchedEx_64(
        handle, operation_on(&p->b), operation_on(&p->a), p->n, p->m, p->k, &p->alpha, p->b.data,
        type_of(&p->b), p->b.ld, p->b.batch_stride, p->a.data, type_of(&p->a), p->a.ld,
        p->a.batch_stride, &p->beta, d, type_of(&p->d), p->d.ld, p->d.batch_stride, p->batch,
        compute_type_of(p), CUBLAS_GEMM_DEFAULT));
  if ((p->m | p->n | p->k | p->a.ld | p->b.ld | p->d.ld) > INT32_MAX)
    return message(blas.cublasGemmEx_64(
        handle, operation_on(&p->b), operation_on(&p->a), p->n, p->m, p->k, &p->alpha, p->b.data,
        type_of(&p->b), p->b.ld, p->a.data, type_of(&p->a), p->a.ld, &p->beta, d, type_of(&p->d),
        p->d.ld, compute_type_of(p), CUBLAS_GEMM_DEFAULT));
  return message(blas.cublasGemmEx(
      handle, operation_on(&p->b), operation_on(&p->a), (int)p->n, (int)p->m, (int)p->k, &p->alpha,
      p->b.data, type_of(&p->b), (int)p->b.ld, p->a.data, type_of(&p->a), (int)p->a.ld, &p->beta, d,
      type_of(&p->d), (int)p->d.ld, compute_type_of(p), CUBLAS_GEMM_DEFAULT));
}

const char *cublas_exact_sums(const gemmgen_problem *problem, float *sums, gemmgen_stream stream) {
  gemmgen_problem bare = *problem;
  bare.alpha = 1;
  bare.beta = 0;
  bare.flags = 0;
  bare.d =
      (gemmgen_tensor){sums, GEMMGEN_F32, GEMMGEN_ROW_MAJOR, problem->n, problem->m * problem->n};
  const char *error = message(blas.cublasSetStream(blas.exact, stream));
  return error ? error : gemm(blas.exact, &bare);
}

const char *cublas_gemm_ex(const gemmgen_problem *problem, gemmgen_stream stream) {
  if (blas.fast_stream != stream) { /* Setting the stream discards the workspace. */
    blas.cublasSetStream(blas.fast, stream);
    blas.cublasSetWorkspace(blas.fast, blas.workspace, workspace_bytes);
    blas.fast_stream = stream;
  }
  return gemm(blas.fast, problem);
}

struct LtPlan {
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t a, b, d;
  cublasLtMatmulHeuristicResult_t candidates[LT_CANDIDATES];
  int candidate_count, fused_steps;
  bool bias, residual;
};

static cublasLtMatrixLayout_t layout_of(const gemmgen_tensor *tensor, int64_t rows, int64_t columns,
                                        int64_t batch) {
  cublasLtMatrixLayout_t layout = NULL;
  const int32_t count = (int32_t)batch;
  blas.cublasLtMatrixLayoutCreate(&layout, type_of(tensor),
                                  (uint64_t)(tensor->layout ? rows : columns),
                                  (uint64_t)(tensor->layout ? columns : rows), tensor->ld);
  blas.cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                        sizeof count);
  blas.cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                        &tensor->batch_stride, sizeof tensor->batch_stride);
  return layout;
}

static cublasLtEpilogue_t choose_epilogue(LtPlan *plan, const gemmgen_problem *problem,
                                          int most_steps) {
  int ops[3] = {0};
  for (int i = 0; i < problem->step_count && i < most_steps && i < COUNT_OF(ops); i++)
    ops[i] = problem->steps[i].op;
  plan->bias = ops[0] == GEMMGEN_BIAS && problem->batch == 1;
  plan->residual = ops[plan->bias] == GEMMGEN_RESIDUAL && problem->beta == 0;
  const int next = ops[plan->bias + plan->residual];
  const cublasLtEpilogue_t activation = next == GEMMGEN_RELU        ? CUBLASLT_EPILOGUE_RELU
                                        : next == GEMMGEN_GELU_TANH ? CUBLASLT_EPILOGUE_GELU
                                                                    : 0;
  plan->fused_steps = plan->bias + plan->residual + (activation != 0);
  return plan->bias || activation ? activation | (plan->bias ? CUBLASLT_EPILOGUE_BIAS : 0)
                                  : CUBLASLT_EPILOGUE_DEFAULT;
}

#define SET_ATTRIBUTE(plan, name, value)                                                           \
  blas.cublasLtMatmulDescSetAttribute((plan)->operation, CUBLASLT_MATMUL_DESC_##name, &(value),    \
                                      sizeof(value))

/* cuBLAS's A is our B. */
static void set_pointers(const LtPlan *plan, const gemmgen_problem *problem) {
  const void *const bias = plan->bias ? problem->steps[0].input.data : NULL,
                    *const first = problem->b_scales.data, *const second = problem->a_scales.data;
  if (bias)
    SET_ATTRIBUTE(plan, BIAS_POINTER, bias);
  if (first)
    SET_ATTRIBUTE(plan, A_SCALE_POINTER, first);
  if (second)
    SET_ATTRIBUTE(plan, B_SCALE_POINTER, second);
}

/* False if this cuBLAS has no such scales. */
static bool set_fp8_modes(const LtPlan *plan, const gemmgen_problem *problem) {
  const int8_t fast = (problem->flags & GEMMGEN_ALLOW_FAST_FP8) != 0;
  if (fast)
    SET_ATTRIBUTE(plan, FAST_ACCUM, fast);
#if CUBLAS_VERSION >= 120900
  const int32_t first = problem->b_scales.kind == GEMMGEN_PER_BLOCK
                            ? CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F
                            : CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
  const int32_t second = problem->a_scales.kind == GEMMGEN_PER_BLOCK
                             ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F
                             : CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
  if (problem->b_scales.kind > GEMMGEN_PER_TENSOR)
    SET_ATTRIBUTE(plan, A_SCALE_MODE, first);
  if (problem->a_scales.kind > GEMMGEN_PER_TENSOR)
    SET_ATTRIBUTE(plan, B_SCALE_MODE, second);
  return true;
#else
  return gemmgen_max(problem->a_scales.kind, problem->b_scales.kind) <= GEMMGEN_PER_TENSOR;
#endif
}

LtPlan *plan_lt(const gemmgen_problem *problem, int most_steps) {
  LtPlan *plan = calloc(1, sizeof *plan);
  if (!plan)
    return NULL;
  const cublasOperation_t first = operation_on(&problem->b), second = operation_on(&problem->a);
  const cublasLtEpilogue_t epilogue = choose_epilogue(plan, problem, most_steps);
  blas.cublasLtMatmulDescCreate(&plan->operation, compute_type_of(problem), CUDA_R_32F);
  SET_ATTRIBUTE(plan, TRANSA, first);
  SET_ATTRIBUTE(plan, TRANSB, second);
  SET_ATTRIBUTE(plan, EPILOGUE, epilogue);
  const bool has_scales = set_fp8_modes(plan, problem);
  set_pointers(plan, problem);
  plan->a = layout_of(&problem->a, problem->m, problem->k, problem->batch);
  plan->b = layout_of(&problem->b, problem->k, problem->n, problem->batch);
  plan->d = layout_of(&problem->d, problem->m, problem->n, problem->batch);
  cublasLtMatmulPreference_t preference = NULL;
  blas.cublasLtMatmulPreferenceCreate(&preference);
  blas.cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                            &workspace_bytes, sizeof workspace_bytes);
  if (!has_scales || blas.cublasLtMatmulAlgoGetHeuristic(
                         blas.lt, plan->operation, plan->b, plan->a, plan->d, plan->d, preference,
                         LT_CANDIDATES, plan->candidates, &plan->candidate_count))
    plan->candidate_count = 0;
  blas.cublasLtMatmulPreferenceDestroy(preference);
  return plan;
}

int lt_candidate_count(const LtPlan *plan) { return plan ? plan->candidate_count : 0; }
int lt_fused_steps(const LtPlan *plan) { return plan->fused_steps; }

const char *run_lt(const LtPlan *plan, int candidate, const gemmgen_problem *problem,
                   gemmgen_stream stream) {
  const float beta = plan->residual ? 1 : problem->beta;
  set_pointers(plan, problem);
  return message(blas.cublasLtMatmul(
      blas.lt, plan->operation, &problem->alpha, problem->b.data, plan->b, problem->a.data, plan->a,
      &beta, plan->residual ? problem->steps[plan->bias].input.data : problem->d.data, plan->d,
      (void *)problem->d.data, plan->d, &plan->candidates[candidate].algo, blas.workspace,
      workspace_bytes, stream));
}

void release_lt(LtPlan *plan) {
  if (!plan)
    return;
  blas.cublasLtMatrixLayoutDestroy(plan->a);
  blas.cublasLtMatrixLayoutDestroy(plan->b);
  blas.cublasLtMatrixLayoutDestroy(plan->d);
  blas.cublasLtMatmulDescDestroy(plan->operation);
  free(plan);
}
