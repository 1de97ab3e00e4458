#include "lab/csv.h"

#include "gen/words.h"

#include <string.h>

static bool looks_like_formula(const char *cell) { return *cell && strchr("=+-@\t\r", *cell); }

/* The separator of the first line that has two of a kind, as any header does. */
static char find_separator(const char *text) {
  for (int counts[3] = {0}; *text; text++) {
    const char *const separators = ",;\t", *found = strchr(separators, *text);
    if (*text == '#')
      text += strcspn(text, "\r\n") - 1;
    else if (*text == '\n' || *text == '\r')
      memset(counts, 0, sizeof counts);
    else if (found && ++counts[found - separators] == 2)
      return *found;
  }
  return ',';
}

static const char *read_cell(Arena *arena, const char **next, char separator, int *line) {
  const char *c = *next + strspn(*next, " ");
  Text cell = text_new(arena);
  if (*c == '"')
    for (c++; *c && (*c != '"' || *++c == '"'); c++) {
      *line += *c == '\n';
      text_append(&cell, c, 1);
    }
  const size_t rest = strcspn(c, (const char[]){separator, '\r', '\n', 0});
  text_append(&cell, c, rest);
  *next = c + rest;
  while (cell.length && strchr(" \t", cell.data[cell.length - 1]))
    cell.data[--cell.length] = 0;
  return cell.data + (*cell.data == '\'' && looks_like_formula(cell.data + 1));
}

Csv parse_csv(Arena *arena, const Source *source) {
  const char *c = source->text + (strncmp(source->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
  const char separator = find_separator(c);
  Csv csv = {0};
  for (int line = 1; *c; line++) {
    CsvRow row = {.at = {source, line, 1}};
    bool any_text = false;
    if (*c == '#')
      c += strcspn(c, "\r\n");
    else
      do {
        c += row.count > 0;
        const char *cell = read_cell(arena, &c, separator, &line);
        PUSH(arena, row.cells, row.count) = cell;
        any_text |= *cell != 0;
      } while (*c == separator);
    row.ended = *c != 0;
    c += c[0] == '\r' && c[1] == '\n' ? 2 : row.ended;
    if (any_text)
      PUSH(arena, csv.rows, csv.count) = row;
  }
  return csv;
}

int csv_column(const CsvRow *header, const char *name) {
  for (int i = 0; i < header->count; i++)
    if (same_word(header->cells[i], name))
      return i;
  return -1;
}

const char *csv_cell(const CsvRow *row, int column) {
  return column >= 0 && column < row->count ? row->cells[column] : "";
}

void csv_write(Text *out, const char *cell, char end) {
  const bool quoted = strpbrk(cell, ",;\"\t\r\n") || *cell == '#';
  text_printf(out, "%s%s", quoted ? "\"" : "", looks_like_formula(cell) ? "'" : "");
  for (; *cell; cell++)
    text_append(out, *cell == '"' ? "\"\"" : cell, *cell == '"' ? 2 : 1);
  text_printf(out, "%s%c", quoted ? "\"" : "", end);
}
