/* The one tester, for the GPU and the CPU model. */
#ifndef GEMMGEN_LAB_CHECK_TESTER_H
#define GEMMGEN_LAB_CHECK_TESTER_H

#include "lab/check/oracle.h"

typedef struct Tester {
  const Machine *machine;
  Arena *arena;     /* For messages. */
  bool with_cublas; /* Also holds each result against cuBLAS's sums, where it has the types. */
} Tester;

typedef struct Score {
  int run, refused;
  int in_part;   /* Of those run: too large for the model, so checked on their corner tiles. */
  int too_large; /* For the machine's memory. */
  int against_cublas;
  const char *refusal; /* The last one's reason. */
  const char *failure; /* Of the first case that failed; testing stops there. */
} Score;

/* A null kernel stands for the library's own choice. `turn` seeds the data and the model's order.
 */
void run_case(const Tester *tester, gemmgen_kernel *kernel, const Case *test, int turn,
              Score *score);

/* Runs the kernel's own cases. A kernel that runs none fails. */
Score test_kernel(const Tester *tester, gemmgen_kernel *kernel, Thoroughness thoroughness);

#endif
