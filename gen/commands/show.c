/* gemmgen show */
#include "gen/commands/commands.h"
#include "gen/emit/emit.h"
#include "gen/emit/fold.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static void print_section(Arena *arena, const char *start) {
  const char *next = strstr(start + 1, SECTION_TITLE);
  fputs(fold_repeats(
            arena, arena_copy(arena, start, next ? (size_t)(next + 1 - start) : strlen(start)) + 1),
        stdout);
}

/* The kernel and what follows it come first, and then what they use, from the nearest on. */
static void show(Arena *arena, const char *source, bool all) {
  const char **starts = NULL;
  int count = 0, kernel = 0;
  for (const char *start = source; (start = strstr(start, SECTION_TITLE)); start++) {
    if (!kernel && strncmp(start, KERNEL_TITLE, strlen(KERNEL_TITLE)) == 0)
      kernel = count;
    PUSH(arena, starts, count) = start;
  }
  for (int i = 0; i < (all ? count : count > 0); i++)
    print_section(arena, starts[kernel + i < count ? kernel + i : count - 1 - i]);
}

int show_command(int argc, char **argv, Diagnostics *diagnostics) {
  static const struct option options[] = {
      {"all", no_argument, NULL, 'a'}, {"help", no_argument, NULL, 'h'}, {0}};
  bool all = false;
  for (int option = 0; (option = getopt_long(argc, argv, "h", options, NULL)) != -1; all = true)
    if (option != 'a')
      return other_option(option);
  if (optind == argc)
    return bad_usage("no spec was given");
  const Plans plans = plan_files(argv + optind, argc - optind, DEFAULT_ARCHS, diagnostics);
  for (int i = 0; i < plans.count && !diagnostics->errors; i++) {
    const char *source = emit_kernel(&plans.items[i], diagnostics);
    if (source)
      show(diagnostics->arena, source, all);
  }
  return 0;
}
