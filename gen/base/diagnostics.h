/* Errors that point at the place in a file that caused them. */
#ifndef GEMMGEN_GEN_BASE_DIAGNOSTICS_H
#define GEMMGEN_GEN_BASE_DIAGNOSTICS_H

#include "gen/base/arena.h"

#include <stdbool.h>

typedef struct Source {
  const char *path, *text;
  size_t length;
} Source;

const char *after_bom(const Source *source);

/* Lines and columns count from 1. With line 0 it is the whole file; with no source, nowhere. */
typedef struct Location {
  const Source *source;
  int line, column;
} Location;

typedef struct Diagnostic {
  Location at;
  const char *message;
  Text notes;
} Diagnostic;

typedef struct Diagnostics {
  Arena *arena;
  Diagnostic *items;
  int count;
  int errors; /* Also counts repeats, and those past the limit. */
  bool last_kept;
} Diagnostics;

/* Returns false, for `return report(...)`. */
PRINTF_LIKE(3) bool report(Diagnostics *diagnostics, Location at, const char *format, ...);
void vreport(Diagnostics *diagnostics, Location at, const char *format, va_list arguments);

/* Tells the user at once of something that a command leaves out, and lets it go on. */
PRINTF_LIKE(2) void warn(Location at, const char *format, ...);

/* Adds a line under the last error. */
PRINTF_LIKE(2) void add_note(Diagnostics *diagnostics, const char *format, ...);

/* Reports a `word` that is none of `known` (which ends with NULL), with what it may be a slip for
 * or else the choices. */
bool report_unknown(Diagnostics *diagnostics, Location at, const char *what, const char *word,
                    const char *const *known);

const char *diagnostics_text(const Diagnostics *diagnostics);

/* Prints to stderr, and returns the exit status: 1 if there were errors. */
int print_diagnostics(const Diagnostics *diagnostics);

#endif
