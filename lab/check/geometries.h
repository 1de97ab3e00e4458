/* Geometries for a kernel's cases. The cost model would give small problems only a few. */
#ifndef GEMMGEN_LAB_CHECK_GEOMETRIES_H
#define GEMMGEN_LAB_CHECK_GEOMETRIES_H

#include "lab/check/case.h"

/* Gives the problem a random geometry that the kernel takes, or else leaves it to the library. */
void draw_geometry(gemmgen_kernel *kernel, const Case *test, uint64_t seed,
                   gemmgen_problem *problem);

/* The nearest geometry that has a cluster for each item, numbered as gemmgen/tile_order.h has it.
 */
gemmgen_geometry with_a_cluster_for_each(const gemmgen_descriptor *kernel, const Case *test,
                                         gemmgen_geometry geometry);

#endif
