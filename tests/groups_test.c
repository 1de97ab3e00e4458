/* Groups and expert layers, on data with one right answer. The tester covers each kernel. */
#include "tests/by_hand.h"

static Case in_groups(int dtype, int grouping, int64_t groups, int64_t m, int64_t n, int64_t k) {
  Case test = packed(dtype, m, n, k);
  test.out_dtype = test.input_dtype = GEMMGEN_F32;
  test.grouping = grouping;
  test.batch = groups;
  test.sizes = SIZES_EVEN;
  return test;
}

static Operands *with_ones(Case test) {
  Operands *operands = operands_for(test);
  for (int i = 0; i < TENSOR_ENDS; i++)
    if (i != TENSOR_D && operands->tensors[i].memory)
      fill(&operands->tensors[i], NULL, 1);
  return operands;
}

static void *on_machine(const void *values, size_t bytes) {
  void *memory = machine->allocate(bytes);
  machine->copy(memory, values, bytes);
  return memory;
}

TEST(a_tile_stays_inside_its_groups_n_and_k) {
  Case test = in_groups(GEMMGEN_E4M3, GEMMGEN_GROUPED_ROWS, 2, 3, 72, 80);
  test.strides = STRIDES_WIDE;
  Operands *operands = with_ones(test);
  Tensor second = operands->tensors[TENSOR_B];
  second.view = part_of_view(second.view, 1, (Span){0, 80}, (Span){0, 72});
  fill(&second, NULL, 2);
  run(NULL, operands);
  const View d = on_host(&operands->tensors[TENSOR_D]);
  for (int i = 0; i < 6 * 72; i++)
    assert_float_equal(view_at(&d, 0, i / 72, i % 72), i < 3 * 72 ? 80 : 160, 0);
  assert_true(isnan(view_at(&d, 0, 0, 72)) && isnan(view_at(&d, 0, 6, 0)));
}

static float a_quarter_then_three(int64_t row, int64_t column __attribute__((unused))) {
  return row ? 0.75F : 0.25F;
}

TEST(a_rows_weight_reaches_its_bias) {
  Case test = in_groups(GEMMGEN_BF16, GEMMGEN_GROUPED_ROWS, 2, 1, 16, 16);
  add_step(&test.epilogue, GEMMGEN_BIAS);
  add_step(&test.epilogue, GEMMGEN_SCALE_ROWS);
  Operands *operands = with_ones(test);
  fill(&operands->tensors[TENSOR_STEPS], NULL, 4);
  fill(&operands->tensors[TENSOR_STEPS + 1], a_quarter_then_three, 0);
  run(NULL, operands);
  const View d = on_host(&operands->tensors[TENSOR_D]);
  assert_float_equal(view_at(&d, 0, 0, 15), 5, 0);
  assert_float_equal(view_at(&d, 0, 1, 15), 15, 0);
}

TEST(an_empty_run_of_k_leaves_beta_times_c) {
  Case test = in_groups(GEMMGEN_BF16, GEMMGEN_GROUPED_K, 3, 16, 16, 4);
  test.a_layout = GEMMGEN_COL_MAJOR;
  test.b_layout = GEMMGEN_ROW_MAJOR;
  test.beta = 3;
  Operands *operands = with_ones(test);
  operands->problem.groups.ends = on_machine((const int32_t[]){4, 4, 8}, 3 * sizeof(int32_t));
  run(NULL, operands);
  const View d = on_host(&operands->tensors[TENSOR_D]);
  for (int group = 0; group < 3; group++)
    assert_float_equal(view_at(&d, group, 15, 15), group == 1 ? 3 : 7, 0);
}

static void expect_refusal(gemmgen_status status, const char *words) {
  assert_int_not_equal(status, GEMMGEN_OK);
  assert_contains(gemmgen_last_error(), words);
}

TEST(a_mistake_in_the_groups_is_named) {
  const gemmgen_problem sound =
      with_ones(in_groups(GEMMGEN_BF16, GEMMGEN_GROUPED_ROWS, 2, 4, 16, 16))->problem;
  gemmgen_problem problem;
#define REFUSED(change, words)                                                                     \
  (problem = sound, change, expect_refusal(gemmgen_gemm(&problem, machine->stream), words))
  REFUSED(problem.groups.grouping = 4, "groups.grouping is 4");
  REFUSED(problem.groups.grouping = 0, "GEMMGEN_UNGROUPED");
  REFUSED(problem.groups.ends = NULL, "groups.ends");
  REFUSED(problem.groups.expected = -1, "groups.expected");
  REFUSED(problem.groups.gather = sound.groups.ends, "groups.gather_rows is 0");
  REFUSED(problem.a.batch_stride = 64, "a.batch_stride is 64");
  REFUSED(problem.d.batch_stride = 64, "d.batch_stride is 64");
  REFUSED(problem.m = 1 << 30, "at most 2^30");
  REFUSED((problem.groups.zero_rest = 1, problem.beta = 1), "groups.zero_rest");
  expect_refusal(gemmgen_launch(gemmgen_kernel_find("fallback_plain"), &sound, machine->stream),
                 "needs groups.grouping 'none', not 'rows'");
}

/* Every weight is 1, so with x at 2 both halves of the gate are 32, and silu(32) is 32. */
static gemmgen_expert_layer layer_of(const Operands *up, const Operands *down) {
  fill(&up->tensors[TENSOR_A], NULL, 2);
  gemmgen_expert_layer layer = {
      sizeof layer,
      {2,
       2,
       2,
       on_machine((const int32_t[]){1, 0, 7, 1}, 16),
       4,
       {on_machine((const float[]){0.25F, 0.75F, 9, 1}, 16), .dtype = GEMMGEN_F32}},
      .hidden = 16,
      .inner = 8,
      .x = up->problem.a,
      .out = down->problem.d,
      .gate_up = up->problem.b,
      .down = down->problem.b,
      .gate.op = GEMMGEN_SWIGLU};
  assert_int_equal(gemmgen_experts_workspace_bytes(&layer, &layer.workspace_bytes), GEMMGEN_OK);
  layer.workspace = (char *)machine->allocate(layer.workspace_bytes + 1) + 1;
  return layer;
}

TEST(a_layer_runs_in_one_call_or_names_its_mistake) {
  Case second = in_groups(GEMMGEN_BF16, GEMMGEN_GROUPED_ROWS, 2, 1, 16, 8);
  second.out_dtype = GEMMGEN_BF16;
  const Operands *down = with_ones(second);
  const gemmgen_expert_layer sound =
      layer_of(with_ones(in_groups(GEMMGEN_BF16, GEMMGEN_GROUPED_ROWS, 2, 1, 16, 16)), down);
  gemmgen_expert_layer layer;
#define LAYER_REFUSED(change, words)                                                               \
  (layer = sound, change, expect_refusal(gemmgen_experts(&layer, machine->stream), words))
  LAYER_REFUSED(layer.size = 8, "layer.size is 8");
  LAYER_REFUSED(layer.workspace_bytes--, "this layer needs");
  LAYER_REFUSED(layer.routing.index_bytes = 2, "routing.index_bytes is 2");
  LAYER_REFUSED(layer.routing.top_k = 0, "routing.top_k 0");
  LAYER_REFUSED(layer.routing.experts = 0, "routing.experts is 0");
  LAYER_REFUSED(layer.x.dtype = GEMMGEN_F32, "x is f32");
  LAYER_REFUSED(layer.down.dtype = GEMMGEN_F16, "down.dtype is f16");
  LAYER_REFUSED(layer.gate_up.batch_stride = 0, "gate_up.batch_stride is 0");
  LAYER_REFUSED(layer.down_scales.kind = GEMMGEN_PER_BLOCK, "down_scales.data");
  LAYER_REFUSED(layer.gate.op = GEMMGEN_RELU, "gate.op is 2");
  LAYER_REFUSED(layer.flags = 1 << 20, "flags");
  assert_int_equal(gemmgen_experts(&sound, machine->stream), GEMMGEN_OK);
  assert_null(machine->finish());
  expect_all(down, 8 * 32 * 32, 0);
}

static ModelRegion region_of(const char *name, const void *base, size_t bytes, bool writable) {
  return (ModelRegion){name, base, (int64_t)bytes, 1, 0, 1, 0, writable, false};
}

/* With odd sizes, slots whose expert is elsewhere, and each way through the launches. */
TEST(a_layer_touches_only_its_own_memory) {
  enum { EXPERTS = 3, TOKENS = 3, HIDDEN = 141, INNER = 11 };
  static const int64_t picks[TOKENS][3] = {{2, 0, 2}, {-1, 3, INT64_MIN}, {0, 1L << 32, 2}};
  static const float experts_here[TOKENS] = {3, 0, 2};
  NEEDS(machine->is_model);
  for (unsigned way = 0; way < 4; way++) {
    const int dtype = way == 3 ? GEMMGEN_E4M3 : GEMMGEN_F16;
    const Operands *tokens = with_ones(packed(GEMMGEN_F16, TOKENS, HIDDEN, HIDDEN)),
                   *up = with_ones(in_groups(dtype, 0, EXPERTS, 1, 2L * INNER, HIDDEN)),
                   *down = with_ones(in_groups(dtype, 0, EXPERTS, 1, HIDDEN, INNER));
    fill(&tokens->tensors[TENSOR_A], NULL, 0.125F);
    gemmgen_expert_layer layer = {
        sizeof layer,
        {TOKENS, 3, EXPERTS, on_machine(picks, sizeof picks), .index_bytes = 8},
        HIDDEN,
        INNER,
        tokens->problem.a,
        tokens->problem.d,
        up->problem.b,
        down->problem.b,
        .gate = {GEMMGEN_SWIGLU, way == 1, .limit = way == 2 ? 99 : 0}};
    assert_int_equal(gemmgen_experts_workspace_bytes(&layer, &layer.workspace_bytes), GEMMGEN_OK);
    layer.workspace = machine->allocate(layer.workspace_bytes);
    const ModelRegion regions[] = {
        tokens->tensors[TENSOR_A].region,
        tokens->tensors[TENSOR_D].region,
        up->tensors[TENSOR_B].region,
        down->tensors[TENSOR_B].region,
        region_of("the picks", layer.routing.index, sizeof picks, false),
        region_of("the workspace", layer.workspace, layer.workspace_bytes, true)};
    machine->set_rules(&(ModelRules){regions, COUNT_OF(regions), .order = way}, machine->gpu.arch);
    if (gemmgen_experts(&layer, machine->stream) != GEMMGEN_OK)
      fail_msg("%s", gemmgen_last_error());
    allow_all_memory(machine);
    const View out = on_host(&tokens->tensors[TENSOR_D]);
    const float each = INNER * (HIDDEN / 8.0F) * (HIDDEN / 8.0F);
    for (int token = 0; token < TOKENS; token++)
      assert_float_equal(view_at(&out, 0, token, HIDDEN - 1), each * experts_here[token], 16);
  }
}

int main(int argc, char **argv) {
  open_machine(argc, argv);
  allow_all_memory(machine);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_tile_stays_inside_its_groups_n_and_k),
      cmocka_unit_test(a_rows_weight_reaches_its_bias),
      cmocka_unit_test(an_empty_run_of_k_leaves_beta_times_c),
      cmocka_unit_test(a_mistake_in_the_groups_is_named),
      cmocka_unit_test(a_layer_runs_in_one_call_or_names_its_mistake),
      cmocka_unit_test(a_layer_touches_only_its_own_memory)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
