#include "gen/spec/settings.h"

#include "gen/base/words.h"

#include <string.h>

#define WORDS(...)                                                                                 \
  .words = (const char *const[]) { __VA_ARGS__, NULL }

const KeyInfo keys[KEY_COUNT] = {
    [KEY_SWAP] = {"swap", WORDS("false", "true", "auto")},
    [KEY_SCHEDULE] = {"schedule", WORDS("cooperative", "pingpong")},
    [KEY_MAPPING] = {"mapping", WORDS("down", "across", "strips", "zigzag")},
    [KEY_BLOCK] = {"block", true, NULL, 3, 3, 1024, false, "M, N and K, such as [128, 256, 64]"},
    [KEY_WARP] = {"warp", true, NULL, 2, 3, 1024, false, "M and N, such as [64, 256]"},
    [KEY_THREAD] = {"thread", true, NULL, 2, 2, 64, false, "M and N, such as [8, 8]"},
    [KEY_MIN_ROWS] = {"min_rows", false, NULL, 1, 1, 1024, false, "a whole number"},
    [KEY_CLUSTER] = {"cluster", false, NULL, 2, 2, 8, true, "blocks along M and N, such as [2, 1]"},
    [KEY_SPLIT_K] = {"split_k", false, NULL, 1, 1, 128, true, "a number of slices or 'auto'"},
    [KEY_REDUCE] = {"reduce", WORDS("cluster", "launch", "auto")},
    [KEY_STAGING] = {"staging", WORDS("none", "shared")},
    [KEY_COPY] = {"copy", WORDS("convert", "registers", "async")},
    [KEY_VECTORS] = {"vectors", WORDS("none", "shared", "all")},
    [KEY_LOADERS] = {"loaders", WORDS("0", "1", "2", "3", "4", "5", "6", "7", "8")},
    [KEY_SWIZZLE] = {"swizzle", WORDS("none", "pad", "xor32", "xor64", "xor128")},
    [KEY_STAGES] = {"stages", false, NULL, 1, 1, 32, true, "a whole number"},
    [KEY_FRAGMENTS] = {"fragments", false, NULL, 1, 1, 2, false, "1 or 2"},
    [KEY_UNROLL] = {"unroll", false, NULL, 1, 1, 1024, false, "a whole number"},
    [KEY_EDGES] = {"edges", WORDS("mask", "split", "auto")},
    [KEY_UNALIGNED] = {"unaligned", WORDS("repack", "words")},
    [KEY_GROUP] = {"group", false, NULL, 1, 1, 64, true, "a whole number"},
};

int find_key(const char *name) {
  for (int key = 0; key < KEY_COUNT; key++)
    if (strcmp(name, keys[key].name) == 0)
      return key;
  return -1;
}

bool parse_setting(Key key, const char *text, Location at, Setting *setting,
                   Diagnostics *diagnostics) {
  const KeyInfo *info = &keys[key];
  *setting = (Setting){{0}};
  if (info->words) {
    bool truth = false;
    const char *word = same_word(text, "ping_pong")                   ? "pingpong"
                       : key == KEY_SWAP && parse_truth(text, &truth) ? info->words[truth]
                                                                      : text;
    setting->v[0] = find_word(word, info->words) + 1;
    return setting->v[0] || report_unknown(diagnostics, at, info->name, text, info->words);
  }
  if (info->takes_auto && same_word(text, "auto")) {
    setting->v[0] = AT_LAUNCH;
    return true;
  }
  int64_t numbers[3];
  const int count = parse_counts(text, numbers, info->most);
  if (count < info->fewest)
    return report(diagnostics, at, "'%s' takes %s, not '%s'", info->name, info->example,
                  printable(diagnostics->arena, text));
  for (int i = 0; i < count; i++)
    if (numbers[i] < 1 || numbers[i] > info->largest)
      return report(diagnostics, at, "'%s' takes numbers from 1 to %d, not %lld", info->name,
                    info->largest, (long long)numbers[i]);
  for (int i = 0; i < count; i++)
    setting->v[i] = (int)numbers[i];
  return true;
}

const char *setting_text(Arena *arena, Key key, Setting setting, bool as_yaml) {
  if (!setting.v[0])
    return "";
  if (keys[key].words)
    return keys[key].words[setting.v[0] - 1];
  if (setting.v[0] == AT_LAUNCH)
    return "auto";
  Text text = text_new(arena);
  for (int i = 0; i < 3 && setting.v[i]; i++)
    text_printf(&text, "%s%d", !i ? "" : as_yaml ? ", " : "x", setting.v[i]);
  return as_yaml && setting.v[1] ? arena_printf(arena, "[%s]", text.data) : text.data;
}

int swizzle_bytes(int swizzle) {
  return swizzle >= SWIZZLE_XOR32 ? 32 << (swizzle - SWIZZLE_XOR32) : 16;
}
