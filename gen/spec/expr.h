/* The arithmetic of an `expr` step. It is parsed into nodes, and only they reach a kernel. */
#ifndef GEMMGEN_GEN_SPEC_EXPR_H
#define GEMMGEN_GEN_SPEC_EXPR_H

#include "gemmgen/descriptor.h"
#include "gen/base/diagnostics.h"

enum { MAX_EXPR_NODES = 48 };

typedef enum ExprKind {
  EXPR_VALUE,
  EXPR_INPUT,
  EXPR_NUMBER,
  EXPR_STEP, /* A named step of one argument, such as silu. */
  EXPR_NEGATE,
  EXPR_ABS,
  EXPR_EXP,
  EXPR_LOG,
  EXPR_SQRT,
  EXPR_PLUS,
  EXPR_MINUS,
  EXPR_TIMES,
  EXPR_OVER,
  EXPR_MIN,
  EXPR_MAX
} ExprKind;

typedef struct ExprNode {
  int kind;        /* ExprKind */
  int left, right; /* Earlier nodes. */
  int which;       /* The index of an input, or the gemmgen_op of a step. */
  float number;
} ExprNode;

/* The last node is the result. */
typedef struct Expr {
  ExprNode nodes[MAX_EXPR_NODES];
  int count;
} Expr;

bool parse_expr(const char *text, const gemmgen_epilogue *epilogue, Location at, Expr *expr,
                Diagnostics *diagnostics);

/* Written afresh from the nodes. */
const char *expr_text(Arena *arena, const Expr *expr, const gemmgen_epilogue *epilogue);

/* The name of an operation's device function in gemmgen/steps.cuh. */
const char *expr_function_name(const ExprNode *node);

bool is_reserved_in_expr(const char *name);

#endif
