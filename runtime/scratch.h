/* Temporary tensors in the caller's scratch. */
#ifndef GEMMGEN_RUNTIME_SCRATCH_H
#define GEMMGEN_RUNTIME_SCRATCH_H

#include "runtime/call.h"

typedef struct Scratch {
  char *memory; /* Null while only the size is wanted. */
  size_t used;
} Scratch;

/* A tensor with the type and layout of `like`, and aligned rows. */
gemmgen_operand gemmgen_reserve(Scratch *scratch, gemmgen_operand like, Extents extents,
                                int64_t batch);

/* Enough for what is reserved, wherever the memory starts. */
size_t gemmgen_scratch_size(const Scratch *scratch);

#endif
