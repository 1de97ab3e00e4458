/* The groups of a case, as the caller gives them and as they are to be understood. */
#ifndef GEMMGEN_LAB_CHECK_GROUPS_H
#define GEMMGEN_LAB_CHECK_GROUPS_H

#include "lab/check/case.h"

typedef struct Span {
  int64_t start, end;
} Span;

typedef struct Groups {
  int32_t *ends, *gather;
  Span *spans; /* For each group, and then for what is left over. */
} Groups;

Groups draw_groups(Arena *arena, const Case *test, uint64_t seed);

#endif
