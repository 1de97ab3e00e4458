/* The spec keys that say how a kernel works rather than what it computes. They share one form, so
 * that reading, writing, deriving and tuning treat them all alike. */
#ifndef GEMMGEN_GEN_SPEC_SETTINGS_H
#define GEMMGEN_GEN_SPEC_SETTINGS_H

#include "gen/base/diagnostics.h"

/* A family's options for a key may depend on the keys before it. */
typedef enum Key {
  KEY_SWAP,
  KEY_SCHEDULE,
  KEY_MAPPING,
  KEY_BLOCK,
  KEY_WARP,
  KEY_THREAD,
  KEY_MIN_ROWS,
  KEY_CLUSTER,
  KEY_SPLIT_K,
  KEY_REDUCE,
  KEY_STAGING,
  KEY_COPY,
  KEY_VECTORS,
  KEY_LOADERS,
  KEY_SWIZZLE,
  KEY_STAGES,
  KEY_FRAGMENTS,
  KEY_UNROLL,
  KEY_EDGES,
  KEY_UNALIGNED,
  KEY_GROUP,
  KEY_COUNT
} Key;

/* A word's value is its place in the key's list, from 1. */
enum { SWAP_FALSE = 1, SWAP_TRUE, SWAP_AUTO };
enum { UNALIGNED_REPACK = 1, UNALIGNED_WORDS };
enum { SCHEDULE_COOPERATIVE = 1, SCHEDULE_PINGPONG };
enum { SWIZZLE_NONE = 1, SWIZZLE_PAD, SWIZZLE_XOR32, SWIZZLE_XOR64, SWIZZLE_XOR128 };
enum { REDUCE_CLUSTER = 1, REDUCE_LAUNCH, REDUCE_AUTO };
enum { EDGES_MASK = 1, EDGES_SPLIT, EDGES_AUTO };
enum { MAPPING_DOWN = 1, MAPPING_ACROSS, MAPPING_STRIPS, MAPPING_ZIGZAG };
enum { STAGING_NONE = 1, STAGING_SHARED };
enum { COPY_CONVERT = 1, COPY_REGISTERS, COPY_ASYNC };
enum { VECTORS_NONE = 1, VECTORS_SHARED, VECTORS_ALL };
enum { LOADERS_NONE = 1 }; /* Any other value is this plus the number of warps. */
enum { AT_LAUNCH = -1 };   /* "auto" in place of a number. */

/* Unset while v[0] is 0. */
typedef struct Setting {
  int v[3];
} Setting;

typedef struct KeyInfo {
  const char *name;
  bool under_tile;
  const char *const *words; /* For a key that takes a word. */
  int fewest, most;         /* How many numbers it takes otherwise. */
  int largest;
  bool takes_auto;
  const char *example;
} KeyInfo;

extern const KeyInfo keys[KEY_COUNT];

int find_key(const char *name); /* -1 if unknown. */
bool parse_setting(Key key, const char *text, Location at, Setting *setting,
                   Diagnostics *diagnostics);

/* "128x256x64", or with `as_yaml` "[128, 256, 64]". Empty if unset. */
const char *setting_text(Arena *arena, Key key, Setting setting, bool as_yaml);

/* 16 for the swizzles that exchange nothing. */
int swizzle_bytes(int swizzle);

#endif
