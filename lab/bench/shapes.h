/* Lists of problems: the built-in suites, and users' own files in the same form. */
#ifndef GEMMGEN_LAB_BENCH_SHAPES_H
#define GEMMGEN_LAB_BENCH_SHAPES_H

#include "gen/spec/spec.h"
#include "lab/check/case.h"

enum { UNSET = -2 };

/* What a row leaves out comes from the spec; a dtype is then 0. */
typedef struct Shape {
  const char *suite;
  int64_t m, n, k, batch;
  int dtype, out_dtype, a_layout, b_layout, scales, compute;
  int weights; /* B's type, where it has fewer bits than A's; or 0. */
  float beta;
  bool has_epilogue;
  gemmgen_epilogue epilogue;
} Shape;

typedef struct Shapes {
  Shape *items;
  int count;
} Shapes;

Shape bare_shape(int64_t m, int64_t n, int64_t k);
void add_shape(Arena *arena, Shapes *shapes, const int64_t sizes[3]);
void add_shapes(const Source *source, const char *only_suite, Shapes *shapes,
                Diagnostics *diagnostics);
void add_shapes_file(const char *path, Shapes *shapes, Diagnostics *diagnostics);
void add_suite(const char *name, Shapes *shapes, Diagnostics *diagnostics);

/* Why the types that a row names make no product, or NULL. */
const char *flaw_of_row(const Shape *shape);

/* Reads the type of --weights or of that column. */
bool parse_weights(const char *text, int *dtype);

/* Packed, with normal data. With no kernel, the defaults are BF16 and a PyTorch weight. */
Case case_for_shape(const Shape *shape, const gemmgen_descriptor *kernel);

/* "bias+relu", or "none". */
const char *steps_text(Arena *arena, const gemmgen_epilogue *epilogue);

#endif
