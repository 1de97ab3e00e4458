#include "jit/on_demand.h"

#include "gemmgen/driver.h"
#include "jit/jit.h"
#include "jit/parallel.h"

#include <pthread.h>

typedef struct Part {
  struct Part *all;
  int count, capability;
  const char *source;
  pthread_mutex_t compiling;
  Arena arena;
  Binary image;
} Part;

static void compile_part(void *all, int index) {
  Part *part = (Part *)all + index;
  pthread_mutex_lock(&part->compiling);
  if (!part->image.data && !part->image.log)
    part->image = compile_for_gpu(&part->arena, part->source, part->capability);
  pthread_mutex_unlock(&part->compiling);
}

static bool is_quick(const Part *part) {
  return part->image.data && !is_slowed(read_resources(part->image.log));
}

static const char *make_image(void *context, const void **image) {
  Part *part = context;
  compile_part(part->all, (int)(part - part->all));
  *image = part->image.data;
  if (!*image)
    return part->image.log;
  if (is_quick(part))
    return NULL;
  /* Others may spill too, and the call would try them one after another. */
  parallel_for(part->count, compile_part, part->all);
  for (const Part *other = part->all; other < part->all + part->count; other++)
    *image = is_quick(other) ? NULL : *image;
  return NULL;
}

gemmgen_status create_on_demand(Plans plans, const char *const *sources, int capability,
                                Arena *arena, gemmgen_kernel **kernels) {
  Part *all = NEW_ARRAY(arena, Part, plans.count);
  gemmgen_status status = GEMMGEN_OK;
  for (int i = 0; i < plans.count && status == GEMMGEN_OK; i++) {
    all[i] =
        (Part){all, plans.count, capability, sources[i], .compiling = PTHREAD_MUTEX_INITIALIZER};
    status =
        gemmgen_kernel_create_lazily(&plans.items[i].descriptor, make_image, &all[i], &kernels[i]);
  }
  return status;
}
