/* Seeded specs for every family. Some break a rule. */
#ifndef GEMMGEN_TESTS_SAME_RANDOM_SPECS_H
#define GEMMGEN_TESTS_SAME_RANDOM_SPECS_H

#include "gen/generate.h"

void seed_specs(uint64_t seed);

/* The families take turns by `index`. */
const char *draw_spec(Arena *arena, int index, bool quantised);

#endif
