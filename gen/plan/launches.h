/* The launches that a kernel is made of. runtime/roles.c says when each runs. */
#ifndef GEMMGEN_GEN_PLAN_LAUNCHES_H
#define GEMMGEN_GEN_PLAN_LAUNCHES_H

#include "gen/plan/plan.h"

/* Lists the product, in the tile order `grid`, and each helper that the plan so far needs. */
void plan_launches(Plan *plan, gemmgen_grid grid);

#endif
