/* gemmgen::_stacked and _split: two or three layers on one input. Those whose parameters
 * lie back to back in memory share a launch. That is checked at each call, as anything may have
 * moved them. */
#include "gemmgen/types.h"
#include "python/native/layer.h"
#include "python/native/operators.h"

enum { MAX_LAYERS = 3 };

typedef struct Stack {
  Tensor input;
  Layer layers[MAX_LAYERS];
  int count;
  int64_t columns;
} Stack;

static bool follows(gemmgen_tensor earlier, int64_t elements, gemmgen_tensor later) {
  return later.dtype == earlier.dtype &&
         (uintptr_t)later.data - (uintptr_t)earlier.data ==
             (uintptr_t)(earlier.dtype ? elements * gemmgen_dtype_bytes(earlier.dtype) : 0);
}

static bool is_packed(const Layer *layer) {
  return layer->problem.b.layout == GEMMGEN_COL_MAJOR && layer->problem.b.ld == layer->problem.k;
}

static bool adjoins(const Layer *earlier, const Layer *later) {
  const gemmgen_problem *problem = &earlier->problem;
  return is_packed(earlier) && is_packed(later) &&
         follows(problem->b, problem->n * problem->k, later->problem.b) &&
         follows(earlier->bias, problem->n, later->bias);
}

/* Side by side, a run of layers is one wider layer. Apart, it is a batch, so their widths must be
 * equal. */
static void launch_runs(Call *call, const Stack *stack, const Tensor *d, bool apart) {
  const int64_t m = stack->layers->problem.m;
  int64_t offset = 0;
  for (int next = 0; next < stack->count && !has_failed(call);) {
    Layer run = stack->layers[next++];
    gemmgen_problem *problem = &run.problem;
    for (; next < stack->count && adjoins(&stack->layers[next - 1], &stack->layers[next]) &&
           (!apart || stack->layers[next].problem.n == problem->n);
         next++)
      if (apart)
        problem->batch++;
      else
        problem->n += stack->layers[next].problem.n;
    problem->b.batch_stride = problem->n * problem->k;
    run.bias.batch_stride = problem->n;
    launch_layer(call, &run, 0, NULL,
                 (gemmgen_tensor){d->data + offset * gemmgen_dtype_bytes(d->dtype), d->dtype,
                                  GEMMGEN_ROW_MAJOR, apart ? problem->n : stack->columns,
                                  m * problem->n});
    offset += problem->n * (apart ? m * problem->batch : 1);
  }
}

static Tensor new_output(Call *call, const Stack *stack, int64_t columns) {
  int64_t sizes[MAX_RANK];
  return new_tensor(call, stack->input.dtype, stack->input.rank,
                    output_sizes(&stack->input, columns, sizes));
}

static Tensor run_gate(Call *call, const Stack *stack, int gate) {
  const Layer *first = &stack->layers[0], *second = &stack->layers[1];
  if ((gate != GEMMGEN_SWIGLU && gate != GEMMGEN_GEGLU) || stack->count != 2 ||
      first->problem.n != second->problem.n)
    fail(call, "ValueError", "a gate is swiglu or geglu, on two layers of one width");
  const Tensor d = new_output(call, stack, first->problem.n);
  const gemmgen_tensor output = {.data = d.data, .dtype = d.dtype};
  if (adjoins(first, second)) {
    Layer both = *first;
    both.problem.n *= 2;
    launch_layer(call, &both, gate, NULL, output);
    return d;
  }
  const Tensor up = new_output(call, stack, first->problem.n);
  launch_layer(call, first, gate == GEMMGEN_SWIGLU ? GEMMGEN_SILU : GEMMGEN_GELU_TANH, NULL,
               output);
  launch_layer(call, second, 0, NULL, (gemmgen_tensor){.data = up.data, .dtype = up.dtype});
  multiply_in_place(call, &d, &up);
  return d;
}

static void take_stack(Call *call, Stack *stack) {
  Tensor weights[MAX_LAYERS], biases[MAX_LAYERS];
  *stack = (Stack){.input = take_tensor(call, "the input")};
  for (int i = 0; i < MAX_LAYERS; i++) {
    weights[i] = (i < 2 ? take_tensor : take_optional)(call, "a weight");
    biases[i] = take_optional(call, "a bias");
  }
  const gemmgen_problem shared = read_input(call, &stack->input, (uint64_t)take_integer(call));
  stack->count = weights[2].handle ? 3 : 2;
  for (int i = 0; i < stack->count; i++) {
    stack->layers[i] = read_layer(call, shared, &weights[i], false, &biases[i]);
    stack->columns += stack->layers[i].problem.n;
  }
}

void stacked_operator(uint64_t *arguments, uint64_t input_count, uint64_t output_count) {
  (void)input_count;
  Call call;
  Stack stack;
  begin_call(&call, arguments);
  take_stack(&call, &stack);
  const bool split = output_count > 1;
  const int64_t m = stack.layers->problem.m;
  const int gate = split ? 0 : take_activation(&call);
  /* One row side by side is also apart. */
  const bool apart = split && (take_integer(&call) & 1) && m > 1;
  const Tensor d = gate ? run_gate(&call, &stack, gate) : new_output(&call, &stack, stack.columns);
  if (!gate)
    launch_runs(&call, &stack, &d, apart);
  Tensor results[MAX_LAYERS] = {d};
  for (int64_t i = 0, offset = 0; split && i < MAX_LAYERS && !has_failed(&call); i++) {
    int64_t sizes[MAX_RANK];
    const int64_t n = stack.layers[i].problem.n;
    results[i] =
        view(&call, &d, offset, output_sizes(&d, n, sizes), apart || m <= 1 ? NULL : d.strides);
    offset += apart ? m * n : n;
  }
  end_call(&call, results, split ? MAX_LAYERS : 1);
}
