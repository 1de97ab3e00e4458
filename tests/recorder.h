/* A driver that only records what it is asked, with GPUs of several kinds. */
#ifndef GEMMGEN_TESTS_RECORDER_H
#define GEMMGEN_TESTS_RECORDER_H

#include "gemmgen/driver.h"

#include <stdatomic.h>

enum {
  HOPPER,
  SECOND_HOPPER,
  ADA,
  BLACKWELL,
  TURING,
  THREADS_HOPPER,
  /* Hoppers whose driver takes only an image's PTX, as it does with CUDA_FORCE_PTX_JIT. */
  PTX_HOPPER,
  SECOND_PTX_HOPPER,
  AMPERE,
  DEVICES
};

extern _Thread_local int device, launch_count;
extern _Thread_local gemmgen_launch_request launches[GEMMGEN_MAX_LAUNCHES];
extern _Thread_local gemmgen_args args; /* Of the last launch. */
extern atomic_int functions_loaded[DEVICES];
extern const char *launch_error;
extern char memory[256]; /* Where every tensor is. */

void use_recorder(void);
gemmgen_problem problem_of(gemmgen_dtype dtype, int64_t m, int64_t n, int64_t k);
gemmgen_status run(int on, const gemmgen_problem *problem);
gemmgen_choice choice_for(int on, const gemmgen_problem *problem);
const gemmgen_descriptor *chosen(int on, const gemmgen_problem *problem);

#endif
