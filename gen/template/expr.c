#include "gen/template/expr.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_DEPTH = 64, MAX_TEXT = 1024 };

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
    value = name_length(evaluator->next) ? path(evaluator) : literal(evaluator);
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
