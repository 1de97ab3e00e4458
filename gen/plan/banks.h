/* How shared memory's 32 banks serve a warp. */
#ifndef GEMMGEN_GEN_PLAN_BANKS_H
#define GEMMGEN_GEN_PLAN_BANKS_H

#include "gen/plan/layout.h"

/* The hardware serves 128 bytes' worth of lanes at a time. */
int lanes_served_together(const Access *access);

/* The most passes through the banks that one part of a warp needs; 1 means no conflicts. */
int bank_conflict_ways(const Access *access);

/* "2-way in A loads", and so on; or "none". */
const char *conflicts_text(Arena *arena, const Access *accesses, int count);

/* The passes that the access's first instruction needs for the whole warp. */
int bank_passes(const Access *access);

/* The byte in the tile at which this lane of the access's first instruction starts. */
int lane_offset(const Access *access, int lane);

#endif
