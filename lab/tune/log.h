/* The tuning log: CSV with one row for each candidate and stage. Columns are read by their
 * headings. */
#ifndef GEMMGEN_LAB_TUNE_LOG_H
#define GEMMGEN_LAB_TUNE_LOG_H

#include "lab/csv.h"
#include "lab/tune/trial.h"

enum { LOG_VERSION = 1 };

typedef struct LogEntry {
  const char
      *identity; /* The GPU, the problem, the stage and the spec: what a resumed run looks for. */
  Outcome outcome;
  const CsvRow *header, *row;
} LogEntry;

typedef struct Log {
  const char *path;
  const CsvRow *header;
  LogEntry *entries;
  int count;
} Log;

/* A last row that was cut short is left out. */
bool read_log(const char *path, Log *log, Diagnostics *diagnostics);

/* Makes the file if there is none, and readies it for appending. */
bool open_log(const char *path, Log *log, Diagnostics *diagnostics);

const Outcome *find_in_log(const Log *log, const char *gpu, const Trial *trial);
bool append_to_log(Log *log, const char *gpu, const Trial *trial, const Spec *spec,
                   const Outcome *outcome, Diagnostics *diagnostics);

/* Of rows with one identity the first is kept. `output` may be one of the inputs. */
bool merge_logs(char *const *paths, int count, const char *output, Diagnostics *diagnostics);

/* The entry's spec, as YAML. */
const char *logged_spec(Arena *arena, const LogEntry *entry);

#endif
