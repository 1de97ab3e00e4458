/* The gemmgen command. */
#include "gen/commands.h"
#include "gen/files.h"

#include <string.h>

int main(int argc, char **argv) {
  enter_user_directory();
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  const char *first = argc > 1 ? argv[1] : "";
  const int status =
      strcmp(first, "explain") == 0  ? explain_command(argc - 1, argv + 1, &diagnostics)
      : strcmp(first, "export") == 0 ? export_command(argc - 1, argv + 1, &diagnostics)
                                     : generate_command(argc, argv, &diagnostics);
  const int errors = print_diagnostics(&diagnostics);
  arena_free(&arena);
  return status ? status : errors;
}
