/* The operators for groups and expert layers. The Python functions name a user's mistakes; the
 * checks here only keep a direct call inside its tensors. */
#include "python/native/operators.h"
#include "python/native/quantised.h"

#define EXPECT(call, tensor, ...)                                                                  \
  expect_sizes(call, tensor, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),                   \
               (const int64_t[]){__VA_ARGS__})

static const int32_t *packed_int32(Call *call, const Tensor *tensor) {
  if (tensor->handle && tensor->dtype != INT32)
    fail(call, "TypeError", "%s must be int32", tensor->name);
  return packed_data(call, tensor);
}

static gemmgen_tensor describe_optional(Call *call, const Tensor *tensor) {
  return tensor->handle && !has_failed(call) ? describe(call, tensor, 0) : (gemmgen_tensor){0};
}

/* A row for each group. */
static gemmgen_tensor describe_bias(Call *call, const Tensor *bias) {
  const gemmgen_tensor rows = describe_optional(call, bias);
  return (gemmgen_tensor){rows.data, rows.dtype, GEMMGEN_ROW_MAJOR, 0,
                          rows.ld || !rows.data ? rows.ld : columns_of(bias)};
}

static Tensor multiply_groups(Call *call) {
  const Tensor a = take_tensor(call, "a"), b = take_tensor(call, "b"),
               ends = take_indices(call, "ends"), gather = take_optional_indices(call, "gather"),
               bias = take_optional(call, "bias");
  const int out_dtype = (int)take_integer(call);
  const uint64_t flags = (uint64_t)take_integer(call);
  EXPECT(call, &a, ANY, ANY);
  EXPECT(call, &ends, ANY);
  EXPECT(call, &gather, ANY);
  if (out_dtype < GEMMGEN_F32 || out_dtype > GEMMGEN_E5M2)
    fail(call, "TypeError", "the output has a type that gemmgen does not take");
  if (has_failed(call))
    return (Tensor){0};
  const bool along_k = b.rank == 2;
  const int64_t groups = ends.sizes[0], m = (gather.handle ? gather : a).sizes[0], k = a.sizes[1];
  expect_sizes(call, &b, along_k ? 2 : 3, (const int64_t[]){groups, k, ANY} + along_k);
  if (has_failed(call))
    return (Tensor){0};
  const int64_t n = columns_of(&b);
  EXPECT(call, &bias, groups, n);
  const Tensor d =
      new_tensor(call, out_dtype, 2 + along_k, (const int64_t[]){groups, m, n} + !along_k);
  if (has_failed(call))
    return (Tensor){0};
  const gemmgen_step step = {GEMMGEN_BIAS, .input = describe_bias(call, &bias)};
  gemmgen_problem problem = gemmgen_make_problem(out_dtype, m, n, k, NULL, NULL, d.data);
  problem.batch = groups;
  problem.a = describe(call, &a, along_k ? TURNABLE | COLUMNS_FIRST : 0);
  problem.b = describe(call, &b, along_k ? TURNABLE : BATCHED | TURNABLE | COLUMNS_FIRST);
  problem.d.batch_stride = along_k * m * n;
  problem.steps = &step;
  problem.step_count = bias.handle != NULL;
  problem.flags = flags;
  problem.groups = (gemmgen_groups){along_k ? GEMMGEN_GROUPED_K : GEMMGEN_GROUPED_ROWS,
                                    !along_k && !bias.handle, packed_int32(call, &ends),
                                    packed_int32(call, &gather), .gather_rows = a.sizes[0]};
  launch(call, &problem, NULL);
  return d;
}

void grouped_operator(uint64_t *stack, uint64_t input_count, uint64_t output_count) {
  (void)input_count, (void)output_count;
  Call call;
  begin_call(&call, stack);
  const Tensor d = multiply_groups(&call);
  end_call(&call, &d, 1);
}

static gemmgen_routing read_routing(Call *call, const Tensor *index, const Tensor *weights,
                                    int64_t experts) {
  EXPECT(call, index, ANY, ANY);
  if (has_failed(call))
    return (gemmgen_routing){0};
  EXPECT(call, weights, index->sizes[0], index->sizes[1]);
  return (gemmgen_routing){index->sizes[0],
                           index->sizes[1],
                           experts,
                           packed_data(call, index),
                           index->dtype == INT64 ? 8 : 4,
                           describe_optional(call, weights)};
}

void sort_operator(uint64_t *stack, uint64_t input_count, uint64_t output_count) {
  (void)input_count, (void)output_count;
  Call call;
  begin_call(&call, stack);
  const Tensor index = take_indices(&call, "index");
  const int64_t experts = take_integer(&call);
  const gemmgen_routing routing = read_routing(&call, &index, &(Tensor){0}, experts);
  const Tensor ends = new_tensor(&call, INT32, 1, &experts),
               tokens =
                   new_tensor(&call, INT32, 1, (const int64_t[]){routing.tokens * routing.top_k}),
               rows = new_tensor(&call, INT32, 2, index.sizes);
  const gemmgen_sorted sorted = {(int32_t *)ends.data, (int32_t *)tokens.data,
                                 (int32_t *)rows.data};
  const Turn turn = begin_turn(&call);
  end_turn(&call, turn,
           has_failed(&call) ? GEMMGEN_OK : gemmgen_sort_by_expert(&routing, &sorted, turn.stream));
  end_call(&call, (const Tensor[]){ends, tokens, rows}, 3);
}

static Tensor combine(Call *call) {
  const Tensor rows = take_tensor(call, "rows"), row_of_slot = take_indices(call, "row_of_slot");
  const gemmgen_routing routing = read_routing(call, &row_of_slot, &(Tensor){0}, 1);
  EXPECT(call, &rows, routing.tokens * routing.top_k, ANY);
  if (has_failed(call))
    return (Tensor){0};
  const int32_t *places = packed_int32(call, &row_of_slot);
  const int64_t columns = columns_of(&rows);
  const Tensor out = new_tensor(call, rows.dtype, 2, (const int64_t[]){routing.tokens, columns});
  const gemmgen_tensor from = describe_optional(call, &rows), to = describe_optional(call, &out);
  const Turn turn = begin_turn(call);
  end_turn(call, turn,
           has_failed(call) ? GEMMGEN_OK
                            : gemmgen_combine(&routing, places, columns, &from, &to, turn.stream));
  return out;
}

void combine_operator(uint64_t *stack, uint64_t input_count, uint64_t output_count) {
  (void)input_count, (void)output_count;
  Call call;
  begin_call(&call, stack);
  const Tensor out = combine(&call);
  end_call(&call, &out, 1);
}

/* As a checkpoint has them: [experts, N, K], and a scale for each 128 x 128. Or else quantised. */
typedef struct Projection {
  Tensor matrix, bias, scale;
  Quantised quantised;
} Projection;

static Projection take_weights(Call *call, const char *name, const char *bias, const char *scale) {
  Projection weights = {.matrix = take_tensor(call, name)};
  weights.bias = take_optional(call, bias);
  weights.scale = take_optional(call, scale);
  weights.quantised = take_quantised(call, weights.matrix);
  EXPECT(call, &weights.matrix, ANY, ANY, ANY);
  return weights;
}

static Weights read_weights(Call *call, const Projection *weights, int dtype,
                            const int64_t sizes[3], gemmgen_tensor *bias) {
  const Tensor *scale = &weights->scale;
  expect_sizes(call, &weights->bias, 2, sizes);
  *bias = describe_bias(call, &weights->bias);
  if (weights->quantised.scales.handle)
    return read_quantised(call, &weights->quantised, dtype, sizes[0], sizes[1], sizes[2]);
  expect_sizes(call, &weights->matrix, 3, sizes);
  EXPECT(call, scale, sizes[0], (sizes[1] + 127) / 128, (sizes[2] + 127) / 128);
  if (scale->handle && scale->dtype != GEMMGEN_F32)
    fail(call, "TypeError", "%s must be float32", scale->name);
  if (has_failed(call))
    return (Weights){0};
  Weights read = {.b = transposed(describe(call, &weights->matrix, BATCHED | TURNABLE))};
  if (scale->handle)
    read.scales = (gemmgen_scales){packed_data(call, scale), GEMMGEN_PER_BLOCK,
                                   .batch_stride = scale->sizes[1] * scale->sizes[2]};
  return read;
}

static gemmgen_status run_layer(Call *call, gemmgen_expert_layer *layer, gemmgen_stream stream) {
  const gemmgen_status status = gemmgen_experts_workspace_bytes(layer, &layer->workspace_bytes);
  if (status != GEMMGEN_OK)
    return status;
  layer->workspace = new_memory(call, layer->workspace_bytes);
  return has_failed(call) ? GEMMGEN_OK : gemmgen_experts(layer, stream);
}

static Tensor run_experts(Call *call) {
  const Tensor x = take_tensor(call, "x");
  const Projection up = take_weights(call, "gate_up", "gate_up_bias", "gate_up_scale"),
                   down = take_weights(call, "down", "down_bias", "down_scale");
  const Tensor index = take_indices(call, "top_k_index"),
               weights = take_tensor(call, "top_k_weights");
  gemmgen_expert_layer layer = {.size = sizeof layer};
  layer.gate.op = (int32_t)take_integer(call);
  layer.gate.interleaved = (int32_t)take_integer(call);
  layer.gate.limit = (float)take_number(call);
  layer.gate.slope = (float)take_number(call);
  layer.gate.offset = (float)take_number(call);
  layer.flags = (uint64_t)take_integer(call);
  if (has_failed(call))
    return (Tensor){0};
  const int64_t experts = down.matrix.sizes[0], hidden = layer.hidden = down.matrix.sizes[1],
                inner = layer.inner = up.matrix.sizes[1] / 2;
  layer.routing = read_routing(call, &index, &weights, experts);
  EXPECT(call, &x, layer.routing.tokens, hidden);
  const Weights first =
                    read_weights(call, &up, x.dtype, (const int64_t[]){experts, 2 * inner, hidden},
                                 &layer.gate_up_bias),
                second = read_weights(call, &down, x.dtype,
                                      (const int64_t[]){experts, hidden, inner}, &layer.down_bias);
  layer.gate_up = first.b, layer.gate_up_scales = first.scales, layer.gate_up_spans = first.spans;
  layer.down = second.b, layer.down_scales = second.scales, layer.down_spans = second.spans;
  const Tensor out = new_tensor(call, x.dtype, 2, x.sizes);
  layer.x = describe_optional(call, &x);
  layer.out = describe_optional(call, &out);
  const Turn turn = begin_turn(call);
  end_turn(call, turn, has_failed(call) ? GEMMGEN_OK : run_layer(call, &layer, turn.stream));
  return out;
}

void experts_operator(uint64_t *stack, uint64_t input_count, uint64_t output_count) {
  (void)input_count, (void)output_count;
  Call call;
  begin_call(&call, stack);
  const Tensor out = run_experts(&call);
  end_call(&call, &out, 1);
}
