/* What a window of D must hold, worked out once and then held against any number of runs. */
#ifndef GEMMGEN_LAB_CHECK_ORACLE_H
#define GEMMGEN_LAB_CHECK_ORACLE_H

#include "lab/check/operands.h"

typedef struct SecondOutput {
  const Tensor *tensor;
  Job job;
} SecondOutput;

typedef struct Oracle {
  const Operands *operands;
  Job job;
  Expr *exprs;
  SecondOutput *outputs;
  int output_count;
} Oracle;

/* How far FP32 sums of K products may be off, as a share of the sum of |a||b|. */
double sum_error(int64_t k);

Window whole_output(const Case *test);

static inline int64_t window_size(const Job *job) {
  return job->d.batches * job->window.rows * job->window.columns;
}

/* From the FP64 reference. False if the machine has no room; release_oracle is due either way. */
bool make_oracle(const Operands *operands, Window window, Oracle *oracle);
void release_oracle(Oracle *oracle);

/* Expects what follows from these FP32 sums, [batch][M][N], from now on. */
void expect_from_sums(Oracle *oracle, const float *sums);

/* NULL if the window is right, and then poisons it again. Adds its bits to the fingerprint. */
const char *check_window(const Oracle *oracle, Arena *arena, uint64_t *fingerprint);

/* After check_window on all that was to be written: NULL if nothing else was. */
const char *check_surroundings(const Oracle *oracle, Arena *arena);

#endif
