/* A kernel's source, cut down for reading. */
#ifndef GEMMGEN_GEN_EMIT_FOLD_H
#define GEMMGEN_GEN_EMIT_FOLD_H

#include "gen/base/arena.h"

/* Of lines, or groups of lines, that repeat with other numbers, keeps the first and their count. */
const char *fold_repeats(Arena *arena, const char *source);

#endif
