/* Kinds of fault that other GEMM libraries have shipped, each with the one right answer. */
#include "tests/by_hand.h"

#include <cuda_runtime_api.h>

/* Null, which stands for the library's own choice, where that kernel cannot run. */
static gemmgen_kernel *if_it_runs(const char *name) {
  gemmgen_kernel *kernel = gemmgen_kernel_find(name);
  assert_non_null(kernel);
  return gemmgen_kernel_load(kernel) == GEMMGEN_DOES_NOT_FIT ? NULL : kernel;
}

static float column_index(int64_t row __attribute__((unused)), int64_t column) {
  return (float)column;
}

TEST(the_last_k_tile_comes_from_the_right_buffer) {
  for (int k = 8; k <= 24; k += 16) {
    Case test = packed(GEMMGEN_F32, 128, 128, k);
    test.b_layout = GEMMGEN_ROW_MAJOR;
    Operands *operands = all_ones(test);
    fill(&operands->tensors[TENSOR_A], column_index, 0);
    gives(if_it_runs("sgemm"), operands, k == 8 ? 28 : 276);
  }
}

TEST(edges_stay_inside_their_operands) {
  Case test = packed(GEMMGEN_F32, 100, 100, 100);
  test.strides = STRIDES_ALIGNED; /* The same strides, with NaN after each operand. */
  gives(NULL, all_ones(test), 100);
  gives(NULL, all_ones(packed(GEMMGEN_F16, 64, 64, 24)), 24);
}

TEST(a_tma_store_stops_at_a_rows_end) {
  Case test = packed(GEMMGEN_BF16, 130, 66, 64);
  test.strides = STRIDES_ALIGNED;
  Operands *operands = all_ones(test);
  assert_int_equal(operands->problem.d.ld, 72);
  gives(if_it_runs("large_128x256_bf16_row_col"), operands, 64);
}

TEST(whatever_code_the_driver_loads_the_choice_runs_on_it) {
  gives(NULL, all_ones(packed(GEMMGEN_BF16, 4, 512, 8192)), 8192);
  gives(NULL, all_ones(packed(GEMMGEN_BF16, 512, 512, 512)), 512);
}

TEST(an_odd_shape_is_taken) {
  Case test = packed(GEMMGEN_F16, 1, 105, 107);
  add_step(&test.epilogue, GEMMGEN_BIAS);
  add_step(&test.epilogue, GEMMGEN_RELU);
  Operands *operands = all_ones(test);
  fill(&operands->tensors[TENSOR_STEPS], NULL, -7);
  gives(NULL, operands, 100);
}

TEST(no_pointers_alignment_is_assumed) {
  Case test = packed(GEMMGEN_F16, 128, 128, 128);
  add_step(&test.epilogue, GEMMGEN_BIAS);
  for (test.offsets = OFFSET_A; test.offsets < OFFSET_ALL; test.offsets *= 2)
    gives(NULL, all_ones(test), 129);
}

TEST(c_is_not_read_when_beta_is_0) {
  Case test = packed(GEMMGEN_F16, 65, 65, 16);
  test.beta = 1;
  Operands *operands = all_ones(test);
  fill(&operands->tensors[TENSOR_C], NULL, NAN);
  operands->problem.beta = 0;
  gives(NULL, operands, 16);
}

TEST(without_a_product_c_is_still_scaled) {
  for (int k = 0; k <= 4; k += 4) {
    Case test = packed(GEMMGEN_F32, 4, 4, k);
    test.alpha = k ? 0 : 1;
    test.beta = 2;
    Operands *operands = all_ones(test);
    fill(&operands->tensors[TENSOR_A], NULL, NAN);
    fill(&operands->tensors[TENSOR_C], NULL, 3);
    gives(NULL, operands, 6);
  }
  gives(kernel_from("dtype: f16\nstages: 3", NULL, NULL),
        all_ones(packed(GEMMGEN_F16, 128, 128, 0)), 0);
}

TEST(an_in_place_call_runs_once) {
  Case test = packed(GEMMGEN_F32, 64, 64, 64);
  test.beta = 1;
  test.in_place = true;
  Operands *operands = all_ones(test);
  fill(&operands->tensors[TENSOR_D], NULL, 1);
  gives(NULL, operands, 65);
}

static const char *const split_in_two[] = {
    "family: decode\ntile: 16x16x64\nsplit_k: 2\n",
    "family: decode\ntile: 16x16x64\nsplit_k: 2\nreduce: launch\n",
    "family: wgmma\ntile: 64x16x64\nsplit_k: 2\n",
    "family: wgmma\ntile: 64x16x64\nsplit_k: 2\nreduce: launch\n"};

static float plus_then_minus(int64_t k, int64_t column __attribute__((unused))) {
  return k < 128 ? 1 : -1;
}
static float one_more_then_minus(int64_t k, int64_t column) {
  return 2 * plus_then_minus(k, column) + (k == 0);
}

TEST(partial_sums_stay_fp32_and_the_epilogue_waits_for_the_whole) {
  for (int i = 0; i < COUNT_OF(split_in_two); i++) {
    gemmgen_kernel *kernel = kernel_from(
        arena_printf(&test_arena, "%sdtype: bf16\nepilogue: any", split_in_two[i]), NULL, NULL);
    if (!kernel)
      continue;
    Case test = packed(GEMMGEN_BF16, 16, 16, 256);
    Operands *operands = all_ones(test);
    fill(&operands->tensors[TENSOR_B], one_more_then_minus, 0); /* Slices of 257 and -256. */
    gives(kernel, operands, 1);
    add_step(&test.epilogue, GEMMGEN_BIAS);
    add_step(&test.epilogue, GEMMGEN_RELU);
    operands = all_ones(test);
    fill(&operands->tensors[TENSOR_B], plus_then_minus, 0);
    fill(&operands->tensors[TENSOR_STEPS], NULL, 3);
    gives(kernel, operands, 3);
  }
}

TEST(all_paths_agree_on_which_gelu) {
  static const char *const kernels[] = {"fallback_plain", "sgemm", "portable_64x64_bf16_row_col",
                                        "large_128x256_bf16_f32_row_col"};
  for (int i = 0; i < 2 * COUNT_OF(kernels); i++) {
    Case test =
        plain_case(gemmgen_kernel_descriptor(gemmgen_kernel_find(kernels[i / 2])), 1, 1, 1, 0);
    test.out_dtype = GEMMGEN_F32;
    add_step(&test.epilogue, i % 2 ? GEMMGEN_GELU_ERF : GEMMGEN_GELU_TANH);
    Operands *operands = all_ones(test);
    run(if_it_runs(kernels[i / 2]), operands);
    expect_all(operands, i % 2 ? 0.841345F : 0.841192F, 1e-6F);
  }
}

/* FP32 output shows differences that rounding to BF16 would mostly hide. */
TEST(a_rows_bits_do_not_depend_on_m_in_batch_invariant_mode) {
  static const int sizes[] = {1, 2, 17, 33, 128, 257, 1024, 4096};
  const int width = machine->is_model ? 256 : 2048;
  for (int variant = 0; variant < (machine->is_model ? 1 : 6); variant++) {
    Case test = packed(variant == 4   ? GEMMGEN_F16
                       : variant == 5 ? GEMMGEN_F32
                                      : GEMMGEN_BF16,
                       machine->is_model ? 257 : 4096, width, width);
    test.out_dtype = variant % 2 ? GEMMGEN_F32 : test.out_dtype;
    test.data = DATA_NORMAL;
    test.flags = GEMMGEN_BATCH_INVARIANT;
    if (variant / 2 == 1) {
      test.alpha = 0.03F;
      add_step(&test.epilogue, GEMMGEN_BIAS);
      add_step(&test.epilogue, GEMMGEN_GELU_ERF);
    }
    Operands *operands = operands_for(test);
    const size_t row_bytes = (size_t)width * (size_t)gemmgen_dtype_bytes(test.out_dtype);
    char *first = arena_alloc(&test_arena, row_bytes), *row = arena_alloc(&test_arena, row_bytes);
    for (int i = 0; i < COUNT_OF(sizes) && sizes[i] <= test.m; i++) {
      operands->problem.m = sizes[i];
      machine->poison(operands->tensors[TENSOR_D].view.data, row_bytes);
      run(NULL, operands);
      machine->copy(i ? row : first, operands->problem.d.data, row_bytes);
      assert_true(isfinite(decode_element(test.out_dtype, first)));
      if (i)
        assert_memory_equal(row, first, row_bytes);
    }
  }
}

TEST(a_planted_indexing_fault_fails_the_check) {
  gemmgen_kernel *kernel =
      kernel_from("dtype: bf16\nfamily: decode\ntile: 16x32x64", "tile.column = tile_n * OUT_N;",
                  "tile.column = tile_n / 2 * OUT_N;");
  NEEDS(kernel);
  assert_contains(test_kernel(&(Tester){machine, &test_arena, false}, kernel, CASES_ALL).failure,
                  "outputs are wrong");
}

TEST(a_batch_may_pass_65535) {
  NEEDS(!machine->is_model);
  Case test = packed(GEMMGEN_F32, 16, 16, 8);
  test.batch = 65536;
  gives(NULL, all_ones(test), 8);
}

TEST(tensors_may_pass_2_to_the_31_elements) {
  size_t free_bytes = 0, total_bytes = 0;
  NEEDS(!machine->is_model && cudaMemGetInfo(&free_bytes, &total_bytes) == cudaSuccess &&
        free_bytes > (size_t)60 << 30);
  const Case tests[] = {packed(GEMMGEN_BF16, 66000, 64, 33000),
                        packed(GEMMGEN_BF16, 4, 66000, 33000),
                        packed(GEMMGEN_BF16, 66000, 33000, 16)};
  for (int i = 0; i < COUNT_OF(tests); i++) {
    Score score = {0};
    run_case(&(Tester){machine, &test_arena, false}, NULL, &tests[i], 0, &score);
    assert_null(score.failure);
    assert_int_equal(score.run, 1);
  }
}

TEST(streams_share_no_split_k_state) {
  NEEDS(!machine->is_model);
  for (int by_launch = 0; by_launch < 2; by_launch++) {
    gemmgen_kernel *kernel = kernel_from(
        by_launch ? "dtype: f16\nfamily: decode\ntile: 16x32x128\nsplit_k: 8\nreduce: launch"
                  : "dtype: f16\nfamily: decode\ntile: 16x32x128\nsplit_k: 8",
        NULL, NULL);
    Operands *operands[2];
    cudaStream_t streams[2];
    for (int i = 0; i < 2; i++) {
      operands[i] = all_ones(packed(GEMMGEN_F16, 16, 256, 4096));
      fill(&operands[i]->tensors[TENSOR_A], NULL, (float)i + 1);
      give_scratch(kernel, &operands[i]->problem);
      assert_int_equal(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking), cudaSuccess);
    }
    assert_null(machine->finish());
    for (int call = 0; call < 2000; call++) {
      launch_on(streams[call % 2], kernel, &operands[call % 2]->problem);
      if (call % 100 == 99) {
        assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
        expect_all(operands[0], 4096, 0);
        expect_all(operands[1], 8192, 0);
      }
    }
  }
}

/* The output of 100 calls, each of which reads the last one's. */
static const char *run_chain(Operands *operands, uint64_t flags, bool in_graph) {
  const Tensor *tensors = operands->tensors;
  gemmgen_problem problem = operands->problem;
  problem.flags = flags;
  give_scratch(NULL, &problem);
  fill_view(machine, tensors[TENSOR_A].view, DATA_NORMAL, 5);
  machine->poison(tensors[TENSOR_D].memory, tensors[TENSOR_D].bytes);
  if (in_graph)
    assert_int_equal(cudaStreamBeginCapture(machine->stream, cudaStreamCaptureModeGlobal),
                     cudaSuccess);
  for (int call = 0; call < 100; call++) {
    problem.a.data = tensors[call % 2 ? TENSOR_D : TENSOR_A].view.data;
    problem.d.data = tensors[call % 2 ? TENSOR_A : TENSOR_D].view.data;
    launch_on(machine->stream, NULL, &problem);
  }
  if (in_graph) {
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    assert_int_equal(cudaStreamEndCapture(machine->stream, &graph), cudaSuccess);
    assert_int_equal(cudaGraphInstantiate(&ready, graph, 0), cudaSuccess);
    assert_int_equal(cudaGraphLaunch(ready, machine->stream), cudaSuccess);
  }
  assert_null(machine->finish());
  return on_host(&tensors[TENSOR_A]).data;
}

TEST(a_chain_gives_the_same_bits_with_and_without_overlap) {
  NEEDS(!machine->is_model);
  static const int shapes[][2] = {{1, 4096},  {16, 4096},  {1, 1024},  {16, 1024},
                                  {64, 2048}, {512, 2048}, {300, 1001}};
  for (int i = 0; i < COUNT_OF(shapes); i++) {
    Case test = packed(GEMMGEN_BF16, shapes[i][0], shapes[i][1], shapes[i][1]);
    test.data = DATA_NORMAL;
    test.alpha = 1 / sqrtf((float)test.k); /* Keeps the values near 1. */
    Operands *operands = operands_for(test);
    /* In a graph first, so that a kernel's first use comes under capture. */
    const char *serial = run_chain(operands, GEMMGEN_NO_OVERLAP, true);
    assert_true(isnormal(decode_element(GEMMGEN_BF16, serial)));
    for (int mode = 0; mode < 5; mode++)
      assert_memory_equal(
          run_chain(operands,
                    (const uint64_t[]){0, GEMMGEN_CONSTANT_WEIGHTS, GEMMGEN_NO_OVERLAP}[mode / 2],
                    mode % 2),
          serial, (size_t)(2 * test.m * test.n));
  }
}

int main(int argc, char **argv) {
  open_machine(argc, argv);
  allow_all_memory(machine);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_chain_gives_the_same_bits_with_and_without_overlap),
      cmocka_unit_test(the_last_k_tile_comes_from_the_right_buffer),
      cmocka_unit_test(edges_stay_inside_their_operands),
      cmocka_unit_test(a_tma_store_stops_at_a_rows_end),
      cmocka_unit_test(whatever_code_the_driver_loads_the_choice_runs_on_it),
      cmocka_unit_test(an_odd_shape_is_taken),
      cmocka_unit_test(no_pointers_alignment_is_assumed),
      cmocka_unit_test(c_is_not_read_when_beta_is_0),
      cmocka_unit_test(without_a_product_c_is_still_scaled),
      cmocka_unit_test(an_in_place_call_runs_once),
      cmocka_unit_test(partial_sums_stay_fp32_and_the_epilogue_waits_for_the_whole),
      cmocka_unit_test(all_paths_agree_on_which_gelu),
      cmocka_unit_test(a_rows_bits_do_not_depend_on_m_in_batch_invariant_mode),
      cmocka_unit_test(a_batch_may_pass_65535),
      cmocka_unit_test(streams_share_no_split_k_state),
      cmocka_unit_test(tensors_may_pass_2_to_the_31_elements),
      cmocka_unit_test(a_planted_indexing_fault_fails_the_check)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
