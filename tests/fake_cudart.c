/* A stand-in for cudart that claims to be an H100 and prints what is launched. FAKE_ADA makes it
 * an sm_89, and FAKE_OLD_PTX makes all code that of compute_80. */
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-unused-parameters): the signatures are cudart's. */

enum { MOST_FUNCTIONS = 32 };
static const void *stubs[MOST_FUNCTIONS];
static const char *names[MOST_FUNCTIONS];
static int count;

/* NOLINTBEGIN(bugprone-reserved-identifier): nvcc's generated code calls these. */
void **__cudaRegisterFatBinary(void *image) { return image; }
void __cudaRegisterFatBinaryEnd(void **module) {}
void __cudaUnregisterFatBinary(void **module) {}
char __cudaInitModule(void **module) { return 0; }
cudaError_t __cudaPopCallConfiguration(void) { return cudaErrorNotSupported; }
cudaError_t __cudaGetKernel(void) { return cudaErrorNotSupported; }
cudaError_t __cudaLaunchKernel(void) { return cudaErrorNotSupported; }

void __cudaRegisterFunction(void **module, const void *stub, const char *name) {
  stubs[count] = stub;
  names[count++] = name;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* CUDA 12's generated code names this in place of __cudaLaunchKernel. */
cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
  return cudaErrorNotSupported;
}

const char *cudaGetErrorString(cudaError_t error) { return "a CUDA error"; }
cudaError_t cudaGetLastError(void) { return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int *driverVersion) { return cudaErrorNotSupported; }
cudaError_t cudaSetDevice(int device) { return cudaSuccess; }
cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
  return cudaSuccess;
}
cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value) {
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
  *value = attr == cudaDevAttrComputeCapabilityMajor         ? (getenv("FAKE_ADA") ? 8 : 9)
           : attr == cudaDevAttrComputeCapabilityMinor       ? (getenv("FAKE_ADA") ? 9 : 0)
           : attr == cudaDevAttrMultiProcessorCount          ? 132
           : attr == cudaDevAttrMaxSharedMemoryPerBlockOptin ? 227 * 1024
                                                             : 0;
  return cudaSuccess;
}

static CUresult encode_nothing(void) { return CUDA_SUCCESS; }

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus) {
  *funcPtr = (void *)encode_nothing;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
  attr->maxThreadsPerBlock = 1024;
  attr->ptxVersion = getenv("FAKE_OLD_PTX") ? 80 : 90;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize,
                                                                   unsigned flags) {
  *numBlocks = 1;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveClusters(int *numClusters, const void *func,
                                           const cudaLaunchConfig_t *launchConfig) {
  *numClusters = 132 / (int)launchConfig->attrs[0].val.clusterDim.x;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
  for (int i = 0; i < count; i++)
    if (stubs[i] == func)
      printf("%s<<<%u, %u, %zu>>> m %lld", names[i], config->gridDim.x, config->blockDim.x,
             config->dynamicSmemBytes, *(long long *)args[0]);
  for (unsigned i = 0; i < config->numAttrs; i++)
    if (config->attrs[i].id == cudaLaunchAttributeClusterDimension)
      printf(", cluster %u", config->attrs[i].val.clusterDim.x);
    else
      printf(", overlap");
  printf("; ");
  return cudaSuccess;
}
/* NOLINTEND(misc-unused-parameters) */
