/* How a swapped kernel's geometry reaches the kernel. */
#ifndef GEMMGEN_RUNTIME_GEOMETRY_ARGS_H
#define GEMMGEN_RUNTIME_GEOMETRY_ARGS_H

#include "runtime/call.h"

/* The column of D at which the tail starts; 0 for a kernel that is not swapped. */
int64_t gemmgen_tail_column(const gemmgen_descriptor *kernel, const gemmgen_workload *work,
                            const gemmgen_geometry *geometry);

/* Completes the arguments, and returns the bytes of shared memory that a block needs. */
int32_t gemmgen_apply_geometry(const gemmgen_descriptor *kernel, const gemmgen_workload *work,
                               const gemmgen_geometry *geometry, gemmgen_args *args);

#endif
