#include "runtime/remembered.h"

#include <string.h>

typedef struct Memory {
  Summary call;
  const Device *device;
  Field field;
  size_t scratch_offered;
  Selection selection;
} Memory;

enum { SETS = 32, WAYS = 4 };
static _Thread_local Memory memories[SETS][WAYS];
static _Thread_local unsigned char oldest[SETS];

static size_t set_of(const Summary *call) {
  const uint64_t mix = 0x9E3779B97F4A7C15U;
  const uint64_t sizes =
      ((uint64_t)call->work.m * mix + (uint64_t)call->work.n) * mix + (uint64_t)call->k;
  return (size_t)((sizes * mix + (uint64_t)call->steps[0].op) * mix >> 40) % SETS;
}

/* Less scratch only rules rivals out, so a choice stands down to what it takes itself. */
static bool answers(const Memory *memory, const Question *question, Field field) {
  return memory->device == question->device && memory->field.count == field.count &&
         memory->field.serials == field.serials && memory->field.advisor == field.advisor &&
         memory->selection.fit.scratch_bytes <= question->scratch_bytes &&
         question->scratch_bytes <= memory->scratch_offered &&
         /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are meant. */
         memcmp(&memory->call, question->call, sizeof memory->call) == 0;
}

bool gemmgen_recall(const Question *question, Field field, Selection *selection) {
  const Memory *set = memories[set_of(question->call)];
  for (int way = 0; way < WAYS; way++)
    if (answers(&set[way], question, field)) {
      *selection = set[way].selection;
      return true;
    }
  return false;
}

void gemmgen_remember(const Question *question, Field field, const Selection *selection) {
  const size_t set = set_of(question->call);
  Memory *memory = &memories[set][oldest[set]++ % WAYS];
  memcpy(&memory->call, question->call, sizeof memory->call);
  memory->device = question->device;
  memory->field = field;
  memory->scratch_offered = question->scratch_bytes;
  memory->selection = *selection;
}
