/* Which kernels are worth compiling for a problem. */
#ifndef GEMMGEN_LAB_SEARCH_PROPOSALS_H
#define GEMMGEN_LAB_SEARCH_PROPOSALS_H

#include "gemmgen/workload.h"
#include "gen/generate.h"

/* Those that the cost model puts under `ceiling_us`, best first, with their shapes freed. The spec
 * has the problem's sizes, and the keys that it sets stay. Only a `thorough` search has kernels
 * that are fixed to one way of running, and so serve few other problems. */
Plans propose_kernels(Arena *arena, const Spec *spec, const gemmgen_gpu *gpu,
                      const gemmgen_workload *work, double ceiling_us, bool thorough);

#endif
