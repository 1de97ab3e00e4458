/* The bench's measurements, as a table for people and as CSV. */
#ifndef GEMMGEN_LAB_BENCH_RESULTS_H
#define GEMMGEN_LAB_BENCH_RESULTS_H

#include "lab/bench/timer.h"
#include "lab/check/case.h"

/* The first two are always timed; the rest have a time of 0 where they were not. */
typedef enum Contender {
  RIVAL,
  OURS,
  RIVAL_AGAIN,
  CONSTANT_WEIGHTS,
  BATCH_INVARIANT,
  READ_ONLY,
  CONTENDER_COUNT
} Contender;

typedef struct Result {
  const char *suite, *kernel, *rival;
  Case test;
  int64_t split_k;
  const char *error; /* A row with an error has no times. */
  Timing timings[CONTENDER_COUNT];
  double host_us, cublas_host_us;
} Result;

/* Dense peaks in TFLOP/s and GB/s; 0 where not known. */
typedef struct Peaks {
  double tensor, fp32, memory;
} Peaks;

Peaks datasheet_peaks(const char *gpu_name);
double peak_tflops(const Case *test, Peaks peaks); /* Of the units that its product runs on. */
double tflops(const Result *result);

void print_heading(Peaks peaks);
void print_result(Arena *arena, const Result *result, Peaks peaks);
void print_summaries(const Result *results, int count);
const char *results_csv(Arena *arena, const Result *results, int count, const char *gpu_name);

#endif
