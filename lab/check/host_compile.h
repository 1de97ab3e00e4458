/* Compiles emitted kernels for the CPU model, with $CXX or else c++. */
#ifndef GEMMGEN_LAB_CHECK_HOST_COMPILE_H
#define GEMMGEN_LAB_CHECK_HOST_COMPILE_H

#include "jit/cache.h"

/* NULL if the compiler does not run. */
const char *host_compiler_version(void);

/* A shared object. On failure `data` is null and the log says why. Thread-safe. */
Binary compile_for_model(Arena *arena, const char *source);

/* NULL on failure; see dlerror(). */
void *load_shared_object(Binary binary);

#endif
