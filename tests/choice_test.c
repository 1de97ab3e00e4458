/* What the library chooses, for problems of every kind. */
#include "gemmgen/geometry.h"
#include "tests/recorder.h"
#include "tests/support.h"

static gemmgen_problem laid_out(gemmgen_dtype dtype, const int64_t sizes[3], int layouts) {
  gemmgen_problem problem = problem_of(dtype, sizes[0], sizes[1], sizes[2]);
  problem.a.layout = layouts % 2 ? GEMMGEN_COL_MAJOR : GEMMGEN_ROW_MAJOR;
  problem.b.layout = layouts / 2 % 2 ? GEMMGEN_COL_MAJOR : GEMMGEN_ROW_MAJOR;
  problem.scratch = memory;
  problem.scratch_bytes = (size_t)1 << 34;
  return problem;
}

/* With no step, each named step alone, and each with a bias before it and a residual after it. */
static void assert_tensor_cores_with_any_steps(int on, gemmgen_problem problem) {
  const gemmgen_tensor input = {.data = memory, .dtype = GEMMGEN_F32};
  for (int variant = 1; variant < 2 * GEMMGEN_EXPR; variant++) {
    const gemmgen_step steps[] = {{.op = GEMMGEN_BIAS, .input = input},
                                  {.op = variant / 2, .params = {0, 1}, .input = input},
                                  {.op = GEMMGEN_RESIDUAL, .input = input}};
    problem.steps = steps + variant % 2;
    problem.step_count = variant == 1 ? 0 : variant % 2 ? 1 : 3;
    const gemmgen_descriptor *kernel = chosen(on, &problem);
    if (kernel->method.unit == GEMMGEN_UNIT_FMA)
      fail_msg("GPU %d gives %s for M %d, types %d %d %d, layouts %d %d and step %d", on,
               kernel->name, (int)problem.m, problem.a.dtype, problem.b.dtype, problem.d.dtype,
               problem.a.layout, problem.b.layout, variant / 2);
  }
}

TEST(every_mix_with_16_bits_reaches_the_tensor_cores) {
  static const gemmgen_dtype types[] = {GEMMGEN_BF16, GEMMGEN_F16, GEMMGEN_F32};
  static const int64_t sizes[][3] = {{4096, 4096, 4096}, {24, 5120, 2880}, {1001, 1998, 3003}};
  for (int mix = 0; mix < 3 * 3 * 3 * 4 * COUNT_OF(sizes); mix++) {
    gemmgen_problem problem = laid_out(types[mix % 3], sizes[mix / 108], mix / 27);
    problem.b.dtype = types[mix / 3 % 3];
    problem.d.dtype = types[mix / 9 % 3];
    const int wide = (problem.a.dtype == GEMMGEN_F32) + (problem.b.dtype == GEMMGEN_F32);
    problem.flags = wide ? GEMMGEN_ALLOW_TF32 : 0;
    if (wide == 2)
      continue;
    assert_tensor_cores_with_any_steps(HOPPER, problem);
    assert_tensor_cores_with_any_steps(AMPERE, problem);
    assert_tensor_cores_with_any_steps(ADA, problem);
  }
}

TEST(groups_reach_the_tensor_cores_or_else_the_fallback_on_every_gpu) {
  static const int gpus[] = {HOPPER, AMPERE, ADA, BLACKWELL, PTX_HOPPER};
  for (int i = 0; i < COUNT_OF(gpus) * 3 * 3; i++) {
    const int gpu = gpus[i / 9], grouping = GEMMGEN_GROUPED_ROWS + i / 3 % 3;
    gemmgen_problem problem = problem_of(GEMMGEN_F32 + i % 3, 1024, 2048, 1024);
    problem.batch = 8;
    problem.groups = (gemmgen_groups){grouping, .ends = (const int32_t *)memory};
    problem.d.batch_stride = grouping == GEMMGEN_GROUPED_ROWS ? 0 : 1024 * 2048;
    if (grouping == GEMMGEN_GROUPED_K) {
      problem.a.layout = GEMMGEN_COL_MAJOR;
      problem.b.layout = GEMMGEN_ROW_MAJOR;
    }
    assert_string_equal(chosen(gpu, &problem)->family, problem.a.dtype == GEMMGEN_F32 ? "simt"
                                                       : gpu == HOPPER                ? "wgmma"
                                                                                      : "decode");
  }
}

TEST(quantised_weights_and_int8_reach_the_tensor_cores_on_every_gpu) {
  static const int gpus[] = {HOPPER, AMPERE, ADA, BLACKWELL, PTX_HOPPER};
  static const int rows[] = {1, 40, 3000};
  static const int kinds[][3] = {/* A, B and the span */
                                 {GEMMGEN_BF16, GEMMGEN_INT4, 128}, {GEMMGEN_F16, GEMMGEN_INT4, 32},
                                 {GEMMGEN_BF16, GEMMGEN_INT4, 64},  {GEMMGEN_F16, GEMMGEN_INT4, 0},
                                 {GEMMGEN_BF16, GEMMGEN_MXFP4, 32}, {GEMMGEN_BF16, GEMMGEN_E4M3},
                                 {GEMMGEN_F16, GEMMGEN_E4M3},       {GEMMGEN_BF16, GEMMGEN_I8},
                                 {GEMMGEN_F16, GEMMGEN_I8},         {GEMMGEN_I8, GEMMGEN_I8}};
  for (int i = 0; i < COUNT_OF(gpus) * COUNT_OF(kinds) * COUNT_OF(rows); i++) {
    const int *kind = kinds[i / COUNT_OF(rows) % COUNT_OF(kinds)];
    gemmgen_problem problem =
        laid_out(kind[0], (const int64_t[]){rows[i % COUNT_OF(rows)], 5760, 2880}, 2);
    problem.b.dtype = kind[1];
    problem.d.dtype = GEMMGEN_F32 + i / COUNT_OF(rows) % 3;
    if (gemmgen_dtype_bits(kind[1]) == 4)
      problem.b_spans = (gemmgen_spans){memory, .length = kind[2]};
    else
      problem.b_scales = (gemmgen_scales){.data = (const float *)memory, .kind = GEMMGEN_PER_LINE};
    assert_tensor_cores_with_any_steps(gpus[i / COUNT_OF(rows) / COUNT_OF(kinds)], problem);
  }
}

TEST(a_fall_to_the_scalar_kernel_is_explained) {
  gemmgen_problem problem = laid_out(GEMMGEN_BF16, (const int64_t[]){512, 768, 1024}, 2);
  assert_null(strstr(choice_for(HOPPER, &problem).reason, "scalar"));
  problem.a.dtype = GEMMGEN_F32;
  assert_contains(choice_for(HOPPER, &problem).reason, "only the scalar kernel is left");
  assert_contains(choice_for(HOPPER, &problem).reason, "needs GEMMGEN_ALLOW_TF32");
  problem.flags = GEMMGEN_ALLOW_TF32;
  problem.scratch_bytes = 0;
  assert_contains(choice_for(HOPPER, &problem).reason, "the others need scratch");
  problem = problem_of(GEMMGEN_BF16, (int64_t)1 << 40, 2, 2);
  assert_contains(choice_for(HOPPER, &problem).reason, "sizes up to 2^30");
}

TEST(one_row_has_no_layout) {
  const int64_t sizes[] = {1, 3000, 9000};
  const gemmgen_problem by_rows = laid_out(GEMMGEN_F16, sizes, 2),
                        by_columns = laid_out(GEMMGEN_F16, sizes, 3);
  assert_ptr_equal(chosen(HOPPER, &by_columns), chosen(HOPPER, &by_rows));
}

TEST(many_blocks_share_their_loads_of_columns_that_split_sectors) {
  for (int layouts = 1; layouts < 4; layouts += 2) {
    const gemmgen_problem problem =
        laid_out(GEMMGEN_F16, (const int64_t[]){8, 18000, 200}, layouts);
    const gemmgen_geometry geometry = choice_for(HOPPER, &problem).geometry;
    assert_true(geometry.cluster_n > 1);
  }
}

TEST(a_chosen_geometry_launches_again_when_it_is_given) {
  int swapped = 0;
  for (int64_t turn = 1; turn < 400; turn++) {
    gemmgen_problem problem =
        laid_out(GEMMGEN_BF16,
                 (const int64_t[]){turn * turn % 1500 + 2, 8 * (turn * 37 % 900 + 1),
                                   8 * (turn * 61 % 700 + 1)},
                 (int)turn);
    const gemmgen_choice choice = choice_for(HOPPER, &problem);
    if (!choice.geometry.tile_rows)
      continue;
    swapped++;
    problem.geometry = choice.geometry;
    launch_count = 0;
    assert_int_equal(gemmgen_launch(choice.kernel, &problem, NULL), GEMMGEN_OK);
    const gemmgen_launch_request *product = &launches[launches->info->role != GEMMGEN_PRODUCT];
    assert_int_equal(product->blocks,
                     choice.geometry.clusters * gemmgen_cluster_size(&choice.geometry));
    assert_in_range(product->info->shared_bytes, 1, 227 * 1024);
  }
  assert_true(swapped > 200);
}

#define assert_flaw(change, part)                                                                  \
  do {                                                                                             \
    gemmgen_problem p = sound;                                                                     \
    p.geometry.change;                                                                             \
    assert_int_equal(gemmgen_launch(kernel, &p, NULL), GEMMGEN_DOES_NOT_FIT);                      \
    assert_contains(gemmgen_last_error(), part);                                                   \
  } while (0)

TEST(an_unsound_geometry_is_refused_with_its_flaw) {
  gemmgen_kernel *kernel = gemmgen_kernel_find("swapped_128x64_bf16_row_col");
  gemmgen_problem sound = problem_of(GEMMGEN_BF16, 100, 640, 1024);
  sound.geometry = (gemmgen_geometry){.tile_rows = 104,
                                      .cluster_m = 1,
                                      .cluster_n = 2,
                                      .split_k = 2,
                                      .stages = 4,
                                      .group = 1,
                                      .clusters = 5};
  device = HOPPER;
  launch_count = 0;
  assert_int_equal(gemmgen_launch(kernel, &sound, NULL), GEMMGEN_OK);
  assert_flaw(tile_rows = 100, "tile_rows in 8s");
  assert_flaw(tile_rows = 136, "tile_rows in 8s");
  assert_flaw(cluster_m = 3, "at most 8 blocks");
  assert_flaw(clusters = 4, "geometry.clusters");
  assert_flaw(stages = 16, "too little shared memory");
  assert_flaw(tail_tiles = 6, "tail_tiles");
  assert_flaw(tail_tiles = 1, "bytes of scratch");
  assert_int_equal(gemmgen_launch(gemmgen_kernel_find("mma_bf16_row_col"), &sound, NULL),
                   GEMMGEN_DOES_NOT_FIT);
  assert_contains(gemmgen_last_error(), "takes no geometry");
  assert_int_equal(gemmgen_gemm(&sound, NULL), GEMMGEN_INVALID_ARGUMENT);
  assert_int_equal(launch_count, 1);
}

TEST(a_kernel_that_is_not_swapped_takes_its_slices_from_the_geometry) {
  gemmgen_kernel *kernel = gemmgen_kernel_find("f32_64x64_row_col");
  gemmgen_problem problem = laid_out(GEMMGEN_F32, (const int64_t[]){100, 200, 4096}, 2);
  gemmgen_choice choice = {.size = sizeof choice};
  device = HOPPER;
  for (int32_t slices = 1; slices <= 12; slices++) {
    problem.geometry = (gemmgen_geometry){.split_k = slices};
    assert_int_equal(gemmgen_query(kernel, &problem, &choice), GEMMGEN_OK);
    assert_int_equal(choice.split_k, slices);
    assert_int_equal(choice.scratch_bytes > 0, slices > 8); /* More than a cluster holds. */
  }
  problem.scratch_bytes = 0;
  assert_int_equal(gemmgen_launch(kernel, &problem, NULL), GEMMGEN_DOES_NOT_FIT);
  assert_contains(gemmgen_last_error(), "bytes of scratch");
  assert_int_equal(gemmgen_query(gemmgen_kernel_find("f32_row_col"), &problem, &choice),
                   GEMMGEN_DOES_NOT_FIT);
  assert_contains(gemmgen_last_error(), "geometry.split_k");
  problem.geometry.split_k = -1;
  assert_int_equal(gemmgen_query(kernel, &problem, &choice), GEMMGEN_DOES_NOT_FIT);
}

TEST(only_names_that_were_released_have_heirs) {
  assert_string_equal(gemmgen_kernel_name(gemmgen_kernel_find("linear_64x32_f16")),
                      "swapped_128x64_f16_row_col");
  assert_null(gemmgen_kernel_find("linear_64x32_f16_row_row"));
  assert_null(gemmgen_kernel_find("linear_64x33_f16"));
}

int main(void) {
  use_recorder();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_mix_with_16_bits_reaches_the_tensor_cores),
      cmocka_unit_test(groups_reach_the_tensor_cores_or_else_the_fallback_on_every_gpu),
      cmocka_unit_test(quantised_weights_and_int8_reach_the_tensor_cores_on_every_gpu),
      cmocka_unit_test(a_fall_to_the_scalar_kernel_is_explained),
      cmocka_unit_test(one_row_has_no_layout),
      cmocka_unit_test(many_blocks_share_their_loads_of_columns_that_split_sectors),
      cmocka_unit_test(a_chosen_geometry_launches_again_when_it_is_given),
      cmocka_unit_test(an_unsound_geometry_is_refused_with_its_flaw),
      cmocka_unit_test(a_kernel_that_is_not_swapped_takes_its_slices_from_the_geometry),
      cmocka_unit_test(only_names_that_were_released_have_heirs)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
