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

/* Both leave the kernel loaded. */
gemmgen_status gemmgen_choose_named(gemmgen_kernel *kernel, const Call *call, const Device *device,
                                    size_t scratch_bytes, Selection *selection);
gemmgen_status gemmgen_choose(const Call *call, const Device *device, size_t scratch_bytes,
                              Selection *selection);

#endif
