/* The epilogue in FP64, with a running bound on how far a right FP32 kernel can be from it. */
#ifndef GEMMGEN_LAB_CHECK_REFERENCE_H
#define GEMMGEN_LAB_CHECK_REFERENCE_H

#include "lab/check/jobs.h"

#include <float.h>

#define FP32_ROUNDING (1.0 / (1 << 24))

/* An infinite error means that the value is too near a pole to say anything. */
typedef struct Estimate {
  double value, error;
} Estimate;

JOB_FUNCTION Estimate estimate(double value, double error) {
  const Estimate result = {value, error};
  return result;
}

JOB_FUNCTION double logistic(double x) { return 1 / (1 + exp(-x)); }

JOB_FUNCTION double named_function(int op, double x) {
  switch (op) {
  case GEMMGEN_RELU:
    return x < 0 ? 0 : x;
  case GEMMGEN_GELU_TANH:
    return 0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
  case GEMMGEN_GELU_ERF:
    return 0.5 * x * (1 + erf(x * 0.7071067811865476));
  case GEMMGEN_SILU:
    return x * logistic(x);
  case GEMMGEN_SIGMOID:
    return logistic(x);
  default:
    return tanh(x);
  }
}

JOB_FUNCTION bool is_slope(int kind) { return kind >= EXPR_RELU_SLOPE && kind <= EXPR_TANH_SLOPE; }

JOB_FUNCTION double slope(int kind, double x) {
  if (isnan(x))
    return x;
  x = fmin(fmax(x, -200.0), 200.0);
  const double t = tanh(0.7978845608028654 * (x + 0.044715 * x * x * x));
  switch (kind) {
  case EXPR_RELU_SLOPE:
    return x > 0;
  case EXPR_GELU_TANH_SLOPE:
    return 0.5 * (1 + t) + 0.5 * x * (1 - t * t) * 0.7978845608028654 * (1 + 0.134145 * x * x);
  case EXPR_GELU_ERF_SLOPE:
    return 0.5 * (1 + erf(x * 0.7071067811865476)) + x * exp(-x * x / 2) * 0.3989422804014327;
  case EXPR_SILU_SLOPE:
    return logistic(x) * (1 + x * logistic(-x));
  case EXPR_SIGMOID_SLOPE:
    return logistic(x) * logistic(-x);
  default:
    return 1 / (cosh(x) * cosh(x));
  }
}

JOB_FUNCTION double operation(int kind, int op, double a, double b) {
  if (is_slope(kind))
    return slope(kind, a);
  switch (kind) {
  case EXPR_STEP:
    return op == GEMMGEN_LEAKY_RELU ? (a < 0 ? a * b : a) : named_function(op, a);
  case EXPR_NEGATE:
    return -a;
  case EXPR_ABS:
    return fabs(a);
  case EXPR_EXP:
    return exp(a);
  case EXPR_LOG:
    return log(a);
  case EXPR_SQRT:
    return sqrt(a);
  case EXPR_RSQRT:
    return 1 / sqrt(a);
  case EXPR_ERF:
    return erf(a);
  case EXPR_SIN:
    return sin(a);
  case EXPR_COS:
    return cos(a);
  case EXPR_POW:
    return pow(a, b);
  case EXPR_LESS:
    return a < b;
  case EXPR_LESS_OR_EQUAL:
    return a <= b;
  case EXPR_GREATER:
    return a > b;
  case EXPR_GREATER_OR_EQUAL:
    return a >= b;
  case EXPR_EQUAL:
    return a == b;
  case EXPR_UNEQUAL:
    return a != b;
  case EXPR_PLUS:
    return a + b;
  case EXPR_MINUS:
    return a - b;
  case EXPR_TIMES:
    return a * b;
  case EXPR_OVER:
    return a / b;
  case EXPR_MIN:
    return a < b || isnan(a) ? a : b;
  default:
    return a > b || isnan(a) ? a : b;
  }
}

/* What the operation itself may add, beyond the rounding of its result. */
JOB_FUNCTION double approximation_error(int kind, int op, double a, double result) {
  if (is_slope(kind)) /* The rounding of a sigmoid near 1 is multiplied by up to 40. */
    return kind == EXPR_RELU_SLOPE ? 0 : 128 * FP32_ROUNDING;
  if (kind == EXPR_SIN || kind == EXPR_COS)
    return fabs(a) > 1e5 ? INFINITY : 8 * FP32_ROUNDING * fabs(result) + 1e-14 * fabs(a);
  if (kind == EXPR_EXP || kind == EXPR_LOG || kind == EXPR_RSQRT || kind == EXPR_ERF ||
      kind == EXPR_POW)
    return 8 * FP32_ROUNDING * fabs(result) + FLT_MIN;
  if (kind != EXPR_STEP || op == GEMMGEN_RELU || op == GEMMGEN_LEAKY_RELU || !isfinite(a))
    return 0;
  return FP32_ROUNDING *
         (16 * fabs(result) + 4 * (op == GEMMGEN_SIGMOID || op == GEMMGEN_TANH ? 1 : fabs(a)));
}

/* Whether the operation jumps, or has a pole, somewhere between the corners. */
JOB_FUNCTION bool breaks_within(int kind, Estimate a, Estimate b) {
  if (kind >= EXPR_LESS || kind == EXPR_RELU_SLOPE)
    return a.error + b.error > 0 && fabs(a.value - b.value) <= a.error + b.error;
  if (kind == EXPR_POW)
    return a.error > 0 && fabs(a.value) <= a.error && b.value - b.error <= 0;
  return kind == EXPR_OVER && b.error > 0 && fabs(b.value) <= b.error;
}

/* Pushes the corners of the operands' intervals through the operation. */
JOB_FUNCTION Estimate combine(int kind, int op, Estimate a, Estimate b) {
  double value = operation(kind, op, a.value, b.value), error = 0;
  if (isinf(a.error) || isinf(b.error) || breaks_within(kind, a, b))
    return estimate(0, INFINITY);
  for (int corner = 0; corner < 4; corner++) {
    if ((corner & 1 && a.error == 0) || (corner & 2 && b.error == 0))
      continue;
    const double moved = operation(kind, op, a.value + (corner & 1 ? -a.error : a.error),
                                   b.value + (corner & 2 ? -b.error : b.error));
    if (isfinite(value) ? !isfinite(moved) : moved != value && !(isnan(moved) && isnan(value)))
      return estimate(0, INFINITY);
    if (isfinite(value))
      error = fmax(error, fabs(moved - value));
  }
  if (!isfinite(value) || fabs(value) - error > 1.001 * FLT_MAX)
    return estimate(value * INFINITY, 0);
  error += approximation_error(kind, op, a.value, value);
  /* These may turn between the corners. */
  if (kind == EXPR_SIN || kind == EXPR_COS || (is_slope(kind) && kind != EXPR_RELU_SLOPE))
    error += a.error * a.error;
  if (kind == EXPR_POW && fabs(a.value) <= a.error)
    error = fmax(error, fabs(value));
  if (error > 0 || (float)value != value)
    error += FP32_ROUNDING * (fabs(value) + error) + 1e-44;
  return fabs(value) + error > FLT_MAX ? estimate(0, INFINITY) : estimate(value, error);
}

JOB_FUNCTION Estimate with_constant(int kind, int op, Estimate x, double constant) {
  return combine(kind, op, x, estimate(constant, 0));
}

JOB_FUNCTION Estimate evaluate_operation(const ExprNode *node, const Estimate *values) {
  const Estimate a = values[node->operands[0]], zero = estimate(0, 0),
                 b = EXPR_ARITY(node->kind) > 1 ? values[node->operands[1]] : zero;
  if (node->kind == EXPR_CLAMP)
    return combine(EXPR_MIN, 0, combine(EXPR_MAX, 0, a, b), values[node->operands[2]]);
  if (node->kind != EXPR_WHERE)
    return combine(node->kind, node->which, a, b);
  const Estimate test = combine(EXPR_UNEQUAL, 0, a, zero);
  return isinf(test.error) ? test : test.value != 0 ? b : values[node->operands[2]];
}

/* `halves` has one value, or for a gate two. */
JOB_FUNCTION Estimate evaluate_expr(const Job *job, const Expr *expr, const Estimate *halves,
                                    int64_t batch, int64_t row, int64_t column) {
  Estimate values[MAX_EXPR_NODES];
  values[0] = *halves;
  for (int i = 0; i < expr->count; i++) {
    const ExprNode *node = &expr->nodes[i];
    values[i] = node->kind <= EXPR_UP       ? halves[node->kind == EXPR_UP]
                : node->kind == EXPR_NUMBER ? estimate(node->number, 0)
                : node->kind == EXPR_INPUT
                    ? estimate(view_at(&job->inputs[node->which], batch, row, column), 0)
                    : evaluate_operation(node, values);
  }
  return values[expr->count - 1];
}

JOB_FUNCTION Estimate run_steps(const Job *job, int first, int end, Estimate x, int64_t batch,
                                int64_t row, int64_t column) {
  for (int i = first; i < end; i++) {
    const ReferenceStep *step = &job->steps[i];
    const int op = step->op;
    if (op >= GEMMGEN_SAVE)
      continue;
    if (step->input.data)
      x = with_constant(op == GEMMGEN_BIAS || op == GEMMGEN_RESIDUAL ? EXPR_PLUS : EXPR_TIMES, 0, x,
                        view_at(&step->input, batch, row, column));
    else if (op == GEMMGEN_CLAMP)
      x = with_constant(EXPR_MIN, 0, with_constant(EXPR_MAX, 0, x, step->params[0]),
                        step->params[1]);
    else if (op == GEMMGEN_EXPR)
      x = evaluate_expr(job, step->expr, &x, batch, row, column);
    else
      x = with_constant(op == GEMMGEN_SCALE ? EXPR_TIMES : EXPR_STEP, op, x, step->params[0]);
  }
  return x;
}

JOB_FUNCTION void expect_element(const Job *job, int64_t index) {
  const Window *window = &job->window;
  const int64_t line = index / window->columns, j = index % window->columns;
  const int64_t batch = line / window->rows, row = window->row + line % window->rows;
  if (job->d.dtype == GEMMGEN_I32) {
    const double sum = job->alpha != 0 ? job->sums[index] : 0;
    job->bounds[2 * index] = (float)sum;
    job->bounds[2 * index + 1] = (float)(sum - (float)sum);
    return;
  }
  Estimate halves[2] = {{0, 0}, {0, 0}};
  for (int half = 0; half < job->halves; half++) {
    const int64_t at = (line * job->halves + half) * window->columns + j,
                  column = product_column(job, half * window->columns + j);
    Estimate x = estimate(0, 0);
    if (job->alpha != 0) {
      x.value = job->rival ? job->rival[(batch * job->d.rows + row) * job->b.columns + column]
                           : job->sums[at];
      x.error = isfinite(x.value) ? job->sum_error * job->magnitudes[at] * (job->rival ? 2 : 1) : 0;
      x = with_constant(EXPR_TIMES, 0, x, job->alpha);
    }
    if (job->beta != 0)
      x = combine(EXPR_PLUS, 0, x,
                  with_constant(EXPR_TIMES, 0, estimate(job->beta, 0),
                                view_at(&job->c, batch, row, column)));
    halves[half] = run_steps(job, 0, job->gate_step, x, batch, row, column);
  }
  Estimate x = halves[job->only_half == 2];
  if (job->halves == 2 && !job->only_half) {
    const ReferenceStep *gate = &job->steps[job->gate_step];
    const int activation = gate->op == GEMMGEN_SWIGLU ? GEMMGEN_SILU : GEMMGEN_GELU_TANH;
    x = gate->op == GEMMGEN_GATE_EXPR
            ? evaluate_expr(job, gate->expr, halves, batch, row, window->column + j)
            : combine(EXPR_TIMES, 0, with_constant(EXPR_STEP, activation, x, 0), halves[1]);
    x = run_steps(job, job->gate_step + 1, job->step_count, x, batch, row, window->column + j);
  }
  if (job->d_scale.view.data)
    x = with_constant(EXPR_TIMES, 0, x, scale_of(&job->d_scale, 0, 0, 0));
  const int dtype =
      isinf(x.error) ? GEMMGEN_F32 : job->d.dtype; /* FP8 would make bounds of no bounds. */
  /* Rounding is monotonic, so with no error this asks for the exact bits. */
  job->bounds[2 * index] = round_to(dtype, x.value - x.error);
  job->bounds[2 * index + 1] = round_to(dtype, x.value + x.error);
}

#endif
