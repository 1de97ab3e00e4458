// The epilogue's named steps, one value at a time. Each keeps NaN, and each rounds the same way
// wherever it is inlined, which batch invariance relies on.
#pragma once

#include "gemmgen/ptx.cuh"

#define INFINITE as_float(0x7F800000)

namespace gg::step {

GG_DEVICE float bias(float x, float input) { return add(x, input); }
GG_DEVICE float residual(float x, float input) { return add(x, input); }
GG_DEVICE float scale(float x, float factor) { return multiply(x, factor); }
GG_DEVICE float scale_rows(float x, float input) { return multiply(x, input); }
GG_DEVICE float scale_columns(float x, float input) { return multiply(x, input); }

GG_DEVICE float relu(float x) { return max_keeping_nan(x, 0.0F); }
GG_DEVICE float leaky_relu(float x, float slope) { return x < 0.0F ? multiply(x, slope) : x; }
GG_DEVICE float clamp(float x, float low, float high) {
  return min_keeping_nan(max_keeping_nan(x, low), high);
}

constexpr float LOG2_E = 1.44269504F;

GG_DEVICE float sigmoid(float x) {
  return fast_reciprocal(add(1.0F, fast_exp2(multiply(x, -LOG2_E))));
}
GG_DEVICE float silu(float x) { return multiply(x, sigmoid(x)); }
GG_DEVICE float tanh(float x) { return tanhf(x); }

// (1 + tanh(u)) / 2 is sigmoid(2 u). The hardware's own tanh has only 11 good bits.
GG_DEVICE float gelu_tanh(float x) {
  constexpr float linear = -2 * 0.797884561F * LOG2_E, cubic = linear * 0.044715F;
  const float exponent = multiply(x, fmaf(multiply(x, x), cubic, linear));
  return multiply(x, fast_reciprocal(add(1.0F, fast_exp2(exponent))));
}

GG_DEVICE float gelu_erf(float x) {
  return multiply(multiply(0.5F, x), add(1.0F, erff(multiply(x, 0.707106781F))));
}

GG_DEVICE float swiglu(float gate, float up) { return multiply(silu(gate), up); }
GG_DEVICE float geglu(float gate, float up) { return multiply(gelu_tanh(gate), up); }

// What else an `expr` step can use.
GG_DEVICE float plus(float a, float b) { return add(a, b); }
GG_DEVICE float minus(float a, float b) { return add(a, -b); }
GG_DEVICE float times(float a, float b) { return multiply(a, b); }
GG_DEVICE float over(float a, float b) { return a / b; }
GG_DEVICE float negate(float x) { return -x; }
GG_DEVICE float min(float a, float b) { return min_keeping_nan(a, b); }
GG_DEVICE float max(float a, float b) { return max_keeping_nan(a, b); }
GG_DEVICE float abs(float x) { return fabsf(x); }
GG_DEVICE float exp(float x) { return expf(x); }
GG_DEVICE float log(float x) { return logf(x); }
GG_DEVICE float sqrt(float x) { return sqrtf(x); }

} // namespace gg::step
