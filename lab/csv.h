/* CSV as RFC 4180 has it, and as spreadsheets save it. */
#ifndef GEMMGEN_LAB_CSV_H
#define GEMMGEN_LAB_CSV_H

#include "gen/base/diagnostics.h"

typedef struct CsvRow {
  const char **cells;
  int count;
  Location at;
  const char *start, *end; /* In the source, without the line break. */
  bool ended;              /* By a line break, which a row that was cut short lacks. */
  bool hashed;             /* It starts with '#', as a comment does, but also a cell such as #1. */
  int open_quote_line;     /* Of a quote that is not closed where a cell ends; else 0. */
} CsvRow;

typedef struct Csv {
  CsvRow *rows;
  int count;
  char separator;
} Csv;

/* Takes any line ending. Leaves out empty rows, and trims the cells. `at` is where `text` starts.
 */
Csv parse_csv(Arena *arena, const char *text, Location at, char separator);

/* A user's file: a header, the rows under it, and any titles and comments above it. */
typedef struct Table {
  const CsvRow *header;
  Csv above, below;
} Table;

/* The header is the first row that has all of `headings`, which ends with NULL, and it shows
 * whether commas, semicolons or tabs part the cells. `what` names the kind of file, for the
 * message. */
bool read_table(const Source *source, const char *what, const char *const *headings, Table *table,
                Diagnostics *diagnostics);

/* These report a quote that is left open, and cells beyond the header's. */
bool check_quotes(const CsvRow *row, Diagnostics *diagnostics);
bool check_width(const CsvRow *header, const CsvRow *row, Diagnostics *diagnostics);

/* As where two files were joined. */
bool repeats_header(const CsvRow *header, const CsvRow *row);

/* The column with this heading, in any case, or -1. */
int csv_column(const CsvRow *header, const char *name);

/* Empty where the row has no such column. */
const char *csv_cell(const CsvRow *row, int column);

/* Appends a cell and then `end`. Text that a spreadsheet would run as a formula gets a leading '.
 */
void csv_write(Text *out, const char *cell, char end);

#endif
