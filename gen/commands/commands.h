/* gemmgen's commands. Each takes its own arguments and returns the exit status. */
#ifndef GEMMGEN_GEN_COMMANDS_COMMANDS_H
#define GEMMGEN_GEN_COMMANDS_COMMANDS_H

#include "gen/base/diagnostics.h"
#include "gen/commands/arguments.h"

int generate_command(int argc, char **argv, Diagnostics *diagnostics); /* And `check`. */
int explain_command(int argc, char **argv, Diagnostics *diagnostics);
int show_command(int argc, char **argv, Diagnostics *diagnostics);
int export_command(int argc, char **argv, Diagnostics *diagnostics);

#endif
