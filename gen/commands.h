/* gemmgen's commands. Each takes its own arguments and returns the exit status. */
#ifndef GEMMGEN_GEN_COMMANDS_H
#define GEMMGEN_GEN_COMMANDS_H

#include "gen/arch.h"
#include "gen/diagnostics.h"

int generate_command(int argc, char **argv, Diagnostics *diagnostics); /* And `check`. */
int explain_command(int argc, char **argv, Diagnostics *diagnostics);
int export_command(int argc, char **argv, Diagnostics *diagnostics);

/* Prints the mistake and the usage. Returns 2. */
PRINTF_LIKE(1) int gemmgen_misused(const char *format, ...);

/* For what getopt_long returned that the command does not know: --help, or a mistake. */
int gemmgen_other_option(int option);

/* Prints the usage and returns false if the argument is wrong. */
bool archs_argument(const char *text, ArchSet *set);

#endif
