#ifndef GEMMGEN_JIT_LIKE_LIBRARY_H
#define GEMMGEN_JIT_LIKE_LIBRARY_H

#include "gen/generate.h"

/* Kernels for what the spec computes, at every shape: one with the tile of each built-in swapped
 * kernel that has its types and layouts. Where there is none, the one that the generator derives.
 */
Plans plan_like_library(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics);

#endif
