/* The families. No code outside this folder knows one by name. */
#ifndef GEMMGEN_GEN_FAMILIES_TABLE_H
#define GEMMGEN_GEN_FAMILIES_TABLE_H

#include "gen/plan/family.h"

extern const Family *const families[]; /* Ends with NULL. */

/* Makes the spec that of the kernel for edge strips. */
void use_edge_strip_tiles(Spec *spec);

#endif
