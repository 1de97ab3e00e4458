/* The CPU model as a machine, and as the driver through which the real runtime launches. */
#include "gen/emit/emit.h"
#include "gen/search.h"
#include "lab/check/host_compile.h"
#include "lab/check/machine.h"
#include "lab/check/reference.h"

#include <dlfcn.h>
#include <stdlib.h>

/* So few that a persistent block has several tiles even in a small problem. */
enum { RESIDENT_CLUSTERS = 2, IMAGE_TAG_BYTES = 8 };

static const char image_tag[IMAGE_TAG_BYTES] = "ggmodel";

typedef struct ModelImage {
  char tag[IMAGE_TAG_BYTES];
  Binary binary;
} ModelImage;

static ModelRules rules;
static int current_arch;

/* The runtime remembers each device's occupancy, so running chosen blocks needs a device of its
 * own. */
static const char *current_device(int *device) {
  *device = 2 * current_arch + (rules.block_count > 0);
  return NULL;
}

static const char *describe_device(int device, gemmgen_gpu *gpu) {
  *gpu = reference_gpu;
  gpu->arch = archs[device / 2].capability;
  gpu->shared_bytes_per_block = archs[device / 2].shared_bytes;
  return NULL;
}

static Binary compile(Arena *arena, const char *source) {
  ModelImage *image = NEW(arena, ModelImage);
  memcpy(image->tag, image_tag, sizeof image_tag);
  image->binary = compile_for_model(arena, source);
  return (Binary){image->binary.data ? image : NULL, sizeof *image, image->binary.log};
}

/* A built-in kernel's image is for a GPU, so it is generated again from its spec. */
static Binary compile_builtin(Arena *arena, const gemmgen_descriptor *kernel) {
  Diagnostics diagnostics = {.arena = arena};
  const Plan *plan = plan_from_descriptor(kernel, &diagnostics);
  const char *source = plan ? emit_kernel(plan, &diagnostics) : NULL;
  return source ? compile_for_model(arena, source) : (Binary){0};
}

/* It is compiled at its first launch, so that a query stays quick. */
typedef struct Module {
  const gemmgen_descriptor *kernel;
  const void *image;
  void *library;
} Module;

static const char *load_module(const gemmgen_descriptor *kernel, const void *image, void **module) {
  *module = malloc(sizeof(Module));
  if (!*module)
    return "out of memory";
  *(Module *)*module = (Module){kernel, image, NULL};
  return NULL;
}

static void unload_module(void *module) {
  void *library = ((Module *)module)->library;
  if (library)
    dlclose(library);
  free(module);
}

static const char *load_function(void *module, const gemmgen_launch_info *info, int cluster,
                                 void **function, int *resident_clusters) {
  (void)cluster;
  *function = module;
  *resident_clusters =
      rules.block_count && info->role == GEMMGEN_PRODUCT ? INT32_MAX : RESIDENT_CLUSTERS;
  return NULL;
}

static const char *open_library(Module *module) {
  Arena arena = {0};
  const Binary binary = memcmp(module->image, image_tag, sizeof image_tag) == 0
                            ? ((const ModelImage *)module->image)->binary
                            : compile_builtin(&arena, module->kernel);
  module->library = binary.data ? load_shared_object(binary) : NULL;
  arena_free(&arena);
  if (module->library)
    return NULL;
  const char *reason = dlerror();
  return reason ? reason : "it does not compile for the host";
}

static const char *launch(const gemmgen_launch_request *request) {
  if (archs[current_arch].capability < 90 && (request->overlap || request->cluster > 1))
    return "this architecture has neither clusters nor dependent launch";
  Module *module = request->function;
  const char *problem = module->library ? NULL : open_library(module);
  if (problem)
    return problem;
  gemmgen_launch_request of_entry = *request;
  of_entry.function = dlsym(module->library, request->info->entry);
  return of_entry.function ? model_launch(&of_entry, &rules) : "its entry is missing";
}

static void set_rules(const ModelRules *next, int capability) {
  rules = *next;
  for (int i = 0; i < ARCH_COUNT; i++)
    if (archs[i].capability == capability)
      current_arch = i;
}

static void poison(void *memory, size_t bytes) { memset(memory, 0xFF, bytes); }

static void *allocate(size_t bytes) {
  void *memory = NULL;
  if (bytes > (size_t)2 << 30 || posix_memalign(&memory, 256, bytes) != 0)
    return NULL;
  poison(memory, bytes);
  return memory;
}

static void copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }

/* Instrumented, this cannot be vectorised and takes much of a sanitized run. */
__attribute__((noinline, no_sanitize("address", "undefined"))) static void
add_row(double *restrict sums, float *restrict magnitudes, float a, const float *restrict b_row,
        int64_t width) {
  for (int64_t j = 0; j < width; j++) {
    sums[j] += (double)a * b_row[j];
    magnitudes[j] += fabsf(a * b_row[j]);
  }
}

static void product(const Job *job) {
  const int64_t k = job->a.columns, width = job->halves * job->window.columns;
  Arena arena = {0};
  float *b = NEW_ARRAY(&arena, float, k *width);
  for (int64_t batch = 0; batch < job->d.batches; batch++) {
    for (int64_t j = 0; j < width; j++)
      for (int64_t i = 0, column = product_column(job, j); i < k; i++)
        b[i * width + j] = b_at(job, batch, i, column);
    for (int64_t row = 0; row < job->window.rows; row++) {
      double *sums = job->sums + (batch * job->window.rows + row) * width;
      float *magnitudes = job->magnitudes + (batch * job->window.rows + row) * width;
      memset(sums, 0, (size_t)width * sizeof *sums);
      memset(magnitudes, 0, (size_t)width * sizeof *magnitudes);
      for (int64_t i = 0; i < k; i++)
        add_row(sums, magnitudes, a_at(job, batch, job->window.row + row, i), b + i * width, width);
    }
  }
  arena_free(&arena);
}

static void run(JobKind kind, const Job *job, int64_t count) {
  if (kind == JOB_PRODUCT) {
    product(job);
    return;
  }
  for (int64_t i = 0; i < count; i++)
    if (kind == JOB_FILL)
      fill_element(job, i);
    else if (kind == JOB_EXPECT)
      expect_element(job, i);
    else if (kind == JOB_COMPARE)
      job->tally->fingerprint += compare_element(job, i);
    else
      sweep_element(job, i);
}

static const char *finish(void) { return NULL; }

const Machine *open_model(Diagnostics *diagnostics) {
  static const gemmgen_driver driver = {current_device, describe_device, load_module,
                                        unload_module,  load_function,   model_encode_map,
                                        launch};
  static Machine machine = {.name = "the CPU model",
                            .is_model = true,
                            .archs = DEFAULT_ARCHS,
                            .compile = compile,
                            .allocate = allocate,
                            .release = free,
                            .poison = poison,
                            .copy = copy,
                            .run = run,
                            .finish = finish,
                            .set_rules = set_rules};
  if (!host_compiler_version()) {
    report(diagnostics, (Location){0},
           "the CPU model needs a C++17 compiler and a writable TMPDIR; install g++, or set CXX");
    return NULL;
  }
  machine.gpu = reference_gpu;
  set_rules(&(ModelRules){0}, reference_gpu.arch);
  gemmgen_use_driver(&driver);
  return &machine;
}
