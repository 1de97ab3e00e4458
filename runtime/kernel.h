/* The list of kernels, and their code on each GPU. */
#ifndef GEMMGEN_RUNTIME_KERNEL_H
#define GEMMGEN_RUNTIME_KERNEL_H

#include "runtime/device.h"

#include <stdatomic.h>

typedef struct LoadedKernel {
  void *functions[GEMMGEN_MAX_LAUNCHES];
  int resident_clusters[GEMMGEN_MAX_LAUNCHES];
} LoadedKernel;

struct gemmgen_kernel {
  const gemmgen_descriptor *descriptor;
  const void *image;
  gemmgen_kernel *strips;
  void *module;
  bool listed;
  _Atomic(LoadedKernel *) loaded[MAX_DEVICES];
};

gemmgen_status gemmgen_load(gemmgen_kernel *kernel, const Device *device);

#endif
