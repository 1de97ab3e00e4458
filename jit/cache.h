/* Compiled code on disk, in $GEMMGEN_CACHE or else ~/.cache/gemmgen/kernels. Any number of
 * processes may share it. A damaged entry is a miss, and a cache that cannot be written is only
 * slow. */
#ifndef GEMMGEN_JIT_CACHE_H
#define GEMMGEN_JIT_CACHE_H

#include "gen/base/arena.h"

#include <stdbool.h>

typedef struct Binary {
  const void *data;
  size_t bytes;
  const char *log; /* The compiler's output. */
} Binary;

/* All that a kernel's compilation depends on: compiler, flags, the embedded headers and the source.
 */
const char *cache_key(Arena *arena, const char *compiler, const char *const *flags,
                      const char *source);

bool cache_get(Arena *arena, const char *key, Binary *binary);
void cache_put(const char *key, Binary binary);

#endif
