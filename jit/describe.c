#include "jit/describe.h"

#include "gen/base/json.h"
#include "gen/spec/expr.h"

#include <stdint.h>

/* In hexadecimal, to stay exact. */
static void describe_float(Json *json, const char *name, float value) {
  json_text(json, name, arena_printf(json->out->arena, "%a", value));
}

static void describe_node(Json *nodes, const ExprNode *node) {
  static const char *const leaves[] = {
      [EXPR_VALUE] = "x", [EXPR_UP] = "up", [EXPR_INPUT] = "input", [EXPR_NUMBER] = "number"};
  Json json = json_object(nodes, NULL);
  json_text(&json, "name", EXPR_ARITY(node->kind) ? expr_function_name(node) : leaves[node->kind]);
  json_integer(&json, "input", node->kind == EXPR_INPUT ? node->which : 0);
  describe_float(&json, "number", node->number);
  Json operands = json_array(&json, "operands", 0);
  for (int i = 0; i < EXPR_ARITY(node->kind); i++)
    json_integer(&operands, NULL, node->operands[i]);
  json_end(&operands);
  json_end(&json);
}

static void describe_step(Json *steps, const gemmgen_compiled_step *step,
                          const gemmgen_epilogue *epilogue) {
  Json json = json_object(steps, NULL);
  json_text(&json, "name", gemmgen_op_lookup(step->op)->name);
  json_integer(&json, "constant", step->constant);
  Json params = json_array(&json, "params", 0);
  for (int i = 0; i < COUNT_OF(step->params); i++)
    describe_float(&params, NULL, step->params[i]);
  json_end(&params);
  Expr expr = {0};
  if (step->expr)
    parse_expr(step->expr, step->op, epilogue, (Location){0}, &expr,
               &(Diagnostics){.arena = json.out->arena});
  Json nodes = json_array(&json, "nodes", 0);
  for (int i = 0; i < expr.count; i++)
    describe_node(&nodes, &expr.nodes[i]);
  json_end(&nodes);
  json_end(&json);
}

void describe_in_json(Text *out, const gemmgen_kernel *kernel, const char *source) {
  const gemmgen_descriptor *descriptor = gemmgen_kernel_descriptor(kernel);
  const gemmgen_epilogue *epilogue = &descriptor->epilogue;
  Json json = json_begin(out, 0);
  json_integer(&json, "handle", (intptr_t)kernel);
  json_text(&json, "name", descriptor->name);
  json_text(&json, "spec", descriptor->spec);
  json_text(&json, "source", source);
  json_integer(&json, "out_dtype", descriptor->out_dtype);
  json_integer(&json, "from_call", epilogue->from_call);
  Json steps = json_array(&json, "steps", 0);
  for (int i = 0; i < epilogue->step_count; i++)
    describe_step(&steps, &epilogue->steps[i], epilogue);
  json_end(&steps);
  Json inputs = json_array(&json, "inputs", 0);
  for (int i = 0; i < epilogue->input_count; i++) {
    Json input = json_object(&inputs, NULL);
    json_text(&input, "name", epilogue->inputs[i].name);
    json_integer(&input, "extent", epilogue->inputs[i].extent);
    json_integer(&input, "after_gate", epilogue->inputs[i].after_gate);
    json_end(&input);
  }
  json_end(&inputs);
  json_end(&json);
}
