#include "gen/commands/arguments.h"

#include "gen/base/words.h"

#include <stdio.h>

static const char *usage = "";

void set_usage(const char *text) { usage = text; }

int bad_usage(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("error: ", stderr);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\n%s", usage);
  return 2;
}

int other_option(int option) {
  fputs(usage, option == 'h' ? stdout : stderr);
  return option == 'h' ? 0 : 2;
}

bool shape_argument(const char *text, int64_t sizes[3]) {
  if (parse_counts(text, sizes, 3) == 3 && sizes[0] && sizes[1] && sizes[2])
    return true;
  bad_usage("--shape takes MxNxK with sizes above 0 and no thousands separators, such as "
            "4096x4096x4096; not '%s'",
            text);
  return false;
}

bool archs_argument(const char *text, ArchSet *set) {
  *set = parse_archs(text);
  if (!*set) {
    Arena arena = {0};
    bad_usage("--archs takes %s, with commas between them", archs_text(&arena, ALL_ARCHS));
    arena_free(&arena);
  }
  return *set != 0;
}
