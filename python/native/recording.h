/* Tells gemmgen.tune of each product that is launched. */
#ifndef GEMMGEN_PYTHON_NATIVE_RECORDING_H
#define GEMMGEN_PYTHON_NATIVE_RECORDING_H

#include "gemmgen.h"

/* `json` has the problem's key in the store, and what it takes to make the call again. */
typedef void Recorder(const char *json, gemmgen_kernel *const *kernels);

/* Null stops it. */
GEMMGEN_API void gemmgen_record_with(Recorder *recorder);

/* `kernel` is null, or the one of `kernels` that runs. */
void record(const gemmgen_problem *problem, gemmgen_kernel *kernel, gemmgen_kernel *const *kernels);

#endif
