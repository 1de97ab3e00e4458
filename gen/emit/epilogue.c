#include "gen/emit/epilogue.h"

#include "gen/base/embedded.h"
#include "gen/emit/emit.h"
#include "gen/spec/expr.h"
#include "gen/template/template.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const char *upper_case(Arena *arena, const char *text) {
  char *copy = arena_printf(arena, "%s", text);
  for (char *c = copy; *c; c++)
    *c = (char)toupper((unsigned char)*c);
  return copy;
}

static const char *float_literal(Arena *arena, float value) {
  if (isinf(value))
    return value < 0 ? "-INFINITE" : "INFINITE";
  const char *digits = float_text(arena, value);
  return arena_printf(arena, "%s%sF", digits, strpbrk(digits, ".e") ? "" : ".0");
}

void set_type(Collection *values, const char *name, int dtype, const char *from_call) {
  set_text(values, name,
           dtype == GEMMGEN_ANY ? from_call : upper_case(values->arena, gemmgen_dtype_name(dtype)));
}

static void set_op(Collection *record, int op) {
  const gemmgen_op_info *info = gemmgen_op_lookup(op);
  set_text(record, "name", info->name);
  set_text(record, "label", upper_case(record->arena, info->name));
  set_number(record, "code", op);
  set_number(record, "gate", info->gate);
  set_number(record, "has_input", info->input != GEMMGEN_NO_INPUT);
  set_number(record, "per_column", info->input == GEMMGEN_PER_COLUMN);
  set_number(record, "in_place", info->in_place);
  set_number(record, "turn", info->turn);
  set_number(record, "is_expr", gemmgen_is_expr(op));
  set_number(record, "has_output", info->output != GEMMGEN_NO_INPUT);
  set_number(record, "param_count", info->param_count);
}

/* A square and a cube are far cheaper than pow. */
static const char *kind_of(const Expr *expr, const ExprNode *node) {
  static const char *const kinds[] = {"value", "up", "input", "number"};
  const float power = fixed_exponent(expr, node);
  return node->kind <= EXPR_NUMBER ? kinds[node->kind]
         : power == 2              ? "square"
         : power == 3              ? "cube"
                                   : "call";
}

static void set_expr(Collection *values, const gemmgen_compiled_step *step,
                     const gemmgen_epilogue *epilogue, Diagnostics *diagnostics) {
  Expr expr;
  parse_expr(step->expr, step->op, epilogue, (Location){0}, &expr, diagnostics);
  set_text(values, "text", step->expr);
  set_number(values, "result", expr.count - 1);
  Collection *inputs = set_list(values, "inputs"), *nodes = set_list(values, "nodes");
  unsigned listed = 0;
  for (int index = 0; index < expr.count; index++) {
    const ExprNode *node = &expr.nodes[index];
    Collection *record = set_record(nodes, NULL);
    SET(record, index);
    set_text(record, "kind", kind_of(&expr, node));
    set_text(record, "label", arena_printf(values->arena, "%s", node->label));
    set_number(record, "arity", EXPR_ARITY(node->kind));
    set_number(record, "first", node->operands[0]);
    set_number(record, "second", node->operands[1]);
    set_number(record, "third", node->operands[2]);
    if (node->kind >= EXPR_INPUT)
      set_text(record, "name",
               node->kind == EXPR_INPUT    ? epilogue->inputs[node->which].name
               : node->kind == EXPR_NUMBER ? float_literal(values->arena, node->number)
                                           : expr_function_name(node));
    if (node->kind == EXPR_INPUT && !(listed >> node->which & 1)) {
      Collection *input = set_record(inputs, NULL);
      set_text(input, "name", epilogue->inputs[node->which].name);
      set_number(input, "index", node->which);
      listed |= 1U << node->which;
    }
  }
}

void set_epilogue(Collection *values, const gemmgen_epilogue *epilogue, Diagnostics *diagnostics) {
  Collection *ops = set_list(values, "ops"), *steps = set_list(values, "steps");
  for (int op = 1; gemmgen_op_lookup(op); op++)
    if (!gemmgen_needs_own_kernel(op))
      set_op(set_record(ops, NULL), op);
  for (int index = 0; index < epilogue->step_count; index++) {
    const gemmgen_compiled_step *step = &epilogue->steps[index];
    const gemmgen_op_info *info = gemmgen_op_lookup(step->op);
    if (step->op == GEMMGEN_QUANTISE) /* It is part of the store. */
      continue;
    Collection *record = set_record(steps, NULL);
    set_op(record, step->op);
    SET(record, index);
    set_number(record, "constant", step->constant);
    set_text(record, "p0",
             info->param_count > 0 ? float_literal(values->arena, step->params[0]) : "");
    set_text(record, "p1",
             info->param_count > 1 ? float_literal(values->arena, step->params[1]) : "");
    set_number(record, "has_expr", step->expr != NULL);
    if (step->expr)
      set_expr(record, step, epilogue, diagnostics);
    if (info->gate)
      set_number(values, "gate_step", index);
  }
  set_number(values, "step_count", epilogue->step_count);
  set_number(values, "from_call", epilogue->from_call);
  set_number(values, "gated", epilogue->gated);
  set_number(values, "halves", epilogue->gated ? 2 : 1);
  set_number(values, "in_place", may_run_in_place(epilogue));
  set_number(values, "has_steps", epilogue->from_call || epilogue->step_count);
}

const char *emit_elementwise(const gemmgen_epilogue *epilogue, int dtype, int first_step,
                             Diagnostics *diagnostics) {
  Collection *values = new_collection(diagnostics->arena);
  set_epilogue(values, epilogue, diagnostics);
  set_type(values, "type", dtype, "");
  set_number(values, "run", 16 / gemmgen_dtype_bytes(dtype));
  SET(values, first_step);
  return render_template(embedded_templates, "epilogue/elementwise.cu.in", values, diagnostics);
}
