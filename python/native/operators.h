/* The operators. gemmgen/_native.py has their schemas, and says what each computes. */
#ifndef GEMMGEN_PYTHON_NATIVE_OPERATORS_H
#define GEMMGEN_PYTHON_NATIVE_OPERATORS_H

#include "python/native/product.h"

BoxedKernel gemm_operator, linear_operator, stacked_operator, grouped_operator, sort_operator,
    combine_operator, experts_operator, quantised_linear_operator, quantise_rows_operator,
    quantise_blocks_operator;

/* Implements them for one dispatch key, such as "CUDA". NULL, or what went wrong. */
GEMMGEN_API const char *gemmgen_implement_operators(const char *key, Warn *warn);

#endif
