/* gemmgen::_gemm, which takes all that the library does. Its tensors are [batch, rows, columns]. */
#include "gemmgen/args.h"
#include "gemmgen/descriptor.h"
#include "python/native/operators.h"
#include "python/native/quantised.h"

#include <inttypes.h>

enum { MAX_TENSORS = GEMMGEN_MAX_STEPS + GEMMGEN_MAX_INPUTS, AFTER_GATE = 8 };

typedef struct Arguments {
  Tensor a, b, a_scale, b_scale, out_scale;
  uint64_t ops;     /* A byte for each step. */
  uint64_t extents; /* Four bits for each input: its gemmgen_extent, and AFTER_GATE. */
  int out_dtype;
  float alpha;
  uint64_t flags;
  gemmgen_kernel *const *kernels;
  Tensor inputs[MAX_TENSORS]; /* The steps' own, then those of `expr`. */
  float params[GEMMGEN_MAX_STEPS][2];
  Quantised quantised; /* If it has scales, b is its codes. */
} Arguments;

static void take_arguments(Call *call, Arguments *given) {
  given->a = take_tensor(call, "a");
  given->b = take_tensor(call, "b");
  given->a_scale = take_optional(call, "the first operand's scale");
  given->b_scale = take_optional(call, "the second operand's scale");
  given->out_scale = take_optional(call, "out_scale");
  given->ops = (uint64_t)take_integer(call);
  given->extents = (uint64_t)take_integer(call);
  given->out_dtype = (int)take_integer(call);
  given->alpha = (float)take_number(call);
  given->flags = (uint64_t)take_integer(call);
  given->kernels = take_pointer(call);
  for (int i = 0; i < MAX_TENSORS; i++)
    given->inputs[i] = take_optional(call, "an epilogue's input");
  for (int i = 0; i < 2 * GEMMGEN_MAX_STEPS; i++)
    given->params[i / 2][i % 2] = (float)take_number(call);
  given->quantised = take_quantised(call, given->b);
}

static gemmgen_tensor read_matrix(Call *call, const Tensor *tensor, int64_t batch, int64_t rows,
                                  int64_t columns, int how) {
  if (has_failed(call))
    return (gemmgen_tensor){0};
  if (tensor->rank == 3 && tensor->sizes[0] == batch && tensor->sizes[1] == rows &&
      tensor->sizes[2] == columns)
    return describe(call, tensor, how | BATCHED);
  fail(call, "ValueError", "%s must have the shape (%" PRId64 ", %" PRId64 ", %" PRId64 ")",
       tensor->name, batch, rows, columns);
  return (gemmgen_tensor){0};
}

static bool is_single(const Tensor *tensor) {
  return !tensor->rank || rows_of(tensor) * columns_of(tensor) == 1;
}

/* The tensor is [lines or groups of lines, blocks of K], and its shape tells its kind. */
static gemmgen_scales read_scales(Call *call, const Tensor *tensor, int64_t lines, int64_t k,
                                  int lines_in_block) {
  if (!tensor->handle || has_failed(call))
    return (gemmgen_scales){0};
  if (tensor->dtype != GEMMGEN_F32)
    fail(call, "TypeError", "%s must be float32, bfloat16 or float16", tensor->name);
  if (is_single(tensor))
    return (gemmgen_scales){.data = (const float *)tensor->data, .kind = GEMMGEN_PER_TENSOR};
  const int64_t rows = rows_of(tensor), columns = columns_of(tensor),
                groups = gemmgen_ceil_div(lines, lines_in_block),
                blocks = gemmgen_ceil_div(k, GEMMGEN_SCALE_BLOCK);
  const bool by_lines = rows == lines && columns == 1;
  if (tensor->rank != 2 || !(by_lines || (rows == groups && columns == blocks))) {
    fail(call, "ValueError",
         "%s needs 1 scale, %" PRId64 " (one for each line), or %" PRId64 " x %" PRId64
         " (for blocks of %d x 128); it has %" PRId64 " x %" PRId64,
         tensor->name, lines, groups, blocks, lines_in_block, rows, columns);
    return (gemmgen_scales){0};
  }
  /* To the library, two strides of 0 mean packed. */
  const Tensor usable =
      (by_lines ? tensor->strides[0] == 1 : tensor->strides[0] || tensor->strides[1])
          ? *tensor
          : packed_copy(call, tensor, false);
  const float *data = (const float *)usable.data;
  return by_lines || !usable.handle
             ? (gemmgen_scales){.data = data, .kind = GEMMGEN_PER_LINE}
             : (gemmgen_scales){data, GEMMGEN_PER_BLOCK, usable.strides[0], usable.strides[1], 0};
}

typedef struct Epilogue {
  gemmgen_step steps[GEMMGEN_MAX_STEPS];
  gemmgen_tensor inputs[MAX_TENSORS];
} Epilogue;

/* Returns D's columns. The library cannot see sizes, so a named step's input is held to its own. */
static int64_t read_epilogue(Call *call, const Arguments *given, Epilogue *epilogue,
                             gemmgen_problem *problem) {
  int64_t columns = problem->n;
  int used = 0;
  for (uint64_t ops = given->ops; ops && !has_failed(call); ops >>= 8) {
    const float *params = given->params[problem->step_count];
    gemmgen_step *step = &epilogue->steps[problem->step_count++];
    *step = (gemmgen_step){.op = (int32_t)(ops & 0xFF), .params = {params[0], params[1]}};
    const gemmgen_op_info *op = gemmgen_op_lookup(step->op);
    const gemmgen_extent extent = !op ? GEMMGEN_NO_INPUT : op->output ? op->output : op->input;
    if (!op || (extent && !given->inputs[used].handle))
      fail(call, "ValueError", "step %d is unknown, or lacks its input", problem->step_count);
    else if (op->gate)
      columns = problem->n / 2;
    else if (extent)
      step->input = read_matrix(call, &given->inputs[used++], problem->batch,
                                extent == GEMMGEN_PER_COLUMN ? 1 : problem->m,
                                gemmgen_columns_of(extent, columns), 0);
  }
  for (; used < MAX_TENSORS && given->inputs[used].handle; used++) {
    const uint64_t bits = given->extents >> 4 * used, extent = bits % AFTER_GATE;
    epilogue->inputs[problem->input_count++] =
        read_matrix(call, &given->inputs[used], problem->batch,
                    extent == GEMMGEN_PER_ROW || extent == GEMMGEN_MATRIX ? problem->m : 1,
                    extent < GEMMGEN_PER_COLUMN ? 1
                    : bits & AFTER_GATE         ? columns
                                                : problem->n,
                    0);
  }
  problem->steps = epilogue->steps;
  problem->inputs = epilogue->inputs;
  return columns;
}

static Tensor multiply(Call *call, const Arguments *given) {
  const Tensor *out_scale = &given->out_scale;
  const bool quantised = given->quantised.scales.handle;
  if (given->a.rank != 3 || given->b.rank != 3 - quantised)
    fail(call, "ValueError", "a and b must have 3 dimensions");
  if (given->out_dtype < GEMMGEN_F32 || given->out_dtype > GEMMGEN_I32)
    fail(call, "TypeError", "the output has a type that gemmgen does not take");
  if (out_scale->handle && out_scale->dtype != GEMMGEN_F32)
    fail(call, "TypeError", "out_scale must be float32, bfloat16 or float16");
  if (out_scale->handle && !is_single(out_scale))
    fail(call, "ValueError", "out_scale must have one element");
  if (has_failed(call))
    return (Tensor){0};
  const int64_t batch = given->a.sizes[0], m = given->a.sizes[1], k = given->a.sizes[2],
                n = given->b.sizes[quantised ? 0 : 2];
  Epilogue epilogue;
  gemmgen_problem problem = gemmgen_make_problem(given->out_dtype, m, n, k, NULL, NULL, NULL);
  problem.batch = batch;
  problem.alpha = given->alpha;
  problem.a = read_matrix(call, &given->a, batch, m, k, TURNABLE);
  if (quantised) {
    problem.flags = given->flags;
    give_quantised(call, &given->quantised, &problem);
  } else {
    problem.b = read_matrix(call, &given->b, batch, k, n, TURNABLE | COLUMNS_FIRST);
    problem.flags = flags_for(given->flags, problem.b, &given->b);
    problem.b_scales = read_scales(call, &given->b_scale, n, k, GEMMGEN_SCALE_BLOCK);
  }
  problem.a_scales = read_scales(call, &given->a_scale, m, k, 1);
  problem.d_scale = (const float *)out_scale->data;
  const int64_t columns = read_epilogue(call, given, &epilogue, &problem);
  const Tensor d = new_tensor(call, given->out_dtype, 3, (const int64_t[]){batch, m, columns});
  problem.d = read_matrix(call, &d, batch, m, columns, 0);
  launch(call, &problem, given->kernels);
  return d;
}

void gemm_operator(uint64_t *stack, uint64_t input_count, uint64_t output_count) {
  (void)input_count, (void)output_count;
  Call call;
  Arguments given;
  begin_call(&call, stack);
  take_arguments(&call, &given);
  const Tensor d = multiply(&call, &given);
  end_call(&call, &d, 1);
}
