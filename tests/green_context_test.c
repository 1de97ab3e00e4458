/* `gemmlab verify` on a part of the GPU, where fewer clusters fit than the device's size suggests.
 * usage: green_context_test SMS [ARGUMENTS OF VERIFY] */
#include "lab/commands.h"

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static void require(bool holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "FAILED: %s\n", what);
  exit(1);
}

/* Linking libcuda would keep this from being built on a machine with no driver. */
static void *driver_entry(const char *name) {
  void *entry = NULL;
  cudaGetDriverEntryPointByVersion(name, &entry, 12040, cudaEnableDefault, NULL);
  require(entry, name);
  return entry;
}

#define CALL(name, version, ...)                                                                   \
  require(((PFN_##name##_v##version)driver_entry(#name))(__VA_ARGS__) == CUDA_SUCCESS, #name)

static void enter_green_context(unsigned least_sms) {
  require(cudaSetDevice(0) == cudaSuccess, "there is a GPU");
  CUdevResource whole = {0}, part = {0};
  unsigned parts = 1;
  CALL(cuDeviceGetDevResource, 12040, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
  CALL(cuDevSmResourceSplitByCount, 12040, &part, &parts, &whole, NULL, 0, least_sms);
  require(parts == 1 && part.sm.smCount < whole.sm.smCount, "the GPU has SMs to leave out");

  CUdevResourceDesc description = NULL;
  CUgreenCtx green = NULL;
  CUcontext context = NULL;
  CALL(cuDevResourceGenerateDesc, 12040, &description, &part, 1);
  CALL(cuGreenCtxCreate, 12040, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  CALL(cuCtxFromGreenCtx, 12040, &context, green);
  CALL(cuCtxSetCurrent, 4000, context);
  printf("on %u of %u SMs\n", part.sm.smCount, whole.sm.smCount);
}

static CUcontext current_context(void) {
  CUcontext context = NULL;
  CALL(cuCtxGetCurrent, 4000, &context);
  return context;
}

int main(int argc, char **argv) {
  const long sms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  require(sms > 0, "the first argument is a number of SMs");
  enter_green_context((unsigned)sms);
  CUcontext green = current_context();

  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  const int status = verify_command(argc - 1, argv + 1, &diagnostics),
            errors = print_diagnostics(&diagnostics);
  arena_free(&arena);
  require(current_context() == green, "the check stayed in the green context");
  return status ? status : errors;
}
