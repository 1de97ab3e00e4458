#include "gen/spec/arch.h"

#include <string.h>
#include <strings.h>

const Arch archs[ARCH_COUNT] = {
    {"sm_80", 80, 163 * 1024, 2048, 64, true},     {"sm_86", 86, 99 * 1024, 1536, 128, false},
    {"sm_89", 89, 99 * 1024, 1536, 128, false},    {"sm_90a", 90, 227 * 1024, 2048, 128, false},
    {"sm_120", 120, 99 * 1024, 1536, 128, false},  {"sm_87", 87, 163 * 1024, 1536, 128, false},
    {"sm_88", 88, 99 * 1024, 1536, 128, false},    {"sm_100", 100, 227 * 1024, 2048, 128, false},
    {"sm_101", 101, 227 * 1024, 1536, 128, false}, /* CUDA 13 calls it sm_110. */
    {"sm_103", 103, 227 * 1024, 2048, 128, false}, {"sm_110", 110, 227 * 1024, 1536, 128, false},
    {"sm_121", 121, 99 * 1024, 1536, 128, false},
};

/* Only Hopper's own instructions are used, so nvcc's suffixes make no difference. */
static size_t without_suffix(const char *name, size_t length) {
  return length - (length && strchr("afAF", name[length - 1]));
}

ArchSet parse_archs(const char *text) {
  ArchSet set = 0;
  while (*text) {
    const size_t length = strcspn(text, ", ");
    const size_t stem = without_suffix(text, length);
    ArchSet found = 0;
    for (int i = 0; i < ARCH_COUNT; i++)
      if (without_suffix(archs[i].name, strlen(archs[i].name)) == stem &&
          strncasecmp(text, archs[i].name, stem) == 0)
        found = 1U << i;
    if (!found)
      return 0;
    set |= found;
    text += length + strspn(text + length, ", ");
  }
  return set;
}

const Arch *find_arch(const char *name) {
  const ArchSet set = parse_archs(name);
  for (int i = 0; i < ARCH_COUNT; i++)
    if (set == 1U << i)
      return &archs[i];
  return NULL;
}

const char *archs_text(Arena *arena, ArchSet set) {
  Text text = text_new(arena);
  for (int i = 0; i < ARCH_COUNT; i++)
    if (set >> i & 1)
      text_printf(&text, "%s%s", text.length ? ", " : "", archs[i].name);
  return text.data;
}

ArchSet arch_for_capability(int capability) {
  for (int i = 0; i < ARCH_COUNT; i++)
    if (archs[i].capability == capability)
      return 1U << i;
  return capability > archs[0].capability ? ARCH_SM_80 : 0;
}

int most_shared_bytes(ArchSet set) {
  int most = 0;
  for (int i = 0; i < ARCH_COUNT; i++)
    if ((set >> i & 1) && archs[i].shared_bytes > most)
      most = archs[i].shared_bytes;
  return most;
}
