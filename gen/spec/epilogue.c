/* Reads the `epilogue` and `inputs` keys. */
#include "gemmgen/quick_steps.h"
#include "gen/base/words.h"
#include "gen/spec/expr.h"
#include "gen/spec/spec.h"

#include <math.h>
#include <string.h>

typedef struct Reader {
  gemmgen_epilogue *epilogue;
  Diagnostics *diagnostics;
  unsigned used_before_gate, used_after_gate; /* Bit i is input i. */
} Reader;

static bool read_inputs(Reader *reader, const Node *inputs) {
  static const char *const extents[] = {"scalar", "row", "column", "matrix", NULL};
  Diagnostics *diagnostics = reader->diagnostics;
  if (inputs->kind != NODE_MAP || inputs->count > GEMMGEN_MAX_INPUTS)
    return report(diagnostics, inputs->at,
                  "'inputs' maps up to %d names to scalar, row, column or matrix",
                  GEMMGEN_MAX_INPUTS);
  for (int i = 0; i < inputs->count; i++) {
    const Node *name = inputs->entries[i].key, *kind = inputs->entries[i].value;
    const int extent = find_word(same_word(kind->text, "col") ? "column" : kind->text, extents);
    if (!is_identifier(name->text) || strlen(name->text) > MAX_EXPR_NAME ||
        is_reserved_in_expr(name->text))
      return report(diagnostics, name->at,
                    "an input's name is up to %d letters, digits and '_', other than x or a "
                    "function; not '%s'",
                    MAX_EXPR_NAME, printable(diagnostics->arena, name->text));
    if (extent < 0)
      return report_unknown(diagnostics, kind->at, "kind of input", kind->text, extents);
    reader->epilogue->inputs[reader->epilogue->input_count++] =
        (gemmgen_named_input){name->text, GEMMGEN_SCALAR + extent, false};
  }
  return true;
}

static bool read_expr(Reader *reader, const Node *name, const Node *value,
                      gemmgen_compiled_step *step) {
  const char *op_name = gemmgen_op_lookup(step->op)->name;
  if (!value || value->kind != NODE_SCALAR)
    return report(reader->diagnostics, name->at,
                  "'%s' takes a quoted expression, such as {%s: \"max(x, 0) * %s\"}", op_name,
                  op_name, step->op == GEMMGEN_GATE_EXPR ? "up" : "2");
  Expr expr;
  if (!parse_expr(value->text, step->op, reader->epilogue, value->at, &expr, reader->diagnostics))
    return false;
  for (int i = 0; i < expr.count; i++)
    if (expr.nodes[i].kind == EXPR_INPUT)
      *(reader->epilogue->gated ? &reader->used_after_gate : &reader->used_before_gate) |=
          1U << expr.nodes[i].which;
  step->expr = expr_text(reader->diagnostics->arena, &expr, reader->epilogue);
  return true;
}

static bool read_params(Reader *reader, const Node *value, gemmgen_compiled_step *step) {
  const gemmgen_op_info *op = gemmgen_op_lookup(step->op);
  const bool is_clamp = step->op == GEMMGEN_CLAMP;
  if (!op->param_count)
    return report(reader->diagnostics, value->at, "'%s' takes no parameter", op->name);
  bool ok = value->kind == NODE_LIST ? value->count == op->param_count : op->param_count == 1;
  for (int i = 0; ok && i < op->param_count; i++)
    ok = parse_float(value->kind == NODE_LIST ? value->entries[i].value->text : value->text,
                     &step->params[i]) &&
         (is_clamp || isfinite(step->params[i]));
  if (!ok)
    return report(
        reader->diagnostics, value->at,
        "'%s' takes %s, not '%s'; leave it bare to give that at the call", op->name,
        is_clamp                    ? "[low, high]"
        : step->op == GEMMGEN_SCALE ? "a finite number, 'row' or 'column'"
                                    : "a finite number",
        printable(reader->diagnostics->arena, joined_text(reader->diagnostics->arena, value)));
  if (is_clamp && step->params[0] > step->params[1])
    return report(reader->diagnostics, value->at, "clamp's low bound %g is above its high bound %g",
                  step->params[0], step->params[1]);
  step->constant = true;
  return true;
}

static bool unknown_step(Reader *reader, const Node *name) {
  if (same_word(name->text, "gelu"))
    return report(reader->diagnostics, name->at,
                  "say which GELU: 'gelu_erf' (PyTorch's default) or 'gelu_tanh'");
  const char *known[32] = {0};
  for (int op = 1; gemmgen_op_lookup(op); op++)
    known[op - 1] = gemmgen_op_lookup(op)->name;
  return report_unknown(reader->diagnostics, name->at, "epilogue step", name->text, known);
}

static bool read_step(Reader *reader, const Node *node) {
  if (node->kind == NODE_LIST || (node->kind == NODE_MAP && node->count != 1))
    return report(reader->diagnostics, node->at,
                  "a step is a name, or one name with its parameter, such as {leaky_relu: 0.1}");
  const Node *name = node->kind == NODE_MAP ? node->entries[0].key : node;
  const Node *value = node->kind == NODE_MAP ? node->entries[0].value : NULL;
  if (quantises_output(reader->epilogue))
    return report(reader->diagnostics, name->at, "'quantise' must be the last step");
  gemmgen_compiled_step *step = &reader->epilogue->steps[reader->epilogue->step_count++];
  step->op = parse_op(name->text);
  if (!step->op) {
    reader->epilogue->step_count--;
    return unknown_step(reader, name);
  }
  if (gemmgen_op_lookup(step->op)->gate) {
    if (reader->epilogue->gated)
      return report(reader->diagnostics, name->at,
                    "an epilogue takes one gate, and '%s' is the second", name->text);
    if (has_step(reader->epilogue, gemmgen_is_sum))
      return report(reader->diagnostics, name->at,
                    "sums are over the rows or columns of D, so they must come after '%s'",
                    name->text);
    reader->epilogue->gated = true;
  }
  for (int i = 0; step->op == GEMMGEN_GATE_EXPR && i < reader->epilogue->input_count; i++)
    if (strcmp(reader->epilogue->inputs[i].name, "up") == 0)
      return report(reader->diagnostics, name->at,
                    "in a gate_expr, 'up' is the second half; give the input another name");
  if (gemmgen_is_expr(step->op) ||
      (value && writes_output(step->op) && step->op != GEMMGEN_QUANTISE))
    return read_expr(reader, name, value, step);
  const int along =
      value ? find_word(value->text, (const char *const[]){"row", "column", "col", NULL}) : -1;
  if (step->op == GEMMGEN_SCALE && along >= 0) {
    step->op = along == 0 ? GEMMGEN_SCALE_ROWS : GEMMGEN_SCALE_COLUMNS;
    return true;
  }
  return !value || read_params(reader, value, step);
}

static bool read_steps(Reader *reader, const Node *steps) {
  if (same_word(steps->text, "none"))
    return true;
  if (same_word(steps->text, "any") || same_word(steps->text, "any_gated")) {
    reader->epilogue->from_call = true;
    reader->epilogue->gated = !same_word(steps->text, "any");
    return true;
  }
  if (steps->kind != NODE_LIST)
    return read_step(reader, steps);
  if (steps->count > GEMMGEN_MAX_STEPS)
    return report(reader->diagnostics, steps->at, "the epilogue has %d steps; the limit is %d",
                  steps->count, GEMMGEN_MAX_STEPS);
  bool ok = true;
  for (int i = 0; i < steps->count; i++)
    ok &= read_step(reader, steps->entries[i].value);
  return ok;
}

bool read_epilogue(const Node *steps, const Node *inputs, gemmgen_epilogue *epilogue,
                   Diagnostics *diagnostics) {
  Reader reader = {.epilogue = epilogue, .diagnostics = diagnostics};
  if ((inputs && !read_inputs(&reader, inputs)) || (steps && !read_steps(&reader, steps)))
    return false;
  bool ok = true;
  for (int i = 0; inputs && i < epilogue->input_count; i++) {
    gemmgen_named_input *input = &epilogue->inputs[i];
    const bool before = reader.used_before_gate >> i & 1;
    input->after_gate = (reader.used_after_gate >> i & 1) && !before;
    if (!before && !input->after_gate)
      ok = report(diagnostics, inputs->entries[i].key->at, "no expr uses the input '%s'",
                  input->name);
    else if (before && (reader.used_after_gate >> i & 1) && input->extent >= GEMMGEN_PER_COLUMN)
      ok = report(diagnostics, inputs->entries[i].key->at,
                  "'%s' is used both before the gate, with N columns, and after it, with N/2",
                  input->name);
  }
  return ok;
}

static bool ops_pass(const gemmgen_epilogue *epilogue, bool (*test)(const int *ops, int count)) {
  int ops[GEMMGEN_MAX_STEPS] = {0};
  for (int i = 0; i < epilogue->step_count; i++)
    ops[i] = epilogue->steps[i].op;
  return test(ops, epilogue->step_count);
}

bool may_run_in_place(const gemmgen_epilogue *epilogue) {
  return !epilogue->input_count && ops_pass(epilogue, gemmgen_run_in_place);
}

bool steps_take_turns(const gemmgen_epilogue *epilogue) {
  return ops_pass(epilogue, gemmgen_take_turns);
}
