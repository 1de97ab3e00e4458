#include "lab/tune/log_entry.h"

#include "gen/base/words.h"
#include "gen/plan/family.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const verdict_names[VERDICT_COUNT + 1] = {
    "ok", "no_compile", "spills", "refused", "wrong", "fault", "hang", NULL};
const char *const identity_columns[] = {
    "gpu", "m", "n", "k", "batch", "beta", "constant_weights", "stage", "spec", NULL};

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
  for (int i = 0; identity_columns[i]; i++)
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

LogEntry make_entry(Arena *arena, const char *gpu, const Trial *trial, const Spec *spec,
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

void write_row(Text *out, const CsvRow *header, const LogEntry *entry) {
  for (int i = 0; i < header->count; i++)
    csv_write(out, entry ? cell(entry, header->cells[i]) : header->cells[i],
              i + 1 < header->count ? ',' : '\n');
}

bool has_whole_spec(const CsvRow *header, const CsvRow *row) {
  const char *spec = csv_cell(row, csv_column(header, "spec"));
  return !row->open_quote_line && *spec && spec[strlen(spec) - 1] == LINE_BREAK;
}

static bool damaged(const LogEntry *entry, const char *heading, Diagnostics *diagnostics) {
  return report(diagnostics, entry->row->at,
                "this row of the log is damaged: its '%s' is '%s'; mend it, or delete the row to "
                "have its candidate tried again",
                heading, printable(diagnostics->arena, cell(entry, heading)));
}

static bool read_outcome(LogEntry *entry, Diagnostics *diagnostics) {
  const int verdict = find_word(cell(entry, "outcome"), verdict_names);
  if (verdict < 0)
    return damaged(entry, "outcome", diagnostics);
  entry->outcome = dropped(verdict, "%s", cell(entry, "note"));
  entry->outcome.registers = (int)strtol(cell(entry, "registers"), NULL, 10);
  const struct {
    const char *heading;
    double *value;
  } figures[] = {{"us", &entry->outcome.us},
                 {"cublas_us", &entry->outcome.cublas_us},
                 {"ratio", &entry->outcome.ratio}};
  for (int i = 0; i < COUNT_OF(figures) && verdict == VERDICT_OK; i++) {
    float value = 0;
    if (!parse_float(cell(entry, figures[i].heading), &value))
      return damaged(entry, figures[i].heading, diagnostics);
    *figures[i].value = value;
  }
  return true;
}

bool read_entry(const CsvRow *header, const CsvRow *row, LogEntry *entry,
                Diagnostics *diagnostics) {
  *entry = (LogEntry){.header = header, .row = row};
  if (!check_quotes(row, diagnostics) || !check_width(header, row, diagnostics))
    return false;
  int64_t version = 0;
  if (!parse_count(cell(entry, "version"), &version) || version != LOG_VERSION)
    return report(diagnostics, row->at, "this gemmlab reads logs of version %d, not '%s'",
                  LOG_VERSION, printable(diagnostics->arena, cell(entry, "version")));
  if (!has_whole_spec(header, row))
    return damaged(entry, "spec", diagnostics);
  entry->identity = identity_of(diagnostics->arena, entry);
  return read_outcome(entry, diagnostics);
}
