#include "gen/spec/expr_cost.h"

#include "gen/spec/expr.h"

/* Of the functions in gemmgen/steps.cuh. Those that are not listed take one. */
static int instructions_of_step(int op) {
  static const int counts[] = {[GEMMGEN_GELU_TANH] = 7,
                               [GEMMGEN_GELU_ERF] = 13,
                               [GEMMGEN_SILU] = 5,
                               [GEMMGEN_SIGMOID] = 4,
                               [GEMMGEN_TANH] = 16};
  return op < COUNT_OF(counts) && counts[op] ? counts[op] : 1;
}

static int instructions_of_node(const Expr *expr, const ExprNode *node) {
  static const int counts[EXPR_KINDS] = {[EXPR_EXP] = 8,
                                         [EXPR_LOG] = 25,
                                         [EXPR_SQRT] = 10,
                                         [EXPR_RSQRT] = 4,
                                         [EXPR_ERF] = 28,
                                         [EXPR_SIN] = 17,
                                         [EXPR_COS] = 17,
                                         [EXPR_RELU_SLOPE] = 3,
                                         [EXPR_GELU_TANH_SLOPE] = 13,
                                         [EXPR_GELU_ERF_SLOPE] = 19,
                                         [EXPR_SILU_SLOPE] = 8,
                                         [EXPR_SIGMOID_SLOPE] = 5,
                                         [EXPR_TANH_SLOPE] = 7,
                                         [EXPR_OVER] = 10,
                                         [EXPR_POW] = 70,
                                         [EXPR_CLAMP] = 2};
  const float power = fixed_exponent(expr, node);
  return node->kind <= EXPR_NUMBER  ? 0
         : node->kind == EXPR_STEP  ? instructions_of_step(node->which)
         : power == 2 || power == 3 ? (int)power - 1
         : counts[node->kind]       ? counts[node->kind]
                                    : 1;
}

int expr_instructions(const gemmgen_compiled_step *step, const gemmgen_epilogue *epilogue) {
  Arena arena = {0};
  Expr expr;
  int total = 0;
  if (parse_expr(step->expr, step->op, epilogue, (Location){0}, &expr,
                 &(Diagnostics){.arena = &arena}))
    for (const ExprNode *node = expr.nodes; node < expr.nodes + expr.count; node++)
      total += instructions_of_node(&expr, node);
  arena_free(&arena);
  return total;
}
