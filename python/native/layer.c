#include "python/native/layer.h"

#include "gemmgen/steps.h"
#include "gemmgen/types.h"
#include "python/native/operators.h"

gemmgen_problem read_input(Call *call, const Tensor *input, uint64_t flags) {
  if (!input->rank)
    fail(call, "ValueError", "the input has no dimensions");
  if (!gemmgen_is_plain_float(input->dtype))
    fail(call, "TypeError", "a layer takes neither FP8 nor integers");
  if (has_failed(call))
    return (gemmgen_problem){0};
  gemmgen_problem problem =
      gemmgen_make_problem(input->dtype, rows_of(input), 0, columns_of(input), NULL, NULL, NULL);
  problem.a = describe(call, input, TURNABLE);
  problem.flags = flags;
  return problem;
}

Layer read_layer(Call *call, gemmgen_problem shared, const Tensor *weight, bool by_rows,
                 const Tensor *bias) {
  Layer layer = {.problem = shared};
  if (has_failed(call))
    return layer;
  if (weight->rank != 2 || weight->sizes[!by_rows] != shared.k)
    fail(call, "ValueError", "the input and %s cannot be multiplied", weight->name);
  else if (bias->handle && (bias->rank != 1 || bias->sizes[0] != weight->sizes[by_rows]))
    fail(call, "ValueError", "%s must have one value for each column", bias->name);
  if (has_failed(call))
    return layer;
  layer.problem.n = weight->sizes[by_rows];
  layer.problem.b = by_rows ? describe(call, weight, TURNABLE | COLUMNS_FIRST)
                            : transposed(describe(call, weight, TURNABLE));
  layer.problem.flags = flags_for(shared.flags, layer.problem.b, weight);
  if (bias->handle)
    layer.bias = describe(call, bias, 0);
  layer.bias.ld = 0; /* So that it can be widened. */
  return layer;
}

int take_activation(Call *call) {
  const int code = (int)take_integer(call);
  const gemmgen_op_info *op = gemmgen_op_lookup(code);
  if (!code || (op && !op->param_count && !op->input))
    return code;
  fail(call, "ValueError", "%d is no activation", code);
  return 0;
}

const int64_t *output_sizes(const Tensor *input, int64_t columns, int64_t sizes[MAX_RANK]) {
  for (int64_t i = 0; i < input->rank; i++)
    sizes[i] = i == input->rank - 1 ? columns : input->sizes[i];
  return sizes;
}

void launch_layer(Call *call, const Layer *layer, int activation, const gemmgen_tensor *residual,
                  gemmgen_tensor d) {
  gemmgen_step steps[3];
  gemmgen_problem problem = layer->problem;
  if (layer->bias.dtype)
    steps[problem.step_count++] = (gemmgen_step){.op = GEMMGEN_BIAS, .input = layer->bias};
  if (activation)
    steps[problem.step_count++] = (gemmgen_step){.op = activation};
  if (residual)
    steps[problem.step_count++] = (gemmgen_step){.op = GEMMGEN_RESIDUAL, .input = *residual};
  problem.steps = steps;
  problem.d = d;
  launch(call, &problem, NULL);
}

static bool have_one_shape(const Tensor *left, const Tensor *right) {
  bool same = left->rank == right->rank;
  for (int64_t i = 0; same && i < left->rank; i++)
    same = left->sizes[i] == right->sizes[i];
  return same;
}

void linear_operator(uint64_t *stack, uint64_t input_count, uint64_t output_count) {
  (void)input_count, (void)output_count;
  Call call;
  begin_call(&call, stack);
  const Tensor input = take_tensor(&call, "the input"), weight = take_tensor(&call, "the weight"),
               bias = take_optional(&call, "the bias"),
               residual = take_optional(&call, "the residual");
  const int activation = take_activation(&call);
  const bool by_rows = take_integer(&call) & 1; /* Only the lowest byte of a bool is set. */
  const gemmgen_problem shared = read_input(&call, &input, (uint64_t)take_integer(&call));
  const Layer layer = read_layer(&call, shared, &weight, by_rows, &bias);
  const int halves = activation && gemmgen_op_lookup(activation)->gate ? 2 : 1;
  const int64_t columns = layer.problem.n / halves;
  if (layer.problem.n % halves)
    fail(&call, "ValueError", "a gate needs an even number of columns");
  int64_t sizes[MAX_RANK];
  const Tensor d = new_tensor(&call, input.dtype, input.rank, output_sizes(&input, columns, sizes));
  if (residual.handle && !have_one_shape(&residual, &d))
    fail(&call, "ValueError", "the residual must have the output's shape");
  const gemmgen_tensor added =
      residual.handle && !has_failed(&call) ? describe(&call, &residual, 0) : (gemmgen_tensor){0};
  launch_layer(&call, &layer, activation, residual.handle ? &added : NULL,
               (gemmgen_tensor){.data = d.data, .dtype = d.dtype});
  end_call(&call, &d, 1);
}
