#include "gen/base/diagnostics.h"

#include "gen/base/spelling.h"

#include <stdio.h>
#include <string.h>

enum { MAX_SHOWN = 50, MAX_QUOTED_COLUMNS = 160 };

void vreport(Diagnostics *diagnostics, Location at, const char *format, va_list arguments) {
  diagnostics->errors++;
  diagnostics->last_kept = false;
  if (diagnostics->count == MAX_SHOWN)
    return;
  Text message = text_new(diagnostics->arena);
  text_vprintf(&message, format, arguments);
  /* Variants repeat their common keys' mistakes. */
  for (int i = 0; i < diagnostics->count; i++) {
    const Diagnostic *old = &diagnostics->items[i];
    if (old->at.source == at.source && old->at.line == at.line && old->at.column == at.column &&
        strcmp(old->message, message.data) == 0)
      return;
  }
  PUSH(diagnostics->arena, diagnostics->items, diagnostics->count) =
      (Diagnostic){at, message.data, text_new(diagnostics->arena)};
  diagnostics->last_kept = true;
}

bool report(Diagnostics *diagnostics, Location at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vreport(diagnostics, at, format, arguments);
  va_end(arguments);
  return false;
}

void warn(Location at, const char *format, ...) {
  if (at.source)
    fprintf(stderr, at.line ? "%s:%d: " : "%s: ", at.source->path, at.line);
  va_list arguments;
  va_start(arguments, format);
  fputs("warning: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs("\n", stderr);
  va_end(arguments);
}

void add_note(Diagnostics *diagnostics, const char *format, ...) {
  if (!diagnostics->last_kept)
    return;
  Text *notes = &diagnostics->items[diagnostics->count - 1].notes;
  va_list arguments;
  va_start(arguments, format);
  text_printf(notes, "  ");
  text_vprintf(notes, format, arguments);
  text_printf(notes, "\n");
  va_end(arguments);
}

bool report_unknown(Diagnostics *diagnostics, Location at, const char *what, const char *word,
                    const char *const *known) {
  if (diagnostics->count == MAX_SHOWN)
    return report(diagnostics, at, "unknown %s", what);
  const char *closest = intended_word(word, known);
  Text all = text_new(diagnostics->arena);
  for (int i = 0; known[i]; i++)
    text_printf(&all, "%s%s", i ? ", " : "", known[i]);
  word = printable(diagnostics->arena, word);
  if (closest)
    return report(diagnostics, at, "unknown %s '%s'; did you mean '%s'?", what, word, closest);
  return report(diagnostics, at, "unknown %s '%s'; the choices are %s", what, word, all.data);
}

const char *after_bom(const Source *source) {
  return source->text + (strncmp(source->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
}

static const char *find_line(const Source *source, int number) {
  const char *line = after_bom(source);
  for (; number > 1; number--) {
    line += strcspn(line, "\r\n");
    if (!*line)
      break;
    line += line[0] == '\r' && line[1] == '\n' ? 2 : 1;
  }
  return line;
}

static void quote_line(Text *out, Location at) {
  const int first = at.column > MAX_QUOTED_COLUMNS ? at.column - MAX_QUOTED_COLUMNS / 2 : 1;
  int column = 0;
  text_printf(out, "%5d | ", at.line);
  for (const char *c = find_line(at.source, at.line); *c && *c != '\r' && *c != '\n'; c++) {
    column += (*c & 0xC0) != 0x80; /* A UTF-8 sequence is one column. */
    if (column >= first && column < first + MAX_QUOTED_COLUMNS)
      text_append(out, (unsigned char)*c < ' ' || *c == 0x7F ? " " : c, 1);
  }
  text_printf(out, "\n      | %*s^\n", at.column - first, "");
}

const char *diagnostics_text(const Diagnostics *diagnostics) {
  Text out = text_new(diagnostics->arena);
  for (int i = 0; i < diagnostics->count; i++) {
    const Diagnostic *item = &diagnostics->items[i];
    const Location at = item->at;
    if (at.source && at.line)
      text_printf(&out, "%s:%d:%d: ", at.source->path, at.line, at.column);
    else if (at.source)
      text_printf(&out, "%s: ", at.source->path);
    text_printf(&out, "error: %s\n", item->message);
    if (at.source && at.line && strlen(at.source->text) == at.source->length)
      quote_line(&out, at);
    text_printf(&out, "%s", item->notes.data);
  }
  if (diagnostics->count == MAX_SHOWN)
    text_printf(&out, "stopped after %d errors\n", MAX_SHOWN);
  return out.data;
}

int print_diagnostics(const Diagnostics *diagnostics) {
  fputs(diagnostics_text(diagnostics), stderr);
  return diagnostics->errors != 0;
}
