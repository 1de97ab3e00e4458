#ifndef GEMMGEN_LAB_TUNE_TUNE_COMMAND_H
#define GEMMGEN_LAB_TUNE_TUNE_COMMAND_H

#include "lab/tune/trial.h"

/* gemmlab tune, on any backend. */
int tune_with_backend(const Backend *backend, int argc, char **argv, Diagnostics *diagnostics);

#endif
