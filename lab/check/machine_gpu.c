#include "gen/base/embedded.h"
#include "jit/jit.h"
#include "lab/check/machine.h"

#include <cuda_runtime_api.h>
#include <stdatomic.h>
#include <stdio.h>

extern const EmbeddedFile embedded_lab_kernels[];

static _Thread_local Machine machine;
static _Thread_local cudaLibrary_t lab_kernels;
static _Thread_local cudaError_t first_error;
static atomic_int capability_to_compile_for; /* Threads that only compile open no machine. */

static void note(cudaError_t error) {
  if (!first_error)
    first_error = error;
}

void launch_lab_kernel(const char *name, int64_t blocks, int threads, void **parameters,
                       gemmgen_stream stream) {
  cudaKernel_t kernel = NULL;
  note(cudaLibraryGetKernel(&kernel, lab_kernels, name));
  note(cudaLaunchKernel(kernel, (dim3){(unsigned)blocks, 1, 1}, (dim3){(unsigned)threads, 1, 1},
                        parameters, 0, stream));
}

static Binary compile(Arena *arena, const char *source) {
  return compile_for_gpu(arena, source, capability_to_compile_for);
}

static void poison(void *memory, size_t bytes) {
  note(cudaMemsetAsync(memory, 0xFF, bytes, machine.stream));
}

static void *allocate(size_t bytes) {
  void *memory = NULL;
  if (cudaMallocAsync(&memory, bytes, machine.stream) != cudaSuccess) {
    cudaGetLastError();
    return NULL;
  }
  poison(memory, bytes);
  return memory;
}

static void release(void *memory) { note(cudaFreeAsync(memory, machine.stream)); }

static void copy(void *to, const void *from, size_t bytes) {
  note(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, machine.stream));
  note(cudaStreamSynchronize(machine.stream));
}

static void run(JobKind kind, const Job *job, int64_t count) {
  static const char *const kernels[JOB_KINDS] = {"fill", "product", "expect", "compare", "sweep"};
  void *parameters[] = {(void *)job, &count};
  if (count)
    launch_lab_kernel(kernels[kind],
                      gemmgen_min(gemmgen_ceil_div(count, 256), 16L * machine.gpu.sm_count), 256,
                      parameters, machine.stream);
}

static const char *finish(void) {
  note(cudaStreamSynchronize(machine.stream));
  const cudaError_t error = first_error;
  first_error = cudaSuccess;
  return error ? cudaGetErrorString(error) : NULL;
}

static void set_rules(const ModelRules *rules, int capability) {
  (void)rules;
  (void)capability;
}

static const char *start_device(void) {
  struct cudaDeviceProp properties;
  cudaMemPool_t pool = NULL;
  uint64_t keep_everything = UINT64_MAX;
  cudaError_t error = cudaGetDeviceProperties(&properties, 0);
  if (error)
    return cudaGetErrorString(error);
  snprintf(machine.name, sizeof machine.name, "%s", properties.name);
  error =
      cudaLibraryLoadData(&lab_kernels, embedded_lab_kernels[0].text, NULL, NULL, 0, NULL, NULL, 0);
  if (!error)
    error = cudaDeviceGetDefaultMemPool(&pool, 0);
  if (!error)
    error = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything);
  if (!error)
    error = cudaStreamCreateWithFlags(&machine.stream, cudaStreamNonBlocking);
  return error ? cudaGetErrorString(error) : NULL;
}

const Machine *open_gpu(Diagnostics *diagnostics) {
  if (machine.stream)
    return &machine;
  machine = (Machine){.compile = compile,
                      .allocate = allocate,
                      .release = release,
                      .poison = poison,
                      .copy = copy,
                      .run = run,
                      .finish = finish,
                      .set_rules = set_rules};
  const char *problem = gemmgen_current_driver()->describe_device(0, &machine.gpu);
  if (!problem && machine.gpu.arch < 80)
    problem = arena_printf(diagnostics->arena,
                           "this one has compute capability %d.%d, and gemmgen needs 8.0 or later",
                           machine.gpu.arch / 10, machine.gpu.arch % 10);
  if (!problem)
    problem = start_device();
  if (problem) {
    report(diagnostics, (Location){0}, "no usable GPU: %s", problem);
    add_note(diagnostics, "'gemmlab verify --cpu' needs none");
    return NULL;
  }
  machine.archs = arch_for_capability(machine.gpu.arch);
  capability_to_compile_for = machine.gpu.arch;
  return &machine;
}
