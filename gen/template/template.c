#include "gen/template/template.h"

#include "gen/base/files.h"
#include "gen/template/expr.h"

#include <string.h>

enum { MAX_NESTING = 32, MAX_DEFINED = 256, MAX_WORK = 64 << 20, LINE_WORK = 64 };

typedef struct Block {
  const struct Block *earlier;
  const EmbeddedFile *file;
  const char *name, *end;
} Block;

typedef struct Renderer {
  const EmbeddedFile *files;
  const Collection *globals;
  Diagnostics *diagnostics;
  const Definition *definitions;
  const Block *blocks;
  int defined;
  Text out;
  size_t work; /* Template text read so far, which bounds the time of loops that write nothing. */
} Renderer;

/* Passed down by value, so that leaving a block restores it. */
typedef struct Context {
  const EmbeddedFile *file;
  const Binding *bindings;
  int indent, nesting;
} Context;

static const char *next_line(const char *line) {
  line += strcspn(line, "\n");
  return line + (*line != 0);
}

/* The text after `$word`, if the line is that directive. */
static const char *directive(const char *line, const char *word) {
  line += strspn(line, " ");
  const size_t length = strlen(word);
  return *line == '$' && strncmp(line + 1, word, length) == 0 &&
                 (*word == '#' || name_length(line + 1) == length)
             ? line + 1 + length
             : NULL;
}

static bool fail(Renderer *renderer, Context context, const char *position, const char *message) {
  Location at = {
      source_from_text(renderer->diagnostics->arena, context.file->name, context.file->text), 1, 1};
  for (const char *c = context.file->text; c < position; c++) {
    at.line += *c == '\n';
    at.column = *c == '\n' ? 1 : at.column + 1;
  }
  return report(renderer->diagnostics, at, "%s", message);
}

static Evaluator evaluator_at(const Renderer *renderer, Context context, const char *text,
                              Arena *scratch) {
  return (Evaluator){.next = text,
                     .globals = renderer->globals,
                     .bindings = context.bindings,
                     .definitions = renderer->definitions,
                     .arena = scratch};
}

static bool finish_directive(Renderer *renderer, Context context, Evaluator *evaluator) {
  if (!evaluator->error) {
    evaluator->next += strspn(evaluator->next, " ");
    if (*evaluator->next && *evaluator->next != '\n')
      evaluator->error = "expected the end of the line";
  }
  return !evaluator->error || fail(renderer, context, evaluator->next, evaluator->error);
}

/* The line that ends the part of a block which `opener` starts: its $elif, $else or $end. */
static const char *end_of_part(Renderer *renderer, Context context, const char *opener) {
  int depth = 0;
  for (const char *line = next_line(opener); *line; line = next_line(line)) {
    const bool is_end = directive(line, "end");
    if (depth == 0 && (is_end || directive(line, "elif") || directive(line, "else"))) {
      renderer->work += (size_t)(line - opener);
      return line;
    }
    depth += (directive(line, "if") || directive(line, "for") || directive(line, "block")) - is_end;
  }
  fail(renderer, context, opener, "this block has no $end");
  return NULL;
}

static bool render_lines(Renderer *renderer, Context context, const char *line, const char *end);

static bool spend(Renderer *renderer, Context context, const char *line) {
  renderer->work += LINE_WORK + strcspn(line, "\n");
  if (renderer->work > MAX_WORK || renderer->out.length > MAX_RENDERED_BYTES)
    return fail(renderer, context, line,
                "the output passes the limit of 2 MiB, or takes too long to make");
  return true;
}

/* Each of these returns the line after its block, or NULL after an error. */

static const char *render_if(Renderer *renderer, Context context, const char *line,
                             Arena *scratch) {
  bool taken = false;
  for (const char *condition = directive(line, "if"); !directive(line, "end");
       condition = directive(line, "elif")) {
    const char *end = end_of_part(renderer, context, line);
    if (!end)
      return NULL;
    Evaluator evaluator =
        evaluator_at(renderer, context,
                     condition ? condition : line + strspn(line, " ") + strlen("$else"), scratch);
    evaluator.skipping = taken;
    const bool holds = !condition || evaluate_number(&evaluator);
    if (!finish_directive(renderer, context, &evaluator) ||
        (holds && !taken && !render_lines(renderer, context, next_line(line), end)))
      return NULL;
    taken |= holds;
    line = end;
  }
  return next_line(line);
}

static const char *render_for(Renderer *renderer, Context context, const char *line,
                              Arena *scratch) {
  const char *name = directive(line, "for");
  name += strspn(name, " ");
  Binding binding = {context.bindings, name, name_length(name), {0}};
  Evaluator evaluator = evaluator_at(renderer, context, name + binding.length, scratch);
  expect_symbol(&evaluator, "in");
  const Value first = evaluate(&evaluator);
  int64_t limit = first.kind == VALUE_LIST ? first.collection->count : 0;
  if (first.kind == VALUE_NUMBER) {
    expect_symbol(&evaluator, "..");
    limit = evaluate_number(&evaluator);
  } else if (first.kind != VALUE_LIST && !evaluator.error) {
    evaluator.error = "expected a list or a range";
  }
  const char *end =
      finish_directive(renderer, context, &evaluator) ? end_of_part(renderer, context, line) : NULL;
  if (!end ||
      !(directive(end, "end") || fail(renderer, context, end, "a $for takes no $else or $elif")))
    return NULL;
  context.bindings = &binding;
  for (int64_t i = first.number; i < limit; i++) {
    binding.value = first.kind == VALUE_LIST ? first.collection->members[i].value
                                             : (Value){.kind = VALUE_NUMBER, .number = i};
    if (!spend(renderer, context, line) || !render_lines(renderer, context, next_line(line), end))
      return NULL;
  }
  return next_line(end);
}

static const EmbeddedFile *find_file(const EmbeddedFile *files, const char *name) {
  while (files->name && strcmp(files->name, name) != 0)
    files++;
  return files->name ? files : NULL;
}

static const char *render_include(Renderer *renderer, Context context, const char *line,
                                  Arena *scratch) {
  Evaluator evaluator = evaluator_at(renderer, context, directive(line, "include"), scratch);
  const EmbeddedFile *file =
      find_file(renderer->files, value_text(&evaluator, evaluate(&evaluator)));
  if (!finish_directive(renderer, context, &evaluator))
    return NULL;
  if (!file) {
    fail(renderer, context, line, "there is no such template");
    return NULL;
  }
  context.file = file;
  context.indent += (int)strspn(line, " ");
  return render_lines(renderer, context, file->text, file->text + strlen(file->text))
             ? next_line(line)
             : NULL;
}

static const char *name_after(const char *line, const char *word) {
  const char *name = directive(line, word);
  return name + strspn(name, " ");
}

static bool may_define(Renderer *renderer, Context context, const char *line) {
  return ++renderer->defined <= MAX_DEFINED ||
         fail(renderer, context, line, "there are too many definitions and blocks");
}

static const char *keep_definition(Renderer *renderer, Context context, const char *line) {
  const char *name = name_after(line, "define");
  if (!name_length(name) || name[name_length(name)] != '(') {
    fail(renderer, context, name, "expected a name and '('");
    return NULL;
  }
  Definition *definition = NEW(renderer->out.arena, Definition);
  *definition = (Definition){renderer->definitions, name};
  renderer->definitions = definition;
  return may_define(renderer, context, line) ? next_line(line) : NULL;
}

static const char *keep_block(Renderer *renderer, Context context, const char *line) {
  const char *end = end_of_part(renderer, context, line);
  if (!end ||
      !(directive(end, "end") || fail(renderer, context, end, "a $block takes no $else or $elif")))
    return NULL;
  Block *block = NEW(renderer->out.arena, Block);
  *block = (Block){renderer->blocks, context.file, name_after(line, "block"), end};
  renderer->blocks = block;
  return may_define(renderer, context, line) ? next_line(end) : NULL;
}

static const char *render_insert(Renderer *renderer, Context context, const char *line) {
  const char *name = name_after(line, "insert");
  const size_t length = strcspn(name, "\n");
  const Block *block = renderer->blocks;
  while (block && (name_length(block->name) != length || strncmp(block->name, name, length) != 0))
    block = block->earlier;
  if (!block) {
    fail(renderer, context, name, "there is no such block");
    return NULL;
  }
  context.file = block->file;
  context.indent += (int)strspn(line, " ");
  return render_lines(renderer, context, next_line(block->name), block->end) ? next_line(line)
                                                                             : NULL;
}

static const char *render_text(Renderer *renderer, Context context, const char *line,
                               Arena *scratch) {
  if (*line != '\n' && *line != '#')
    text_printf(&renderer->out, "%*s", context.indent, "");
  Evaluator evaluator = evaluator_at(renderer, context, line, scratch);
  expand_line(&evaluator, &renderer->out);
  renderer->work += (size_t)evaluator.calls * LINE_WORK;
  if (evaluator.error) {
    fail(renderer, context, evaluator.next, evaluator.error);
    return NULL;
  }
  text_append(&renderer->out, "\n", 1);
  return next_line(line);
}

static bool render_lines(Renderer *renderer, Context context, const char *line, const char *end) {
  if (++context.nesting > MAX_NESTING)
    return fail(renderer, context, line, "blocks and includes nest too deeply");
  while (line && line < end) {
    if (!spend(renderer, context, line))
      return false;
    Arena scratch = {0};
    line = directive(line, "#")         ? next_line(line)
           : directive(line, "if")      ? render_if(renderer, context, line, &scratch)
           : directive(line, "for")     ? render_for(renderer, context, line, &scratch)
           : directive(line, "include") ? render_include(renderer, context, line, &scratch)
           : directive(line, "define")  ? keep_definition(renderer, context, line)
           : directive(line, "block")   ? keep_block(renderer, context, line)
           : directive(line, "insert")  ? render_insert(renderer, context, line)
                                        : render_text(renderer, context, line, &scratch);
    arena_free(&scratch);
  }
  return line != NULL;
}

const char *render_template(const EmbeddedFile *files, const char *name, const Collection *values,
                            Diagnostics *diagnostics) {
  const EmbeddedFile *file = find_file(files, name);
  if (!file) {
    report(diagnostics, (Location){0}, "there is no template '%s'", name);
    return NULL;
  }
  Arena growing = {0};
  Renderer renderer = {
      .files = files, .globals = values, .diagnostics = diagnostics, .out = text_new(&growing)};
  const bool ok =
      render_lines(&renderer, (Context){.file = file}, file->text, file->text + strlen(file->text));
  const char *text =
      ok ? arena_copy(diagnostics->arena, renderer.out.data, renderer.out.length) : NULL;
  arena_free(&growing);
  return text;
}
