/* The driver table for a real GPU. Only this and cuda_modules.c call CUDA. */
#include "runtime/cuda_modules.h"
#include "runtime/device.h"

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <stdatomic.h>
#include <string.h>

_Static_assert(sizeof(gemmgen_tensor_map) == sizeof(CUtensorMap), "tensor maps are copied whole");

/* Linking libcuda would keep a program from starting on a machine with no driver. */
static _Atomic(PFN_cuTensorMapEncodeTiled_v12000) encode_tiled;

static const char *message(cudaError_t error) {
  if (error == cudaSuccess)
    return NULL;
  cudaGetLastError(); /* It is reported here; the caller's next CUDA call must not see it. */
  /* CUDA has one error for a driver that is too old and for none at all. */
  int version = 0;
  if (error == cudaErrorInsufficientDriver && cudaDriverGetVersion(&version) == cudaSuccess &&
      !version)
    return "no NVIDIA driver was found (libcuda.so.1 cannot be loaded)";
  return cudaGetErrorString(error);
}

/* Another kernel may have code for this GPU, so the caller hears of it as a count of 0. */
static const char *message_unless_no_code(cudaError_t error) {
  const char *text = message(error);
  return error == cudaErrorNoKernelImageForDevice ? NULL : text;
}

static const char *current_device(int *device) { return message(cudaGetDevice(device)); }

static const char *describe_device(int device, gemmgen_gpu *gpu) {
  int major = 0, minor = 0, memory_khz = 0, bus_bits = 0;
  const struct {
    int *value;
    enum cudaDeviceAttr attribute;
  } queries[] = {{&major, cudaDevAttrComputeCapabilityMajor},
                 {&minor, cudaDevAttrComputeCapabilityMinor},
                 {&memory_khz, cudaDevAttrMemoryClockRate},
                 {&bus_bits, cudaDevAttrGlobalMemoryBusWidth},
                 {&gpu->sm_count, cudaDevAttrMultiProcessorCount},
                 {&gpu->shared_bytes_per_block, cudaDevAttrMaxSharedMemoryPerBlockOptin}};
  cudaError_t error = cudaSuccess;
  for (size_t i = 0; i < sizeof queries / sizeof *queries && !error; i++)
    error = cudaDeviceGetAttribute(queries[i].value, queries[i].attribute, device);
  gpu->arch = major * 10 + minor;
  /* Two transfers a clock, of which a streaming read gets about 92 %. */
  gpu->dram_bytes_per_us = gemmgen_larger(1e5, 0.92 * 2 * (memory_khz / 1e3) * (bus_bits / 8.0));
  void *entry = NULL;
  if (!error)
    error = cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &entry, 12000,
                                             cudaEnableDefault, NULL);
  encode_tiled = (PFN_cuTensorMapEncodeTiled_v12000)entry;
  return message(error);
}

/* A first use may come under graph capture, where loading is allowed only in the relaxed mode. */
static enum cudaStreamCaptureMode exchange_capture_mode(enum cudaStreamCaptureMode mode) {
  cudaThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

static const char *load_module(const gemmgen_descriptor *kernel, const void *image, void **module) {
  (void)kernel;
  const enum cudaStreamCaptureMode mode = exchange_capture_mode(cudaStreamCaptureModeRelaxed);
  const cudaError_t error = gemmgen_open_image(image, module);
  exchange_capture_mode(mode);
  return message_unless_no_code(error);
}

static void unload_module(void *module) { message(gemmgen_close_image(module)); }

static cudaLaunchConfig_t configure(const gemmgen_launch_request *request,
                                    cudaLaunchAttribute attributes[2]) {
  cudaLaunchConfig_t config = {.gridDim = {(unsigned)request->blocks, 1, 1},
                               .blockDim = {(unsigned)request->info->threads, 1, 1},
                               .dynamicSmemBytes = (size_t)request->info->shared_bytes,
                               .stream = request->stream,
                               .attrs = attributes};
  memset(attributes, 0, 2 * sizeof *attributes);
  if (request->cluster > 1) {
    cudaLaunchAttribute *cluster = &attributes[config.numAttrs++];
    cluster->id = cudaLaunchAttributeClusterDimension;
    cluster->val.clusterDim.x = (unsigned)request->cluster;
    cluster->val.clusterDim.y = cluster->val.clusterDim.z = 1;
  }
  if (request->overlap) {
    cudaLaunchAttribute *overlap = &attributes[config.numAttrs++];
    overlap->id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap->val.programmaticStreamSerializationAllowed = 1;
  }
  return config;
}

static cudaError_t count_resident(void *function, const gemmgen_launch_info *info, int cluster,
                                  int *clusters) {
  if (cluster > 1) {
    /* Code compiled from older PTX can be launched in clusters, but its barriers there do nothing.
     */
    struct cudaFuncAttributes code;
    const cudaError_t error = cudaFuncGetAttributes(&code, function);
    if (error || code.ptxVersion < 90)
      return error;
    cudaLaunchAttribute attributes[2];
    const gemmgen_launch_request request = {.info = info, .blocks = cluster, .cluster = cluster};
    const cudaLaunchConfig_t config = configure(&request, attributes);
    return cudaOccupancyMaxActiveClusters(clusters, function, &config);
  }
  int device = 0, sm_count = 0, per_sm = 0;
  cudaError_t error = cudaGetDevice(&device);
  if (!error)
    error = cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, device);
  if (!error)
    error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, function, info->threads,
                                                          (size_t)info->shared_bytes);
  *clusters = sm_count * per_sm;
  return error;
}

static const char *load_function(void *module, const gemmgen_launch_info *info, int cluster,
                                 void **function, int *resident_clusters) {
  *resident_clusters = 0;
  if (!module)
    return NULL;
  const enum cudaStreamCaptureMode mode = exchange_capture_mode(cudaStreamCaptureModeRelaxed);
  cudaError_t error = gemmgen_find_entry(module, info->entry, function);
  if (!error)
    error = cudaFuncSetAttribute(*function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 info->shared_bytes);
  if (!error)
    error = count_resident(*function, info, cluster, resident_clusters);
  exchange_capture_mode(mode);
  return message_unless_no_code(error);
}

static const char *encode_map(const gemmgen_map_request *request, gemmgen_tensor_map *map) {
  const cuuint64_t sizes[] = {(cuuint64_t)request->columns, (cuuint64_t)request->rows,
                              (cuuint64_t)request->batch};
  const cuuint64_t strides[] = {(cuuint64_t)request->row_bytes, (cuuint64_t)request->batch_bytes};
  const cuuint32_t box[] = {(cuuint32_t)request->box.columns, (cuuint32_t)request->box.rows, 1};
  const cuuint32_t steps[] = {1, 1, 1};
  const int swizzle = request->box.swizzle_bytes;
  const PFN_cuTensorMapEncodeTiled_v12000 encode = encode_tiled;
  if (!encode)
    return "the driver lacks cuTensorMapEncodeTiled";
  /* Fetching 256 bytes at a time helps to stream weights. On rows that straddle those units it
   * loads L2 so much that a large product takes a sixth longer. */
  const CUtensorMapL2promotion promotion =
      request->fetches_exactly || ((uintptr_t)request->data | (uintptr_t)request->row_bytes) % 256
          ? CU_TENSOR_MAP_L2_PROMOTION_L2_128B
          : CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
  CUtensorMap encoded;
  CUresult result = CUDA_ERROR_INVALID_CONTEXT;
  for (int attempt = 0; attempt < 2 && result == CUDA_ERROR_INVALID_CONTEXT; attempt++) {
    /* A thread that has made no CUDA call yet has no context until it sets its device. */
    int device = 0;
    if (attempt && cudaGetDevice(&device) == cudaSuccess)
      cudaSetDevice(device);
    result =
        encode(&encoded,
               request->rounds_to_tf32       ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
               : request->element_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32
               : request->element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                             : CU_TENSOR_MAP_DATA_TYPE_UINT8,
               3, (void *)request->data, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
               swizzle == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
               : swizzle == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
               : swizzle == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                               : CU_TENSOR_MAP_SWIZZLE_NONE,
               promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
  memcpy(map, &encoded, sizeof *map);
  return result == CUDA_SUCCESS ? NULL : "cuTensorMapEncodeTiled refused its sizes or strides";
}

static const char *launch(const gemmgen_launch_request *request) {
  cudaLaunchAttribute attributes[2];
  const cudaLaunchConfig_t config = configure(request, attributes);
  void *parameters[] = {(void *)request->args};
  return message(cudaLaunchKernelExC(&config, request->function, parameters));
}

const gemmgen_driver gemmgen_cuda_driver = {
    current_device, describe_device, load_module, unload_module, load_function, encode_map, launch};
