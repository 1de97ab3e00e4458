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

/* Each leaves the kernel loaded. The first is the library's own choice. */
gemmgen_status gemmgen_choose(const Question *question, Selection *selection);
gemmgen_status gemmgen_choose_named(gemmgen_kernel *kernel, const Question *question,
                                    Selection *selection);
gemmgen_status gemmgen_choose_among(gemmgen_kernel *const *kernels, size_t count,
                                    const Question *question, Selection *selection);

#endif
