#include "runtime/device.h"

#include "runtime/error.h"

#include <pthread.h>
#include <stdatomic.h>

static const gemmgen_driver *driver = &gemmgen_cuda_driver;
static Device devices[MAX_DEVICES];
static atomic_bool described[MAX_DEVICES];
static pthread_mutex_t describing = PTHREAD_MUTEX_INITIALIZER;

void gemmgen_use_driver(const gemmgen_driver *replacement) { driver = replacement; }

const gemmgen_driver *gemmgen_current_driver(void) { return driver; }

gemmgen_status gemmgen_current_device(const Device **device) {
  int index = 0;
  const char *problem = driver->current_device(&index);
  if (problem)
    return FAIL(GEMMGEN_CUDA_ERROR, "no usable GPU: %s", problem);
  if (index >= MAX_DEVICES)
    return FAIL(GEMMGEN_DOES_NOT_FIT, "the current device is %d; the limit is %d", index,
                MAX_DEVICES - 1);
  if (!described[index]) {
    pthread_mutex_lock(&describing);
    if (!described[index]) {
      devices[index].index = index;
      problem = driver->describe_device(index, &devices[index].gpu);
      described[index] = !problem;
    }
    pthread_mutex_unlock(&describing);
    if (problem)
      return FAIL(GEMMGEN_CUDA_ERROR, "cannot query device %d: %s", index, problem);
  }
  *device = &devices[index];
  return GEMMGEN_OK;
}
