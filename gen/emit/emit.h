/* From plans to text. */
#ifndef GEMMGEN_GEN_EMIT_EMIT_H
#define GEMMGEN_GEN_EMIT_EMIT_H

#include "gen/generate.h"

/* Each returns NULL after an error. */
const char *emit_kernel(const Plan *plan, Diagnostics *diagnostics);
const char *emit_registry(Plans plans, Diagnostics *diagnostics);

/* Adds to a template's list a record with the descriptor's fields as C, and returns the record. */
Collection *describe_kernel(Collection *kernels, const Plan *plan);

const char *gencode_flags(Arena *arena, ArchSet set);

/* A line for each kernel: its name, then the -gencode flags that nvcc needs for it. */
const char *emit_manifest(Arena *arena, Plans plans);

#endif
