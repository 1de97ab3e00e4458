/* gemmlab's commands. Each takes its own arguments and returns the exit status. */
#ifndef GEMMGEN_LAB_COMMANDS_H
#define GEMMGEN_LAB_COMMANDS_H

#include "gen/diagnostics.h"

#include <stdint.h>

int verify_command(int argc, char **argv, Diagnostics *diagnostics);
int bench_command(int argc, char **argv, Diagnostics *diagnostics);
int tune_command(int argc, char **argv, Diagnostics *diagnostics);
int inspect_command(int argc, char **argv, Diagnostics *diagnostics);
int profile_command(int argc, char **argv, Diagnostics *diagnostics);
int errors_command(int argc, char **argv, Diagnostics *diagnostics);
int log_command(int argc, char **argv, Diagnostics *diagnostics);

/* Prints the mistake, if there is one, and the usage. Returns 2. */
PRINTF_LIKE(1) int bad_usage(const char *format, ...);

/* For what getopt_long returned that the command does not know: --help, or a mistake. */
int other_option(int option);

/* Each of these prints the usage and returns false if the option's argument is wrong. */
bool shape_argument(const char *text, int64_t sizes[3]);
bool shard_argument(const char *text, int *index, int *count);
bool seconds_argument(const char *option, const char *text, double *seconds);

#endif
