/* Where a call's temporary tensors lie in the caller's scratch. */
#ifndef GEMMGEN_RUNTIME_SCRATCH_H
#define GEMMGEN_RUNTIME_SCRATCH_H

#include "runtime/call.h"

typedef struct ScratchLayout {
  gemmgen_operand a, b, partials; /* `bytes` is 0 in those that the call does without. */
  gemmgen_operand line_scales[2]; /* These two are the range guard's. */
  unsigned *guard_flags;
  size_t total_bytes;
} ScratchLayout;

/* With null `scratch`, only the size is of use. */
ScratchLayout gemmgen_lay_out_scratch(const gemmgen_descriptor *kernel, const Call *call,
                                      gemmgen_split split, void *scratch);

#endif
