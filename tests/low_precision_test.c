/* FP8, scales, TF32 and the range guard, on data with one right answer. */
#include "tests/by_hand.h"

static Case fp8(int64_t m, int64_t n, int64_t k, int scales) {
  Case test = packed(GEMMGEN_E4M3, m, n, k);
  test.out_dtype = test.input_dtype = GEMMGEN_F32;
  test.a_scales = test.b_scales = scales;
  return test;
}

static const gemmgen_descriptor *chosen(Operands *operands) {
  gemmgen_choice choice = {.size = sizeof choice};
  give_scratch(NULL, &operands->problem);
  assert_int_equal(gemmgen_query(NULL, &operands->problem, &choice), GEMMGEN_OK);
  return gemmgen_kernel_descriptor(choice.kernel);
}

TEST(a_partial_last_scale_block_is_taken) {
  gives(NULL, all_ones(fp8(16, 576, 7168, GEMMGEN_PER_BLOCK)), 7168);
  gives(NULL, all_ones(fp8(3, 130, 129, GEMMGEN_PER_BLOCK)), 129);
}

static float doubling_along_k(int64_t line __attribute__((unused)), int64_t block) {
  return (float)(1 << block);
}

TEST(each_slice_of_k_uses_its_own_scales) {
  static const char *const tiles[] = {"family: decode\ntile: 32x64x128",
                                      "family: wgmma\ntile: 128x128x128"};
  for (int i = 0; i < COUNT_OF(tiles); i++) {
    gemmgen_kernel *kernel = kernel_from(
        arena_printf(&test_arena, "dtype: {a: e4m3, out: f32}\nscales: block\nsplit_k: 2\n%s",
                     tiles[i]),
        NULL, NULL);
    Operands *operands = all_ones(fp8(256, 256, 512, GEMMGEN_PER_BLOCK));
    fill(&operands->tensors[TENSOR_A_SCALES], doubling_along_k, 0);
    fill(&operands->tensors[TENSOR_B_SCALES], doubling_along_k, 0);
    if (kernel)
      gives(kernel, operands, 10880);
  }
}

TEST(packed_block_scales_lie_as_a_checkpoints_do) {
  Operands *operands = all_ones(fp8(1, 256, 256, GEMMGEN_PER_BLOCK));
  float *scales = machine->allocate(4 * sizeof(float));
  machine->copy(scales, (const float[]){1, 2, 10, 20}, 4 * sizeof(float));
  operands->problem.b_scales = (gemmgen_scales){.data = scales, .kind = GEMMGEN_PER_BLOCK};
  run(NULL, operands);
  const View d = on_host(&operands->tensors[TENSOR_D]);
  assert_float_equal(view_at(&d, 0, 0, 127), 3 * 128, 0);
  assert_float_equal(view_at(&d, 0, 0, 128), 30 * 128, 0);
}

static float large_then_ones(int64_t row __attribute__((unused)), int64_t k) {
  return k == 0 ? 256.0F : (float)(k >= 128);
}
static float large_then_ones_down(int64_t k, int64_t column) { return large_then_ones(column, k); }

TEST(promotion_keeps_the_low_bits_that_fast_sums_drop) {
  Operands *operands = all_ones(fp8(64, 64, 4096, GEMMGEN_UNSCALED));
  fill(&operands->tensors[TENSOR_A], large_then_ones, 0);
  fill(&operands->tensors[TENSOR_B], large_then_ones_down, 0);
  gives(NULL, operands, 69504);
  NEEDS(machine->gpu.arch == 90);
  gives(gemmgen_kernel_find("fp8_128x128_line_e4m3_f32"), operands, 69504);
  run(gemmgen_kernel_find("fp8_fast_e4m3_f32"), operands);
  const View d = on_host(&operands->tensors[TENSOR_D]);
  assert_true(view_at(&d, 0, 0, 0) < 69504);
}

/* A spread of magnitudes with every kind of tie, through the output's rounding and back. */
static float awkward(int64_t row, int64_t column) {
  return column == 0 ? INFINITY : ldexpf((float)(column % 2 ? -column : column), (int)row - 26);
}

TEST(fp8_output_rounds_to_nearest_even_and_saturates) {
  for (int dtype = GEMMGEN_E4M3; dtype <= GEMMGEN_E5M2; dtype++) {
    Case test = packed(GEMMGEN_F32, 40, 256, 0);
    test.out_dtype = dtype;
    test.beta = 1;
    test.d_scale = true;
    Operands *operands = all_ones(test);
    fill(&operands->tensors[TENSOR_C], awkward, 0);
    fill(&operands->tensors[TENSOR_D_SCALE], NULL, 2);
    run(NULL, operands);
    const View d = on_host(&operands->tensors[TENSOR_D]);
    assert_float_equal(view_at(&d, 0, 0, 0), (dtype == GEMMGEN_E4M3 ? 448 : 57344), 0);
    for (int i = 0; i < 40 * 256; i++)
      assert_true(view_at(&d, 0, i / 256, i % 256) ==
                  round_to(dtype, 2 * awkward(i / 256, i % 256)));
  }
}

TEST(every_fp8_code_is_read_as_its_value) {
  unsigned char codes[256];
  for (int i = 0; i < 256; i++)
    codes[i] = (unsigned char)i;
  assert_true(decode_fp8(GEMMGEN_E4M3, 0x7E) == 448 && decode_fp8(GEMMGEN_E4M3, 1) == 0x1p-9F &&
              isinf(decode_fp8(GEMMGEN_E5M2, 0x7C)));
  for (int dtype = GEMMGEN_E4M3; dtype <= GEMMGEN_E5M2; dtype++) {
    Case test = fp8(256, 1, 1, GEMMGEN_UNSCALED);
    test.a_dtype = test.b_dtype = dtype;
    Operands *operands = all_ones(test);
    machine->copy(operands->tensors[TENSOR_A].view.data, codes, sizeof codes);
    run(NULL, operands);
    const View d = on_host(&operands->tensors[TENSOR_D]);
    for (int i = 0; i < 256; i++)
      assert_true(isnan(decode_fp8(dtype, i)) ? isnan(view_at(&d, 0, i, 0))
                                              : view_at(&d, 0, i, 0) == decode_fp8(dtype, i));
  }
}

static float huge_and_tiny_rows(int64_t row, int64_t k) {
  return (row % 2 ? 1e-7F : 1e6F) *
         (0.5F + (float)(scramble((uint64_t)(row * 1000 + k)) % 1000) / 999);
}

static Operands *guarded_operands(void) {
  Case test = packed(GEMMGEN_F32, 70, 90, 333);
  test.data = DATA_NORMAL;
  test.compute = GEMMGEN_GUARDED_F16;
  Operands *operands = operands_for(test);
  fill(&operands->tensors[TENSOR_A], huge_and_tiny_rows, 0);
  return operands;
}

TEST(the_guard_keeps_what_a_plain_cast_would_lose) {
  NEEDS(machine->gpu.arch == 90);
  assert_true(isinf(round_to(GEMMGEN_F16, huge_and_tiny_rows(0, 0))));
  Operands *operands = guarded_operands();
  run(gemmgen_kernel_find("guarded_f16_row_col"), operands);
  const View a = on_host(&operands->tensors[TENSOR_A]), b = on_host(&operands->tensors[TENSOR_B]),
             d = on_host(&operands->tensors[TENSOR_D]);
  for (int i = 0; i < 70 * 90; i++) {
    double sum = 0, magnitude = 0;
    for (int k = 0; k < 333; k++) {
      const double product = (double)view_at(&a, 0, i / 90, k) * view_at(&b, 0, k, i % 90);
      sum += product;
      magnitude += fabs(product);
    }
    assert_true(fabs(view_at(&d, 0, i / 90, i % 90) - sum) <= 0x1p-9 * magnitude);
  }
}

TEST(with_nan_or_inf_the_guard_gives_the_plain_kernels_bits) {
  NEEDS(machine->gpu.arch == 90);
  const float irregular[] = {NAN, -INFINITY, 1e30F};
  for (int i = 0; i < 2 * COUNT_OF(irregular); i++) {
    Operands *operands = guarded_operands();
    machine->copy(view_address(&operands->tensors[i % 2 ? TENSOR_B : TENSOR_A].view, 0, 69, 77),
                  &irregular[i % 3], sizeof(float));
    run(gemmgen_kernel_find(i < 3 ? "guarded_f16_row_col" : "split_128x128"), operands);
    const View guarded = on_host(&operands->tensors[TENSOR_D]);
    run(gemmgen_kernel_find("fallback_plain"), operands);
    assert_memory_equal(guarded.data, on_host(&operands->tensors[TENSOR_D]).data,
                        sizeof(float) * 70 * 90);
  }
}

static float spread_over_20_binades(int64_t row, int64_t column) {
  const uint64_t random = scramble((uint64_t)(row * 100000 + column));
  return ldexpf((float)(random >> 40) / (1 << 23) - 1, (int)(random % 21) - 10);
}

static double rms_error(gemmgen_kernel *kernel, Operands *operands) {
  run(kernel, operands);
  const View a = on_host(&operands->tensors[TENSOR_A]), b = on_host(&operands->tensors[TENSOR_B]),
             d = on_host(&operands->tensors[TENSOR_D]);
  double errors = 0, sizes = 0;
  for (int64_t i = 0; i < d.rows * d.columns; i++) {
    const int64_t row = i / d.columns, column = i % d.columns;
    double sum = 0;
    for (int64_t k = 0; k < a.columns; k++)
      sum += (double)view_at(&a, 0, row, k) * view_at(&b, 0, k, column);
    errors += pow(view_at(&d, 0, row, column) - sum, 2);
    sizes += sum * sum;
  }
  return sqrt(errors / sizes);
}

TEST(a_split_product_is_as_accurate_as_fp32_in_every_layout) {
  NEEDS(machine->gpu.arch == 90);
  for (int turn = 0; turn < 8; turn++) {
    Case test = packed(GEMMGEN_F32, 40, 44, turn % 3 ? 4100 : 128);
    test.a_layout = turn % 2;
    test.b_layout = turn / 2 % 2;
    test.data = DATA_NORMAL;
    Operands *operands = operands_for(test);
    for (int side = TENSOR_A; side <= TENSOR_B && turn >= 4; side++)
      fill(&operands->tensors[side], spread_over_20_binades, 0);
    assert_true(rms_error(gemmgen_kernel_find("split_128x64"), operands) <=
                1.5 * rms_error(gemmgen_kernel_find("fallback_plain"), operands));
  }
}

TEST(a_split_products_error_does_not_grow_with_a_long_k) {
  NEEDS(machine->gpu.arch == 90);
  Case test = packed(GEMMGEN_F32, 16, 24, 32768);
  test.data = DATA_NORMAL;
  assert_true(rms_error(gemmgen_kernel_find("split_128x64"), operands_for(test)) < 2.7e-7);
}

TEST(tf32_is_rounded_and_needs_scratch_only_across_k) {
  NEEDS(machine->gpu.arch == 90);
  gemmgen_kernel *kernel = gemmgen_kernel_find("tf32_copied_128x128");
  for (int a_layout = GEMMGEN_ROW_MAJOR; a_layout <= GEMMGEN_COL_MAJOR; a_layout++) {
    Case test = packed(GEMMGEN_F32, 8, 8, 32);
    test.a_layout = a_layout;
    test.b_layout = GEMMGEN_COL_MAJOR;
    Operands *operands = all_ones(test);
    fill(&operands->tensors[TENSOR_A], NULL, 1 + 0x3p-12F); /* Cutting it off would give 1. */
    gives(kernel, operands, 32 * (1 + 0x1p-10F));
    assert_int_equal(operands->problem.scratch_bytes > 0, a_layout == GEMMGEN_COL_MAJOR);
  }
}

TEST(a_looser_way_is_chosen_only_when_allowed) {
  NEEDS(machine->gpu.arch == 90);
  for (int compute = GEMMGEN_IN_TF32; gemmgen_compute_lookup(compute); compute++) {
    Operands *operands = operands_for(compute == GEMMGEN_FAST_FP8 ? fp8(8, 16, 16, 0)
                                                                  : packed(GEMMGEN_F32, 8, 16, 16));
    gemmgen_problem *problem =
        &operands->problem; /* Nothing is launched, so it may claim to be large. */
    problem->m = problem->n = problem->k = problem->a.ld = problem->b.ld = problem->d.ld = 4096;
    assert_int_equal(chosen(operands)->compute, GEMMGEN_EXACTLY);
    problem->flags = gemmgen_compute_lookup(compute)->flag;
    assert_int_equal(chosen(operands)->compute, compute);
    if (compute == GEMMGEN_FAST_FP8) { /* This output has more kernels to compete with. */
      problem->d.dtype = GEMMGEN_BF16;
      assert_int_equal(chosen(operands)->compute, compute);
    }
    problem->flags |= GEMMGEN_BATCH_INVARIANT;
    assert_int_equal(chosen(operands)->compute, GEMMGEN_EXACTLY);
  }
}

TEST(scaled_rows_do_not_depend_on_m_in_batch_invariant_mode) {
  for (int scales = GEMMGEN_PER_TENSOR; scales <= GEMMGEN_PER_BLOCK; scales++) {
    Case test = fp8(130, 160, 1024, scales);
    test.data = DATA_NORMAL;
    test.flags = GEMMGEN_BATCH_INVARIANT;
    Operands *operands = operands_for(test);
    run(NULL, operands);
    const View all = on_host(&operands->tensors[TENSOR_D]);
    operands->problem.m = 1;
    machine->poison(operands->tensors[TENSOR_D].view.data, 160 * sizeof(float));
    run(NULL, operands);
    assert_memory_equal(all.data, on_host(&operands->tensors[TENSOR_D]).data, 160 * sizeof(float));
  }
}

int main(int argc, char **argv) {
  open_machine(argc, argv);
  allow_all_memory(machine);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_partial_last_scale_block_is_taken),
      cmocka_unit_test(each_slice_of_k_uses_its_own_scales),
      cmocka_unit_test(packed_block_scales_lie_as_a_checkpoints_do),
      cmocka_unit_test(promotion_keeps_the_low_bits_that_fast_sums_drop),
      cmocka_unit_test(fp8_output_rounds_to_nearest_even_and_saturates),
      cmocka_unit_test(every_fp8_code_is_read_as_its_value),
      cmocka_unit_test(the_guard_keeps_what_a_plain_cast_would_lose),
      cmocka_unit_test(with_nan_or_inf_the_guard_gives_the_plain_kernels_bits),
      cmocka_unit_test(a_split_product_is_as_accurate_as_fp32_in_every_layout),
      cmocka_unit_test(a_split_products_error_does_not_grow_with_a_long_k),
      cmocka_unit_test(tf32_is_rounded_and_needs_scratch_only_across_k),
      cmocka_unit_test(a_looser_way_is_chosen_only_when_allowed),
      cmocka_unit_test(scaled_rows_do_not_depend_on_m_in_batch_invariant_mode)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
