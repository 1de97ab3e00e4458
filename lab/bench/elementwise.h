/* The rival's second pass: the steps that cuBLASLt cannot fuse, on packed tensors of one type. */
#ifndef GEMMGEN_LAB_BENCH_ELEMENTWISE_H
#define GEMMGEN_LAB_BENCH_ELEMENTWISE_H

#include "gemmgen.h"

typedef struct Elementwise {
  const void *from;
  void *to;
  int dtype;
  int run_length;  /* Elements for each thread: 16 bytes' worth, or 1. */
  int64_t columns; /* Of `from`. */
  gemmgen_step steps[GEMMGEN_MAX_STEPS];
  int step_count, gate_step;
} Elementwise;

#endif
