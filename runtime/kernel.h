/* The list of kernels, and their code on each GPU. */
#ifndef GEMMGEN_RUNTIME_KERNEL_H
#define GEMMGEN_RUNTIME_KERNEL_H

#include "runtime/device.h"

#include <stdatomic.h>

enum { MAX_KERNELS = 4096 };

/* A descriptor tells what an image holds, but the driver picks from it, and may take older PTX or
 * nothing. So what the code can do is asked of the code. */
typedef struct LoadedKernel {
  bool runs;
  bool hopper_code; /* It has the instructions for clusters and for dependent launch. */
  /* A swapped kernel finds out whether the GPU has less room for clusters than the cost model
   * assumes. `gpu` then says how much. */
  bool cramped;
  gemmgen_gpu gpu;
  void *functions[GEMMGEN_MAX_LAUNCHES];
  int resident_clusters[GEMMGEN_MAX_LAUNCHES];
} LoadedKernel;

typedef struct Image {
  const void *data;
  gemmgen_image_maker *make; /* Optional. It gives `data` when the kernel is first loaded. */
  void *context;
} Image;

struct gemmgen_kernel {
  const gemmgen_descriptor *descriptor;
  Image image;
  gemmgen_kernel *strips;
  void *module;
  size_t serial; /* Unlike its address, no later kernel has the same. */
  bool listed;
  _Atomic(LoadedKernel *) loaded[MAX_DEVICES];
};

/* As many as gemmgen_kernel_count gives. */
gemmgen_kernel *const *gemmgen_listed_kernels(void);

/* Fills in `loaded` for the device. That the kernel cannot run there is no error. */
gemmgen_status gemmgen_load(gemmgen_kernel *kernel, const Device *device);
gemmgen_status gemmgen_load_or_refuse(gemmgen_kernel *kernel, const Device *device);

#endif
