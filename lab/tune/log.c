#include "lab/tune/log.h"

#include "gen/base/files.h"
#include "lab/locked_file.h"

#include <search.h>
#include <string.h>

enum { MAX_LOG_BYTES = 1 << 30 };

static void keep_remark(Text *remarks, const CsvRow *row) {
  for (const char *line = row->start; line < row->end; line += strspn(line, "\r\n")) {
    const int length = (int)strcspn(line, "\r\n");
    text_printf(remarks, "%s%.*s\n", *line == '#' ? "" : "# ", length, line);
    line += length;
  }
}

/* Cells are copied by their headings, so those under a second one would be lost. */
static bool check_headings(const Table *table, Diagnostics *diagnostics) {
  const CsvRow *header = table->header;
  for (int place = 0; place < header->count; place++) {
    const bool repeated = csv_column(header, header->cells[place]) != place;
    for (int i = 0; repeated && i < table->below.count; i++)
      if (*csv_cell(&table->below.rows[i], place))
        return report(diagnostics, header->at, "two columns are headed '%s'",
                      printable(diagnostics->arena, header->cells[place]));
  }
  return true;
}

/* A column of the user's own may come first, and number the rows #1, #2 and so on. */
static bool is_comment(const CsvRow *header, const CsvRow *row) {
  return row->hashed && !(csv_column(header, "version") > 0 && has_whole_spec(header, row));
}

bool read_log(const char *path, Log *log, Diagnostics *diagnostics) {
  const Source *source = read_file(path, MAX_LOG_BYTES, diagnostics);
  Table table;
  if (!source || !read_table(source, "tuning log", identity_columns, &table, diagnostics) ||
      !check_headings(&table, diagnostics))
    return false;
  *log = (Log){.path = path, .header = table.header};
  Text remarks = text_new(diagnostics->arena);
  for (int i = 0; i < table.above.count; i++)
    keep_remark(&remarks, &table.above.rows[i]);
  for (const CsvRow *row = table.below.rows; row < table.below.rows + table.below.count; row++) {
    const bool is_last_line =
        !row->ended && strcspn(row->start, "\r\n") == (size_t)(row->end - row->start);
    LogEntry entry;
    if (is_comment(table.header, row)) {
      if (row->open_quote_line && strcspn(row->start, "\r\n") < (size_t)(row->end - row->start))
        return check_quotes(row, diagnostics);
      keep_remark(&remarks, row);
    } else if (repeats_header(table.header, row)) {
      continue;
    } else if (is_last_line && !has_whole_spec(table.header, row)) {
      warn(row->at, "this last row was cut short, and is left out");
    } else if (read_entry(table.header, row, &entry, diagnostics)) {
      PUSH(diagnostics->arena, log->entries, log->count) = entry;
    } else {
      return false;
    }
  }
  log->remarks = remarks.data;
  return true;
}

typedef struct Listing {
  const char *identity;
  int index;
} Listing;

static int by_identity(const void *a, const void *b) {
  return strcmp(((const Listing *)a)->identity, ((const Listing *)b)->identity);
}

/* Returns whether the identity is new. Without memory for the tree, a row is only kept twice. */
static bool add_to_index(Log *log, const char *identity, int index, Arena *arena) {
  Listing *listing = NEW(arena, Listing);
  *listing = (Listing){identity, index};
  Listing *const *found = tsearch(listing, &log->by_identity, by_identity);
  return !found || *found == listing;
}

static void leave_to_arena(void *listing) { (void)listing; }

void close_log(Log *log) {
  tdestroy(log->by_identity, leave_to_arena);
  log->by_identity = NULL;
}

static bool load(const LockedFile *file, Log *log, Diagnostics *diagnostics) {
  *log = (Log){.path = file->path, .remarks = ""};
  if (file->bytes && !read_log(file->path, log, diagnostics))
    return false;
  for (int i = 0; i < log->count; i++)
    add_to_index(log, log->entries[i].identity, i, diagnostics->arena);
  return true;
}

static Text top_of(Arena *arena, const Log *log) {
  Text top = text_new(arena);
  text_printf(&top, "%s", log->remarks);
  write_row(&top, log->header, NULL);
  return top;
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
  Text out = top_of(arena, log);
  for (int i = 0; i < log->count; i++)
    write_row(&out, header, &log->entries[i]);
  return write_file(log->path, out.data, out.length, diagnostics);
}

/* Writing it afresh drops a row that a kill cut short, which the next would otherwise join. */
bool open_log(const char *path, Log *log, Diagnostics *diagnostics) {
  LockedFile file;
  *log = (Log){0};
  const bool opened = lock_file(path, &file, diagnostics) && load(&file, log, diagnostics) &&
                      write_log(log, diagnostics);
  unlock_file(&file);
  return opened;
}

const Outcome *find_in_log(const Log *log, const char *gpu, const Trial *trial) {
  Arena arena = {0};
  const Listing wanted = {make_entry(&arena, gpu, trial, NULL, &(Outcome){0}).identity, 0};
  Listing *const *found = tfind(&wanted, &log->by_identity, by_identity);
  arena_free(&arena);
  return found ? &log->entries[(*found)->index].outcome : NULL;
}

/* Another process may have added columns meanwhile, or been killed within a row. */
static bool lock_to_append(Log *log, LockedFile *file, Diagnostics *diagnostics) {
  while (lock_file(log->path, file, diagnostics)) {
    if (holds_whole_lines_after(file, top_of(diagnostics->arena, log)))
      return true;
    unlock_file(file);
    close_log(log);
    if (!open_log(file->path, log, diagnostics))
      break;
  }
  return false;
}

bool append_to_log(Log *log, const char *gpu, const Trial *trial, const Spec *spec,
                   const Outcome *outcome, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  const LogEntry entry = make_entry(arena, gpu, trial, spec, outcome);
  LockedFile file;
  if (!lock_to_append(log, &file, diagnostics))
    return false;
  Text line = text_new(arena);
  write_row(&line, log->header, &entry);
  const bool written = append_whole(&file, line, diagnostics);
  unlock_file(&file);
  add_to_index(log, entry.identity, log->count, arena);
  PUSH(arena, log->entries, log->count) = entry;
  return written;
}

bool merge_logs(char *const *paths, int count, const char *output, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Log *inputs = NEW_ARRAY(arena, Log, count), merged = {0};
  for (int i = 0; i < count; i++)
    if (!read_log(paths[i], &inputs[i], diagnostics))
      return false;
  /* What the output already holds is kept. */
  LockedFile file = {.path = output, .descriptor = -1};
  bool ok = (is_stream(output) || lock_file(output, &file, diagnostics)) &&
            load(&file, &merged, diagnostics);
  for (const Log *input = inputs; ok && input < inputs + count; input++)
    for (int i = 0; i < input->count; i++)
      if (add_to_index(&merged, input->entries[i].identity, merged.count, arena))
        PUSH(arena, merged.entries, merged.count) = input->entries[i];
  ok = ok && write_log(&merged, diagnostics);
  unlock_file(&file);
  close_log(&merged);
  return ok;
}
