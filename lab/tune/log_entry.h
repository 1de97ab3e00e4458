/* One row of the tuning log. Columns are read by their headings. */
#ifndef GEMMGEN_LAB_TUNE_LOG_ENTRY_H
#define GEMMGEN_LAB_TUNE_LOG_ENTRY_H

#include "lab/csv.h"
#include "lab/tune/trial.h"

enum { LOG_VERSION = 1 };

/* The GPU, the problem, the stage and the spec: what a resumed run looks for. Ends with NULL. */
extern const char *const identity_columns[];

typedef struct LogEntry {
  const char *identity;
  Outcome outcome;
  const CsvRow *header, *row;
} LogEntry;

/* With no spec, the entry serves only for its identity and its headings. */
LogEntry make_entry(Arena *arena, const char *gpu, const Trial *trial, const Spec *spec,
                    const Outcome *outcome);
bool read_entry(const CsvRow *header, const CsvRow *row, LogEntry *entry, Diagnostics *diagnostics);

/* Whether the row got as far as the end of its spec, which is written last. */
bool has_whole_spec(const CsvRow *header, const CsvRow *row);

/* The entry's cells under `header`; with no entry, the header itself. */
void write_row(Text *out, const CsvRow *header, const LogEntry *entry);

/* The entry's spec, as YAML. */
const char *logged_spec(Arena *arena, const LogEntry *entry);

#endif
