/* Proofs about a plan, by trying every case. */
#ifndef GEMMGEN_GEN_PLAN_PROVE_H
#define GEMMGEN_GEN_PLAN_PROVE_H

#include "gen/plan/plan.h"

/* Every sum has one owner, every swizzle is a bijection, and every vector is whole and aligned. */
bool prove_plan(const Plan *plan, Diagnostics *diagnostics);

#endif
