#include "python/native/quantised.h"

#include "gemmgen/args.h"
#include "gemmgen/descriptor.h"
#include "python/native/layer.h"
#include "python/native/operators.h"

Quantised take_quantised(Call *call, Tensor codes) {
  Quantised given = {codes, .scales = take_optional(call, "the weight's scales")};
  given.zero_points = take_optional(call, "the weight's zero points");
  given.span = take_integer(call);
  return given;
}

static void expect_part(Call *call, const Tensor *tensor, int dtype, int64_t groups, int64_t rows,
                        int64_t columns) {
  expect_sizes(call, tensor, 2 + (groups > 0), (const int64_t[]){groups, rows, columns} + !groups);
  if (tensor->handle && tensor->dtype != dtype)
    fail(call, "TypeError", "%s must be %s", tensor->name,
         dtype == BYTES ? "uint8" : gemmgen_dtype_name(dtype));
}

static Weights read_bytes(Call *call, const Quantised *given, int64_t groups, int64_t n) {
  expect_part(call, &given->scales, GEMMGEN_F32, groups, 1, n);
  if (has_failed(call))
    return (Weights){0};
  return (Weights){transposed(describe(call, &given->codes, groups ? BATCHED : 0)),
                   .scales = {packed_data(call, &given->scales), GEMMGEN_PER_LINE,
                              .batch_stride = groups ? n : 0}};
}

/* Loading a file may leave a tensor at any address. */
static const void *aligned_data(Call *call, const Tensor *tensor) {
  return (uintptr_t)tensor->data % 16 ? packed_copy(call, tensor, false).data
                                      : packed_data(call, tensor);
}

Weights read_quantised(Call *call, const Quantised *given, int a_dtype, int64_t groups, int64_t n,
                       int64_t k) {
  const bool packed = given->codes.dtype == BYTES;
  const int dtype = !packed                        ? given->codes.dtype
                    : given->scales.dtype == BYTES ? GEMMGEN_MXFP4
                                                   : GEMMGEN_INT4;
  const int64_t length = gemmgen_stored_length(dtype, k);
  if (!given->scales.handle || given->span < 0 || !gemmgen_widens_weights(a_dtype, dtype))
    fail(call, "TypeError", "quantised weights need scales, and an input in bfloat16 or float16");
  expect_part(call, &given->codes, given->codes.dtype, groups, n, length);
  if (!packed || has_failed(call))
    return read_bytes(call, given, groups, n);
  const int64_t spans = given->span ? gemmgen_ceil_div(k, given->span) : 1,
                ld = gemmgen_round_up(n, GEMMGEN_SPAN_COLUMNS);
  expect_part(call, &given->scales, dtype == GEMMGEN_MXFP4 ? BYTES : a_dtype, groups, spans, ld);
  expect_part(call, &given->zero_points, BYTES, groups, spans, ld);
  if (has_failed(call))
    return (Weights){0};
  return (Weights){{aligned_data(call, &given->codes), dtype, GEMMGEN_COL_MAJOR, 0, n * length},
                   .spans = {aligned_data(call, &given->scales),
                             aligned_data(call, &given->zero_points), given->span, ld, spans * ld}};
}

void give_quantised(Call *call, const Quantised *given, gemmgen_problem *problem) {
  const int owned = call->owned_count;
  const Weights weights = read_quantised(call, given, problem->a.dtype, 0, problem->n, problem->k);
  problem->b = weights.b;
  problem->b_scales = weights.scales;
  problem->b_spans = weights.spans;
  if (call->owned_count != owned)
    problem->flags &= ~(uint64_t)GEMMGEN_CONSTANT_WEIGHTS;
}

void quantised_linear_operator(uint64_t *stack, uint64_t input_count, uint64_t output_count) {
  (void)input_count, (void)output_count;
  Call call;
  begin_call(&call, stack);
  const Tensor input = take_tensor(&call, "the input"), bias = take_optional(&call, "the bias");
  const Quantised given = take_quantised(&call, take_tensor(&call, "the weight"));
  Layer layer = {.problem = read_input(&call, &input, (uint64_t)take_integer(&call))};
  layer.problem.n = given.codes.rank ? given.codes.sizes[0] : 0;
  give_quantised(&call, &given, &layer.problem);
  expect_sizes(&call, &bias, 1, &layer.problem.n);
  if (bias.handle && !has_failed(&call))
    layer.bias = describe(&call, &bias, 0);
  int64_t sizes[MAX_RANK];
  const Tensor d =
      new_tensor(&call, input.dtype, input.rank, output_sizes(&input, layer.problem.n, sizes));
  launch_layer(&call, &layer, 0, NULL, (gemmgen_tensor){.data = d.data, .dtype = d.dtype});
  end_call(&call, &d, 1);
}

static void quantise(uint64_t *stack, bool by_blocks) {
  Call call;
  begin_call(&call, stack);
  const Tensor input = take_tensor(&call, "the input");
  if (!input.rank)
    fail(&call, "ValueError", "the input has no dimensions");
  const int dtype = by_blocks ? GEMMGEN_E4M3 : GEMMGEN_I8;
  const int64_t rows = rows_of(&input), columns = input.rank ? columns_of(&input) : 0,
                blocks[] = {gemmgen_ceil_div(columns, GEMMGEN_SCALE_BLOCK), rows};
  int64_t sizes[MAX_RANK];
  const Tensor codes = new_tensor(&call, dtype, input.rank, input.sizes),
               scales = new_tensor(&call, GEMMGEN_F32, by_blocks ? 2 : input.rank,
                                   by_blocks ? blocks : output_sizes(&input, 1, sizes));
  const gemmgen_tensor from = has_failed(&call) ? (gemmgen_tensor){0} : describe(&call, &input, 0),
                       to = {.data = codes.data, .dtype = dtype};
  const Turn turn = begin_turn(&call);
  end_turn(&call, turn,
           has_failed(&call) ? GEMMGEN_OK
                             : (by_blocks ? gemmgen_quantise_blocks : gemmgen_quantise_rows)(
                                   rows, columns, &from, &to, (float *)scales.data, turn.stream));
  end_call(&call, (const Tensor[]){codes, scales}, 2);
}

void quantise_rows_operator(uint64_t *stack, uint64_t input_count, uint64_t output_count) {
  (void)input_count, (void)output_count;
  quantise(stack, false);
}

void quantise_blocks_operator(uint64_t *stack, uint64_t input_count, uint64_t output_count) {
  (void)input_count, (void)output_count;
  quantise(stack, true);
}
