#ifndef GEMMGEN_GEN_BASE_HASH_H
#define GEMMGEN_GEN_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* It finds damage, and is no defence against intent. Stored files hold it, so it must not change.
 */
static inline uint64_t fnv1a(const char *data, size_t bytes) {
  uint64_t hash = 0xCBF29CE484222325U;
  for (size_t i = 0; i < bytes; i++)
    hash = (hash ^ (unsigned char)data[i]) * 0x100000001B3U;
  return hash;
}

#endif
