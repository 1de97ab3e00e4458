/* The gemmgen command. */
#include "gen/base/files.h"
#include "gen/commands/commands.h"

#include <string.h>

static const char usage[] =
    "usage: gemmgen SPEC... [-o DIR]   write NAME.cu for each kernel, the registry and the "
    "headers\n"
    "         -o, --output DIR         where to write (default: generated/)\n"
    "         --archs LIST             for specs that name none (default: sm_80,sm_90a)\n"
    "         --skip-unfit             leave out sound kernels that fit none of those\n"
    "         --registry-only          write registry.c alone\n"
    "       gemmgen check SPEC...      validate only\n"
    "       gemmgen show SPEC...       print the kernel to read, with its repeats folded\n"
    "         --all                    and after it the parts that it uses\n"
    "       gemmgen explain SPEC...    a kernel's costs, what limits it, and what to change\n"
    "         --shape MxNxK            (default: the middle of each range, and 4096 for any)\n"
    "         --batch N, --beta B      C is read unless B is 0\n"
    "         --gpu NAME|FILE          H100 (default), H200, A100, A6000, RTX4090, or a YAML file\n"
    "         --draw                   also draw the tiles and the banks\n"
    "         --json                   for programs\n"
    "       gemmgen export SPEC -o DIR write NAME.cu and NAME.h, which need only nvcc\n"
    "         --name NAME, --archs LIST\n"
    "       gemmgen --version, --help\n";

int main(int argc, char **argv) {
  set_usage(usage);
  enter_user_directory();
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  const char *first = argc > 1 ? argv[1] : "";
  const int status =
      strcmp(first, "explain") == 0  ? explain_command(argc - 1, argv + 1, &diagnostics)
      : strcmp(first, "show") == 0   ? show_command(argc - 1, argv + 1, &diagnostics)
      : strcmp(first, "export") == 0 ? export_command(argc - 1, argv + 1, &diagnostics)
                                     : generate_command(argc, argv, &diagnostics);
  const int errors = print_diagnostics(&diagnostics);
  arena_free(&arena);
  return status_after_output(status ? status : errors);
}
