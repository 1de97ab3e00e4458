#include "gen/commands.h"

#include <stdio.h>

static const char usage[] =
    "usage: gemmgen SPEC... [-o DIR]   write NAME.cu for each kernel, the registry and the "
    "headers\n"
    "         -o, --output DIR         where to write (default: generated/)\n"
    "         --archs LIST             for specs that name none (default: sm_80,sm_90a)\n"
    "         --skip-unfit             leave out sound kernels that fit none of those\n"
    "         --registry-only          write registry.c alone\n"
    "       gemmgen check SPEC...      validate only\n"
    "       gemmgen explain SPEC...    a kernel's costs, what limits it, and what to change\n"
    "         --shape MxNxK            (default: the middle of each range, and 4096 for any)\n"
    "         --batch N, --beta B      C is read unless B is 0\n"
    "         --gpu NAME|FILE          H100 (default), H200, A100, A6000, RTX4090, or a YAML file\n"
    "         --draw                   also draw the tiles and the banks\n"
    "         --json                   for programs\n"
    "       gemmgen export SPEC -o DIR write NAME.cu and NAME.h, which need only nvcc\n"
    "         --name NAME, --archs LIST\n"
    "       gemmgen --version, --help\n";

int gemmgen_misused(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("error: ", stderr);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\n%s", usage);
  return 2;
}

int gemmgen_other_option(int option) {
  fputs(usage, option == 'h' ? stdout : stderr);
  return option == 'h' ? 0 : 2;
}

bool archs_argument(const char *text, ArchSet *set) {
  *set = parse_archs(text);
  if (!*set)
    gemmgen_misused(
        "--archs takes sm_80, sm_86, sm_89, sm_90a and sm_120, with commas between them");
  return *set != 0;
}
