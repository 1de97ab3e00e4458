#ifndef GEMMGEN_LAB_TUNE_TUNE_COMMAND_H
#define GEMMGEN_LAB_TUNE_TUNE_COMMAND_H

#include "lab/tune/trial.h"

/* gemmlab tune, on any backends: one for specs, and one for the store. */
int tune_with_backends(const Backend *backend, const Backend *for_store, int argc, char **argv,
                       Diagnostics *diagnostics);

#endif
