/* Quantised weights and INT8, on data with one right answer. */
#include "tests/by_hand.h"

static Case with_weights(int a_dtype, int b_dtype, int64_t m, int64_t n, int64_t k) {
  Case test = packed(a_dtype, m, n, k);
  test.b_dtype = b_dtype;
  test.out_dtype = test.input_dtype = GEMMGEN_F32;
  return test;
}

static void set_bytes(const Tensor *tensor, int value) {
  machine->copy(tensor->memory,
                memset(arena_alloc(&test_arena, tensor->bytes), value, tensor->bytes),
                tensor->bytes);
}

/* The library's choice, the fallback, and a kernel of each family for such weights. */
static void all_give(Operands *operands, const char *weights, float value) {
  static const char *const tiles[] = {"portable_plain", "128x128"};
  int found = 0;
  gives(NULL, operands, value);
  gives(gemmgen_kernel_find("scaled_fallback_plain"), operands, value);
  for (int i = 0; i < COUNT_OF(tiles); i++) {
    gemmgen_kernel *kernel =
        gemmgen_kernel_find(arena_printf(&test_arena, "quantised_%s_%s", tiles[i], weights));
    found += kernel != NULL;
    if (kernel && (!i || machine->gpu.arch == 90))
      gives(kernel, operands, value);
  }
  assert_int_equal(found, 2);
}

static float counting_spans(int64_t span, int64_t column __attribute__((unused))) {
  return (float)span + 1;
}

TEST(each_span_has_its_own_scale) {
  static const int sums[][2] = {{32, 4352}, {64, 2304}, {128, 1280}, {256, 768}, {0, 512}};
  for (int i = 0; i < COUNT_OF(sums); i++) {
    Case test = with_weights(GEMMGEN_BF16, GEMMGEN_INT4, 3, 40, 512);
    test.span = sums[i][0];
    Operands *operands = operands_for(test);
    fill(&operands->tensors[TENSOR_A], NULL, 1);
    set_bytes(&operands->tensors[TENSOR_B], 0x99);
    fill(&operands->tensors[TENSOR_SPAN_SCALES], counting_spans, 0);
    all_give(operands, "bf16_int4", (float)sums[i][1]);
  }
}

TEST(a_zero_point_of_0_does_not_wrap) {
  for (int dtype = GEMMGEN_F16; dtype <= GEMMGEN_BF16; dtype++) {
    Case test = with_weights(dtype, GEMMGEN_INT4, 2, 16, 128);
    test.span = 128;
    test.zero_points = true;
    Operands *operands = operands_for(test);
    fill(&operands->tensors[TENSOR_A], NULL, 1);
    fill(&operands->tensors[TENSOR_SPAN_SCALES], NULL, 1);
    set_bytes(&operands->tensors[TENSOR_B], 0x11);
    set_bytes(&operands->tensors[TENSOR_ZERO_POINTS], 0);
    all_give(operands, dtype == GEMMGEN_F16 ? "f16_int4" : "bf16_int4", 128);
  }
}

TEST(a_sum_beyond_fp16_is_scaled_before_it_is_rounded) {
  Case test = with_weights(GEMMGEN_F16, GEMMGEN_I8, 2, 16, 128);
  test.out_dtype = GEMMGEN_F16;
  test.b_scales = GEMMGEN_PER_LINE;
  Operands *operands = operands_for(test);
  fill(&operands->tensors[TENSOR_A], NULL, 8);
  set_bytes(&operands->tensors[TENSOR_B], 127);
  fill(&operands->tensors[TENSOR_B_SCALES], NULL, 1.0F / 128);
  all_give(operands, "f16_i8", 1016);
  gemmgen_kernel *tall = gemmgen_kernel_find("quantised_192x128_f16_i8");
  assert_non_null(tall);
  if (machine->gpu.arch == 90)
    gives(tall, operands, 1016);
}

static float identity(int64_t row, int64_t column) { return row == column ? 1.0F : 0.0F; }

TEST(every_e2m1_code_is_read_as_its_value_under_any_scale) {
  static const float values[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
  static const int scales[] = {127, 0, 1, 128, 129, 200, 252};
  static const char *const names[] = {"quantised_decode_8x32_bf16_mxfp4", "scaled_fallback_plain",
                                      "quantised_64x128_bf16_mxfp4"};
  Case test = with_weights(GEMMGEN_BF16, GEMMGEN_MXFP4, 16, 1, 16);
  test.span = 32;
  Operands *operands = operands_for(test);
  unsigned char column[16] = {0};
  for (int k = 0; k < 16; k++)
    column[gemmgen_packed_place(k) / 2] |= (unsigned char)(k << gemmgen_packed_place(k) % 2 * 4);
  machine->copy(operands->tensors[TENSOR_B].view.data, column, sizeof column);
  fill(&operands->tensors[TENSOR_A], identity, 0);
  for (int i = 0; i < COUNT_OF(scales) * (2 + (machine->gpu.arch == 90)); i++) {
    const int scale = scales[i % COUNT_OF(scales)];
    gemmgen_kernel *kernel = gemmgen_kernel_find(names[i / COUNT_OF(scales)]);
    assert_non_null(kernel);
    set_bytes(&operands->tensors[TENSOR_SPAN_SCALES], scale);
    run(kernel, operands);
    const View d = on_host(&operands->tensors[TENSOR_D]);
    for (int k = 0; k < 16; k++)
      if (view_at(&d, 0, k, 0) != ldexpf(k < 8 ? values[k] : -values[k - 8], scale - 127))
        fail_msg("%s reads code %d under the scale %d as %g", gemmgen_kernel_name(kernel), k, scale,
                 view_at(&d, 0, k, 0));
  }
}

static Case integers(int64_t m, int64_t n, int64_t k) {
  Case test = packed(GEMMGEN_I8, m, n, k);
  test.out_dtype = GEMMGEN_I32;
  return test;
}

static void fill_integers(const Tensor *tensor, int by_row, int by_column, int offset) {
  const View view = on_host(tensor);
  for (int64_t i = 0; i < view.rows * view.columns; i++)
    *view_address(&view, 0, i / view.columns, i % view.columns) =
        (char)(i / view.columns * by_row + i % view.columns * by_column + offset);
  machine->copy(tensor->memory, view.data - (tensor->view.data - tensor->memory), tensor->bytes);
}

static int32_t sum_at(const View *d, int64_t row, int64_t column) {
  return *(const int32_t *)view_address(d, 0, row, column);
}

TEST(int8_is_exact_in_every_layout_and_at_small_m) {
  static const int rows[] = {1, 8, 17};
  for (int turn = 0; turn < 4 * COUNT_OF(rows); turn++) {
    Case test = integers(rows[turn / 4], 16, 16);
    test.a_layout = turn % 2;
    test.b_layout = turn / 2 % 2;
    Operands *operands = operands_for(test);
    fill_integers(&operands->tensors[TENSOR_A], 1, 0, -8);
    fill_integers(&operands->tensors[TENSOR_B], 0, 1, 0);
    run(NULL, operands);
    const View d = on_host(&operands->tensors[TENSOR_D]);
    for (int i = 0; i < test.m * 16; i++)
      assert_true(sum_at(&d, i / 16, i % 16) == 16 * (i / 16 - 8) * (i % 16));
  }
}

TEST(an_integer_sum_never_passes_through_fp32) {
  static const char *const names[] = {"int8_16x32", "int8_64x64_plain", "int8_fallback_plain",
                                      "int8_128x256_i32"};
  Case test = integers(1, 1, 1041);
  test.strides = STRIDES_ALIGNED;
  for (int i = -1; i < COUNT_OF(names) - (machine->gpu.arch != 90); i++) {
    Operands *operands = operands_for(test);
    set_bytes(&operands->tensors[TENSOR_A], 127);
    set_bytes(&operands->tensors[TENSOR_B], 127);
    assert_true(i < 0 || gemmgen_kernel_find(names[i]));
    run(i < 0 ? NULL : gemmgen_kernel_find(names[i]), operands);
    const View d = on_host(&operands->tensors[TENSOR_D]);
    assert_int_equal(sum_at(&d, 0, 0), 16790289);
  }
}

TEST(sums_beyond_32_bits_do_not_wrap) {
  Case test = integers(1, 1, 1 << 18);
  test.out_dtype = GEMMGEN_F32;
  Operands *operands = operands_for(test);
  set_bytes(&operands->tensors[TENSOR_A], 0x80);
  set_bytes(&operands->tensors[TENSOR_B], 0x80);
  gives(NULL, operands, 0x1p32F);
}

static float rows_to_round(int64_t row, int64_t column) {
  return row == 1 ? 0 : ldexpf(column ? (float)(column % 200 - 100) / 2 : -127, (int)row);
}

TEST(rows_are_rounded_to_even_under_their_largest_magnitude) {
  enum { ROWS = 3, COLUMNS = 701 };
  Operands *from = operands_for(packed(GEMMGEN_BF16, ROWS, 1, COLUMNS)),
           *to = operands_for(integers(ROWS, 1, COLUMNS));
  fill(&from->tensors[TENSOR_A], rows_to_round, 0);
  float scales[ROWS], *on_device = machine->allocate(sizeof scales);
  assert_int_equal(gemmgen_quantise_rows(ROWS, COLUMNS, &from->problem.a, &to->problem.a, on_device,
                                         machine->stream),
                   GEMMGEN_OK);
  assert_null(machine->finish());
  machine->copy(scales, on_device, sizeof scales);
  assert_true(scales[0] == 1 && isfinite(scales[1]) && scales[2] == 4);
  const View codes = on_host(&to->tensors[TENSOR_A]);
  for (int i = 0; i < ROWS * COLUMNS; i++)
    assert_true(view_at(&codes, 0, i / COLUMNS, i % COLUMNS) ==
                (i / COLUMNS == 1 ? 0 : rintf(rows_to_round(0, i % COLUMNS))));
}

#define assert_refused(sound, change, part)                                                        \
  do {                                                                                             \
    gemmgen_problem p = (sound);                                                                   \
    p.change;                                                                                      \
    assert_int_equal(gemmgen_gemm(&p, machine->stream), GEMMGEN_INVALID_ARGUMENT);                 \
    assert_contains(gemmgen_last_error(), part);                                                   \
  } while (0)

TEST(an_unsound_problem_is_refused_with_its_cause) {
  Case test = with_weights(GEMMGEN_BF16, GEMMGEN_INT4, 4, 32, 256);
  test.span = 64;
  const gemmgen_problem int4 = operands_for(test)->problem,
                        int8 = operands_for(integers(4, 32, 64))->problem;
  assert_refused(int4, b_spans.scales = NULL, "needs scales");
  assert_refused(int4, b_spans.zero_points = (const uint8_t *)p.b_spans.scales + 8, "aligned");
  assert_refused(int4, b_spans.length = 48, "power of two");
  assert_refused(int4, b_spans.length = 16, "from 32");
  assert_refused(int4, b_spans.ld = 16, "a row has 32 scales");
  assert_refused(int4, b.layout = GEMMGEN_ROW_MAJOR, "column-major");
  assert_refused(int4, b.ld = 112, "b.ld");
  assert_refused(int4, b.dtype = GEMMGEN_MXFP4, "that of mxfp4 is 32");
  assert_refused(int4, a.dtype = GEMMGEN_F32, "need an A in bf16 or f16");
  assert_refused(int4, d.dtype = GEMMGEN_I32, "needs A and B in i8");
  assert_refused(int8, b.dtype = GEMMGEN_E4M3, "needs a B in i8");
  assert_refused(int8, alpha = 2, "bare sums");
  assert_refused(int8, b_spans = int4.b_spans, "not packed");
}

int main(int argc, char **argv) {
  open_machine(argc, argv);
  allow_all_memory(machine);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_span_has_its_own_scale),
      cmocka_unit_test(a_zero_point_of_0_does_not_wrap),
      cmocka_unit_test(a_sum_beyond_fp16_is_scaled_before_it_is_rounded),
      cmocka_unit_test(every_e2m1_code_is_read_as_its_value_under_any_scale),
      cmocka_unit_test(int8_is_exact_in_every_layout_and_at_small_m),
      cmocka_unit_test(an_integer_sum_never_passes_through_fp32),
      cmocka_unit_test(sums_beyond_32_bits_do_not_wrap),
      cmocka_unit_test(rows_are_rounded_to_even_under_their_largest_magnitude),
      cmocka_unit_test(an_unsound_problem_is_refused_with_its_cause)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
