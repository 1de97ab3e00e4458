/* Running other programs, and the folders that they work in. */
#ifndef GEMMGEN_LAB_PROCESS_H
#define GEMMGEN_LAB_PROCESS_H

#include "gen/base/arena.h"

#include <stdbool.h>

enum { MAX_OUTPUT_BYTES = 256 << 20 };

/* NULL if none can be made. */
char *make_temporary_directory(Arena *arena);
void remove_tree(const char *directory);

/* With no shell between. Its output passes through a file in `directory`. True if it succeeded. */
bool run_program(Arena *arena, const char *directory, const char *const *arguments,
                 const char **output);

/* A program of the CUDA toolkit, from $CUDA_HOME, PATH or /usr/local/cuda; or NULL. */
const char *find_toolkit_program(Arena *arena, const char *name);

#endif
