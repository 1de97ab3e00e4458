/* How the reference rounds, reads and writes each element type. It shares no code with the
 * templates or with CUDA, and compiles for the host and for the GPU. */
#ifndef GEMMGEN_LAB_CHECK_FORMATS_H
#define GEMMGEN_LAB_CHECK_FORMATS_H

#include "gemmgen.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#ifdef __CUDACC__
#define JOB_FUNCTION __device__ static inline
#else
#define JOB_FUNCTION static inline
#endif

JOB_FUNCTION float bits_to_float(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

JOB_FUNCTION uint32_t float_to_bits(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* The reference's own table of types. */
typedef struct Format {
  int bytes, digits;
  int least_exponent; /* Of a normal number, as frexp counts. */
  float largest;
  bool saturates, has_infinity;
} Format;

JOB_FUNCTION Format format_of(int dtype) {
  const Format f32 = {4, 24, -125, 0x1.fffffep127F, false, true},
               f16 = {2, 11, -13, 65504, false, true},
               bf16 = {2, 8, -125, 0x1.fep127F, false, true}, e4m3 = {1, 4, -5, 448, true, false},
               e5m2 = {1, 3, -13, 57344, true, true};
  return dtype == GEMMGEN_F32    ? f32
         : dtype == GEMMGEN_E4M3 ? e4m3
         : dtype == GEMMGEN_E5M2 ? e5m2
         : dtype == GEMMGEN_F16  ? f16
                                 : bf16;
}

/* A view of such a type holds bytes, each of two weights. */
JOB_FUNCTION bool has_nibbles(int dtype) { return dtype == GEMMGEN_INT4 || dtype == GEMMGEN_MXFP4; }

JOB_FUNCTION int bytes_of(int dtype) {
  return dtype == GEMMGEN_I32                        ? 4
         : dtype == GEMMGEN_I8 || has_nibbles(dtype) ? 1
                                                     : format_of(dtype).bytes;
}

JOB_FUNCTION double decode_mxfp4(int code, int scale) {
  const double magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  return scale == 255 ? NAN
                      : ldexp(code & 8 ? -magnitudes[code & 7] : magnitudes[code & 7], scale - 127);
}

/* The nearest value of the type, ties to even. */
JOB_FUNCTION float round_to(int dtype, double value) {
  const Format format = format_of(dtype);
  if (format.saturates && !isnan(value))
    value = copysign(fmin(fabs(value), (double)format.largest), value);
  if (dtype == GEMMGEN_F32 || !isfinite(value))
    return (float)value;
  int exponent = 0;
  frexp(value, &exponent);
  const int last_place =
      (exponent < format.least_exponent ? format.least_exponent : exponent) - format.digits;
  const double rounded = ldexp(rint(ldexp(value, -last_place)), last_place);
  return fabs(rounded) > format.largest ? copysignf(INFINITY, (float)value) : (float)rounded;
}

JOB_FUNCTION float decode_fp8(int dtype, int code) {
  const Format format = format_of(dtype);
  const int steps = 1 << (format.digits - 1), size = code & 0x7F, exponent = size / steps,
            fraction = size % steps;
  const int least_place = format.least_exponent - format.digits;
  const float finite = exponent ? ldexpf((float)(steps + fraction), least_place + exponent - 1)
                                : ldexpf((float)fraction, least_place);
  const float magnitude = finite <= format.largest           ? finite
                          : format.has_infinity && !fraction ? INFINITY
                                                             : NAN;
  return code & 0x80 ? -magnitude : magnitude;
}

/* Codes rise with their values, so the right one is found by halving. E4M3 has NaN for Inf. */
JOB_FUNCTION uint8_t encode_fp8(int dtype, double value) {
  const float wanted = isinf(value) ? INFINITY : fabsf(round_to(dtype, value));
  int code = 0;
  for (int bit = 0x40; bit; bit /= 2)
    code |= decode_fp8(dtype, code | bit) <= wanted ? bit : 0;
  return (uint8_t)((decode_fp8(dtype, code) == wanted ? code : 0x7F) | (value < 0 ? 0x80 : 0));
}

JOB_FUNCTION float decode_element(int dtype, const void *address) {
  if (dtype == GEMMGEN_F32)
    return *(const float *)address;
  if (dtype == GEMMGEN_I8 || dtype == GEMMGEN_I32)
    return dtype == GEMMGEN_I8 ? (float)*(const int8_t *)address : (float)*(const int32_t *)address;
  if (bytes_of(dtype) == 1)
    return decode_fp8(dtype, *(const uint8_t *)address);
  const uint32_t bits = *(const uint16_t *)address, exponent = bits >> 10 & 31,
                 fraction = bits & 1023;
  if (dtype == GEMMGEN_BF16)
    return bits_to_float(bits << 16);
  const float magnitude =
      exponent ? bits_to_float((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13)
               : (float)fraction / (1 << 24);
  return bits >> 15 ? -magnitude : magnitude;
}

JOB_FUNCTION void encode_element(int dtype, void *address, double value) {
  const float rounded = round_to(dtype, value), magnitude = fabsf(rounded);
  const uint32_t bits = float_to_bits(rounded), size = bits & 0x7FFFFFFF;
  if (dtype == GEMMGEN_F32)
    *(float *)address = rounded;
  else if (bytes_of(dtype) == 1)
    *(uint8_t *)address = encode_fp8(dtype, value);
  else if (dtype == GEMMGEN_BF16 || isnan(rounded))
    *(uint16_t *)address = (uint16_t)(isnan(rounded) ? 0x7FFF : bits >> 16);
  else
    *(uint16_t *)address =
        (uint16_t)((bits >> 16 & 0x8000) |
                   (isinf(rounded)                 ? 0x7C00
                    : magnitude < 1.0F / (1 << 14) ? (uint32_t)(magnitude * (1 << 24))
                                                   : (size >> 13) - (112 << 10)));
}

#endif
