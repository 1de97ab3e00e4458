#include "tests/recorder.h"

#include "gen/search.h"
#include "tests/support.h"

_Thread_local int device, launch_count;
_Thread_local gemmgen_launch_request launches[GEMMGEN_MAX_LAUNCHES];
_Thread_local gemmgen_args args;
atomic_int functions_loaded[DEVICES];
const char *launch_error;

static const char *current_device(int *index) {
  *index = device;
  return NULL;
}

static const char *describe_device(int index, gemmgen_gpu *gpu) {
  *gpu = reference_gpu;
  gpu->arch = (const int[]){90, 90, 89, 100, 75, 90, 90, 90, 80}[index];
  if (index == ADA || index == AMPERE)
    gpu->shared_bytes_per_block = (index == ADA ? 99 : 163) * 1024;
  return NULL;
}

static const char *load_module(const gemmgen_descriptor *kernel,
                               const void *image __attribute__((unused)), void **module) {
  *module = (void *)kernel;
  return NULL;
}

static void unload_module(void *module __attribute__((unused))) {}

static const char *load_function(void *module, const gemmgen_launch_info *info, int cluster,
                                 void **function, int *resident) {
  const gemmgen_descriptor *kernel = module;
  functions_loaded[device] += info->role == GEMMGEN_PRODUCT;
  *function = module;
  *resident =
      (device == PTX_HOPPER || device == SECOND_PTX_HOPPER) && (!kernel->ptx_arch || cluster > 1)
          ? 0
          : 132 / cluster;
  return NULL;
}

static const char *encode_map(const gemmgen_map_request *request,
                              gemmgen_tensor_map *map __attribute__((unused))) {
  return ((uintptr_t)request->data | (uintptr_t)request->row_bytes) % 16 ? "misaligned" : NULL;
}

static const char *launch(const gemmgen_launch_request *request) {
  static _Thread_local gemmgen_launch_info infos[GEMMGEN_MAX_LAUNCHES];
  infos[launch_count] = *request->info;
  launches[launch_count] = *request;
  launches[launch_count].info = &infos[launch_count];
  launch_count++;
  args = *request->args;
  return launch_error;
}

_Alignas(256) char memory[256];

gemmgen_problem problem_of(gemmgen_dtype dtype, int64_t m, int64_t n, int64_t k) {
  return gemmgen_make_problem(dtype, m, n, k, memory, memory, memory);
}

gemmgen_status run(int on, const gemmgen_problem *problem) {
  device = on;
  launch_count = 0;
  return gemmgen_gemm(problem, NULL);
}

gemmgen_choice choice_for(int on, const gemmgen_problem *problem) {
  gemmgen_choice choice = {.size = sizeof choice};
  device = on;
  assert_int_equal(gemmgen_query(NULL, problem, &choice), GEMMGEN_OK);
  return choice;
}

const gemmgen_descriptor *chosen(int on, const gemmgen_problem *problem) {
  return gemmgen_kernel_descriptor(choice_for(on, problem).kernel);
}

void use_recorder(void) {
  static const gemmgen_driver recorder = {current_device, describe_device, load_module,
                                          unload_module,  load_function,   encode_map,
                                          launch};
  gemmgen_use_driver(&recorder);
}
