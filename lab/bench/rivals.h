/* What a workbench's kernels are set against. */
#ifndef GEMMGEN_LAB_BENCH_RIVALS_H
#define GEMMGEN_LAB_BENCH_RIVALS_H

#include "lab/bench/workbench.h"

/* As make_bare_workbench, and with the fastest way that cuBLAS has. */
const char *make_workbench(const Machine *machine, const Case *test, double burst_us,
                           Workbench *bench);

/* The fastest of a few kernels that do nothing but read the weights. */
const char *record_read_only(Workbench *bench, Burst *burst);

/* What one call costs the host, in microseconds: ours, and cublasGemmEx's for the bare product. */
const char *time_host(Workbench *bench, gemmgen_kernel *kernel, double *ours_us, double *cublas_us);

#endif
