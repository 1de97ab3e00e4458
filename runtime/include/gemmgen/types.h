/* The tables of element types and of ways to compute. */
#ifndef GEMMGEN_TYPES_H
#define GEMMGEN_TYPES_H

#include "gemmgen.h"

#include <stdbool.h>

#define GEMMGEN_ANY (-1) /* A dtype or layout that the kernel reads from the call. */

/* Rules go by a type's kind, never by its size. */
typedef enum gemmgen_dtype_kind {
  GEMMGEN_WIDE_FLOAT,   /* The FMA units multiply it as it is. */
  GEMMGEN_NARROW_FLOAT, /* The tensor cores do, in either layout. */
  GEMMGEN_FP8           /* The tensor cores do, along K. It comes with scales. */
} gemmgen_dtype_kind;

typedef struct gemmgen_dtype_info {
  const char *name;
  int bytes, bits;
  gemmgen_dtype_kind kind;
  int sum_dtype, usual_output;
  const char *other_names[4]; /* That users may write; then NULL. */
} gemmgen_dtype_info;

static inline const gemmgen_dtype_info *gemmgen_dtype_lookup(int dtype) {
  /* clang-format off */
  static const gemmgen_dtype_info table[] = {
      {"f32",  4, 32, GEMMGEN_WIDE_FLOAT,   GEMMGEN_F32, GEMMGEN_F32,  {"float32", "fp32", "float"}},
      {"f16",  2, 16, GEMMGEN_NARROW_FLOAT, GEMMGEN_F32, GEMMGEN_F16,  {"float16", "fp16", "half"}},
      {"bf16", 2, 16, GEMMGEN_NARROW_FLOAT, GEMMGEN_F32, GEMMGEN_BF16, {"bfloat16"}},
      {"e4m3", 1,  8, GEMMGEN_FP8,          GEMMGEN_F32, GEMMGEN_BF16, {"float8_e4m3fn", "fp8_e4m3", "fp8"}},
      {"e5m2", 1,  8, GEMMGEN_FP8,          GEMMGEN_F32, GEMMGEN_BF16, {"float8_e5m2", "fp8_e5m2"}},
  };
  /* clang-format on */
  return dtype >= 1 && dtype <= (int)(sizeof table / sizeof *table) ? &table[dtype - 1] : NULL;
}

/* GEMMGEN_ANY is of no kind. */
static inline bool gemmgen_dtype_is(int dtype, gemmgen_dtype_kind kind) {
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(dtype);
  return info && info->kind == kind;
}

static inline const char *gemmgen_dtype_name(int dtype) {
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(dtype);
  return info ? info->name : "any";
}

/* GEMMGEN_ANY counts as the widest type. */
static inline int gemmgen_dtype_bytes(int dtype) {
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(dtype);
  return info ? info->bytes : 4;
}

/* How products are formed, where that gives up accuracy for speed. */
typedef enum gemmgen_compute {
  GEMMGEN_EXACTLY,
  GEMMGEN_IN_TF32,
  GEMMGEN_GUARDED_F16,
  GEMMGEN_GUARDED_BF16,
  GEMMGEN_FAST_FP8
} gemmgen_compute;

typedef struct gemmgen_compute_info {
  const char *name;
  uint64_t flag; /* Without which the library does not choose such a kernel. */
  int digits;    /* The bits of each FP32 operand that are kept; 0 for a mode that is for FP8. */
  int guarded_dtype; /* Into whose range the operands are scaled, in scratch; or 0. */
} gemmgen_compute_info;

static inline const gemmgen_compute_info *gemmgen_compute_lookup(int compute) {
  static const gemmgen_compute_info table[] = {
      {"exact", 0, 0, 0},
      {"tf32", GEMMGEN_ALLOW_TF32, 11, 0},
      {"guarded_f16", GEMMGEN_ALLOW_GUARDED_F16, 11, GEMMGEN_F16},
      {"guarded_bf16", GEMMGEN_ALLOW_GUARDED_BF16, 8, GEMMGEN_BF16},
      {"fast_fp8", GEMMGEN_ALLOW_FAST_FP8, 0, 0}};
  return compute >= 0 && compute < (int)(sizeof table / sizeof *table) ? &table[compute] : NULL;
}

/* The type in which A or B reaches the multiplying units. */
static inline int gemmgen_staged_dtype(int dtype, int compute) {
  const int guarded = gemmgen_compute_lookup(compute)->guarded_dtype;
  return guarded ? guarded : compute == GEMMGEN_IN_TF32 ? (int)GEMMGEN_F32 : dtype;
}

static inline const char *gemmgen_scales_name(int kind) {
  static const char *const names[] = {"none", "tensor", "line", "block"};
  return names[kind];
}

static inline const char *gemmgen_layout_name(int layout) {
  return layout == GEMMGEN_ANY ? "any" : layout == GEMMGEN_ROW_MAJOR ? "row" : "col";
}

#endif
