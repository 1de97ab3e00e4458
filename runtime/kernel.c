#include "runtime/kernel.h"

#include "runtime/aliases.h"
#include "runtime/error.h"
#include "runtime/fit.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The list only grows, so readers need no lock. */
static gemmgen_kernel *listed[MAX_KERNELS];
static atomic_size_t listed_count, created_count;
static pthread_once_t builtins_listed = PTHREAD_ONCE_INIT;
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

static void append(gemmgen_kernel *kernel) {
  kernel->listed = true;
  listed[listed_count] = kernel;
  listed_count++;
}

static void list_builtins(void) {
  for (size_t i = 0; i < gemmgen_builtin_count && i < MAX_KERNELS; i++) {
    gemmgen_kernel *kernel = NULL;
    if (gemmgen_kernel_create(gemmgen_builtins[i].descriptor, gemmgen_builtins[i].image, &kernel) ==
        GEMMGEN_OK)
      append(kernel);
  }
}

size_t gemmgen_kernel_count(void) {
  pthread_once(&builtins_listed, list_builtins);
  return listed_count;
}

gemmgen_kernel *const *gemmgen_listed_kernels(void) { return listed; }

gemmgen_kernel *gemmgen_kernel_at(size_t index) {
  return index < gemmgen_kernel_count() ? listed[index] : NULL;
}

gemmgen_kernel *gemmgen_kernel_find(const char *name) {
  const size_t count = name ? gemmgen_kernel_count() : 0;
  for (size_t i = 0; i < count; i++)
    if (strcmp(listed[i]->descriptor->name, name) == 0)
      return listed[i];
  char heir[MAX_HEIR_BYTES];
  return name && gemmgen_heir_of(name, heir) ? gemmgen_kernel_find(heir) : NULL;
}

const char *gemmgen_kernel_name(const gemmgen_kernel *kernel) {
  return kernel ? kernel->descriptor->name : NULL;
}

const gemmgen_descriptor *gemmgen_kernel_descriptor(const gemmgen_kernel *kernel) {
  return kernel ? kernel->descriptor : NULL;
}

static gemmgen_status create(const gemmgen_descriptor *descriptor, Image image,
                             gemmgen_kernel **kernel) {
  if (!descriptor || !kernel)
    return FAIL(GEMMGEN_INVALID_ARGUMENT, "%s is null", descriptor ? "kernel" : "descriptor");
  if (descriptor->version < 1 || descriptor->version > GEMMGEN_DESCRIPTOR_VERSION)
    return FAIL(GEMMGEN_INVALID_ARGUMENT,
                "descriptor.version is %d, and this library knows 1 to %d; generate the kernel "
                "again from its spec",
                descriptor->version, GEMMGEN_DESCRIPTOR_VERSION);
  *kernel = (gemmgen_kernel *)calloc(1, sizeof **kernel);
  if (!*kernel)
    return FAIL(GEMMGEN_OUT_OF_MEMORY, "no host memory for kernel %s", descriptor->name);
  (*kernel)->descriptor = descriptor;
  (*kernel)->image = image;
  (*kernel)->serial = ++created_count;
  const gemmgen_status status =
      descriptor->strips ? create(descriptor->strips, image, &(*kernel)->strips) : GEMMGEN_OK;
  if (status != GEMMGEN_OK) {
    free(*kernel);
    *kernel = NULL;
  }
  return status;
}

gemmgen_status gemmgen_kernel_create(const gemmgen_descriptor *descriptor, const void *image,
                                     gemmgen_kernel **kernel) {
  const Image given = {image, NULL, NULL};
  return image ? create(descriptor, given, kernel)
               : FAIL(GEMMGEN_INVALID_ARGUMENT, "%s is null", descriptor ? "image" : "descriptor");
}

gemmgen_status gemmgen_kernel_create_lazily(const gemmgen_descriptor *descriptor,
                                            gemmgen_image_maker *make_image, void *context,
                                            gemmgen_kernel **kernel) {
  const Image to_come = {NULL, make_image, context};
  return make_image ? create(descriptor, to_come, kernel)
                    : FAIL(GEMMGEN_INVALID_ARGUMENT, "make_image is null");
}

gemmgen_status gemmgen_kernel_register(gemmgen_kernel *kernel) {
  if (!kernel)
    return FAIL(GEMMGEN_INVALID_ARGUMENT, "kernel is null");
  gemmgen_status status = GEMMGEN_OK;
  pthread_mutex_lock(&changing);
  if (gemmgen_kernel_find(kernel->descriptor->name))
    status = FAIL(GEMMGEN_INVALID_ARGUMENT, "a kernel named %s is already listed",
                  kernel->descriptor->name);
  else if (listed_count == MAX_KERNELS)
    status = FAIL(GEMMGEN_OUT_OF_MEMORY, "the list is full at %d kernels", MAX_KERNELS);
  else
    append(kernel);
  pthread_mutex_unlock(&changing);
  return status;
}

void gemmgen_kernel_destroy(gemmgen_kernel *kernel) {
  if (!kernel || kernel->listed)
    return;
  gemmgen_kernel_destroy(kernel->strips);
  if (kernel->module)
    gemmgen_current_driver()->unload_module(kernel->module);
  for (int i = 0; i < MAX_DEVICES; i++)
    free(kernel->loaded[i]);
  free(kernel);
}

static const char *load_functions(gemmgen_kernel *kernel, const gemmgen_gpu *gpu,
                                  LoadedKernel *loaded) {
  const gemmgen_driver *driver = gemmgen_current_driver();
  const gemmgen_descriptor *descriptor = kernel->descriptor;
  const int cluster = descriptor->cluster_m * descriptor->cluster_n;
  const char *problem = kernel->module || !loaded->runs
                            ? NULL
                            : driver->load_module(descriptor, kernel->image.data, &kernel->module);
  for (int i = 0; i < descriptor->launch_count && !problem && loaded->runs; i++) {
    const gemmgen_launch_info *info = gemmgen_launch_at(descriptor, i);
    problem =
        driver->load_function(kernel->module, info, info->role == GEMMGEN_PRODUCT ? cluster : 1,
                              &loaded->functions[i], &loaded->resident_clusters[i]);
    loaded->runs = loaded->resident_clusters[i] > 0;
  }
  loaded->hopper_code = gemmgen_promises_hopper_code(descriptor, gpu);
  if (problem || !loaded->runs || !loaded->hopper_code || cluster > 1)
    return problem;
  /* Clusters and dependent launch came together, so one question settles both. */
  void *function = NULL;
  int pairs = 0;
  problem = driver->load_function(kernel->module, gemmgen_find_launch(descriptor, GEMMGEN_PRODUCT),
                                  2, &function, &pairs);
  loaded->hopper_code = pairs > 0;
  return problem;
}

static const char *measure_room(gemmgen_kernel *kernel, LoadedKernel *loaded) {
  const gemmgen_launch_info *info = gemmgen_find_launch(kernel->descriptor, GEMMGEN_PRODUCT);
  const char *problem = NULL;
  for (int size = 1; size <= GEMMGEN_MAX_CLUSTER && !problem; size++) {
    void *function = NULL;
    int clusters = 0;
    problem =
        gemmgen_current_driver()->load_function(kernel->module, info, size, &function, &clusters);
    const int sms =
        clusters /
        (info->shared_bytes <= GEMMGEN_HALF_SHARED_BYTES ? kernel->descriptor->costs.blocks_per_sm
                                                         : 1) *
        size;
    if (sms + size <= gemmgen_usable_sms(&loaded->gpu, size)) {
      loaded->gpu.cluster_sms[size] = (int32_t)gemmgen_max(1, sms);
      loaded->cramped = true;
    }
  }
  return problem;
}

static gemmgen_status load_on_device(gemmgen_kernel *kernel, const Device *device) {
  const char *name = kernel->descriptor->name;
  if (kernel->strips && !kernel->strips->loaded[device->index])
    TRY(load_on_device(kernel->strips, device));
  const LoadedKernel *strips =
      kernel->strips ? (LoadedKernel *)kernel->strips->loaded[device->index] : NULL;
  LoadedKernel *loaded = (LoadedKernel *)calloc(1, sizeof *loaded);
  if (!loaded)
    return FAIL(GEMMGEN_OUT_OF_MEMORY, "no host memory to load kernel %s", name);
  loaded->runs = kernel->image.data && (!strips || strips->runs);
  loaded->gpu = device->gpu;
  const char *problem = load_functions(kernel, &device->gpu, loaded);
  if (!problem && loaded->runs && gemmgen_is_swapped(kernel->descriptor))
    problem = measure_room(kernel, loaded);
  if (problem) {
    free(loaded);
    return FAIL(GEMMGEN_CUDA_ERROR, "cannot load kernel %s on device %d: %s", name, device->index,
                problem);
  }
  kernel->loaded[device->index] = loaded;
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_load(gemmgen_kernel *kernel, const Device *device) {
  if (kernel->loaded[device->index])
    return GEMMGEN_OK;
  /* This may take seconds, for which other kernels' first calls must not wait. */
  const void *image = NULL;
  const char *problem =
      kernel->image.make ? kernel->image.make(kernel->image.context, &image) : NULL;
  if (problem)
    return FAIL(GEMMGEN_CUDA_ERROR, "cannot make kernel %s: %s", kernel->descriptor->name, problem);
  pthread_mutex_lock(&changing);
  for (gemmgen_kernel *part = kernel; part && part->image.make; part = part->strips)
    part->image.data = image;
  const gemmgen_status status =
      kernel->loaded[device->index] ? GEMMGEN_OK : load_on_device(kernel, device);
  pthread_mutex_unlock(&changing);
  return status;
}

gemmgen_status gemmgen_load_or_refuse(gemmgen_kernel *kernel, const Device *device) {
  TRY(gemmgen_load(kernel, device));
  const LoadedKernel *loaded = kernel->loaded[device->index];
  if (!loaded->runs)
    return FAIL(GEMMGEN_DOES_NOT_FIT,
                "kernel %s has no code that the driver will load on device %d (with "
                "CUDA_FORCE_PTX_JIT it takes only PTX), or its blocks cannot be resident there",
                kernel->descriptor->name, device->index);
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_kernel_load(gemmgen_kernel *kernel) {
  if (!kernel)
    return FAIL(GEMMGEN_INVALID_ARGUMENT, "kernel is null");
  const Device *device = NULL;
  TRY(gemmgen_current_device(&device));
  return gemmgen_fits_gpu(kernel->descriptor, &device->gpu, true)
             ? gemmgen_load_or_refuse(kernel, device)
             : GEMMGEN_DOES_NOT_FIT;
}
