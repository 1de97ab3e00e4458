/* The runtime with its built-in kernels, on a driver that only records what it is asked. */
#include "gen/search.h"
#include "tests/recorder.h"
#include "tests/support.h"

#include <pthread.h>

#define assert_invalid(change, part)                                                               \
  do {                                                                                             \
    gemmgen_problem p = problem_of(GEMMGEN_F16, 8, 16, 32);                                        \
    change;                                                                                        \
    assert_int_equal(run(HOPPER, &p), GEMMGEN_INVALID_ARGUMENT);                                   \
    assert_contains(gemmgen_last_error(), part);                                                   \
    assert_int_equal(launch_count, 0);                                                             \
  } while (0)

TEST(errors_name_the_argument_and_its_value) {
  const gemmgen_step clamp = {.op = GEMMGEN_CLAMP, .params = {2, 1}},
                     bias = {.op = GEMMGEN_BIAS, .input.dtype = GEMMGEN_F32},
                     gate = {.op = GEMMGEN_SWIGLU};
  assert_invalid(p.a_scales.kind = 4, "a_scales.kind is 4");
  assert_invalid(p.b_scales.kind = GEMMGEN_PER_LINE, "b_scales.data is");
  assert_invalid(p.b_scales.data = (float *)memory, "its kind is GEMMGEN_UNSCALED");
  assert_invalid((p.a_scales = (gemmgen_scales){(float *)memory, GEMMGEN_PER_LINE, 2, 0, 0}),
                 "a_scales.line_stride is 2");
  assert_invalid((p.beta = 1, p.c = (gemmgen_tensor){.data = memory, .dtype = GEMMGEN_E4M3}),
                 "only a, b and d may be FP8");
  assert_invalid(p.size = 8, "problem.size is 8");
  assert_invalid(p.m = -1, "m is -1");
  assert_invalid(p.a.ld = 31, "a.ld is 31");
  assert_invalid(p.a.ld = INT64_MAX, "a spans more than");
  assert_invalid(p.b.data = NULL, "b.data is null");
  assert_invalid(p.b.dtype = 99, "b.dtype is 99");
  assert_invalid(p.d.data = memory + 1, "not aligned to its 2-byte elements");
  assert_invalid(p.d.layout = GEMMGEN_COL_MAJOR, "d.layout is 1");
  assert_invalid(p.beta = 1, "c.data is null");
  assert_invalid(p.batch = 2, "d.batch_stride is 0");
  assert_invalid(p.flags = 1 << 20, "flags is 0x100000");
  assert_invalid(p.step_count = 9, "step_count is 9");
  assert_invalid((p.steps = &clamp, p.step_count = 1), "steps[0] clamps to [2, 1]");
  assert_invalid((p.steps = &bias, p.step_count = 1), "steps[0].input.data is null");
  assert_invalid((p.steps = &gate, p.step_count = 1, p.n = 15), "n is 15");
  assert_int_equal(gemmgen_gemm(NULL, NULL), GEMMGEN_INVALID_ARGUMENT);
}

TEST(a_newer_callers_struct_is_taken_unless_it_uses_the_new_fields) {
  struct {
    gemmgen_problem problem;
    int64_t added;
  } grown = {problem_of(GEMMGEN_F16, 8, 16, 32), 0};
  grown.problem.size = sizeof grown;
  assert_int_equal(run(HOPPER, &grown.problem), GEMMGEN_OK);
  grown.added = 1;
  assert_int_equal(run(HOPPER, &grown.problem), GEMMGEN_INVALID_ARGUMENT);
}

TEST(an_empty_output_launches_nothing) {
  const gemmgen_problem problem = gemmgen_make_problem(GEMMGEN_F32, 0, 5, 5, NULL, NULL, NULL);
  assert_int_equal(run(HOPPER, &problem), GEMMGEN_OK);
  assert_int_equal(launch_count, 0);
}

TEST(the_narrowest_spec_wins_and_then_the_cost_model) {
  gemmgen_problem problem = problem_of(GEMMGEN_BF16, 1, 4096, 4096);
  assert_string_not_equal(chosen(HOPPER, &problem)->name, "infer_m1");
  gemmgen_step steps[] = {{.op = GEMMGEN_BIAS, .input = {memory, GEMMGEN_BF16, 0, 0, 0}},
                          {.op = GEMMGEN_LEAKY_RELU, .params = {0.1F}}};
  problem.steps = steps;
  problem.step_count = 2;
  assert_string_equal(chosen(HOPPER, &problem)->name, "infer_m1");
  steps[1].params[0] = 0.2F;
  assert_string_not_equal(chosen(HOPPER, &problem)->name, "infer_m1");
  assert_int_equal(gemmgen_launch(gemmgen_kernel_find("infer_m1"), &problem, NULL),
                   GEMMGEN_DOES_NOT_FIT);
  assert_contains(gemmgen_last_error(), "needs steps[1].params[0] = 0.1");
  problem = problem_of(GEMMGEN_F16, 4096, 4096, 4096);
  assert_string_equal(chosen(HOPPER, &problem)->family, "wgmma");
}

TEST(the_choice_knows_how_rows_are_aligned) {
  gemmgen_problem problem = problem_of(GEMMGEN_BF16, 4096, 4096, 4096);
  gemmgen_choice aligned = {.size = sizeof aligned}, skewed = aligned;
  device = HOPPER;
  assert_int_equal(gemmgen_query(NULL, &problem, &aligned), GEMMGEN_OK);
  assert_string_equal(chosen(ADA, &problem)->family, "mma");

  /* Only the pointer differs, so the remembered choice must not serve. */
  problem.b.data = memory + 16;
  device = HOPPER;
  assert_int_equal(gemmgen_query(NULL, &problem, &skewed), GEMMGEN_OK);
  assert_true(skewed.predicted_us > aligned.predicted_us);
  problem.k = 4095;
  assert_string_equal(chosen(ADA, &problem)->family, "decode");
}

TEST(kernels_made_at_run_time_join_the_choice_unless_kept_out) {
  const gemmgen_problem problem = problem_of(GEMMGEN_F32, 77, 78, 79);
  static const char *const specs[] = {"name: hidden\ndtype: f32\nshape: 77x78x79\ndispatch: false",
                                      "name: mine\ndtype: f32\nshape: 77x78x79"};
  for (int i = 0; i < 2; i++) {
    gemmgen_kernel *kernel = NULL;
    assert_int_equal(gemmgen_kernel_create(&accepted(specs[i])->descriptor, memory, &kernel),
                     GEMMGEN_OK);
    assert_int_equal(gemmgen_kernel_register(kernel), GEMMGEN_OK);
    assert_int_equal(gemmgen_kernel_register(kernel), GEMMGEN_INVALID_ARGUMENT);
    assert_int_equal(chosen(HOPPER, &problem) == gemmgen_kernel_descriptor(kernel), i);
  }
}

TEST(a_launch_reuses_the_choice_that_gave_its_scratch_size) {
  static gemmgen_descriptor descriptor;
  descriptor = accepted("name: once\ndtype: f32\nshape: 71x72x73")->descriptor;
  gemmgen_kernel *kernel = NULL;
  assert_int_equal(gemmgen_kernel_create(&descriptor, memory, &kernel), GEMMGEN_OK);
  assert_int_equal(gemmgen_kernel_register(kernel), GEMMGEN_OK);
  gemmgen_problem problem = problem_of(GEMMGEN_F32, 71, 72, 73);
  device = HOPPER;
  assert_int_equal(gemmgen_scratch_bytes(NULL, &problem, &problem.scratch_bytes), GEMMGEN_OK);
  problem.scratch = memory;
  descriptor.dispatch = false; /* A second weighing would now pass it over. */
  assert_ptr_equal(chosen(HOPPER, &problem), &descriptor);
}

typedef struct Maker {
  const void *image;
  const char *problem;
  int calls;
} Maker;

static const char *make_image(void *context, const void **image) {
  Maker *maker = context;
  maker->calls++;
  *image = maker->image;
  return maker->problem;
}

TEST(a_lazy_kernels_image_is_made_only_once_it_is_chosen) {
  static const char *const names[] = {"large_128x256_bf16_row_col", "decode_8x32_bf16",
                                      "portable_64x64_bf16_row_col"};
  Maker makers[] = {{memory, "the compiler is gone", 0}, {NULL, NULL, 0}, {memory, NULL, 0}};
  gemmgen_kernel *kernels[3], *fastest = NULL;
  size_t bytes = 0;
  for (int i = 0; i < 3; i++)
    assert_int_equal(
        gemmgen_kernel_create_lazily(gemmgen_kernel_descriptor(gemmgen_kernel_find(names[i])),
                                     make_image, &makers[i], &kernels[i]),
        GEMMGEN_OK);
  device = HOPPER;
  gemmgen_problem problem = problem_of(GEMMGEN_BF16, 4096, 4096, 4096);
  assert_int_equal(gemmgen_select(kernels, 3, &problem, &fastest, &bytes), GEMMGEN_CUDA_ERROR);
  assert_contains(gemmgen_last_error(), "the compiler is gone");
  makers[0].problem = NULL;
  for (; problem.m < 4098; problem.m++)
    assert_int_equal(gemmgen_select(kernels, 3, &problem, &fastest, &bytes), GEMMGEN_OK);
  assert_ptr_equal(fastest, kernels[0]);
  assert_true(makers[0].calls == 2 && makers[1].calls == 0 && makers[2].calls == 0);

  problem.m = 1;
  assert_int_equal(gemmgen_select(kernels, 3, &problem, &fastest, &bytes), GEMMGEN_OK);
  assert_true(makers[1].calls == 1 && fastest != kernels[1]); /* It gave no image. */
  for (int i = 0; i < 3; i++)
    gemmgen_kernel_destroy(kernels[i]);
}

TEST(the_fastest_of_given_kernels_is_selected) {
  gemmgen_kernel *const kernels[] = {gemmgen_kernel_find("large_128x256_bf16_row_col"),
                                     gemmgen_kernel_find("decode_8x32_bf16"),
                                     gemmgen_kernel_find("sgemm")};
  gemmgen_kernel *fastest = NULL;
  size_t bytes = 1, alone = 0;
  device = HOPPER;
  gemmgen_problem problem = problem_of(GEMMGEN_BF16, 1, 4096, 4096);
  assert_int_equal(gemmgen_select(kernels, 3, &problem, &fastest, &bytes), GEMMGEN_OK);
  assert_true(fastest == kernels[1] && bytes == 0);
  problem = problem_of(GEMMGEN_BF16, 4096, 4096, 4095);
  assert_int_equal(gemmgen_select(kernels, 3, &problem, &fastest, &bytes), GEMMGEN_OK);
  assert_int_equal(gemmgen_scratch_bytes(kernels[0], &problem, &alone), GEMMGEN_OK);
  assert_true(fastest == kernels[0] && bytes == alone && bytes > 0);
  problem = problem_of(GEMMGEN_F16, 8, 8, 8);
  assert_int_equal(gemmgen_select(kernels, 3, &problem, &fastest, &bytes), GEMMGEN_DOES_NOT_FIT);
  assert_contains(gemmgen_last_error(), "bf16, not f16; kernel sgemm needs a.dtype f32");
  assert_int_equal(gemmgen_select(kernels, 0, &problem, &fastest, &bytes),
                   GEMMGEN_INVALID_ARGUMENT);
}

TEST(a_version_1_descriptor_gets_the_method_that_the_generator_states) {
  for (size_t i = 0; i < gemmgen_kernel_count(); i++) {
    gemmgen_descriptor old = *gemmgen_kernel_descriptor(gemmgen_kernel_at(i));
    const gemmgen_method stated = old.method;
    if (gemmgen_is_swapped(&old)) /* Version 1 has none. */
      continue;
    old.version = 1;
    memset(&old.method, 0xFF, sizeof old.method);
    const gemmgen_method derived = gemmgen_method_of(&old);
    assert_memory_equal(&derived, &stated, sizeof stated);
  }
}

TEST(scratch_makes_a_call_faster_but_is_never_needed) {
  gemmgen_problem problem = problem_of(GEMMGEN_BF16, 4095, 4097, 4093);
  assert_int_equal(run(HOPPER, &problem), GEMMGEN_OK);
  assert_int_equal(launch_count, 1);
  assert_int_equal(gemmgen_scratch_bytes(NULL, &problem, &problem.scratch_bytes), GEMMGEN_OK);
  problem.scratch = memory + 2;
  problem.flags = GEMMGEN_CONSTANT_WEIGHTS;
  assert_int_equal(run(HOPPER, &problem), GEMMGEN_OK);
  assert_int_equal(launch_count, 2);
  assert_int_equal(launches[0].info->role, GEMMGEN_REPACK);
  assert_false(args.early_weights);
}

TEST(every_gpu_from_the_a100_on_gets_an_answer) {
  for (int on = ADA; on <= BLACKWELL; on++)
    for (int variant = 0; variant < 3 * 3 * 3 * 4; variant++) {
      gemmgen_problem problem = problem_of(1 + variant % 3, 1 + variant * 7, 512, 8192);
      problem.b.dtype = 1 + variant / 3 % 3;
      problem.d.dtype = 1 + variant / 9 % 3;
      problem.a.layout = variant / 27 % 2;
      problem.b.layout = variant / 54;
      assert_int_equal(run(on, &problem), GEMMGEN_OK);
      assert_false(launches[0].overlap);
      assert_int_equal(launches[0].cluster, 1);
    }
  const gemmgen_problem problem = problem_of(GEMMGEN_F32, 1, 1, 1);
  assert_int_equal(run(TURING, &problem), GEMMGEN_DOES_NOT_FIT);
  assert_contains(gemmgen_last_error(), "compute capability 7.5");
}

static gemmgen_problem problem_with_scratch(int turn) {
  static const int64_t shapes[][3] = {{4, 512, 8192},     {512, 512, 512},    {1, 4096, 4096},
                                      {64, 1024, 16384},  {4096, 4096, 4096}, {256, 256, 65536},
                                      {4095, 4097, 4093}, {16, 256, 7168}};
  const int64_t *shape = shapes[turn % COUNT_OF(shapes)];
  gemmgen_problem problem = problem_of(GEMMGEN_BF16, shape[0], shape[1], shape[2]);
  problem.scratch = turn / COUNT_OF(shapes) % 2 ? memory : NULL;
  problem.scratch_bytes = problem.scratch ? (size_t)1 << 32 : 0;
  return problem;
}

TEST(code_compiled_from_older_ptx_gets_no_clusters_and_no_overlap) {
  for (int turn = 0; turn < 16; turn++) {
    const gemmgen_problem problem = problem_with_scratch(turn);
    assert_int_equal(run(PTX_HOPPER, &problem), GEMMGEN_OK);
    assert_int_not_equal(chosen(PTX_HOPPER, &problem)->ptx_arch, 0);
    for (int i = 0; i < launch_count; i++) {
      assert_int_equal(launches[i].cluster, 1);
      assert_false(launches[i].overlap);
    }
    assert_true(args.split == 1 || args.partials.data);
  }
  const gemmgen_problem problem = problem_with_scratch(0);
  assert_int_equal(run(HOPPER, &problem), GEMMGEN_OK);
  assert_true(launches[0].cluster > 1 && launches[0].overlap);
}

TEST(a_named_kernel_with_no_code_for_the_gpu_is_refused) {
  const gemmgen_problem problem = problem_of(GEMMGEN_BF16, 512, 512, 512);
  gemmgen_kernel *kernel = gemmgen_kernel_find("large_128x256_bf16_row_col");
  device = PTX_HOPPER;
  assert_int_equal(gemmgen_launch(kernel, &problem, NULL), GEMMGEN_DOES_NOT_FIT);
  assert_contains(gemmgen_last_error(), "has no code that the driver will load");
  assert_int_equal(gemmgen_kernel_load(kernel), GEMMGEN_DOES_NOT_FIT);
  device = HOPPER;
  assert_int_equal(gemmgen_kernel_load(kernel), GEMMGEN_OK);
}

TEST(the_choice_does_not_depend_on_what_was_loaded_before) {
  device = SECOND_PTX_HOPPER;
  for (size_t i = 0; i < gemmgen_kernel_count(); i++)
    gemmgen_kernel_load(gemmgen_kernel_at(i));
  for (int turn = 0; turn < 16; turn++) {
    const gemmgen_problem problem = problem_with_scratch(turn);
    assert_ptr_equal(chosen(PTX_HOPPER, &problem), chosen(SECOND_PTX_HOPPER, &problem));
  }
}

TEST(sizes_may_pass_32_bits) {
  gemmgen_problem problem = problem_of(GEMMGEN_BF16, (int64_t)1 << 40, 2, 2);
  assert_int_equal(run(HOPPER, &problem), GEMMGEN_OK);
  assert_true(args.m == (int64_t)1 << 40 && launches[0].blocks <= INT32_MAX);
}

TEST(batch_invariant_mode_keeps_one_order_at_every_m) {
  for (gemmgen_dtype dtype = GEMMGEN_F32; dtype <= GEMMGEN_BF16; dtype++)
    for (int64_t m = 1; m < 9000; m += 1 + m / 3) {
      gemmgen_problem problem = problem_of(dtype, m, 1024, 16384);
      problem.a.layout = (int)(m % 2);
      problem.flags = GEMMGEN_BATCH_INVARIANT;
      assert_int_equal(chosen(HOPPER, &problem)->order,
                       dtype == GEMMGEN_F32 ? GEMMGEN_FMA_CHAIN : GEMMGEN_TENSOR_CHAIN);
      assert_int_equal(run(HOPPER, &problem), GEMMGEN_OK);
      assert_int_equal(args.split, 1);
    }
}

TEST(a_kernel_is_set_up_once_on_each_gpu) {
  const gemmgen_problem problem = problem_of(GEMMGEN_BF16, 4096, 4096, 4096);
  assert_int_equal(run(HOPPER, &problem), GEMMGEN_OK);
  device = SECOND_HOPPER;
  assert_int_equal(gemmgen_prepare(NULL, &problem), GEMMGEN_OK);
  assert_int_equal(functions_loaded[SECOND_HOPPER], 1);
  assert_int_equal(run(SECOND_HOPPER, &problem), GEMMGEN_OK);
  assert_int_equal(functions_loaded[SECOND_HOPPER], 1);
}

static void *launch_many(void *failures) {
  const gemmgen_problem problem = problem_of(GEMMGEN_F16, 4096, 4096, 4096);
  for (int i = 0; i < 2000; i++)
    *(atomic_int *)failures += run(THREADS_HOPPER, &problem) != GEMMGEN_OK || launch_count != 1;
  return NULL;
}

TEST(threads_share_one_loaded_kernel) {
  pthread_t threads[8];
  atomic_int failures = 0;
  for (int i = 0; i < COUNT_OF(threads); i++)
    pthread_create(&threads[i], NULL, launch_many, &failures);
  for (int i = 0; i < COUNT_OF(threads); i++)
    pthread_join(threads[i], NULL);
  assert_int_equal(failures, 0);
  assert_int_equal(functions_loaded[THREADS_HOPPER], 1);
}

TEST(a_drivers_error_is_passed_on) {
  const gemmgen_problem problem = problem_of(GEMMGEN_F16, 8, 16, 32);
  launch_error = "the stream is gone";
  const gemmgen_status status = run(HOPPER, &problem);
  launch_error = NULL;
  assert_int_equal(status, GEMMGEN_CUDA_ERROR);
  assert_contains(gemmgen_last_error(), "the stream is gone");
}

int main(void) {
  use_recorder();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(errors_name_the_argument_and_its_value),
      cmocka_unit_test(a_newer_callers_struct_is_taken_unless_it_uses_the_new_fields),
      cmocka_unit_test(an_empty_output_launches_nothing),
      cmocka_unit_test(the_narrowest_spec_wins_and_then_the_cost_model),
      cmocka_unit_test(the_choice_knows_how_rows_are_aligned),
      cmocka_unit_test(kernels_made_at_run_time_join_the_choice_unless_kept_out),
      cmocka_unit_test(a_launch_reuses_the_choice_that_gave_its_scratch_size),
      cmocka_unit_test(a_lazy_kernels_image_is_made_only_once_it_is_chosen),
      cmocka_unit_test(the_fastest_of_given_kernels_is_selected),
      cmocka_unit_test(a_version_1_descriptor_gets_the_method_that_the_generator_states),
      cmocka_unit_test(scratch_makes_a_call_faster_but_is_never_needed),
      cmocka_unit_test(every_gpu_from_the_a100_on_gets_an_answer),
      cmocka_unit_test(code_compiled_from_older_ptx_gets_no_clusters_and_no_overlap),
      cmocka_unit_test(a_named_kernel_with_no_code_for_the_gpu_is_refused),
      cmocka_unit_test(the_choice_does_not_depend_on_what_was_loaded_before),
      cmocka_unit_test(sizes_may_pass_32_bits),
      cmocka_unit_test(batch_invariant_mode_keeps_one_order_at_every_m),
      cmocka_unit_test(a_kernel_is_set_up_once_on_each_gpu),
      cmocka_unit_test(threads_share_one_loaded_kernel),
      cmocka_unit_test(a_drivers_error_is_passed_on)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
