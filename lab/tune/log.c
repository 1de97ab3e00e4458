#include "lab/tune/log.h"

#include "gen/family.h"
#include "gen/files.h"
#include "gen/words.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_LOG_BYTES = 1 << 30 };

static const char *const verdict_names[VERDICT_COUNT + 1] = {
    "ok", "no_compile", "spills", "refused", "wrong", "fault", "hang", NULL};
static const char *const identity_columns[] = {
    "gpu", "m", "n", "k", "batch", "beta", "constant_weights", "stage", "spec"};

/* A row is one line, so its spec has this in place of line breaks. No spec's text holds one. */
#define LINE_BREAK '|'

static const char *replaced(Arena *arena, const char *text, char from, char to) {
  char *copy = arena_printf(arena, "%s", text);
  for (char *c = strchr(copy, from); c; c = strchr(c + 1, from))
    *c = to;
  return copy;
}

static const char *cell(const LogEntry *entry, const char *heading) {
  return csv_cell(entry->row, csv_column(entry->header, heading));
}

const char *logged_spec(Arena *arena, const LogEntry *entry) {
  return replaced(arena, cell(entry, "spec"), LINE_BREAK, '\n');
}

static const char *identity_of(Arena *arena, const LogEntry *entry) {
  Text identity = text_new(arena);
  for (int i = 0; i < COUNT_OF(identity_columns); i++)
    text_printf(&identity, "%s\n", cell(entry, identity_columns[i]));
  return identity.data;
}

static void put(Arena *arena, LogEntry *entry, const char *heading, const char *value) {
  CsvRow *header = (CsvRow *)entry->header, *row = (CsvRow *)entry->row;
  PUSH(arena, header->cells, header->count) = heading;
  PUSH(arena, row->cells, row->count) = value;
}

static const char *number_or_blank(Arena *arena, double value) {
  return value > 0 ? arena_printf(arena, "%.6g", value) : "";
}

/* With no spec, the entry serves only for its identity and its headings. */
static LogEntry make_entry(Arena *arena, const char *gpu, const Trial *trial, const Spec *spec,
                           const Outcome *outcome) {
  LogEntry entry = {.outcome = *outcome, .header = NEW(arena, CsvRow), .row = NEW(arena, CsvRow)};
  put(arena, &entry, "version", arena_printf(arena, "%d", LOG_VERSION));
  put(arena, &entry, "gpu", gpu);
  put(arena, &entry, "m", arena_printf(arena, "%" PRId64, trial->m));
  put(arena, &entry, "n", arena_printf(arena, "%" PRId64, trial->n));
  put(arena, &entry, "k", arena_printf(arena, "%" PRId64, trial->k));
  put(arena, &entry, "batch", arena_printf(arena, "%" PRId64, trial->batch));
  put(arena, &entry, "beta", float_text(arena, trial->beta));
  put(arena, &entry, "constant_weights", trial->constant_weights ? "1" : "0");
  put(arena, &entry, "stage", trial->final ? "final" : "screen");
  put(arena, &entry, "family", spec ? spec->family->name : "");
  for (Key key = 0; key < KEY_COUNT; key++)
    put(arena, &entry, keys[key].name,
        spec ? setting_text(arena, key, spec->settings[key], false) : "");
  put(arena, &entry, "outcome", verdict_names[outcome->verdict]);
  put(arena, &entry, "registers", number_or_blank(arena, outcome->registers));
  put(arena, &entry, "us", number_or_blank(arena, outcome->us));
  put(arena, &entry, "cublas_us", number_or_blank(arena, outcome->cublas_us));
  put(arena, &entry, "ratio", number_or_blank(arena, outcome->ratio));
  put(arena, &entry, "note", arena_printf(arena, "%s", outcome->note));
  put(arena, &entry, "spec", replaced(arena, trial->spec, '\n', LINE_BREAK));
  entry.identity = identity_of(arena, &entry);
  return entry;
}

static void write_row(Text *out, const CsvRow *header, const LogEntry *entry) {
  for (int i = 0; i < header->count; i++)
    csv_write(out, entry ? cell(entry, header->cells[i]) : header->cells[i],
              i + 1 < header->count ? ',' : '\n');
}

static bool read_entry(const CsvRow *header, const CsvRow *row, LogEntry *entry,
                       Diagnostics *diagnostics) {
  *entry = (LogEntry){.header = header, .row = row};
  int64_t version = 0;
  if (!parse_count(cell(entry, "version"), &version) || version != LOG_VERSION)
    return report(diagnostics, row->at, "this gemmlab reads logs of version %d, not '%s'",
                  LOG_VERSION, printable(diagnostics->arena, cell(entry, "version")));
  const int verdict = find_word(cell(entry, "outcome"), verdict_names);
  float us = 0, cublas_us = 0, ratio = 0;
  if (row->count != header->count || verdict < 0 ||
      (verdict == VERDICT_OK &&
       !(parse_float(cell(entry, "us"), &us) && parse_float(cell(entry, "cublas_us"), &cublas_us) &&
         parse_float(cell(entry, "ratio"), &ratio))))
    return report(diagnostics, row->at,
                  "this row of the log is damaged; delete it to have its candidate tried again");
  entry->outcome = dropped(verdict, "%s", cell(entry, "note"));
  entry->outcome.registers = (int)strtol(cell(entry, "registers"), NULL, 10);
  entry->outcome.us = us;
  entry->outcome.cublas_us = cublas_us;
  entry->outcome.ratio = ratio;
  entry->identity = identity_of(diagnostics->arena, entry);
  return true;
}

bool read_log(const char *path, Log *log, Diagnostics *diagnostics) {
  const Source *source = read_file(path, MAX_LOG_BYTES, diagnostics);
  if (!source)
    return false;
  const Csv csv = parse_csv(diagnostics->arena, source);
  *log = (Log){.path = path, .header = csv.rows};
  for (int i = 0; i < COUNT_OF(identity_columns); i++)
    if (!csv.count || csv_column(log->header, identity_columns[i]) < 0)
      return report(diagnostics, (Location){source, 0, 0},
                    "this is no tuning log: it has no column '%s'", identity_columns[i]);
  for (int i = 1; i < csv.count && csv.rows[i].ended; i++) {
    LogEntry entry;
    if (!read_entry(log->header, &csv.rows[i], &entry, diagnostics))
      return false;
    PUSH(diagnostics->arena, log->entries, log->count) = entry;
  }
  return true;
}

/* Today's columns, then any others that the entries have. */
static bool write_log(Log *log, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  CsvRow *header = (CsvRow *)make_entry(arena, "", &(Trial){0}, NULL, &(Outcome){0}).header;
  for (int i = 0; i < log->count; i++) {
    const CsvRow *own = log->entries[i].header;
    for (int j = 0; (i == 0 || own != log->entries[i - 1].header) && j < own->count; j++)
      if (csv_column(header, own->cells[j]) < 0)
        PUSH(arena, header->cells, header->count) = own->cells[j];
  }
  log->header = header;
  Text out = text_new(arena);
  write_row(&out, header, NULL);
  for (int i = 0; i < log->count; i++)
    write_row(&out, header, &log->entries[i]);
  return write_file(log->path, out.data, out.length, diagnostics);
}

bool open_log(const char *path, Log *log, Diagnostics *diagnostics) {
  *log = (Log){.path = path};
  /* Writing it afresh drops a row that a kill cut short, which the next would otherwise join. */
  return (access(path, F_OK) != 0 || read_log(path, log, diagnostics)) &&
         write_log(log, diagnostics);
}

static const LogEntry *find_entry_in(const Log *log, const char *identity) {
  for (int i = 0; i < log->count; i++)
    if (strcmp(log->entries[i].identity, identity) == 0)
      return &log->entries[i];
  return NULL;
}

const Outcome *find_in_log(const Log *log, const char *gpu, const Trial *trial) {
  Arena arena = {0};
  const LogEntry *entry =
      find_entry_in(log, make_entry(&arena, gpu, trial, NULL, &(Outcome){0}).identity);
  arena_free(&arena);
  return entry ? &entry->outcome : NULL;
}

bool append_to_log(Log *log, const char *gpu, const Trial *trial, const Spec *spec,
                   const Outcome *outcome, Diagnostics *diagnostics) {
  const LogEntry entry = make_entry(diagnostics->arena, gpu, trial, spec, outcome);
  Text line = text_new(diagnostics->arena);
  write_row(&line, log->header, &entry);
  const int file = open(log->path, O_WRONLY | O_APPEND | O_CLOEXEC);
  errno = file < 0 ? errno : ENOSPC; /* A short write sets none. */
  const bool written = file >= 0 && write(file, line.data, line.length) == (ssize_t)line.length;
  if ((file >= 0 && close(file) != 0) || !written)
    return report(diagnostics, (Location){0}, "cannot append to %s: %s", log->path,
                  strerror(errno));
  PUSH(diagnostics->arena, log->entries, log->count) = entry;
  return true;
}

bool merge_logs(char *const *paths, int count, const char *output, Diagnostics *diagnostics) {
  /* What the output already holds is kept. */
  Log merged = {.path = output};
  if (access(output, F_OK) == 0 && !read_log(output, &merged, diagnostics))
    return false;
  for (int i = 0; i < count; i++) {
    Log log;
    if (!read_log(paths[i], &log, diagnostics))
      return false;
    for (int j = 0; j < log.count; j++)
      if (!find_entry_in(&merged, log.entries[j].identity))
        PUSH(diagnostics->arena, merged.entries, merged.count) = log.entries[j];
  }
  return write_log(&merged, diagnostics);
}
