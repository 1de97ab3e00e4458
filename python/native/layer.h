/* A linear layer on an input of any rank, as the operators for models see it. */
#ifndef GEMMGEN_PYTHON_NATIVE_LAYER_H
#define GEMMGEN_PYTHON_NATIVE_LAYER_H

#include "python/native/product.h"

typedef struct Layer {
  gemmgen_problem problem; /* All but D and the steps. */
  gemmgen_tensor bias;     /* Its dtype is 0 if there is none. */
} Layer;

/* What every layer on this input shares: M, K and A. */
gemmgen_problem read_input(Call *call, const Tensor *input, uint64_t flags);

/* The weight is [N, K], or with `by_rows` [K, N]. */
Layer read_layer(Call *call, gemmgen_problem shared, const Tensor *weight, bool by_rows,
                 const Tensor *bias);

/* 0, or a step with neither parameter nor input. */
int take_activation(Call *call);

/* Sets `sizes` to the input's, with this many columns. */
const int64_t *output_sizes(const Tensor *input, int64_t columns, int64_t sizes[MAX_RANK]);

/* d = activation(the product + bias) + residual. The last may be NULL. */
void launch_layer(Call *call, const Layer *layer, int activation, const gemmgen_tensor *residual,
                  gemmgen_tensor d);

#endif
