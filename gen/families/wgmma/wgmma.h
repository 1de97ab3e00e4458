/* What the wgmma family's files share. */
#ifndef GEMMGEN_GEN_FAMILIES_WGMMA_WGMMA_H
#define GEMMGEN_GEN_FAMILIES_WGMMA_WGMMA_H

#include "gen/plan/family.h"

static inline bool is_pingpong(const Spec *spec) {
  return setting(spec, KEY_SCHEDULE) == SCHEDULE_PINGPONG;
}
static inline int halves(const Spec *spec) { return spec->epilogue.gated ? 2 : 1; }

/* Whether each K tile is summed apart and then added in FP32. */
static inline bool promotes(const Spec *spec) {
  return spec->scales == GEMMGEN_PER_BLOCK ||
         (element_bytes(spec) == 1 && spec->compute != GEMMGEN_FAST_FP8);
}

void wgmma_options(const Spec *spec, Key key, Breadth breadth, ArchSet build, Options *options);

#endif
