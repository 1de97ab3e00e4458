#include "runtime/aliases.h"

#include <stdio.h>
#include <string.h>

/* A name is its stem and a type, then a layout unless it was only for weights stored [N, K]. */
typedef struct Retired {
  const char *stem, *heir;
  int first_layout; /* -1 for none in the name. */
} Retired;

bool gemmgen_heir_of(const char *name, char heir[MAX_HEIR_BYTES]) {
  static const char *const types[] = {"bf16", "f16"};
  static const char *const layouts[] = {"_row_col", "_row_row", "_col_row", "_col_col"};
  static const Retired retired[] = {
      {"general_64x64_split", "128x64", 0},
      {"general_64x128_split", "192x192", 1},
      {"general_64x128_2x2", "192x192", 1},
      {"general_64x128_4x1", "192x192", 1},
      {"general_128x128", "192x128_pingpong", 0},
      {"general_128x192", "192x192", 1},
      {"general_192x128", "192x192", 0},
      {"general_192x192", "192x192", 0},
      {"large_128x128", "192x128_pingpong", 0},
      {"linear_128x224", "256x128", -1},
      {"linear_128x192", "256x128", -1},
      {"linear_128x144", "256x128", -1},
      {"linear_128x128", "256x128", -1},
      {"linear_128x112", "256x128", -1},
      {"linear_128x64", "256x128", -1},
      {"linear_64x160", "128x64", -1},
      {"linear_64x144", "128x64", -1},
      {"linear_64x128", "128x64", -1},
      {"linear_64x112", "128x64", -1},
      {"linear_64x112_split", "128x64", -1},
      {"linear_64x96", "128x64", -1},
      {"linear_64x48", "128x64", -1},
      {"linear_64x32", "128x64", -1},
  };
  for (const Retired *old = retired; old < retired + sizeof retired / sizeof *retired; old++) {
    const size_t length = strlen(old->stem);
    for (int i = 0; i < 8 && strncmp(name, old->stem, length) == 0; i++) {
      const int layout = i / 2;
      char ending[MAX_HEIR_BYTES];
      snprintf(ending, sizeof ending, "_%s%s", types[i % 2],
               old->first_layout < 0 ? "" : layouts[layout]);
      if (layout >= old->first_layout && strcmp(name + length, ending) == 0) {
        snprintf(heir, MAX_HEIR_BYTES, "swapped_%s_%s%s", old->heir, types[i % 2], layouts[layout]);
        return true;
      }
    }
  }
  return false;
}
