#include "lab/inspect/sass.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

const char *const class_names[CLASS_COUNT] = {
    "FMA", "tensor core", "shared memory", "global memory", "spill", "barrier, branch", "other"};

static bool is_one_of(const char *opcode, const char *names) {
  const size_t length = strcspn(opcode, ".");
  for (; *names; names += strspn(names, " ")) {
    const size_t name_length = strcspn(names, " ");
    if (name_length == length && strncmp(names, opcode, length) == 0)
      return true;
    names += name_length;
  }
  return false;
}

static InstructionClass classify(const Instruction *instruction) {
  static const char *const members[CLASS_OTHER] = {
      [CLASS_FMA] = "FFMA",
      [CLASS_TENSOR] = "HMMA QMMA HGMMA QGMMA",
      [CLASS_SHARED] = "LDS LDSM STS STSM",
      [CLASS_GLOBAL] = "LDG STG LDGSTS UTMALDG UTMASTG",
      [CLASS_SPILL] = "LDL STL",
      [CLASS_CONTROL] = "BAR BRA BSSY BSYNC DEPBAR LDGDEPBAR SYNCS WARPSYNC WARPGROUP"};
  /* ptxas pads with instructions whose predicate is never true. */
  if (strncmp(instruction->text, "@!PT ", 5) == 0)
    return CLASS_OTHER;
  InstructionClass kind = 0;
  while (kind < CLASS_OTHER && !is_one_of(instruction->opcode, members[kind]))
    kind++;
  return kind;
}

/* `line` starts at its address, which stands in a comment. */
static Instruction read_instruction(Arena *arena, const char *line) {
  char *after = NULL;
  Instruction instruction = {.address = (unsigned)strtoul(line + 2, &after, 16), .target = -1};
  after += strspn(after, "*/ \t");
  size_t length = strcspn(after, ";\n");
  while (length && after[length - 1] == ' ')
    length--;
  const char *text = instruction.text = arena_copy(arena, after, length);
  const char *opcode = *text == '@' && strchr(text, ' ') ? strchr(text, ' ') + 1 : text;
  instruction.opcode = arena_copy(arena, opcode, strcspn(opcode, " "));
  instruction.conditional = *text == '@' || strchr(text, ',');
  instruction.kind = classify(&instruction);
  return instruction;
}

typedef struct Label {
  const char *reference; /* As a branch writes it. */
  int index;
} Label;

Listing read_sass(Arena *arena, const char *text, const char *entry) {
  Listing code = {0};
  Label *labels = NULL;
  int label_count = 0;
  const char *line = strstr(text, arena_printf(arena, "\n.text.%s:", entry));
  for (; line && strncmp(line, "\n//--", 5) != 0; line = strchr(line, '\n')) {
    line += 1 + strspn(line + 1, " \t");
    if (strncmp(line, ".L", 2) == 0)
      PUSH(arena, labels, label_count) =
          (Label){arena_printf(arena, "(%.*s)", (int)strcspn(line, ":\n"), line), code.count};
    else if (strncmp(line, "/*", 2) == 0 && isxdigit((unsigned char)line[2]))
      PUSH(arena, code.items, code.count) = read_instruction(arena, line);
  }
  for (Instruction *branch = code.items; branch < code.items + code.count; branch++)
    for (int i = 0; i < label_count && is_one_of(branch->opcode, "BRA"); i++)
      if (strstr(branch->text, labels[i].reference))
        branch->target = labels[i].index;
  return code;
}

/* An epilogue's loops have FMAs too, but only they store or take exponentials. */
static double score_loop(const Instruction *first, const Instruction *last, InstructionClass math) {
  double count = 0;
  for (const Instruction *at = first; at <= last; at++) {
    if (math == CLASS_FMA &&
        (is_one_of(at->opcode, "STG") || strncmp(at->opcode, "MUFU.EX2", 8) == 0))
      return 0;
    count += at->kind == math;
  }
  return count * count / (double)(last - first + 1);
}

/* The usual way is the one with the most arithmetic and copying that avoids what serves ragged
 * or unaligned tiles: the loops within, plain loads beside asynchronous ones, and copies of single
 * words for the tensor cores. Of two such ways it is the shorter. */
static void mark_usual_way(Arena *arena, Listing loop, int origin, InstructionClass math) {
  enum { WEIGHT = 1000 };
  int64_t *gain = NEW_ARRAY(arena, int64_t, loop.count + 1);
  int *next = NEW_ARRAY(arena, int, loop.count);
  int inner_start = loop.count;
  bool asynchronous = false;
  for (int i = 0; i < loop.count; i++)
    asynchronous |= is_one_of(loop.items[i].opcode, "LDGSTS");
  for (int i = loop.count - 2; i >= 0; i--) {
    const Instruction *at = &loop.items[i];
    const int target = at->target < 0 ? -1 : at->target - origin;
    if (target > 0 && target <= i && target < inner_start)
      inner_start = target;
    const bool jumps =
        target > i && target < loop.count && (!at->conditional || gain[target] > gain[i + 1]);
    next[i] = jumps ? target : i + 1;
    const bool unaligned =
        (asynchronous && strncmp(at->opcode, "LDG.", 4) == 0) ||
        (math != CLASS_FMA && is_one_of(at->opcode, "LDGSTS") && !strstr(at->opcode, ".128"));
    gain[i] = gain[next[i]] + (i >= inner_start || unaligned ? -WEIGHT
                               : at->kind < CLASS_SPILL      ? WEIGHT
                                                             : -1);
  }
  next[loop.count - 1] = loop.count;
  for (int i = 0; i < loop.count; i = next[i])
    loop.items[i].usual = true;
}

Listing find_main_loop(Arena *arena, Listing code, InstructionClass math) {
  Listing loop = {0};
  double best = 0;
  for (int last = 0; last < code.count; last++) {
    const int first = code.items[last].target;
    const double score =
        first >= 0 && first <= last ? score_loop(&code.items[first], &code.items[last], math) : 0;
    if (score > best) {
      best = score;
      loop = (Listing){&code.items[first], last - first + 1};
    }
  }
  if (loop.count)
    mark_usual_way(arena, loop, (int)(loop.items - code.items), math);
  return loop;
}
