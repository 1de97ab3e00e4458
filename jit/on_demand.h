/* Kernels for one job, each compiled when a call first chooses it. Most programs choose few. */
#ifndef GEMMGEN_JIT_ON_DEMAND_H
#define GEMMGEN_JIT_ON_DEMAND_H

#include "gen/generate.h"

/* Gives a kernel for each plan. They need the plans, the sources and the arena for as long as they
 * last. One that spills is passed over, unless all do. */
gemmgen_status create_on_demand(Plans plans, const char *const *sources, int capability,
                                Arena *arena, gemmgen_kernel **kernels);

#endif
