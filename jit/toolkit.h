/* CUDA's large libraries, loaded only when they are needed. */
#ifndef GEMMGEN_JIT_TOOLKIT_H
#define GEMMGEN_JIT_TOOLKIT_H

#include <stdbool.h>

int toolkit_major(void); /* Of the build. */

/* Loads libNAME from $CUDA_HOME, the loader's path, /usr/local/cuda or the toolkit of the build. */
void *open_toolkit_library(const char *name);

/* Any library of the toolkit, by its whole file name. */
void *open_toolkit_file(const char *file);

bool bind_symbol(void *library, const char *symbol, void *function_pointer);

#define QUOTE(text) #text

/* A member for `function`, with its type; and the call that fills it. Both follow renaming macros.
 */
#define TOOLKIT_MEMBER(function) __typeof__(function) *(function);
#define TOOLKIT_BIND(library, table, function)                                                     \
  bind_symbol(library, QUOTE(function), &(table).function)

#endif
