/* For tests that run kernels: on the CPU model, or with --gpu on the GPU. */
#ifndef GEMMGEN_TESTS_ON_MACHINE_H
#define GEMMGEN_TESTS_ON_MACHINE_H

#include "lab/check/tester.h"
#include "tests/support.h"

extern const Machine *machine;

/* Ends the program if the machine cannot be opened. */
void open_machine(int argc, char **argv);

/* The spec's kernel, with `from` replaced by `to` in its source unless `from` is null. NULL if it
 * cannot run here. */
gemmgen_kernel *kernel_from(const char *yaml, const char *from, const char *to);

#endif
