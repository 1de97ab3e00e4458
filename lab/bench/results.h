/* The bench's measurements, as a table for people and as CSV. */
#ifndef GEMMGEN_LAB_BENCH_RESULTS_H
#define GEMMGEN_LAB_BENCH_RESULTS_H

#include "gen/explain/gpus.h"
#include "jit/timer.h"
#include "lab/check/case.h"

/* The first two are always timed; the rest have a time of 0 where they were not. */
typedef enum Contender {
  RIVAL,
  OURS,
  RIVAL_AGAIN,
  CONSTANT_WEIGHTS,
  BATCH_INVARIANT,
  TUNED,
  READ_ONLY,
  CONTENDER_COUNT
} Contender;

typedef struct Result {
  const char *suite, *kernel, *rival;
  Case test;
  int64_t split_k;
  gemmgen_geometry geometry;
  const char *geometry_text; /* NULL for a kernel that is not swapped. */
  const char *error;         /* A row with an error has no times. */
  Timing timings[CONTENDER_COUNT];
  double host_us, cublas_host_us;
} Result;

double tflops(const Result *result);
const char *problem_label(Arena *arena, const Case *test);

/* `sheet` is NULL for a GPU whose peaks are not known. */
void print_heading(const Datasheet *sheet);
void print_result(Arena *arena, const Result *result, const Datasheet *sheet);
void print_summaries(const Result *results, int count, bool by_bands);

/* All of a geometry's fields but split_k, in their order with an x between; or nothing. */
const char *geometry_cell(Arena *arena, const gemmgen_geometry *geometry);
const char *results_csv(Arena *arena, const Result *results, int count, const char *gpu_name);

#endif
