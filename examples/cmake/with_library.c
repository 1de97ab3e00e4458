#include <cuda_runtime_api.h>
#include <gemmgen.h>
#include <stdio.h>

enum { M = 4, N = 256, K = 4096 };

int main(void) {
  static float ones[N * K];
  for (int i = 0; i < N * K; i++)
    ones[i] = 1;
  void *a = NULL, *b = NULL, *d = NULL;
  cudaMalloc(&a, sizeof(float) * M * K);
  cudaMalloc(&b, sizeof(float) * N * K);
  cudaMalloc(&d, sizeof(float) * M * N);
  cudaMemcpy(a, ones, sizeof(float) * M * K, cudaMemcpyHostToDevice);
  cudaMemcpy(b, ones, sizeof(float) * N * K, cudaMemcpyHostToDevice);

  const gemmgen_step relu = {.op = GEMMGEN_RELU};
  gemmgen_problem problem = gemmgen_make_problem(GEMMGEN_F32, M, N, K, a, b, d);
  problem.steps = &relu;
  problem.step_count = 1;
  if (gemmgen_gemm(&problem, NULL) != GEMMGEN_OK) {
    fprintf(stderr, "error: %s\n", gemmgen_last_error());
    return 1;
  }
  float first = 0;
  cudaMemcpy(&first, d, sizeof first, cudaMemcpyDeviceToHost);
  printf("D[0] = %g\n", first);
}
