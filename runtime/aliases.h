/* The names of built-in kernels of earlier releases. */
#ifndef GEMMGEN_RUNTIME_ALIASES_H
#define GEMMGEN_RUNTIME_ALIASES_H

#include <stdbool.h>

enum { MAX_HEIR_BYTES = 64 };

/* If the name is a retired one, writes that of a kernel that takes all the same problems. */
bool gemmgen_heir_of(const char *name, char heir[MAX_HEIR_BYTES]);

#endif
