/* An empty registry, for programs that need no built-in kernels and so need not wait for nvcc. */
#include "gemmgen/descriptor.h"

const gemmgen_builtin gemmgen_builtins[] = {{NULL, NULL}};
const size_t gemmgen_builtin_count = 0;
