#include "gen/template/expr.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_DEPTH = 64, MAX_TEXT = 1024, MAX_ARGUMENTS = 6, MAX_CALLS = 64 };

static const Value zero = {.kind = VALUE_NUMBER};

static Value number(int64_t value) { return (Value){.kind = VALUE_NUMBER, .number = value}; }

static Value syntax_error(Evaluator *evaluator, const char *message) {
  if (!evaluator->error)
    evaluator->error = message;
  return zero;
}

static Value value_error(Evaluator *evaluator, const char *message) {
  return evaluator->skipping ? zero : syntax_error(evaluator, message);
}

size_t name_length(const char *text) {
  size_t length = 0;
  while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
         (length && isdigit((unsigned char)text[length])))
    length++;
  return length;
}

bool accept_symbol(Evaluator *evaluator, const char *symbol) {
  if (evaluator->error)
    return false;
  while (*evaluator->next == ' ')
    evaluator->next++;
  if (*evaluator->next != *symbol || strncmp(evaluator->next, symbol, strlen(symbol)) != 0)
    return false;
  evaluator->next += strlen(symbol);
  return true;
}

void expect_symbol(Evaluator *evaluator, const char *symbol) {
  if (!accept_symbol(evaluator, symbol) && !evaluator->error)
    syntax_error(evaluator, arena_printf(evaluator->arena, "expected '%s'", symbol));
}

static int64_t as_number(Evaluator *evaluator, Value value) {
  return value.kind == VALUE_NUMBER ? value.number
                                    : value_error(evaluator, "expected a number").number;
}

const char *value_text(Evaluator *evaluator, Value value) {
  if (value.kind == VALUE_NUMBER)
    return arena_printf(evaluator->arena, "%" PRId64, value.number);
  if (value.kind != VALUE_TEXT)
    value_error(evaluator, "a list or a record cannot be written out");
  return value.kind == VALUE_TEXT ? value.text : "";
}

static const Value *find_member(const Collection *record, const char *name, size_t length) {
  for (int i = 0; i < record->count; i++) {
    const char *candidate = record->members[i].name;
    if (candidate && strncmp(candidate, name, length) == 0 && !candidate[length])
      return &record->members[i].value;
  }
  return NULL;
}

static Value path(Evaluator *evaluator) {
  const char *name = evaluator->next;
  size_t length = name_length(name);
  const Value *value = NULL;
  for (const Binding *binding = evaluator->bindings; binding && !value; binding = binding->outer)
    if (binding->length == length && strncmp(binding->name, name, length) == 0)
      value = &binding->value;
  if (!value)
    value = find_member(evaluator->globals, name, length);
  for (;;) {
    if (!value && !evaluator->skipping) {
      evaluator->next = name;
      return syntax_error(
          evaluator, arena_printf(evaluator->arena, "'%.*s' is not defined", (int)length, name));
    }
    evaluator->next = name + length;
    if (*evaluator->next != '.' || !name_length(evaluator->next + 1))
      return value ? *value : zero;
    name = evaluator->next + 1;
    length = name_length(name);
    value =
        value && value->kind == VALUE_RECORD ? find_member(value->collection, name, length) : NULL;
  }
}

static const char *find_definition(const Evaluator *evaluator, const char *name, size_t length) {
  for (const Definition *known = evaluator->definitions; known; known = known->earlier)
    if (strncmp(known->text, name, length + 1) == 0) /* With its bracket. */
      return known->text;
  return NULL;
}

static int read_arguments(Evaluator *evaluator, Binding *arguments) {
  int count = 0;
  if (accept_symbol(evaluator, ")"))
    return 0;
  do {
    arguments[count++].value = evaluate(evaluator);
  } while (count < MAX_ARGUMENTS && accept_symbol(evaluator, ","));
  expect_symbol(evaluator, ")");
  return count;
}

static void name_arguments(Evaluator *body, Binding *arguments, int count) {
  for (int i = 0; i < count; i++) {
    if (i)
      accept_symbol(body, ",");
    body->next += strspn(body->next, " ");
    arguments[i] =
        (Binding){body->bindings, body->next, name_length(body->next), arguments[i].value};
    body->bindings = &arguments[i];
    body->next += arguments[i].length;
    if (!arguments[i].length)
      syntax_error(body, "there are too many arguments");
  }
  if (!accept_symbol(body, ")"))
    syntax_error(body, "there are too few arguments");
  body->next += *body->next == ' ';
}

/* An error in a definition is reported at its call, which may be in another file. */
static Value call(Evaluator *evaluator) {
  const char *name = evaluator->next;
  const size_t length = name_length(name);
  Binding arguments[MAX_ARGUMENTS];
  evaluator->next += length + 1;
  const int count = read_arguments(evaluator, arguments);
  if (evaluator->error || evaluator->skipping)
    return zero;
  const char *definition = find_definition(evaluator, name, length);
  Evaluator body = *evaluator;
  Text text = text_new(evaluator->arena);
  if (!definition || ++body.calls > MAX_CALLS) {
    body.error = definition ? "the line makes too many calls" : "it is not defined";
  } else {
    body.next = definition + length + 1;
    name_arguments(&body, arguments, count);
    expand_line(&body, &text);
  }
  evaluator->calls = body.calls;
  if (text.length > MAX_TEXT)
    syntax_error(&body, "its text passes 1024 characters");
  if (!body.error)
    return (Value){.kind = VALUE_TEXT, .text = text.data};
  evaluator->next = name;
  return syntax_error(
      evaluator, arena_printf(evaluator->arena, "in '%.*s': %s", (int)length, name, body.error));
}

static Value literal(Evaluator *evaluator) {
  if (accept_symbol(evaluator, "\"")) {
    const size_t length = strcspn(evaluator->next, "\"\n");
    const Value text = {.kind = VALUE_TEXT,
                        .text = arena_copy(evaluator->arena, evaluator->next, length)};
    evaluator->next += length;
    expect_symbol(evaluator, "\"");
    return text;
  }
  const size_t digits = strspn(evaluator->next, "0123456789");
  if (digits == 0 || digits > 18)
    return syntax_error(evaluator, "expected a value");
  int64_t value = 0;
  for (size_t i = 0; i < digits; i++)
    value = value * 10 + (*evaluator->next++ - '0');
  return number(value);
}

static Value apply(Evaluator *evaluator, const char *symbol, Value left, Value right) {
  if (left.kind == VALUE_TEXT || right.kind == VALUE_TEXT) {
    const char *a = value_text(evaluator, left), *b = value_text(evaluator, right);
    if (*symbol == '=' || *symbol == '!')
      return number((strcmp(a, b) == 0) == (*symbol == '='));
    if (*symbol != '+' || strlen(a) + strlen(b) > MAX_TEXT)
      return value_error(evaluator, "texts can only be compared, or joined up to 1024 characters");
    return (Value){.kind = VALUE_TEXT, .text = arena_printf(evaluator->arena, "%s%s", a, b)};
  }
  const int64_t a = as_number(evaluator, left), b = as_number(evaluator, right);
  int64_t result = 0;
  bool overflow = false;
  switch (*symbol) {
  case '|':
    return number(a || b);
  case '&':
    return number(a && b);
  case '=':
    return number(a == b);
  case '!':
    return number(a != b);
  case '<':
    return number(symbol[1] ? a <= b : a < b);
  case '>':
    return number(symbol[1] ? a >= b : a > b);
  case '+':
    overflow = __builtin_add_overflow(a, b, &result);
    break;
  case '-':
    overflow = __builtin_sub_overflow(a, b, &result);
    break;
  case '*':
    overflow = __builtin_mul_overflow(a, b, &result);
    break;
  default:
    if (b <= 0)
      return value_error(evaluator, "the divisor is not positive");
    result = *symbol == '/' ? a / b : a % b;
  }
  return overflow ? value_error(evaluator, "the result overflows") : number(result);
}

static Value unary(Evaluator *evaluator) {
  if (++evaluator->depth > MAX_DEPTH)
    return syntax_error(evaluator, "the expression nests too deeply");
  Value value = zero;
  if (accept_symbol(evaluator, "!")) {
    value = number(!as_number(evaluator, unary(evaluator)));
  } else if (accept_symbol(evaluator, "-")) {
    value = apply(evaluator, "-", zero, unary(evaluator));
  } else if (accept_symbol(evaluator, "(")) {
    value = evaluate(evaluator);
    expect_symbol(evaluator, ")");
  } else if (!evaluator->error) {
    const size_t length = name_length(evaluator->next);
    value = !length                          ? literal(evaluator)
            : evaluator->next[length] == '(' ? call(evaluator)
                                             : path(evaluator);
  }
  evaluator->depth--;
  return value;
}

/* From the loosest to the tightest. A symbol comes before any that it starts with. */
static const char *const levels[][5] = {
    {"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}};

static Value binary(Evaluator *evaluator, int level) {
  if (level == COUNT_OF(levels))
    return unary(evaluator);
  Value left = binary(evaluator, level + 1);
  for (;;) {
    const char *const *symbol = levels[level];
    while (*symbol && !accept_symbol(evaluator, *symbol))
      symbol++;
    if (!*symbol)
      return left;
    const bool was_skipping = evaluator->skipping;
    const bool decided = level < 2 && (as_number(evaluator, left) != 0) == (level == 0);
    evaluator->skipping |= decided;
    const Value right = binary(evaluator, level + 1);
    evaluator->skipping = was_skipping;
    left = decided ? number(level == 0) : apply(evaluator, *symbol, left, right);
  }
}

Value evaluate(Evaluator *evaluator) {
  const Value condition = binary(evaluator, 0);
  if (!accept_symbol(evaluator, "?"))
    return condition;
  const bool holds = as_number(evaluator, condition), was_skipping = evaluator->skipping;
  evaluator->depth++;
  evaluator->skipping = was_skipping || !holds;
  const Value if_true = evaluate(evaluator);
  expect_symbol(evaluator, ":");
  evaluator->skipping = was_skipping || holds;
  const Value if_false = evaluate(evaluator);
  evaluator->skipping = was_skipping;
  evaluator->depth--;
  return holds ? if_true : if_false;
}

int64_t evaluate_number(Evaluator *evaluator) { return as_number(evaluator, evaluate(evaluator)); }

static void expand_term(Evaluator *evaluator, Text *out) {
  static const struct {
    const char *symbol, *written, *neutral;
  } terms[] = {{"+", " + ", "0"}, {"*", " * ", "1"},  {"/", " / ", "1"},
               {",", ", ", ""},   {"&&", " && ", ""}, {"", "", ""}};
  int term = 0;
  while (*terms[term].symbol && !accept_symbol(evaluator, terms[term].symbol))
    term++;
  const char *text = value_text(evaluator, evaluate(evaluator));
  expect_symbol(evaluator, "}");
  if (*text && strcmp(text, terms[term].neutral) != 0)
    text_printf(out, "%s%s", terms[term].written, text);
}

void expand_line(Evaluator *evaluator, Text *out) {
  while (!evaluator->error) {
    const size_t plain = strcspn(evaluator->next, "$\n");
    text_append(out, evaluator->next, plain);
    evaluator->next += plain;
    if (*evaluator->next != '$')
      return;
    if (accept_symbol(evaluator, "${"))
      expand_term(evaluator, out);
    else
      syntax_error(evaluator, "unknown or misplaced directive");
  }
}
