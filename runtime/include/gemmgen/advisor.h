/* How measurements reach the library's choice. The store of gemmgen_store.h is such an advisor. */
#ifndef GEMMGEN_ADVISOR_H
#define GEMMGEN_ADVISOR_H

#include "gemmgen/workload.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A job's traits are these and the call's GEMMGEN_ALLOW_ flags. */
enum {
  GEMMGEN_ALLOW_ANY = GEMMGEN_ALLOW_TF32 | GEMMGEN_ALLOW_GUARDED_F16 | GEMMGEN_ALLOW_GUARDED_BF16 |
                      GEMMGEN_ALLOW_FAST_FP8 | GEMMGEN_ALLOW_SPLIT_F16,
  GEMMGEN_A_UNALIGNED = 1 << 16,
  GEMMGEN_B_UNALIGNED = 1 << 17,
  GEMMGEN_D_UNALIGNED = 1 << 18,
  GEMMGEN_READS_C = 1 << 19
};

/* The part of a problem that decides which kernel is fastest. */
typedef struct gemmgen_job {
  gemmgen_gpu gpu;
  int64_t m, n, k, batch;
  int32_t a_dtype, b_dtype, out_dtype, a_layout, b_layout;
  int32_t scales;     /* The finest gemmgen_scale_kind. */
  int32_t scale_span; /* Of a packed B, as a spec has it. */
  uint32_t traits;
  gemmgen_epilogue epilogue;
} gemmgen_job;

/* `kernel` is null, or gives the steps. */
GEMMGEN_API gemmgen_status gemmgen_describe_job(const gemmgen_kernel *kernel,
                                                const gemmgen_problem *problem, gemmgen_job *job);

typedef struct gemmgen_advice {
  gemmgen_kernel *kernel; /* Null if there is none. It must last until the process ends. */
  gemmgen_geometry geometry;
  int64_t m;      /* At which the geometry was measured. */
  bool ask_again; /* There may be advice, but it could not be had without waiting. */
} gemmgen_advice;

/* Both may be called from many threads. */
typedef struct gemmgen_advisor {
  gemmgen_advice (*advise)(const gemmgen_job *job);
  void (*refused)(const char *reason); /* The advice cannot be followed, so it is left aside. */
} gemmgen_advisor;

/* Null for none. Every thread's remembered choices are dropped. */
GEMMGEN_API void gemmgen_use_advisor(const gemmgen_advisor *advisor);

#ifdef __cplusplus
}
#endif
#endif
