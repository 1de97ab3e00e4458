/* Problems with hand-made data, for tests that know the one right answer. */
#ifndef GEMMGEN_TESTS_BY_HAND_H
#define GEMMGEN_TESTS_BY_HAND_H

#include "tests/on_machine.h"

#define NEEDS(condition)                                                                           \
  do {                                                                                             \
    if (!(condition))                                                                              \
      skip();                                                                                      \
  } while (0)

typedef float (*Formula)(int64_t row, int64_t column);

Case packed(int dtype, int64_t m, int64_t n, int64_t k);
Operands *operands_for(Case test);
Operands *all_ones(Case test);
void fill(const Tensor *tensor, Formula formula,
          float constant); /* With no formula, the constant. */
View on_host(const Tensor *tensor);

void give_scratch(gemmgen_kernel *kernel, gemmgen_problem *problem);
void launch_on(gemmgen_stream stream, gemmgen_kernel *kernel, const gemmgen_problem *problem);
void run(gemmgen_kernel *kernel, Operands *operands);

/* Every output has this value, and every byte round them is untouched. */
void expect_all(const Operands *operands, float value, float tolerance);
void gives(gemmgen_kernel *kernel, Operands *operands, float value);

#endif
