/* A case's tensors in a machine's memory. Padding and guards hold NaN, as D does at first. */
#ifndef GEMMGEN_LAB_CHECK_OPERANDS_H
#define GEMMGEN_LAB_CHECK_OPERANDS_H

#include "lab/check/groups.h"
#include "lab/check/machine.h"

typedef struct Tensor {
  const char *name;
  View view;
  gemmgen_tensor given; /* As the library sees it. */
  ModelRegion region;
  char *memory;
  size_t bytes;
  uint64_t seed;
} Tensor;

enum {
  TENSOR_A,
  TENSOR_B,
  TENSOR_C,
  TENSOR_D,
  TENSOR_A_SCALES,
  TENSOR_B_SCALES,
  TENSOR_D_SCALE,
  TENSOR_STEPS,
  TENSOR_INPUTS = TENSOR_STEPS + GEMMGEN_MAX_STEPS,
  TENSOR_ENDS = TENSOR_INPUTS + GEMMGEN_MAX_INPUTS,
  TENSOR_GATHER,
  TENSOR_SPAN_SCALES,
  TENSOR_ZERO_POINTS,
  TENSOR_COUNT
};

/* It points into itself, so it must not be moved. */
typedef struct Operands {
  const Machine *machine;
  Case test;
  Tensor tensors[TENSOR_COUNT];
  float *scalars;
  Arena arena;
  Groups groups;
  gemmgen_step steps[GEMMGEN_MAX_STEPS];
  gemmgen_tensor inputs[GEMMGEN_MAX_INPUTS];
  gemmgen_problem problem; /* With no scratch. */
} Operands;

/* False if the machine has no room; release_operands is due either way. */
bool make_operands(const Machine *machine, const Case *test, uint64_t seed, Operands *operands);
void release_operands(Operands *operands);

/* Some rows and columns of one batch. */
View part_of_view(View view, int64_t batch, Span rows, Span columns);

void fill_view(const Machine *machine, View view, Data data, uint64_t seed);

#endif
