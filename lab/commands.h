/* gemmlab's commands. Each takes its own arguments and returns the exit status. */
#ifndef GEMMGEN_LAB_COMMANDS_H
#define GEMMGEN_LAB_COMMANDS_H

#include "gen/base/diagnostics.h"
#include "gen/commands/arguments.h"

int verify_command(int argc, char **argv, Diagnostics *diagnostics);
int bench_command(int argc, char **argv, Diagnostics *diagnostics);
int sweep_command(int argc, char **argv, Diagnostics *diagnostics);
int tune_command(int argc, char **argv, Diagnostics *diagnostics);
int inspect_command(int argc, char **argv, Diagnostics *diagnostics);
int profile_command(int argc, char **argv, Diagnostics *diagnostics);
int errors_command(int argc, char **argv, Diagnostics *diagnostics);
int store_command(int argc, char **argv, Diagnostics *diagnostics);
int log_command(int argc, char **argv, Diagnostics *diagnostics);

/* Each of these prints the usage and returns false if the option's argument is wrong. */
bool shard_argument(const char *text, int *index, int *count);
bool count_argument(const char *option, const char *text, int64_t least, int64_t *count);
bool seconds_argument(const char *option, const char *text, double *seconds);

#endif
