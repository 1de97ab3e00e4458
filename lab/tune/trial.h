/* What the tuner asks of a GPU. The asking is done in a process of its own, so that a candidate
 * which hangs or faults takes only that process with it. */
#ifndef GEMMGEN_LAB_TUNE_TRIAL_H
#define GEMMGEN_LAB_TUNE_TRIAL_H

#include "gen/plan/plan.h"
#include "lab/bench/shapes.h"
#include "lab/check/machine.h"

typedef enum Verdict {
  VERDICT_OK,
  VERDICT_NO_COMPILE,
  VERDICT_SPILLS,
  VERDICT_REFUSED,
  VERDICT_WRONG,
  VERDICT_FAULT,
  VERDICT_HANG,
  VERDICT_COUNT
} Verdict;

typedef struct Outcome {
  Verdict verdict;
  int registers;
  double us, cublas_us, ratio;
  double untuned_us; /* These two are of a search for the store. */
  int timed;
  char note[240];
} Outcome;

/* Plain data, as it goes through a pipe. */
typedef struct Trial {
  char spec[8192];
  int64_t m, n, k, batch;
  float beta;
  bool constant_weights;
  bool final; /* Timed by the full method, not in a short burst. */
  /* With a time, it is no candidate but a problem to search for the store. */
  double search_seconds;
  char store[4096]; /* Empty for the default one. */
  bool again;
} Trial;

typedef struct Platform {
  char name[256];
  gemmgen_gpu gpu;
  char error[512]; /* Empty if it can be used. */
} Platform;

typedef struct Backend {
  /* In the tuner's process, on many threads. Returns VERDICT_OK if the candidate is worth a trial.
   */
  Outcome (*compile)(const Plan *plan, const gemmgen_gpu *gpu);
  /* These two in the worker. An error in the problem itself, and not the candidate, is a refusal.
   */
  void (*open)(Platform *platform);
  Outcome (*try)(const Trial *trial);
  double patience_seconds; /* On top of what the problem's size calls for. */
} Backend;

extern const Backend gpu_backend, store_backend;

PRINTF_LIKE(2) Outcome dropped(Verdict verdict, const char *format, ...);

/* Runs the kernel's edge cases, which no candidate may skip. */
Outcome check_edges(const Machine *machine, gemmgen_kernel *kernel);

#endif
