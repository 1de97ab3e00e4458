/* Expressions in templates: C's operators on 64-bit numbers; "text", with + to join and == to
 * compare; names, with dots to reach into records; and calls of definitions. */
#ifndef GEMMGEN_GEN_TEMPLATE_EXPR_H
#define GEMMGEN_GEN_TEMPLATE_EXPR_H

#include "gen/base/diagnostics.h"
#include "gen/template/value.h"

/* A `$for` variable, in front of the scopes round it. */
typedef struct Binding {
  const struct Binding *outer;
  const char *name;
  size_t length;
  Value value;
} Binding;

/* `text` starts at the name of a `$define`. */
typedef struct Definition {
  const struct Definition *earlier;
  const char *text;
} Definition;

typedef struct Evaluator {
  const char *next; /* Where to read; afterwards, the first character that is no part of it. */
  const Collection *globals;
  const Binding *bindings;
  const Definition *definitions;
  Arena *arena;
  const char *error; /* `next` then points at its cause. */
  int depth, calls;
  bool skipping; /* In the branch of ?:, && or || that is not taken. */
} Evaluator;

/* Copies the rest of the line, with each `${}` replaced. */
void expand_line(Evaluator *evaluator, Text *out);

Value evaluate(Evaluator *evaluator);
int64_t evaluate_number(Evaluator *evaluator);
const char *value_text(Evaluator *evaluator, Value value);
bool accept_symbol(Evaluator *evaluator, const char *symbol);
void expect_symbol(Evaluator *evaluator, const char *symbol);
size_t name_length(const char *text);

#endif
