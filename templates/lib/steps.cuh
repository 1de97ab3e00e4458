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

// The polynomial is a minimax fit to log2 of the normal distribution's tail, and falls for ever.
// This has a third of the instructions of erff, and loses nothing to 1 + erf where x is negative.
GG_DEVICE float normal_distribution(float x) {
  constexpr float terms[] = {2.71498175e-5F,  -1.33059046e-4F, -2.53076345e-4F, 7.19876867e-3F,
                             -5.25779016e-2F, -0.45918557F,    -1.15110731F,    -1.0F};
  float exponent = -1.7266284e-6F;
#pragma unroll
  for (const float term : terms)
    exponent = fmaf(exponent, fabsf(x), term);
  const float tail = fast_exp2(exponent);
  return x < 0.0F ? tail : add(1.0F, -tail);
}
GG_DEVICE float gelu_erf(float x) { return multiply(x, normal_distribution(x)); }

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
GG_DEVICE float rsqrt(float x) { return rsqrtf(x); }
GG_DEVICE float erf(float x) { return erff(x); }
GG_DEVICE float pow(float x, float exponent) { return powf(x, exponent); }

GG_DEVICE float less(float a, float b) { return a < b ? 1.0F : 0.0F; }
GG_DEVICE float less_or_equal(float a, float b) { return a <= b ? 1.0F : 0.0F; }
GG_DEVICE float greater(float a, float b) { return less(b, a); }
GG_DEVICE float greater_or_equal(float a, float b) { return less_or_equal(b, a); }
GG_DEVICE float equal(float a, float b) { return a == b ? 1.0F : 0.0F; }
GG_DEVICE float unequal(float a, float b) { return a != b ? 1.0F : 0.0F; }
GG_DEVICE float where(float test, float yes, float no) { return test != 0.0F ? yes : no; }

// The activations' derivatives, for a backward pass. Each is flat beyond its clamp, where a huge
// factor would otherwise meet a 0.
GG_DEVICE float relu_slope(float x) { return x > 0.0F ? 1.0F : x <= 0.0F ? 0.0F : x; }
GG_DEVICE float sigmoid_slope(float x) {
  const float s = sigmoid(-fabsf(x));
  return fmaf(-s, s, s);
}
GG_DEVICE float tanh_slope(float x) { return multiply(4.0F, sigmoid_slope(add(x, x))); }
GG_DEVICE float silu_slope(float x) {
  x = clamp(x, -100.0F, 100.0F);
  const float s = sigmoid(x);
  return fmaf(x, fmaf(-s, s, s), s);
}
GG_DEVICE float gelu_tanh_slope(float x) {
  constexpr float linear = 2 * 0.797884561F, cubic = linear * 0.044715F;
  x = clamp(x, -20.0F, 20.0F);
  const float square = multiply(x, x), s = sigmoid(multiply(x, fmaf(square, cubic, linear)));
  return fmaf(multiply(x, fmaf(square, 3 * cubic, linear)), fmaf(-s, s, s), s);
}
GG_DEVICE float gelu_erf_slope(float x) {
  x = clamp(x, -20.0F, 20.0F);
  const float density = multiply(0.398942280F, fast_exp2(multiply(multiply(x, x), -LOG2_E / 2)));
  return fmaf(x, density, normal_distribution(x));
}

// sin(x + shift pi), for a shift of 0 or a half. sinf would bring a stack frame for huge arguments.
GG_DEVICE float shifted_sine(float x, float shift) {
  constexpr float to_whole = 12582912.0F, pi[] = {3.14159274F, -8.742278e-8F, -3.4301988e-15F};
  const float rounded = add(fmaf(x, 0.318309873F, shift), to_whole);
  const float turns = add(add(rounded, -to_whole), -shift);
  const float rest =
      clamp(fmaf(-turns, pi[2], fmaf(-turns, pi[1], fmaf(-turns, pi[0], x))), -2.0F, 2.0F);
  const float square = multiply(rest, rest);
  constexpr float terms[] = {2.75079515e-6F, -1.98404945e-4F, 8.33332818e-3F, -0.166666672F, 1.0F};
  float ratio = -2.36091928e-8F;
#pragma unroll
  for (const float term : terms)
    ratio = fmaf(ratio, square, term);
  return as_float(as_bits(multiply(rest, ratio)) ^ as_bits(rounded) << 31);
}
GG_DEVICE float sin(float x) { return shifted_sine(x, 0.0F); }
GG_DEVICE float cos(float x) { return shifted_sine(x, 0.5F); }

} // namespace gg::step
