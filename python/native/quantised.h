/* Quantised weights, as gemmgen/_packed.py keeps them. */
#ifndef GEMMGEN_PYTHON_NATIVE_QUANTISED_H
#define GEMMGEN_PYTHON_NATIVE_QUANTISED_H

#include "python/native/product.h"

typedef struct Quantised {
  Tensor codes, scales, zero_points;
  int64_t span;
} Quantised;

/* Takes the three arguments that go with these codes. */
Quantised take_quantised(Call *call, Tensor codes);

typedef struct Weights {
  gemmgen_tensor b;
  gemmgen_scales scales;
  gemmgen_spans spans;
} Weights;

/* Of [N, K], or with `groups` above 0 of so many of those. */
Weights read_quantised(Call *call, const Quantised *given, int a_dtype, int64_t groups, int64_t n,
                       int64_t k);

/* Sets B and its scales. A copy of either is not constant. */
void give_quantised(Call *call, const Quantised *given, gemmgen_problem *problem);

#endif
