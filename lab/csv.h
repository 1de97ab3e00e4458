/* CSV as RFC 4180 has it, and as spreadsheets save it. */
#ifndef GEMMGEN_LAB_CSV_H
#define GEMMGEN_LAB_CSV_H

#include "gen/diagnostics.h"

typedef struct CsvRow {
  const char **cells;
  int count;
  Location at;
  bool ended; /* By a line break, which a row that was cut short lacks. */
} CsvRow;

typedef struct Csv {
  CsvRow *rows;
  int count;
} Csv;

/* Takes a BOM, any line ending, and commas, semicolons or tabs. Leaves out empty rows and `#`
 * lines, and trims the cells. */
Csv parse_csv(Arena *arena, const Source *source);

/* The column with this heading, in any case, or -1. */
int csv_column(const CsvRow *header, const char *name);

/* Empty where the row has no such column. */
const char *csv_cell(const CsvRow *row, int column);

/* Appends a cell and then `end`. Text that a spreadsheet would run as a formula gets a leading '.
 */
void csv_write(Text *out, const char *cell, char end);

#endif
