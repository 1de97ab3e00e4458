#include "jit/toolkit.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *open_toolkit_file(const char *file) {
  const char *home = getenv("CUDA_HOME");
  const char *const places[][2] = {{home, "/lib64/"},
                                   {home, "/lib/"},
                                   {"", ""},
                                   {"/usr/local/cuda", "/lib64/"},
                                   {GEMMGEN_CUDA_LIBRARIES, "/"}};
  void *library = NULL;
  for (size_t i = 0; i < sizeof places / sizeof *places && !library; i++) {
    char path[PATH_MAX];
    if (places[i][0] &&
        snprintf(path, sizeof path, "%s%s%s", places[i][0], places[i][1], file) < PATH_MAX)
      library = dlopen(path, RTLD_NOW);
  }
  return library;
}

int toolkit_major(void) { return CUDART_VERSION / 1000; }

void *open_toolkit_library(const char *name) {
  char file[64];
  snprintf(file, sizeof file, "lib%s.so.%d", name, toolkit_major());
  return open_toolkit_file(file);
}

bool bind_symbol(void *library, const char *symbol, void *function_pointer) {
  void *address = library ? dlsym(library, symbol) : NULL;
  memcpy(function_pointer, &address, sizeof address);
  return address != NULL;
}
