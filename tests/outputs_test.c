/* Steps that save, sum or quantise, in every family that takes them. */
#include "tests/by_hand.h"

#define PLAIN                                                                                      \
  "inputs: {z: matrix}\n"                                                                          \
  "epilogue: [bias, save, {expr: x * gelu_tanh_slope(z)}, column_sums, {row_sums: x * x}]\n"
#define GATED "epilogue: [bias, save, swiglu, {save: -x}, row_sums, column_sums]\n"

TEST(every_family_passes_its_cases) {
  static const char *const specs[] = {
      "dtype: bf16\nfamily: wgmma\ntile: 128x128x64\nschedule: pingpong\ncluster: 2x1\n" PLAIN,
      "dtype: f16\nfamily: wgmma\ntile: 128x80x64\nsplit_k: 1\n" GATED,
      "dtype: bf16\nfamily: wgmma\ntile: 64x64x64\nsplit_k: 2\nreduce: cluster\n" PLAIN,
      "dtype: bf16\nswap: true\ntile: 96x128x64\nschedule: pingpong\n" PLAIN,
      "dtype: f16\nswap: true\ntile: 64x128x64\n" GATED,
      "dtype: bf16\nswap: true\ntile: 64x64x64\ninputs: {g: matrix, u: matrix}\n"
      "epilogue: [{save: x * u}, {expr: x - g}]\n",
      "dtype: e4m3\nscales: block\nepilogue: [swiglu, quantise]\n",
      "dtype: bf16\ntile: 128x256x64\nepilogue: [bias, gelu_tanh, quantise]\n",
      "dtype: {a: f16, out: e5m2}\ntile: 128x128x64\nschedule: pingpong\n"
      "epilogue: [sigmoid, save, quantise]\n",
      "dtype: bf16\nfamily: mma\ntile: 64x64x32\n" GATED,
      "dtype: f16\nfamily: decode\ntile: 16x32x64\nsplit_k: auto\n" PLAIN,
      "dtype: f32\nfamily: simt\ntile: 32x32x8\n" PLAIN};
  for (int i = 0; i < COUNT_OF(specs); i++) {
    gemmgen_kernel *kernel = kernel_from(specs[i], NULL, NULL);
    const Score score = kernel
                            ? test_kernel(&(Tester){machine, &test_arena, false}, kernel, CASES_ALL)
                            : (Score){0};
    if (score.failure)
      fail_msg("%s\n%s", specs[i], score.failure);
  }
}

TEST(the_check_sees_a_wrong_sum_and_a_missing_save) {
  static const char *const faults[][3] = {
      {"int other = 1;", "int other = 2;", "column_sums["},
      {"x.store(args.operands[1], args.operands[1].dtype);", "", "save["}};
  NEEDS(machine->is_model);
  for (int i = 0; i < COUNT_OF(faults); i++) {
    gemmgen_kernel *kernel =
        kernel_from("dtype: f32\nfamily: simt\ntile: 32x32x8\n" PLAIN, faults[i][0], faults[i][1]);
    const Score score = test_kernel(&(Tester){machine, &test_arena, false}, kernel, CASES_EDGES);
    assert_non_null(score.failure);
    assert_contains(score.failure, faults[i][2]);
  }
}

TEST(the_check_sees_a_scale_from_too_few_values_or_too_many) {
  static const char *const faults[][2] = {{"lane ^ 2", "lane ^ 1"},
                                          {"i % 2 < inside", "i % 2 < 256"}};
  NEEDS(machine->is_model);
  for (int i = 0; i < COUNT_OF(faults); i++) {
    gemmgen_kernel *kernel =
        kernel_from("dtype: bf16\ntile: 64x128x64\nepilogue: [{expr: exp(-abs(x))}, quantise]\n",
                    faults[i][0], faults[i][1]);
    assert_non_null(test_kernel(&(Tester){machine, &test_arena, false}, kernel, CASES_ALL).failure);
  }
}

static void assert_refused(gemmgen_kernel *kernel, gemmgen_problem problem, const char *cause) {
  assert_int_not_equal(gemmgen_launch(kernel, &problem, NULL), GEMMGEN_OK);
  assert_contains(gemmgen_last_error(), cause);
}

TEST(sums_need_their_own_kernel_scratch_fp32_and_rows) {
  gemmgen_kernel *kernel = kernel_from("dtype: f32\nepilogue: column_sums\n", NULL, NULL);
  Case test = packed(GEMMGEN_F32, 37, 5, 3);
  test.batch = 2;
  test.epilogue = gemmgen_kernel_descriptor(kernel)->epilogue;
  Operands *operands = all_ones(test);
  gemmgen_problem *problem = &operands->problem;
  assert_refused(kernel, *problem, "for its partial sums over rows or columns");
  run(kernel, operands);
  const View sums = on_host(&operands->tensors[TENSOR_STEPS]);
  assert_float_equal(view_at(&sums, 1, 0, 4), 37 * 3, 0);
  assert_refused(NULL, *problem, "known only to its own kernel");
  problem->m = 0;
  assert_refused(kernel, *problem, "no kernel would run to write the zeros of column_sums");
  problem->m = 37;
  operands->steps->input.batch_stride = 0;
  assert_refused(kernel, *problem, "steps[0].input.batch_stride is 0, so its batches overlap");
  operands->steps->input.dtype = GEMMGEN_BF16;
  assert_refused(kernel, *problem, "column_sums writes f32");
}

int main(int argc, char **argv) {
  open_machine(argc, argv);
  allow_all_memory(machine);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sums_need_their_own_kernel_scratch_fp32_and_rows),
      cmocka_unit_test(the_check_sees_a_scale_from_too_few_values_or_too_many),
      cmocka_unit_test(every_family_passes_its_cases),
      cmocka_unit_test(the_check_sees_a_wrong_sum_and_a_missing_save)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
