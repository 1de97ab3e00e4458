/* The arithmetic of an `expr` step. It is parsed into nodes, and only they reach a kernel. */
#ifndef GEMMGEN_GEN_SPEC_EXPR_H
#define GEMMGEN_GEN_SPEC_EXPR_H

#include "gemmgen/descriptor.h"
#include "gen/base/diagnostics.h"

enum { MAX_EXPR_NODES = 64, MAX_EXPR_NAME = 32 };

typedef enum ExprKind {
  EXPR_VALUE,
  EXPR_UP, /* The second half of a gate. */
  EXPR_INPUT,
  EXPR_NUMBER,
  EXPR_STEP, /* A named step of one argument, such as silu. */
  EXPR_NEGATE,
  EXPR_ABS,
  EXPR_EXP,
  EXPR_LOG,
  EXPR_SQRT,
  EXPR_RSQRT,
  EXPR_ERF,
  EXPR_SIN,
  EXPR_COS,
  EXPR_RELU_SLOPE,
  EXPR_GELU_TANH_SLOPE,
  EXPR_GELU_ERF_SLOPE,
  EXPR_SILU_SLOPE,
  EXPR_SIGMOID_SLOPE,
  EXPR_TANH_SLOPE,
  EXPR_PLUS,
  EXPR_MINUS,
  EXPR_TIMES,
  EXPR_OVER,
  EXPR_MIN,
  EXPR_MAX,
  EXPR_POW,
  EXPR_LESS,
  EXPR_LESS_OR_EQUAL,
  EXPR_GREATER,
  EXPR_GREATER_OR_EQUAL,
  EXPR_EQUAL,
  EXPR_UNEQUAL,
  EXPR_WHERE,
  EXPR_CLAMP,
  EXPR_KINDS
} ExprKind;

#define EXPR_ARITY(kind) (((kind) >= EXPR_STEP) + ((kind) >= EXPR_PLUS) + ((kind) >= EXPR_WHERE))

typedef struct ExprNode {
  int kind;        /* ExprKind */
  int operands[3]; /* Earlier nodes. */
  int which;       /* The index of an input, or the gemmgen_op of a step. */
  float number;
  char label[MAX_EXPR_NAME + 1]; /* Of a temporary. Only such a node has several readers. */
} ExprNode;

/* The last node is the result. */
typedef struct Expr {
  ExprNode nodes[MAX_EXPR_NODES];
  int count;
} Expr;

/* Of a pow whose exponent is a number. 0 for any other node. */
static inline float fixed_exponent(const Expr *expr, const ExprNode *node) {
  const ExprNode *exponent = &expr->nodes[node->operands[1]];
  return node->kind == EXPR_POW && exponent->kind == EXPR_NUMBER ? exponent->number : 0;
}

/* `op` is that of the step which has the expression. */
bool parse_expr(const char *text, int op, const gemmgen_epilogue *epilogue, Location at, Expr *expr,
                Diagnostics *diagnostics);

/* Written afresh from the nodes. */
const char *expr_text(Arena *arena, const Expr *expr, const gemmgen_epilogue *epilogue);

/* The name of an operation's device function in gemmgen/steps.cuh. */
const char *expr_function_name(const ExprNode *node);

/* An input may have the name of any other function, and then hides it. */
bool is_reserved_in_expr(const char *name);

#endif
