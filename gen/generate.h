/* The generator's front door: from spec files to plans. */
#ifndef GEMMGEN_GEN_GENERATE_H
#define GEMMGEN_GEN_GENERATE_H

#include "gen/plan/plan.h"

typedef struct Plans {
  Plan *items;
  int count;
  bool leaves_out_unfit; /* A sound kernel that fits none of the build's GPUs is then no error. */
} Plans;

/* Completes, checks and proves one spec. */
bool plan_spec(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics, Plan *plan);

/* Adds the plan of a spec that outlives it, or those of a file's variants. It is an error if a name
 * is taken. */
bool add_plan(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics, Plans *plans);
void plan_source(const Source *source, ArchSet build_archs, Diagnostics *diagnostics, Plans *plans);
void plan_file(const char *path, ArchSet build_archs, Diagnostics *diagnostics, Plans *plans);
Plans plan_files(char *const *paths, int count, ArchSet build_archs, Diagnostics *diagnostics);

/* The plan from which a descriptor was made; NULL after an error. */
const Plan *plan_from_descriptor(const gemmgen_descriptor *kernel, Diagnostics *diagnostics);

#endif
