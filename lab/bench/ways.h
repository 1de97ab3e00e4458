/* The ways to launch a kernel that are worth timing. */
#ifndef GEMMGEN_LAB_BENCH_WAYS_H
#define GEMMGEN_LAB_BENCH_WAYS_H

#include "gemmgen/workload.h"

/* Visits a swapped kernel's geometries, and another's slices of K. It visits nothing if the spec
 * leaves the launch no choice. The runtime may yet refuse some. */
void for_each_way(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                  const gemmgen_workload *work,
                  void (*visit)(const gemmgen_geometry *geometry, void *context), void *context);

#endif
