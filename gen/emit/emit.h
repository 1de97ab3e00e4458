/* From plans to text. */
#ifndef GEMMGEN_GEN_EMIT_EMIT_H
#define GEMMGEN_GEN_EMIT_EMIT_H

#include "gen/generate.h"

/* Each returns NULL after an error. */
const char *emit_kernel(const Plan *plan, Diagnostics *diagnostics);
const char *emit_registry(Plans plans, Diagnostics *diagnostics);

/* The same source as two files: one that starts with the kernel, and a header of what that uses.
 * `kernel` is NULL after an error. */
typedef struct KernelFiles {
  const char *kernel, *header, *header_path;
} KernelFiles;
KernelFiles emit_kernel_files(const Plan *plan, Diagnostics *diagnostics);

#define SECTION_TITLE "\n// ---- "
#define KERNEL_TITLE SECTION_TITLE "The kernel ----"

/* A kernel "elementwise" that runs the steps from `first_step` on, alone. It takes a product of
 * this type in the place of C, and gives each thread 16 bytes of a row of D. */
const char *emit_elementwise(const gemmgen_epilogue *epilogue, int dtype, int first_step,
                             Diagnostics *diagnostics);

/* Adds to a template's list a record with the descriptor's fields as C, and returns the record. */
Collection *describe_kernel(Collection *kernels, const Plan *plan);

const char *gencode_flags(Arena *arena, ArchSet set);

/* A line for each kernel: its name, then the -gencode flags that nvcc needs for it. */
const char *emit_manifest(Arena *arena, Plans plans);

#endif
