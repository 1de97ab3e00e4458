#include "gen/emit/fold.h"

#include <ctype.h>
#include <string.h>

enum { FEWEST_REPEATS = 3, LONGEST_GROUP = 16 };

typedef struct Line {
  const char *text, *pattern;
} Line;

/* What is left without the parts that unrolling varies. */
static const char *pattern_of(Arena *arena, const char *text) {
  static const char *const varying[] = {" + ", "even", "odd"};
  Text pattern = text_new(arena);
  while (*text) {
    size_t skipped = isdigit((unsigned char)*text) != 0;
    for (int i = 0; i < COUNT_OF(varying); i++)
      if (strncmp(text, varying[i], strlen(varying[i])) == 0)
        skipped = strlen(varying[i]);
    text_append(&pattern, text, !skipped);
    text += skipped ? skipped : 1;
  }
  return pattern.data;
}

static int count_repeats(const Line *lines, int count, int group) {
  int same = group;
  while (same < count && strcmp(lines[same].pattern, lines[same - group].pattern) == 0)
    same++;
  return same / group;
}

/* In place. Returns the lines that are left. */
static int fold_groups(Arena *arena, Line *lines, int count, int group) {
  int kept = 0;
  for (int next = 0; next < count;) {
    const char *first = lines[next].text;
    const int indent = (int)strspn(first, " "),
              repeats = first[indent] && first[indent] != '}'
                            ? count_repeats(lines + next, count - next, group)
                            : 0;
    if (repeats < FEWEST_REPEATS) {
      lines[kept++] = lines[next++];
      continue;
    }
    memmove(lines + kept, lines + next, (size_t)group * sizeof *lines);
    kept += group;
    next += repeats * group;
    const char *note = group == 1
                           ? arena_printf(arena, "%*s// ... and %d more", indent, "", repeats - 1)
                           : arena_printf(arena, "%*s// ... and those %d lines %d more times",
                                          indent, "", group, repeats - 1);
    lines[kept++] = (Line){note, note};
  }
  return kept;
}

const char *fold_repeats(Arena *arena, const char *source) {
  Line *lines = NULL;
  int count = 0;
  for (size_t length = 0; *source; source += length + (source[length] != 0)) {
    length = strcspn(source, "\n");
    const char *text = arena_copy(arena, source, length);
    PUSH(arena, lines, count) = (Line){text, pattern_of(arena, text)};
  }
  for (int group = 1; group <= LONGEST_GROUP; group++)
    count = fold_groups(arena, lines, count, group);
  Text folded = text_new(arena);
  for (int i = 0; i < count; i++)
    text_printf(&folded, "%s\n", lines[i].text);
  return folded.data;
}
