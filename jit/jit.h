/* From emitted CUDA to code for a GPU at run time, through NVRTC and the cache. Thread-safe. */
#ifndef GEMMGEN_JIT_JIT_H
#define GEMMGEN_JIT_JIT_H

#include "jit/cache.h"

/* A cubin for this compute capability. On failure `data` is null and the log says why. */
Binary compile_for_gpu(Arena *arena, const char *source, int capability);

/* What ptxas said of a kernel's file. */
typedef struct Resources {
  int registers; /* Of its main entry. */
  int spilled_bytes;
  bool serialised; /* ptxas put waits between its wgmma instructions. */
} Resources;

Resources read_resources(const char *log);

static inline bool is_slowed(Resources resources) {
  return resources.spilled_bytes || resources.serialised;
}

#endif
