/* Where the CUDA driver table gets a kernel's code. The library loads it from an image; an exported
 * file has it compiled in, and brings its own versions of these. */
#ifndef GEMMGEN_RUNTIME_CUDA_MODULES_H
#define GEMMGEN_RUNTIME_CUDA_MODULES_H

#include <cuda_runtime_api.h>

cudaError_t gemmgen_open_image(const void *image, void **module);
cudaError_t gemmgen_close_image(void *module);
cudaError_t gemmgen_find_entry(void *module, const char *entry, void **function);

#endif
