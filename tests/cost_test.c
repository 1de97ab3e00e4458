/* The cost model's searches, on the shapes that the benchmarks draw. */
#include "gemmgen/geometry_rules.h"
#include "gen/search.h"
#include "lab/bench/random_shapes.h"
#include "tests/support.h"

enum { ANY_WAY = GEMMGEN_REDUCE_IN_CLUSTER | GEMMGEN_REDUCE_BY_LAUNCH };

static const char swapped[] = "dtype: bf16\nswap: auto\nschedule: cooperative\nmin_rows: 8\n"
                              "variants: {tile: [128x64x64, 128x64x128, 256x128x64, 192x192x64]}";

static gemmgen_workload work_of(const Plan *plan, int64_t m, int64_t n, int64_t k) {
  return packed_workload(
      &plan->spec, (Product){m, n, k, 1, GEMMGEN_BF16, GEMMGEN_BF16, false, &plan->spec.epilogue});
}

static Shapes drawn_shapes(void) {
  Shapes shapes = {0};
  add_serving_shapes(&test_arena, 3, &shapes);
  add_random_shapes(&test_arena, 3, &shapes);
  return shapes;
}

static Plans plans_of(const char *yaml) {
  const char *errors = NULL;
  const Plans plans = try_spec(yaml, &errors);
  assert_string_equal(errors, "");
  return plans;
}

TEST(serving_shapes_cover_their_ranges) {
  Shapes shapes = {0};
  add_serving_shapes(&test_arena, 9, &shapes);
  int odd = 0, few_rows = 0, many_rows = 0;
  for (const Shape *shape = shapes.items; shape < shapes.items + shapes.count; shape++) {
    assert_in_range(shape->m, 1, 8192);
    assert_in_range(shape->n, 768, 57344);
    assert_in_range(shape->k, 768, 28672);
    assert_true((shape->n | shape->k) % 16 == 0 &&
                2 * shape->m * shape->n * shape->k <= 3000000000000);
    odd += (shape->n | shape->k) % 128 != 0;
    few_rows += shape->m <= 64;
    many_rows += shape->m > 2048;
  }
  assert_int_equal(shapes.count, 200);
  assert_int_equal(odd, 40);
  assert_in_range(few_rows, 70, 120);
  assert_in_range(many_rows, 15, 45);
}

static double best_of_all_us(const gemmgen_descriptor *kernel, const gemmgen_workload *work) {
  gemmgen_geometry_contest contest = {.search = {.reduce = kernel->reduce,
                                                 .max_slices = INT32_MAX,
                                                 .visit = gemmgen_keep_better,
                                                 .context = &contest},
                                      .best = gemmgen_split_into(0)};
  gemmgen_search_geometries(kernel, &reference_gpu, work, &contest.search);
  return contest.best.predicted_us;
}

TEST(the_quick_search_comes_near_the_best_of_all_geometries) {
  const Plans plans = plans_of(swapped);
  const Shapes shapes = drawn_shapes();
  double sum = 0, worst = 0;
  for (const Shape *shape = shapes.items; shape < shapes.items + shapes.count; shape++) {
    const gemmgen_workload work = work_of(plans.items, shape->m, shape->n, shape->k);
    double found_us = INFINITY, best_us = INFINITY;
    for (const Plan *plan = plans.items; plan < plans.items + plans.count; plan++) {
      const gemmgen_split split =
          gemmgen_best_split(&plan->descriptor, &reference_gpu, &work, ANY_WAY, INT32_MAX);
      assert_null(gemmgen_geometry_flaw(&plan->descriptor, &work, &split.geometry));
      found_us = fmin(found_us, split.predicted_us);
      best_us = fmin(best_us, best_of_all_us(&plan->descriptor, &work));
    }
    sum += found_us / best_us;
    worst = fmax(worst, found_us / best_us);
  }
  print_message("the mean is %.3f of the best, and the worst %.3f\n", sum / shapes.count, worst);
  assert_true(sum / shapes.count < 1.01 && worst < 1.2);
}

/* The runtime passes kernels over by these, and its choice must not depend on their order. */
static void assert_bounds_change_nothing(const Plan *plan, const Shape *shape) {
  const gemmgen_descriptor *kernel = &plan->descriptor;
  const gemmgen_workload work = work_of(plan, shape->m, shape->n, shape->k);
  const gemmgen_split free = gemmgen_best_split(kernel, &reference_gpu, &work, ANY_WAY, INT32_MAX),
                      under = gemmgen_best_split_under(kernel, &reference_gpu, &work, ANY_WAY,
                                                       INT32_MAX, 1.001 * free.predicted_us);
  assert_true(gemmgen_least_us(kernel, &reference_gpu, &work, INT32_MAX) <= free.predicted_us);
  assert_int_equal(under.slices, free.slices);
  assert_memory_equal(&under.geometry, &free.geometry, sizeof free.geometry);
}

TEST(bounds_and_ceilings_change_no_result) {
  static const char *const specs[] = {
      swapped, "dtype: bf16\nsplit_k: auto\nvariants: {family: [decode, mma]}",
      "dtype: bf16\nfamily: wgmma\ntile: 128x256x64\nedges: auto"};
  const Shapes shapes = drawn_shapes();
  for (int i = 0; i < COUNT_OF(specs); i++) {
    const Plans plans = plans_of(specs[i]);
    for (int turn = 0; turn < plans.count * shapes.count; turn++)
      assert_bounds_change_nothing(&plans.items[turn % plans.count],
                                   &shapes.items[turn / plans.count]);
  }
}

static gemmgen_split best_on(const gemmgen_gpu *gpu, const Plan *plan, int64_t m, int64_t n,
                             int64_t k) {
  const gemmgen_workload work = work_of(plan, m, n, k);
  return gemmgen_best_split(&plan->descriptor, gpu, &work, ANY_WAY, INT32_MAX);
}

TEST(the_gpus_own_sms_and_bandwidth_count) {
  const Plan *plan = plans_of(swapped).items;
  gemmgen_gpu other = reference_gpu;
  other.dram_bytes_per_us *= 1.4;
  assert_true(best_on(&other, plan, 8, 16384, 8192).predicted_us <
              0.8 * best_on(&reference_gpu, plan, 8, 16384, 8192).predicted_us);
  other.sm_count = 78;
  const gemmgen_geometry geometry = best_on(&other, plan, 3000, 5120, 5120).geometry;
  assert_in_range(geometry.clusters * gemmgen_cluster_size(&geometry), 60, 78);
}

TEST(a_range_of_m_is_served_well_across_it) {
  const Plan *ranged = accepted("dtype: bf16\nshape: {m: 1..3000, n: 5120, k: 3584}");
  for (int64_t m = 1; m <= 3000; m += 1 + m) {
    const Plan *own =
        accepted(arena_printf(&test_arena, "dtype: bf16\nshape: %dx5120x3584", (int)m));
    assert_true(best_on(&reference_gpu, ranged, m, 5120, 3584).predicted_us <
                1.15 * best_on(&reference_gpu, own, m, 5120, 3584).predicted_us);
  }
}

static double us_with(const char *step) {
  const Plan *plan = accepted(
      arena_printf(&test_arena, "dtype: bf16\nswap: true\ntile: 128x128x64\nepilogue: [%s]", step));
  return best_on(&reference_gpu, plan, 4096, 4096, 256).predicted_us;
}

TEST(an_expression_costs_by_what_it_works_out) {
  const double named = us_with("gelu_tanh");
  assert_true(us_with("{expr: 'pow(relu(x), 2)'}") < 0.9 * named);
  assert_true(us_with("{expr: 'pow(relu(x), 2.5)'}") > 2 * named);
  assert_float_equal(us_with("{expr: 'gelu_tanh(x)'}"), named, 0.1 * named);
}

TEST(block_scales_for_any_m_get_a_large_tile) {
  const Plans plans = plans_of("dtype: e4m3\nscales: block\nvariants: {epilogue: [[], [swiglu]]}");
  assert_int_equal(plans.count, 2);
  for (const Plan *plan = plans.items; plan < plans.items + plans.count; plan++) {
    assert_false(gemmgen_is_swapped(&plan->descriptor));
    assert_true(plan->descriptor.block_m * plan->descriptor.block_n >= 128 * 192);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(serving_shapes_cover_their_ranges),
      cmocka_unit_test(the_quick_search_comes_near_the_best_of_all_geometries),
      cmocka_unit_test(bounds_and_ceilings_change_no_result),
      cmocka_unit_test(the_gpus_own_sms_and_bandwidth_count),
      cmocka_unit_test(an_expression_costs_by_what_it_works_out),
      cmocka_unit_test(block_scales_for_any_m_get_a_large_tile),
      cmocka_unit_test(a_range_of_m_is_served_well_across_it)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
