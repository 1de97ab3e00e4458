/* A hostile model of a GPU. It runs a kernel that was compiled for the host against ptx.cuh, with a
 * fiber for each thread, one cluster at a time. Not thread-safe. */
#ifndef GEMMGEN_LAB_MODEL_MODEL_H
#define GEMMGEN_LAB_MODEL_MODEL_H

#include "gemmgen/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Global memory that a kernel may touch: batches of rows, without the padding between them. */
typedef struct ModelRegion {
  const char *name;
  const char *base;
  int64_t row_bytes, rows, row_pitch, batches, batch_pitch;
  bool writable;
  bool constant; /* May be read before the previous kernel has ended. */
} ModelRegion;

enum { MODEL_FORWARD = 0, MODEL_BACKWARD = 1 }; /* Any other order is a random seed. */

typedef struct ModelRules {
  const ModelRegion *regions;
  int region_count;
  unsigned order;        /* In which warps, their lanes and asynchronous copies take their turns. */
  const int64_t *blocks; /* If there are any, only these blocks' clusters run. */
  int block_count;
  const gemmgen_launch_info *product; /* The launch that `blocks` speaks of. */
} ModelRules;

/* Both return NULL, or what went wrong. */
const char *model_encode_map(const gemmgen_map_request *request, gemmgen_tensor_map *map);
const char *model_launch(const gemmgen_launch_request *request, const ModelRules *rules);

#ifdef __cplusplus
}
#endif
#endif
