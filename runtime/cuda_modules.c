#include "runtime/cuda_modules.h"

#include <stddef.h>

cudaError_t gemmgen_open_image(const void *image, void **module) {
  cudaLibrary_t library = NULL;
  const cudaError_t error = cudaLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0);
  *module = error ? NULL : library;
  return error;
}

cudaError_t gemmgen_close_image(void *module) { return cudaLibraryUnload(module); }

cudaError_t gemmgen_find_entry(void *module, const char *entry, void **function) {
  cudaKernel_t kernel = NULL;
  const cudaError_t error = cudaLibraryGetKernel(&kernel, module, entry);
  *function = kernel;
  return error;
}
