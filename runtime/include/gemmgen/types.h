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
  GEMMGEN_FP8,          /* The tensor cores do, along K. It comes with scales. */
  GEMMGEN_INTEGER,      /* The same, and its sums are exact. */
  GEMMGEN_INTEGER_SUM,  /* Nothing multiplies it. */
  GEMMGEN_PACKED        /* It is widened to A's type, with the scales of its spans. */
} gemmgen_dtype_kind;

typedef struct gemmgen_dtype_info {
  const char *name;
  int bytes, bits;
  gemmgen_dtype_kind kind;
  int sum_dtype, usual_output;
  const char *other_names[4]; /* That users may write; then NULL. */
  struct {
    int scale_bytes, zero_point_bytes;
    int only_span, only_a_dtype; /* Or 0. */
  } packing;
} gemmgen_dtype_info;

static inline const gemmgen_dtype_info *gemmgen_dtype_lookup(int dtype) {
  /* clang-format off */
  static const gemmgen_dtype_info table[] = {
      {"f32",  4, 32, GEMMGEN_WIDE_FLOAT,   GEMMGEN_F32, GEMMGEN_F32,  {"float32", "fp32", "float"}, {0, 0, 0, 0}},
      {"f16",  2, 16, GEMMGEN_NARROW_FLOAT, GEMMGEN_F32, GEMMGEN_F16,  {"float16", "fp16", "half"}, {0, 0, 0, 0}},
      {"bf16", 2, 16, GEMMGEN_NARROW_FLOAT, GEMMGEN_F32, GEMMGEN_BF16, {"bfloat16"}, {0, 0, 0, 0}},
      {"e4m3", 1,  8, GEMMGEN_FP8,          GEMMGEN_F32, GEMMGEN_BF16, {"float8_e4m3fn", "fp8_e4m3", "fp8"}, {0, 0, 0, 0}},
      {"e5m2", 1,  8, GEMMGEN_FP8,          GEMMGEN_F32, GEMMGEN_BF16, {"float8_e5m2", "fp8_e5m2"}, {0, 0, 0, 0}},
      {"i8",   1,  8, GEMMGEN_INTEGER,      GEMMGEN_I32, GEMMGEN_BF16, {"int8"}, {0, 0, 0, 0}},
      {"i32",  4, 32, GEMMGEN_INTEGER_SUM,  GEMMGEN_I32, GEMMGEN_I32,  {"int32"}, {0, 0, 0, 0}},
      {"int4", 1,  4, GEMMGEN_PACKED,       GEMMGEN_F32, GEMMGEN_BF16, {"i4", "uint4"}, {2, 1, 0, 0}},
      /* Its scales pass the range of FP16. */
      {"mxfp4", 1, 4, GEMMGEN_PACKED,       GEMMGEN_F32, GEMMGEN_BF16, {NULL}, {1, 0, 32, GEMMGEN_BF16}},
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

static inline int gemmgen_dtype_bits(int dtype) {
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(dtype);
  return info ? info->bits : 32;
}

static inline bool gemmgen_is_plain_float(int dtype) {
  return gemmgen_dtype_is(dtype, GEMMGEN_WIDE_FLOAT) ||
         gemmgen_dtype_is(dtype, GEMMGEN_NARROW_FLOAT);
}

/* Only a kernel that takes scales takes such a type. */
static inline bool gemmgen_comes_with_scales(int dtype) {
  return gemmgen_dtype_is(dtype, GEMMGEN_FP8) || gemmgen_dtype_is(dtype, GEMMGEN_INTEGER);
}

/* Whether B has fewer bits, and is widened to A's 16 on its way to the tensor cores. */
static inline bool gemmgen_widens_weights(int a_dtype, int b_dtype) {
  return gemmgen_dtype_bits(b_dtype) < 16 && gemmgen_dtype_is(a_dtype, GEMMGEN_NARROW_FLOAT);
}

enum {
  GEMMGEN_PACKED_BLOCK = 32,    /* The values in 16 packed bytes, and the shortest span. */
  GEMMGEN_USUAL_SPAN = 128,     /* No kernel gains from a longer one. */
  GEMMGEN_SPAN_COLUMNS = 16,    /* Whose scales are read together. */
  GEMMGEN_MOST_EXACT_K = 131071 /* Of INT8 products that 32 bits can sum. */
};

/* The elements that one line of k values takes in memory. */
static inline int64_t gemmgen_stored_length(int dtype, int64_t k) {
  return gemmgen_dtype_is(dtype, GEMMGEN_PACKED)
             ? (k + GEMMGEN_PACKED_BLOCK - 1) / GEMMGEN_PACKED_BLOCK * 16
             : k;
}

/* Why these types make no product, or NULL. Any of them may be GEMMGEN_ANY. */
static inline const char *gemmgen_flaw_of_types(int a, int b, int out) {
  if (gemmgen_dtype_is(a, GEMMGEN_PACKED) || gemmgen_dtype_is(out, GEMMGEN_PACKED))
    return "only B can be packed, under an A in bf16 or f16";
  if (gemmgen_dtype_is(a, GEMMGEN_INTEGER_SUM) || gemmgen_dtype_is(b, GEMMGEN_INTEGER_SUM))
    return "only the output can be i32";
  if (gemmgen_dtype_is(out, GEMMGEN_INTEGER))
    return "the output cannot be i8";
  if (gemmgen_dtype_is(a, GEMMGEN_INTEGER))
    return b == a ? NULL : "an A in i8 needs a B in i8";
  if (gemmgen_dtype_is(out, GEMMGEN_INTEGER_SUM))
    return "an output in i32 needs A and B in i8";
  if (!gemmgen_dtype_is(b, GEMMGEN_PACKED) && !gemmgen_dtype_is(b, GEMMGEN_INTEGER))
    return NULL;
  const int only = gemmgen_dtype_lookup(b)->packing.only_a_dtype;
  return !gemmgen_widens_weights(a, b) ? "such weights need an A in bf16 or f16"
         : only && a != only           ? "such weights need an A in bf16, for its range"
                                       : NULL;
}

/* How products are formed, where that gives up accuracy for speed. */
typedef enum gemmgen_compute {
  GEMMGEN_EXACTLY,
  GEMMGEN_IN_TF32,
  GEMMGEN_GUARDED_F16,
  GEMMGEN_GUARDED_BF16,
  GEMMGEN_FAST_FP8,
  GEMMGEN_SPLIT_F16
} gemmgen_compute;

/* A split operand has the high halves of so many values, and then their low halves. */
enum { GEMMGEN_SPLIT_RUN = 32 };

typedef struct gemmgen_compute_info {
  const char *name;
  uint64_t flag; /* Without which the library does not choose such a kernel. */
  int digits;    /* The bits of each FP32 operand that are kept; 0 for a mode that is for FP8. */
  int guarded_dtype; /* Into whose range the operands are scaled, in scratch; or 0. */
  bool splits;       /* Each value becomes two of that type, and each product three. */
} gemmgen_compute_info;

static inline const gemmgen_compute_info *gemmgen_compute_lookup(int compute) {
  static const gemmgen_compute_info table[] = {
      {"exact", 0, 0, 0, false},
      {"tf32", GEMMGEN_ALLOW_TF32, 11, 0, false},
      {"guarded_f16", GEMMGEN_ALLOW_GUARDED_F16, 11, GEMMGEN_F16, false},
      {"guarded_bf16", GEMMGEN_ALLOW_GUARDED_BF16, 8, GEMMGEN_BF16, false},
      {"fast_fp8", GEMMGEN_ALLOW_FAST_FP8, 0, 0, false},
      {"split_f16", GEMMGEN_ALLOW_SPLIT_F16, 22, GEMMGEN_F16, true}};
  return compute >= 0 && compute < (int)(sizeof table / sizeof *table) ? &table[compute] : NULL;
}

/* The type in which A or B reaches shared memory. The two halves of a split value count as FP32. */
static inline int gemmgen_staged_dtype(int dtype, int compute) {
  const gemmgen_compute_info *info = gemmgen_compute_lookup(compute);
  return info->guarded_dtype && !info->splits ? info->guarded_dtype
         : info->digits                       ? (int)GEMMGEN_F32
                                              : dtype;
}

static inline const char *gemmgen_scales_name(int kind) {
  static const char *const names[] = {"none", "tensor", "line", "block"};
  return names[kind];
}

static inline const char *gemmgen_layout_name(int layout) {
  return layout == GEMMGEN_ANY ? "any" : layout == GEMMGEN_ROW_MAJOR ? "row" : "col";
}

#endif
