#include "gen/spec/arch.h"

#include <string.h>
#include <strings.h>

const Arch archs[ARCH_COUNT] = {
    {"sm_80", 80, 163 * 1024, 2048, 64, true},    {"sm_86", 86, 99 * 1024, 1536, 128, false},
    {"sm_89", 89, 99 * 1024, 1536, 128, false},   {"sm_90a", 90, 227 * 1024, 2048, 128, false},
    {"sm_120", 120, 99 * 1024, 1536, 128, false},
};

ArchSet parse_archs(const char *text) {
  ArchSet set = 0;
  while (*text) {
    const size_t length = strcspn(text, ", ");
    ArchSet found = 0;
    for (int i = 0; i < ARCH_COUNT; i++)
      if (strlen(archs[i].name) == length && strncasecmp(text, archs[i].name, length) == 0)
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
