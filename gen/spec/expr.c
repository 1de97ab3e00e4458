/* text       = (name "=" comparison ";")* comparison ";"?
 * comparison = sum (("<" | "<=" | ">" | ">=" | "==" | "!=") sum)?
 * sum        = product (("+" | "-") product)*
 * product    = factor (("*" | "/") factor)*
 * factor     = "-" factor | atom
 * atom       = "(" comparison ")" | number | name | function "(" comparison ("," comparison)* ")"
 * Each function returns the index of its node, or -1 after an error. */
#include "gen/spec/expr.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CALL, COMPARISON, SUM, PRODUCT, FACTOR };

static const struct {
  const char *name, *symbol;
  int precedence;
} operations[EXPR_KINDS] = {
    [EXPR_NEGATE] = {"negate", "-", FACTOR},
    [EXPR_ABS] = {"abs", NULL, CALL},
    [EXPR_EXP] = {"exp", NULL, CALL},
    [EXPR_LOG] = {"log", NULL, CALL},
    [EXPR_SQRT] = {"sqrt", NULL, CALL},
    [EXPR_RSQRT] = {"rsqrt", NULL, CALL},
    [EXPR_ERF] = {"erf", NULL, CALL},
    [EXPR_SIN] = {"sin", NULL, CALL},
    [EXPR_COS] = {"cos", NULL, CALL},
    [EXPR_RELU_SLOPE] = {"relu_slope", NULL, CALL},
    [EXPR_GELU_TANH_SLOPE] = {"gelu_tanh_slope", NULL, CALL},
    [EXPR_GELU_ERF_SLOPE] = {"gelu_erf_slope", NULL, CALL},
    [EXPR_SILU_SLOPE] = {"silu_slope", NULL, CALL},
    [EXPR_SIGMOID_SLOPE] = {"sigmoid_slope", NULL, CALL},
    [EXPR_TANH_SLOPE] = {"tanh_slope", NULL, CALL},
    [EXPR_PLUS] = {"plus", "+", SUM},
    [EXPR_MINUS] = {"minus", "-", SUM},
    [EXPR_TIMES] = {"times", "*", PRODUCT},
    [EXPR_OVER] = {"over", "/", PRODUCT},
    [EXPR_MIN] = {"min", NULL, CALL},
    [EXPR_MAX] = {"max", NULL, CALL},
    [EXPR_POW] = {"pow", NULL, CALL},
    [EXPR_LESS] = {"less", "<", COMPARISON},
    [EXPR_LESS_OR_EQUAL] = {"less_or_equal", "<=", COMPARISON},
    [EXPR_GREATER] = {"greater", ">", COMPARISON},
    [EXPR_GREATER_OR_EQUAL] = {"greater_or_equal", ">=", COMPARISON},
    [EXPR_EQUAL] = {"equal", "==", COMPARISON},
    [EXPR_UNEQUAL] = {"unequal", "!=", COMPARISON},
    [EXPR_WHERE] = {"where", NULL, CALL},
    [EXPR_CLAMP] = {"clamp", NULL, CALL},
};

typedef struct Parser {
  const char *start, *next;
  bool is_gate;
  const gemmgen_epilogue *epilogue;
  Location at;
  Expr *expr;
  Diagnostics *diagnostics;
  int depth;
} Parser;

static bool is_plain_step(int op) {
  const gemmgen_op_info *info = gemmgen_op_lookup(op);
  return !info->param_count && !info->input && !info->gate && !gemmgen_needs_own_kernel(op);
}

static bool find_function(const char *name, ExprNode *node) {
  for (int kind = EXPR_NEGATE; kind < EXPR_KINDS; kind++)
    if (!operations[kind].symbol && strcmp(name, operations[kind].name) == 0) {
      node->kind = kind;
      return true;
    }
  for (int op = 1; gemmgen_op_lookup(op); op++)
    if (is_plain_step(op) && strcmp(name, gemmgen_op_lookup(op)->name) == 0) {
      *node = (ExprNode){.kind = EXPR_STEP, .which = op};
      return true;
    }
  return false;
}

bool is_reserved_in_expr(const char *name) {
  ExprNode node = {0};
  return strcmp(name, "x") == 0 ||
         (find_function(name, &node) &&
          (node.kind <= EXPR_SQRT || node.kind == EXPR_MIN || node.kind == EXPR_MAX));
}

const char *expr_function_name(const ExprNode *node) {
  return node->kind == EXPR_STEP ? gemmgen_op_lookup(node->which)->name
                                 : operations[node->kind].name;
}

static int fail(Parser *parser, const char *expected) {
  report(parser->diagnostics, parser->at, "expr: expected %s at character %d, before '%s'",
         expected, (int)(parser->next - parser->start) + 1,
         printable(parser->diagnostics->arena, parser->next));
  return -1;
}

static void skip_blanks(Parser *parser) { parser->next += strspn(parser->next, " \t\r\n"); }

static bool accept(Parser *parser, const char *symbol) {
  skip_blanks(parser);
  if (strncmp(parser->next, symbol, strlen(symbol)) != 0)
    return false;
  parser->next += strlen(symbol);
  return true;
}

/* NULL if no name comes next. */
static const char *accept_name(Parser *parser) {
  skip_blanks(parser);
  const char *start = parser->next;
  if (!isalpha((unsigned char)*start) && *start != '_')
    return NULL;
  while (isalnum((unsigned char)*parser->next) || *parser->next == '_')
    parser->next++;
  return arena_copy(parser->diagnostics->arena, start, (size_t)(parser->next - start));
}

static int too_long(Parser *parser) {
  report(parser->diagnostics, parser->at, "expr: more than the limit of %d terms and operations",
         MAX_EXPR_NODES);
  return -1;
}

static int add(Parser *parser, ExprNode node) {
  if (node.operands[0] < 0 || node.operands[1] < 0)
    return -1;
  if (parser->expr->count == MAX_EXPR_NODES)
    return too_long(parser);
  parser->expr->nodes[parser->expr->count] = node;
  return parser->expr->count++;
}

static int find_temporary(const Expr *expr, const char *name) {
  for (int i = 0; i < expr->count; i++)
    if (strcmp(name, expr->nodes[i].label) == 0)
      return i;
  return -1;
}

static bool find_leaf(const Parser *parser, const char *name, ExprNode *node) {
  for (int i = 0; i < parser->epilogue->input_count; i++)
    if (strcmp(name, parser->epilogue->inputs[i].name) == 0) {
      *node = (ExprNode){.kind = EXPR_INPUT, .which = i};
      return true;
    }
  const bool is_up = parser->is_gate && strcmp(name, "up") == 0;
  *node = (ExprNode){.kind = is_up ? EXPR_UP : EXPR_VALUE};
  return is_up || strcmp(name, "x") == 0;
}

static int unknown_name(Parser *parser, const char *name) {
  const char *known[MAX_EXPR_NODES + 64] = {"x", "up"};
  int count = 1 + parser->is_gate;
  for (int i = 0; i < parser->epilogue->input_count; i++)
    known[count++] = parser->epilogue->inputs[i].name;
  for (int i = 0; i < parser->expr->count; i++)
    if (*parser->expr->nodes[i].label)
      known[count++] = parser->expr->nodes[i].label;
  for (int kind = EXPR_NEGATE; kind < EXPR_KINDS; kind++)
    if (!operations[kind].symbol)
      known[count++] = operations[kind].name;
  for (int op = 1; gemmgen_op_lookup(op); op++)
    if (is_plain_step(op))
      known[count++] = gemmgen_op_lookup(op)->name;
  report_unknown(parser->diagnostics, parser->at, "name in expr", name, known);
  add_note(parser->diagnostics, "%s",
           strcmp(name, "up") == 0 || strcmp(name, "gate") == 0
               ? "in a gate_expr step, x is the first half of the columns and up the second"
               : "x is the value so far; declare others with 'inputs: {NAME: "
                 "scalar|row|column|matrix}'");
  return -1;
}

static int binary(Parser *parser, int precedence);

static int named(Parser *parser, const char *name) {
  ExprNode node;
  if (find_temporary(parser->expr, name) >= 0)
    return find_temporary(parser->expr, name);
  if (find_leaf(parser, name, &node))
    return add(parser, node);
  if (!find_function(name, &node))
    return unknown_name(parser, name);
  static const char *const expected[] = {"'('", "a second argument", "a third argument"};
  for (int i = 0; i < EXPR_ARITY(node.kind); i++) {
    node.operands[i] =
        accept(parser, i ? "," : "(") ? binary(parser, COMPARISON) : fail(parser, expected[i]);
    if (node.operands[i] < 0)
      return -1;
  }
  return accept(parser, ")") ? add(parser, node) : fail(parser, "')'");
}

static int atom(Parser *parser) {
  if (accept(parser, "(")) {
    const int inner = binary(parser, COMPARISON);
    return inner < 0 || accept(parser, ")") ? inner : fail(parser, "')'");
  }
  const char *name = accept_name(parser);
  if (name)
    return named(parser, name);
  char *end = NULL;
  const float number = strtof(parser->next, &end);
  if (end == parser->next || !isfinite(number))
    return fail(parser, "a finite number, a name or '('");
  parser->next = end;
  return add(parser, (ExprNode){.kind = EXPR_NUMBER, .number = number});
}

static int factor(Parser *parser) {
  if (++parser->depth > 4 * MAX_EXPR_NODES)
    return too_long(parser);
  if (accept(parser, "-"))
    return add(parser, (ExprNode){.kind = EXPR_NEGATE, .operands = {factor(parser)}});
  const int value = atom(parser);
  if (value < 0 || !(accept(parser, "**") || accept(parser, "^")))
    return value;
  report(parser->diagnostics, parser->at, "expr: write a power as pow(base, exponent)");
  return -1;
}

/* Backwards, so that "<=" is tried before "<". */
static int accept_operator(Parser *parser, int precedence) {
  for (int kind = EXPR_KINDS - 1; kind >= EXPR_PLUS; kind--)
    if (operations[kind].precedence == precedence && accept(parser, operations[kind].symbol))
      return kind;
  return -1;
}

static int binary(Parser *parser, int precedence) {
  if (precedence == FACTOR)
    return factor(parser);
  int left = binary(parser, precedence + 1);
  for (int kind = 0, count = 0; left >= 0 && (kind = accept_operator(parser, precedence)) >= 0;) {
    if (precedence == COMPARISON && count++)
      return fail(parser, "no second comparison; write (a < b) * (b < c)");
    const int right = binary(parser, precedence + 1);
    left = add(parser, (ExprNode){.kind = kind, .operands = {left, right}});
  }
  return left;
}

static const char *accept_assignment(Parser *parser) {
  const char *start = parser->next, *name = accept_name(parser);
  if (name && accept(parser, "=") && *parser->next != '=')
    return name;
  parser->next = start;
  return NULL;
}

static bool temporary(Parser *parser, const char *name) {
  ExprNode unused;
  const char *shown = printable(parser->diagnostics->arena, name);
  if (strlen(name) > MAX_EXPR_NAME || find_temporary(parser->expr, name) >= 0 ||
      find_leaf(parser, name, &unused) || find_function(name, &unused))
    return report(parser->diagnostics, parser->at,
                  "expr: a temporary needs a new name of up to %d characters, not '%s'",
                  MAX_EXPR_NAME, shown);
  const int index = binary(parser, COMPARISON);
  if (index < 0)
    return false;
  char *label = parser->expr->nodes[index].label;
  if (*label)
    return report(parser->diagnostics, parser->at, "expr: '%s' is only another name for '%s'",
                  shown, label);
  memcpy(label, name, strlen(name) + 1);
  return accept(parser, ";") || fail(parser, "an operator or ';'") >= 0;
}

static bool uses_every_temporary(const Parser *parser, int result) {
  bool used[MAX_EXPR_NODES] = {0};
  used[result] = true;
  for (int i = parser->expr->count - 1; i >= 0; i--) {
    const ExprNode *node = &parser->expr->nodes[i];
    if (!used[i])
      return report(parser->diagnostics, parser->at, "expr: the result does not use '%s'",
                    node->label);
    for (int j = 0; j < EXPR_ARITY(node->kind); j++)
      used[node->operands[j]] = true;
  }
  return true;
}

bool parse_expr(const char *text, int op, const gemmgen_epilogue *epilogue, Location at, Expr *expr,
                Diagnostics *diagnostics) {
  Parser parser = {text, text, op == GEMMGEN_GATE_EXPR, epilogue, at, expr, diagnostics, 0};
  expr->count = 0;
  for (const char *name = NULL; (name = accept_assignment(&parser));)
    if (!temporary(&parser, name))
      return false;
  const int result = binary(&parser, COMPARISON);
  if (result < 0)
    return false;
  accept(&parser, ";");
  skip_blanks(&parser);
  return *parser.next ? fail(&parser, "an operator") >= 0 : uses_every_temporary(&parser, result);
}

typedef struct Printer {
  Text out;
  const Expr *expr;
  const gemmgen_epilogue *epilogue;
  int defining; /* The one temporary that is spelt out. */
} Printer;

static void print(Printer *printer, int index, int context) {
  Text *out = &printer->out;
  const ExprNode *node = &printer->expr->nodes[index];
  const bool by_label = *node->label && index != printer->defining;
  if (by_label || node->kind <= EXPR_NUMBER) {
    text_printf(out, "%s",
                by_label                   ? node->label
                : node->kind == EXPR_VALUE ? "x"
                : node->kind == EXPR_UP    ? "up"
                : node->kind == EXPR_INPUT ? printer->epilogue->inputs[node->which].name
                                           : float_text(out->arena, node->number));
    return;
  }
  const int precedence = operations[node->kind].precedence;
  const bool bracketed = precedence == CALL || precedence < context;
  text_printf(out, "%s%s%s", precedence == CALL ? expr_function_name(node) : "",
              bracketed ? "(" : "", node->kind == EXPR_NEGATE ? "-" : "");
  for (int i = 0; i < EXPR_ARITY(node->kind); i++) {
    if (i && precedence == CALL)
      text_printf(out, ", ");
    else if (i)
      text_printf(out, " %s ", operations[node->kind].symbol);
    print(printer, node->operands[i],
          precedence == CALL ? 0 : precedence + (i || precedence == COMPARISON));
  }
  text_printf(out, "%s", bracketed ? ")" : "");
}

const char *expr_text(Arena *arena, const Expr *expr, const gemmgen_epilogue *epilogue) {
  Printer printer = {text_new(arena), expr, epilogue, 0};
  for (; printer.defining < expr->count; printer.defining++)
    if (*expr->nodes[printer.defining].label) {
      text_printf(&printer.out, "%s = ", expr->nodes[printer.defining].label);
      print(&printer, printer.defining, 0);
      text_printf(&printer.out, "; ");
    }
  print(&printer, expr->count - 1, 0);
  return printer.out.data;
}
