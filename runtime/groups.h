/* The groups of a problem. */
#ifndef GEMMGEN_RUNTIME_GROUPS_H
#define GEMMGEN_RUNTIME_GROUPS_H

#include "runtime/call.h"

#define MAX_GROUPED_SIZE ((int64_t)1 << 30)

gemmgen_status gemmgen_read_groups(Call *call);

/* Of whole clusters, however the groups fall. */
int64_t gemmgen_most_tiles(const gemmgen_descriptor *kernel, const Summary *call);

#endif
