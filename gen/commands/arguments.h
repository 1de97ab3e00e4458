/* What gemmgen and gemmlab share in reading a command line. */
#ifndef GEMMGEN_GEN_COMMANDS_ARGUMENTS_H
#define GEMMGEN_GEN_COMMANDS_ARGUMENTS_H

#include "gen/spec/arch.h"

#include <stdint.h>

/* The program's own text, which the functions below print. */
void set_usage(const char *text);

/* Prints the mistake and the usage. Returns 2. */
PRINTF_LIKE(1) int bad_usage(const char *format, ...);

/* For what getopt_long returned that the command does not know: --help, or a mistake. */
int other_option(int option);

/* Each of these prints the usage and returns false if the option's argument is wrong. */
bool shape_argument(const char *text, int64_t sizes[3]);
bool archs_argument(const char *text, ArchSet *set);

#endif
