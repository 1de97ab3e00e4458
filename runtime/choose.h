/* The library's own choice of kernel. */
#ifndef GEMMGEN_RUNTIME_CHOOSE_H
#define GEMMGEN_RUNTIME_CHOOSE_H

#include "runtime/fit.h"
#include "runtime/kernel.h"

typedef struct Selection {
  gemmgen_kernel *kernel;
  Fit fit;
  const char *reason;
} Selection;

gemmgen_status gemmgen_choose(const Call *call, const Device *device, size_t scratch_bytes,
                              Selection *selection);

#endif
