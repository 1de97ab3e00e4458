/* What each launch of a kernel needs and does. gen/plan/launches.c says which a kernel has, and
 * gemmgen/cost.h what they cost. */
#ifndef GEMMGEN_RUNTIME_ROLES_H
#define GEMMGEN_RUNTIME_ROLES_H

#include "runtime/call.h"

/* The scratch that all the launches take. */
size_t gemmgen_scratch_needed(const gemmgen_descriptor *kernel, const Summary *call,
                              gemmgen_split split);

/* Points the call's arguments into its scratch. */
void gemmgen_share_out_scratch(const gemmgen_descriptor *kernel, Call *call, gemmgen_split split);

/* Ends "needs so many bytes of scratch", for the first launch that takes any. */
const char *gemmgen_use_of_scratch(const gemmgen_descriptor *kernel, const Summary *call,
                                   gemmgen_split split);

/* 0 if the call does without this launch. */
int64_t gemmgen_count_blocks(const gemmgen_descriptor *kernel, const gemmgen_launch_info *launch,
                             const Call *call, int64_t resident_clusters);

#endif
