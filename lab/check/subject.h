/* The kernels that a command works on: built in, or compiled now from specs. */
#ifndef GEMMGEN_LAB_CHECK_SUBJECT_H
#define GEMMGEN_LAB_CHECK_SUBJECT_H

#include "gen/generate.h"
#include "lab/check/machine.h"

typedef struct Subject {
  const char *label;
  const Plan *plan;   /* NULL for a built-in kernel. */
  const char *source; /* Emitted from the plan, unless it is set beforehand. */
  gemmgen_kernel *kernel;
  const char *error; /* Why there is no kernel. */
  const char *log;
  Arena arena;
} Subject;

typedef struct Subjects {
  Subject *items;
  int count;
} Subjects;

/* Compiles, on all cores, those that have a plan and no kernel yet. */
void compile_subjects(const Machine *machine, Subjects subjects);
void release_subjects(Subjects subjects);

bool runs_on(const gemmgen_descriptor *kernel, const Machine *machine);

#endif
