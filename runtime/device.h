/* The driver in use, and what is known of each GPU. */
#ifndef GEMMGEN_RUNTIME_DEVICE_H
#define GEMMGEN_RUNTIME_DEVICE_H

#include "gemmgen/driver.h"

enum { MAX_DEVICES = 64 };

typedef struct Device {
  int index;
  gemmgen_gpu gpu;
} Device;

extern const gemmgen_driver gemmgen_cuda_driver;

gemmgen_status gemmgen_current_device(const Device **device);

#endif
