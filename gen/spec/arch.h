/* The GPU architectures that kernels can be built for. */
#ifndef GEMMGEN_GEN_SPEC_ARCH_H
#define GEMMGEN_GEN_SPEC_ARCH_H

#include "gen/base/arena.h"

#include <stdbool.h>

typedef struct Arch {
  const char *name;
  int capability;
  int shared_bytes;        /* For one block. An SM has 1 KB more, and takes 1 KB from each block. */
  int threads, fp32_lanes; /* Of an SM. */
  bool portable_ptx;       /* Images carry its PTX, which every later GPU can compile. */
} Arch;

enum { SCHEDULERS = 4 }; /* Of an SM, on all of them. */

enum { ARCH_COUNT = 12 };
extern const Arch archs[ARCH_COUNT];

/* Bit i stands for archs[i]. */
typedef unsigned ArchSet;
enum {
  ARCH_SM_80 = 1 << 0,
  ARCH_SM_90A = 1 << 3,
  ALL_ARCHS = (1 << ARCH_COUNT) - 1,
  DEFAULT_ARCHS = ARCH_SM_80 | ARCH_SM_90A
};

/* One name, or several with commas. 0 if any is unknown. */
ArchSet parse_archs(const char *text);
const Arch *find_arch(const char *name); /* NULL unless it names exactly one. */
const char *archs_text(Arena *arena, ArchSet set);

/* The architecture whose code a GPU of this compute capability runs, or 0. */
ArchSet arch_for_capability(int capability);

int most_shared_bytes(ArchSet set);

#endif
