/* A spec's best kernel may run on only some of the architectures that were asked for. */
#ifndef GEMMGEN_GEN_REACH_H
#define GEMMGEN_GEN_REACH_H

#include "gen/generate.h"

/* Those of `wanted` on which the plan's kernel does not run. */
ArchSet out_of_reach(const Plan *plan, ArchSet wanted);

/* Derives further kernels from the spec of plan `index`, each named for the first architecture that
 * it adds. Returns those that are still left out. */
ArchSet add_plans_to_reach(int index, ArchSet wanted, Diagnostics *diagnostics, Plans *plans);

/* "NAME is left out on ARCHS: REASON". */
const char *left_out_text(Arena *arena, const Spec *spec, ArchSet missing);

#endif
