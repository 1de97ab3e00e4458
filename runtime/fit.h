/* Whether one kernel can run a call, and how. */
#ifndef GEMMGEN_RUNTIME_FIT_H
#define GEMMGEN_RUNTIME_FIT_H

#include "runtime/call.h"

typedef struct Fit {
  gemmgen_split split;
  size_t scratch_bytes;
  bool overlap;
} Fit;

typedef struct Budget {
  size_t scratch_bytes;
  double us; /* A kernel that cannot get under this may be refused, or given a slower fit than its
                best. */
} Budget;

/* The most that the kernel's code can turn out to be, once it is loaded. */
static inline bool gemmgen_promises_hopper_code(const gemmgen_descriptor *kernel,
                                                const gemmgen_gpu *gpu) {
  return gemmgen_is_native(kernel, gpu) && gpu->arch >= 90;
}

/* A refusal sets the last error only with `explain`, as choosing must not pay for the text. */
bool gemmgen_takes(const gemmgen_descriptor *kernel, const Summary *call, const gemmgen_gpu *gpu,
                   bool explain);
bool gemmgen_fits_gpu(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu, bool explain);

/* Whether the call's flags allow the library to pick a kernel that rounds as this one does. */
bool gemmgen_computes_as_allowed(const gemmgen_descriptor *kernel, const Summary *call);

/* The fastest way in which a kernel runs a call that it takes. It may still lack scratch. */
bool gemmgen_fit(const gemmgen_descriptor *kernel, const Summary *call, const gemmgen_gpu *gpu,
                 bool hopper_code, Budget budget, bool explain, Fit *fit);

/* A cheap figure that the time of such a fit is never under. */
double gemmgen_least_fit_us(const gemmgen_descriptor *kernel, const Summary *call,
                            const gemmgen_gpu *gpu);

/* Whether the kernel takes this call at every M and alignment, with no scratch. */
bool gemmgen_fits_any_m(const gemmgen_descriptor *kernel, const Summary *call,
                        const gemmgen_gpu *gpu);

#endif
