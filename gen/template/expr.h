/* Expressions in templates: C's operators on 64-bit numbers; "text", with + to join and == to
 * compare; and names, with dots to reach into records. */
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

typedef struct Evaluator {
  const char *next; /* Where to read; afterwards, the first character that is no part of it. */
  const Collection *globals;
  const Binding *bindings;
  Arena *arena;
  const char *error; /* `next` then points at its cause. */
  int depth;
  bool skipping; /* In the branch of ?:, && or || that is not taken. */
} Evaluator;

Value evaluate(Evaluator *evaluator);
int64_t evaluate_number(Evaluator *evaluator);
const char *value_text(Evaluator *evaluator, Value value);
bool accept_symbol(Evaluator *evaluator, const char *symbol);
void expect_symbol(Evaluator *evaluator, const char *symbol);
size_t name_length(const char *text);

#endif
