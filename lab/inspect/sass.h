/* Finding a kernel's main loop in nvdisasm's listing. */
#ifndef GEMMGEN_LAB_INSPECT_SASS_H
#define GEMMGEN_LAB_INSPECT_SASS_H

#include "gen/base/arena.h"

#include <stdbool.h>

typedef enum InstructionClass {
  CLASS_FMA,
  CLASS_TENSOR,
  CLASS_SHARED,
  CLASS_GLOBAL,
  CLASS_SPILL,
  CLASS_CONTROL,
  CLASS_OTHER,
  CLASS_COUNT
} InstructionClass;

extern const char *const class_names[CLASS_COUNT];

typedef struct Instruction {
  const char *text, *opcode; /* Such as "@P0 LDS.128 R4, [R2]" and "LDS.128". */
  unsigned address;
  InstructionClass kind;
  int target; /* The index that a branch goes to, or -1. */
  bool conditional;
  bool usual; /* On the way through the main loop that a whole, aligned tile takes. */
} Instruction;

typedef struct Listing {
  Instruction *items;
  int count;
} Listing;

/* The instructions of one entry, from the output of `nvdisasm -c`. */
Listing read_sass(Arena *arena, const char *text, const char *entry);

/* The loop that is densest in `math`, with its usual way marked. Empty if no loop has any. */
Listing find_main_loop(Arena *arena, Listing code, InstructionClass math);

#endif
