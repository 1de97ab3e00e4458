/* sum     = product (("+" | "-") product)*
 * product = factor (("*" | "/") factor)*
 * factor  = "-" factor | "(" sum ")" | number | "x" | input | function "(" sum ("," sum)? ")"
 * Each function returns the index of its node, or -1 after an error. */
#include "gen/spec/expr.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name;
  char symbol;
  int precedence;
} operations[] = {
    [EXPR_NEGATE] = {"negate", '-', 3}, [EXPR_ABS] = {"abs", 0, 0},
    [EXPR_EXP] = {"exp", 0, 0},         [EXPR_LOG] = {"log", 0, 0},
    [EXPR_SQRT] = {"sqrt", 0, 0},       [EXPR_PLUS] = {"plus", '+', 1},
    [EXPR_MINUS] = {"minus", '-', 1},   [EXPR_TIMES] = {"times", '*', 2},
    [EXPR_OVER] = {"over", '/', 2},     [EXPR_MIN] = {"min", 0, 0},
    [EXPR_MAX] = {"max", 0, 0},
};

typedef struct Parser {
  const char *start, *next;
  const gemmgen_epilogue *epilogue;
  Location at;
  Expr *expr;
  Diagnostics *diagnostics;
  int depth;
} Parser;

static bool is_plain_step(int op) {
  const gemmgen_op_info *info = gemmgen_op_lookup(op);
  return !info->param_count && !info->input && !info->gate && op != GEMMGEN_EXPR;
}

static bool find_function(const char *name, ExprNode *node) {
  for (int kind = EXPR_NEGATE; kind < COUNT_OF(operations); kind++)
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
  return strcmp(name, "x") == 0 || find_function(name, &(ExprNode){0});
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

static bool accept(Parser *parser, char symbol) {
  parser->next += strspn(parser->next, " \t\r\n");
  if (*parser->next != symbol)
    return false;
  parser->next += symbol != 0;
  return true;
}

static int too_long(Parser *parser) {
  report(parser->diagnostics, parser->at, "expr: more than the limit of %d terms and operations",
         MAX_EXPR_NODES);
  return -1;
}

static int add(Parser *parser, ExprNode node) {
  if (node.left < 0 || node.right < 0)
    return -1;
  if (parser->expr->count == MAX_EXPR_NODES)
    return too_long(parser);
  parser->expr->nodes[parser->expr->count] = node;
  return parser->expr->count++;
}

static int sum(Parser *parser);

static int unknown_name(Parser *parser, const char *name) {
  const char *known[64] = {"x"};
  int count = 1;
  for (int i = 0; i < parser->epilogue->input_count; i++)
    known[count++] = parser->epilogue->inputs[i].name;
  for (int kind = EXPR_NEGATE; kind < COUNT_OF(operations); kind++)
    if (!operations[kind].symbol)
      known[count++] = operations[kind].name;
  for (int op = 1; gemmgen_op_lookup(op); op++)
    if (is_plain_step(op))
      known[count++] = gemmgen_op_lookup(op)->name;
  report_unknown(parser->diagnostics, parser->at, "name in expr", name, known);
  add_note(parser->diagnostics,
           "x is the value so far; declare others with 'inputs: {NAME: scalar|row|column|matrix}'");
  return -1;
}

static int named(Parser *parser) {
  const char *start = parser->next;
  while (isalnum((unsigned char)*parser->next) || *parser->next == '_')
    parser->next++;
  const char *name = arena_copy(parser->diagnostics->arena, start, (size_t)(parser->next - start));
  if (strcmp(name, "x") == 0)
    return add(parser, (ExprNode){.kind = EXPR_VALUE});
  for (int i = 0; i < parser->epilogue->input_count; i++)
    if (strcmp(name, parser->epilogue->inputs[i].name) == 0)
      return add(parser, (ExprNode){.kind = EXPR_INPUT, .which = i});
  ExprNode node = {0};
  if (!find_function(name, &node))
    return unknown_name(parser, name);
  if (!accept(parser, '('))
    return fail(parser, "'('");
  node.left = sum(parser);
  if (node.left >= 0 && node.kind >= EXPR_PLUS)
    node.right = accept(parser, ',') ? sum(parser) : fail(parser, "a second argument");
  if (node.left >= 0 && node.right >= 0 && !accept(parser, ')'))
    return fail(parser, "')'");
  return add(parser, node);
}

static int factor(Parser *parser) {
  if (++parser->depth > 2 * MAX_EXPR_NODES)
    return too_long(parser);
  if (accept(parser, '-'))
    return add(parser, (ExprNode){.kind = EXPR_NEGATE, .left = factor(parser)});
  if (accept(parser, '(')) {
    const int inner = sum(parser);
    return inner < 0 || accept(parser, ')') ? inner : fail(parser, "')'");
  }
  if (isalpha((unsigned char)*parser->next) || *parser->next == '_')
    return named(parser);
  char *end = NULL;
  const float number = strtof(parser->next, &end);
  if (end == parser->next || !isfinite(number))
    return fail(parser, "a finite number, a name or '('");
  parser->next = end;
  return add(parser, (ExprNode){.kind = EXPR_NUMBER, .number = number});
}

static int chain(Parser *parser, int (*operand)(Parser *), ExprKind first, ExprKind second) {
  int left = operand(parser);
  while (left >= 0) {
    const bool is_first = accept(parser, operations[first].symbol);
    if (!is_first && !accept(parser, operations[second].symbol))
      break;
    const int right = operand(parser);
    left = add(parser,
               (ExprNode){.kind = (int)(is_first ? first : second), .left = left, .right = right});
  }
  return left;
}

static int product(Parser *parser) { return chain(parser, factor, EXPR_TIMES, EXPR_OVER); }
static int sum(Parser *parser) { return chain(parser, product, EXPR_PLUS, EXPR_MINUS); }

bool parse_expr(const char *text, const gemmgen_epilogue *epilogue, Location at, Expr *expr,
                Diagnostics *diagnostics) {
  Parser parser = {text, text, epilogue, at, expr, diagnostics, 0};
  expr->count = 0;
  return sum(&parser) >= 0 && (accept(&parser, 0) || fail(&parser, "an operator") >= 0);
}

static void print(Text *out, const Expr *expr, const gemmgen_epilogue *epilogue, int index,
                  int context) {
  const ExprNode *node = &expr->nodes[index];
  if (node->kind <= EXPR_NUMBER) {
    text_printf(out, "%s",
                node->kind == EXPR_VALUE   ? "x"
                : node->kind == EXPR_INPUT ? epilogue->inputs[node->which].name
                                           : float_text(out->arena, node->number));
    return;
  }
  const int precedence = operations[node->kind].precedence;
  const bool bracketed = !precedence || precedence < context;
  text_printf(out, "%s%s%s", precedence ? "" : expr_function_name(node), bracketed ? "(" : "",
              node->kind == EXPR_NEGATE ? "-" : "");
  print(out, expr, epilogue, node->left, precedence);
  if (node->kind >= EXPR_PLUS) {
    if (precedence)
      text_printf(out, " %c ", operations[node->kind].symbol);
    else
      text_printf(out, ", ");
    print(out, expr, epilogue, node->right, precedence + 1);
  }
  text_printf(out, "%s", bracketed ? ")" : "");
}

const char *expr_text(Arena *arena, const Expr *expr, const gemmgen_epilogue *epilogue) {
  Text text = text_new(arena);
  print(&text, expr, epilogue, expr->count - 1, 0);
  return text.data;
}
