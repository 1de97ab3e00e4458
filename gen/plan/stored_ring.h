/* A ring whose stages hold A and B as they lie in memory, for the families that fill it by
 * cp.async. */
#ifndef GEMMGEN_GEN_PLAN_STORED_RING_H
#define GEMMGEN_GEN_PLAN_STORED_RING_H

#include "gen/plan/plan.h"

SharedTile stored_tile(const Spec *spec, int side);

int widest_stored_swizzle(const Spec *spec);
void check_stored_tiles(Plan *plan);

/* Adds the ring to shared memory, and returns the bytes of one stage. */
int plan_stored_ring(Plan *plan);

#endif
