#include "layer.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

enum { M = 4, N = 256, K = 4096 };

int main(void) {
  float *memory = NULL; /* A, B and D, where both the host and the GPU can reach them. */
  const size_t inputs = (size_t)(M + N) * K;
  if (cudaMallocHost((void **)&memory, sizeof(float) * (inputs + (size_t)M * N)) != cudaSuccess)
    return fputs("error: no usable GPU\n", stderr) != 0;
  for (size_t i = 0; i < inputs; i++)
    memory[i] = 1;
  gemmgen_problem problem =
      gemmgen_make_problem(GEMMGEN_F32, M, N, K, memory, memory + (size_t)M * K, memory + inputs);
  problem.steps = &(gemmgen_step){.op = GEMMGEN_RELU};
  problem.step_count = 1;
  if (layer_run(&problem, NULL) != GEMMGEN_OK)
    return fprintf(stderr, "error: %s\n", layer_last_error()) != 0;
  cudaDeviceSynchronize();
  printf("D[0] = %g\n", memory[inputs]);
}
