/* Where kernels are tested: on the current GPU, or on the CPU model. A process uses one of the two.
 */
#ifndef GEMMGEN_LAB_CHECK_MACHINE_H
#define GEMMGEN_LAB_CHECK_MACHINE_H

#include "gen/spec/arch.h"
#include "jit/cache.h"
#include "lab/check/jobs.h"
#include "lab/model/model.h"

typedef struct Machine {
  char name[256];
  bool is_model;
  gemmgen_gpu gpu;
  ArchSet archs; /* Those to build for. */
  gemmgen_stream stream;

  /* The image of an emitted kernel, for gemmgen_kernel_create. Thread-safe. */
  Binary (*compile)(Arena *arena, const char *source);

  void *(*allocate)(size_t bytes); /* Filled with 0xFF, which is NaN. NULL if there is no room. */
  void (*release)(void *memory);
  void (*poison)(void *memory, size_t bytes);
  void (*copy)(void *to, const void *from, size_t bytes); /* Either side may be host memory. */
  void (*run)(JobKind kind, const Job *job, int64_t count);
  const char *(*finish)(void); /* Waits for all work; NULL, or why some of it failed. */

  /* The model's rules for the next launches, and the architecture that it is to be. */
  void (*set_rules)(const ModelRules *rules, int capability);
} Machine;

/* NULL, with the reason reported, if there is no GPU or no host compiler. Each thread that opens
 * the GPU gets a machine and a stream of its own. */
const Machine *open_gpu(Diagnostics *diagnostics);
const Machine *open_model(Diagnostics *diagnostics);

/* For launches with no tester: the model then checks no global access against an operand. */
void allow_all_memory(const Machine *machine);

/* Gives the problem the scratch that it can use, if any, for the caller to release. */
gemmgen_status allocate_scratch(const Machine *machine, gemmgen_kernel *kernel,
                                gemmgen_problem *problem);

/* Launches one of the lab's own kernels (lab/lab_kernels.cu) on the GPU. */
void launch_lab_kernel(const char *name, int64_t blocks, int threads, void **parameters,
                       gemmgen_stream stream);

#endif
