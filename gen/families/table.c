#include "gen/families/table.h"

#include "gen/base/words.h"

#include <string.h>

extern const Family wgmma_family, mma_family, decode_family, simt_family;

const Family *const families[] = {&wgmma_family, &mma_family, &decode_family, &simt_family, NULL};

const Family *read_family_name(const char *name, Location at, Diagnostics *diagnostics) {
  const char *known[COUNT_OF(families)] = {0};
  for (int i = 0; families[i]; i++) {
    if (same_word(name, families[i]->name))
      return families[i];
    known[i] = families[i]->name;
  }
  report_unknown(diagnostics, at, "family", name, known);
  return NULL;
}

const char *family_name(const Family *family) { return family->name; }

/* Small tiles that skip what is out of range, and sum in the same order as the large ones. */
void use_edge_strip_tiles(Spec *spec) {
  const Setting settings[KEY_COUNT] = {[KEY_BLOCK] = {{32, 32, 256}},
                                       [KEY_WARP] = {{8, 16, 256}},
                                       [KEY_SPLIT_K] = {{1}},
                                       [KEY_STAGES] = {{5}}};
  spec->family = &decode_family;
  memcpy(spec->settings, settings, sizeof settings);
}
