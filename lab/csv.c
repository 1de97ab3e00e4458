#include "lab/csv.h"

#include "gen/base/characters.h"
#include "gen/base/words.h"

#include <ctype.h>
#include <string.h>

static bool looks_like_formula(const char *cell) { return *cell && strchr("=+-@\t\r", *cell); }

static int count_line_breaks(const char *text, size_t length) {
  int count = 0;
  for (size_t i = 0; i < length; i++)
    count += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
  return count;
}

static size_t blank_bytes(const char *text, char separator) {
  const Lookalike *lookalike = lookalike_at(text);
  return lookalike && lookalike->blank ? strlen(lookalike->utf8)
                                       : *text == ' ' || (*text == '\t' && separator != '\t');
}

static const char *skip_blanks(const char *text, char separator) {
  for (size_t bytes = 0; (bytes = blank_bytes(text, separator));)
    text += bytes;
  return text;
}

static char *trimmed(char *cell) {
  cell += skip_blanks(cell, 0) - cell;
  char *end = cell;
  for (char *c = cell; *c; c += skip_blanks(c, 0) - c)
    end = ++c;
  *end = 0;
  return cell;
}

typedef struct Parser {
  Arena *arena;
  const char *next;
  char separator;
  int line;
} Parser;

/* Returns whether the quote is closed. */
static bool read_quoted(Parser *parser, const char *stops, Text *cell) {
  for (const char *c = parser->next + 1;; c += 2) {
    const size_t length = strcspn(c, stops);
    parser->line += count_line_breaks(c, length);
    text_append(cell, c, length);
    c += length;
    parser->next = c + (*c == '"');
    if (*c != '"' || c[1] != '"')
      return *c == '"';
    text_append(cell, c, 1);
  }
}

static const char *read_cell(Parser *parser, CsvRow *row) {
  const int first_line = parser->line;
  /* A quote in a comment means nothing, so it must not take the next line with it. */
  const bool is_prose = row->hashed && !isdigit((unsigned char)row->start[1]);
  Text cell = text_new(parser->arena);
  parser->next = skip_blanks(parser->next, parser->separator);
  const bool closed =
      *parser->next != '"' || read_quoted(parser, is_prose ? "\"\r\n" : "\"", &cell);
  const char *rest = parser->next;
  parser->next += strcspn(rest, (const char[]){parser->separator, '\r', '\n', 0});
  text_append(&cell, rest, (size_t)(parser->next - rest));
  /* Text after a quote on a later line shows that this was the next cell's opening quote. */
  const bool ran_on =
      parser->line > first_line && skip_blanks(rest, parser->separator) < parser->next;
  if ((!closed || ran_on) && !row->open_quote_line)
    row->open_quote_line = first_line;
  const char *text = trimmed(cell.data);
  return text + (*text == '\'' && looks_like_formula(text + 1));
}

/* Returns false at the end of the text. */
static bool read_row(Parser *parser, const Source *source, CsvRow *row) {
  bool any_text = false;
  while (!any_text && *parser->next) {
    *row = (CsvRow){
        .at = {source, parser->line, 1}, .start = parser->next, .hashed = *parser->next == '#'};
    do {
      parser->next += row->count > 0;
      const char *cell = read_cell(parser, row);
      PUSH(parser->arena, row->cells, row->count) = cell;
      any_text |= *cell || row->open_quote_line;
    } while (*parser->next == parser->separator);
    row->end = parser->next;
    row->ended = *row->end != 0;
    parser->next += row->end[0] == '\r' && row->end[1] == '\n' ? 2 : row->ended;
    parser->line++;
  }
  return any_text;
}

Csv parse_csv(Arena *arena, const char *text, Location at, char separator) {
  Parser parser = {arena, text, separator, at.line};
  Csv csv = {.separator = separator};
  for (CsvRow row; read_row(&parser, at.source, &row);)
    PUSH(arena, csv.rows, csv.count) = row;
  return csv;
}

typedef struct HeaderSearch {
  const char *const *headings;
  Location closest; /* The row with most of them. */
  int most_found;
  const char *lacking;
} HeaderSearch;

/* NumPy writes a header as a comment, "# m,n,k". A lone '#' is a heading. */
static void unhash(CsvRow *row) {
  if (row->hashed && row->cells[0][1])
    row->cells[0] = skip_blanks(row->cells[0] + 1, 0);
}

static bool is_header(HeaderSearch *search, const CsvRow *row) {
  const char *lacking = NULL;
  int found = 0;
  for (const char *const *heading = search->headings; *heading; heading++)
    if (csv_column(row, *heading) >= 0)
      found++;
    else if (!lacking)
      lacking = *heading;
  if (found > search->most_found)
    *search = (HeaderSearch){search->headings, row->at, found, lacking};
  return !lacking;
}

/* Each line is tried alone, so that nothing in a title can hide the header. */
static bool find_header(const Source *source, HeaderSearch *search, bool among_comments,
                        Table *table, Arena *arena) {
  const char *const first = after_bom(source), *line = first;
  for (int number = 1; *line; number++) {
    const size_t length = strcspn(line, "\r\n");
    for (const char *separator = ",;\t"; *separator && (*line == '#') == among_comments;
         separator++) {
      Arena trial = {0};
      const Location at = {source, number, 1};
      Csv csv = parse_csv(&trial, arena_copy(&trial, line, length), at, *separator);
      if (csv.count)
        unhash(csv.rows);
      const bool found = csv.count && is_header(search, csv.rows);
      arena_free(&trial);
      if (!found)
        continue;
      csv = parse_csv(arena, line, at, *separator);
      unhash(csv.rows);
      *table = (Table){csv.rows,
                       parse_csv(arena, arena_copy(arena, first, (size_t)(line - first)),
                                 (Location){source, 1, 1}, *separator),
                       {csv.rows + 1, csv.count - 1, *separator}};
      return true;
    }
    line += length + (line[length] == '\r' && line[length + 1] == '\n' ? 2 : line[length] != 0);
  }
  return false;
}

bool read_table(const Source *source, const char *what, const char *const *headings, Table *table,
                Diagnostics *diagnostics) {
  const size_t before_nul = strlen(source->text);
  if (before_nul != source->length)
    return report(diagnostics,
                  (Location){source, 1 + count_line_breaks(source->text, before_nul), 1},
                  "this line holds a NUL byte: the file is damaged there, or is not UTF-8 text");
  HeaderSearch search = {headings, {source, 0, 0}, 0, headings[0]};
  if (find_header(source, &search, false, table, diagnostics->arena) ||
      find_header(source, &search, true, table, diagnostics->arena))
    return check_quotes(table->header, diagnostics);
  Text all = text_new(diagnostics->arena);
  for (int i = 0; headings[i]; i++)
    text_printf(&all, "%s%s", !i ? "" : headings[i + 1] ? ", " : " and ", headings[i]);
  report(diagnostics, search.closest, "this is no %s: it has no column '%s'", what, search.lacking);
  add_note(diagnostics,
           "a header row needs the columns %s, with commas, semicolons or tabs between them",
           all.data);
  return false;
}

bool check_quotes(const CsvRow *row, Diagnostics *diagnostics) {
  return !row->open_quote_line ||
         report(diagnostics, (Location){row->at.source, row->open_quote_line, 1},
                "a quote opens on this line and is not closed");
}

bool check_width(const CsvRow *header, const CsvRow *row, Diagnostics *diagnostics) {
  for (int extra = header->count; extra < row->count; extra++)
    if (*row->cells[extra])
      return report(diagnostics, row->at, "this row has %d cells, but the header has %d",
                    row->count, header->count);
  return true;
}

bool repeats_header(const CsvRow *header, const CsvRow *row) {
  for (int i = 0; i < header->count || i < row->count; i++)
    if (!same_word(csv_cell(header, i), csv_cell(row, i)))
      return false;
  return true;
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
