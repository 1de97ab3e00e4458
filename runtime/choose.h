/* Which kernel runs a call, and how. */
#ifndef GEMMGEN_RUNTIME_CHOOSE_H
#define GEMMGEN_RUNTIME_CHOOSE_H

#include "runtime/fit.h"
#include "runtime/kernel.h"

typedef struct Selection {
  gemmgen_kernel *kernel;
  Fit fit;
  const char *reason;
} Selection;

typedef struct Question {
  const Summary *call;
  const Device *device;
  size_t scratch_bytes;
} Question;

/* Among these kernels, or with a count of 0 the library's. Leaves the kernel loaded. */
gemmgen_status gemmgen_choose(gemmgen_kernel *const *kernels, size_t count,
                              const Question *question, Selection *selection);

/* The same for one kernel, with no memory and no advice. */
gemmgen_status gemmgen_fit_named(gemmgen_kernel *kernel, const Question *question,
                                 Selection *selection);

#endif
