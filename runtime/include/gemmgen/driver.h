/* Every call that the runtime makes to a GPU. The CPU model and tests put their own table here. */
#ifndef GEMMGEN_DRIVER_H
#define GEMMGEN_DRIVER_H

#include "gemmgen/args.h"
#include "gemmgen/cost.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A tensor of batch x rows x columns, as TMA is to see it. */
typedef struct gemmgen_map_request {
  const void *data;
  int32_t element_bytes;
  int64_t columns, rows, batch;
  int64_t row_bytes, batch_bytes;
  gemmgen_box box;
  bool fetches_exactly; /* L2 takes no more from DRAM than the lines that a box needs. */
  bool rounds_to_tf32;  /* As it loads FP32. wgmma would only cut off the last bits. */
} gemmgen_map_request;

typedef struct gemmgen_launch_request {
  void *function;
  const gemmgen_launch_info *info;
  int64_t blocks;
  int32_t cluster;
  bool overlap; /* May start before the previous kernel on the stream has ended. */
  const gemmgen_args *args;
  gemmgen_stream stream;
} gemmgen_launch_request;

/* Each function returns NULL, or a message that says what went wrong. */
typedef struct gemmgen_driver {
  const char *(*current_device)(int *device);
  const char *(*describe_device)(int device, gemmgen_gpu *gpu);
  const char *(*load_module)(const gemmgen_descriptor *kernel, const void *image, void **module);
  void (*unload_module)(void *module);
  /* Readies an entry on the current device, and counts the clusters that can be resident. The count
   * is 0 if the module has no code for the device, or `cluster` is over 1 and the code is older
   * than clusters. It is asked for clusters of 2 to find that out. */
  const char *(*load_function)(void *module, const gemmgen_launch_info *info, int cluster,
                               void **function, int *resident_clusters);
  const char *(*encode_map)(const gemmgen_map_request *request, gemmgen_tensor_map *map);
  const char *(*launch)(const gemmgen_launch_request *request);
} gemmgen_driver;

/* Returns NULL, or what went wrong. A null image means that the kernel is not to be used. Several
 * threads may ask at once, and it is asked again for each device. */
typedef const char *gemmgen_image_maker(void *context, const void **image);

/* As gemmgen_kernel_create, but the image is asked for when the kernel is first loaded. */
GEMMGEN_API gemmgen_status gemmgen_kernel_create_lazily(const gemmgen_descriptor *descriptor,
                                                        gemmgen_image_maker *make_image,
                                                        void *context, gemmgen_kernel **kernel);

/* Call this before any other function of the library, or not at all. */
GEMMGEN_API void gemmgen_use_driver(const gemmgen_driver *driver);
GEMMGEN_API const gemmgen_driver *gemmgen_current_driver(void);

#ifdef __cplusplus
}
#endif
#endif
