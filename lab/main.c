/* The gemmlab command. */
#include "gemmgen.h"
#include "gen/files.h"
#include "lab/commands.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    int (*run)(int argc, char **argv, Diagnostics *diagnostics);
  } commands[] = {{"verify", verify_command},   {"bench", bench_command},
                  {"tune", tune_command},       {"inspect", inspect_command},
                  {"profile", profile_command}, {"errors", errors_command},
                  {"log", log_command}};
  if (argc < 2)
    return bad_usage("no command was given");
  if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
    return other_option('h');
  if (strcmp(argv[1], "--version") == 0)
    return puts("gemmlab " GEMMGEN_VERSION) < 0;
  enter_user_directory();
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (int i = 0; i < COUNT_OF(commands); i++) {
    if (strcmp(argv[1], commands[i].name) != 0)
      continue;
    Arena arena = {0};
    Diagnostics diagnostics = {.arena = &arena};
    const int status = commands[i].run(argc - 1, argv + 1, &diagnostics),
              errors = print_diagnostics(&diagnostics);
    arena_free(&arena);
    return status ? status : errors;
  }
  return bad_usage("unknown command '%s'", argv[1]);
}
