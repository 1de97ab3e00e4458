/* The tuning log: CSV with one row for each candidate and stage. Any number of processes may append
 * to one log and merge into it at once. */
#ifndef GEMMGEN_LAB_TUNE_LOG_H
#define GEMMGEN_LAB_TUNE_LOG_H

#include "lab/tune/log_entry.h"

typedef struct Log {
  const char *path;
  const CsvRow *header;
  const char *remarks; /* The user's own lines, as comments. */
  LogEntry *entries;
  int count;
  void *by_identity; /* A tsearch tree, in a log that is open. */
} Log;

/* A last row that a kill cut short is left out, with a warning. */
bool read_log(const char *path, Log *log, Diagnostics *diagnostics);

/* Makes the file if there is none, and readies it for appending. close_log is due either way. */
bool open_log(const char *path, Log *log, Diagnostics *diagnostics);
void close_log(Log *log);

const Outcome *find_in_log(const Log *log, const char *gpu, const Trial *trial);
bool append_to_log(Log *log, const char *gpu, const Trial *trial, const Spec *spec,
                   const Outcome *outcome, Diagnostics *diagnostics);

/* Of rows with one identity the first is kept. `output` may be one of the inputs. */
bool merge_logs(char *const *paths, int count, const char *output, Diagnostics *diagnostics);

#endif
