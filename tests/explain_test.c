/* gemmgen explain's figures, verdicts and advice. */
#include "gen/explain/report.h"
#include "gen/plan/family.h"
#include "tests/support.h"

static const char naive[] =
    "family: simt\ndtype: f32\nlayout: {b: row}\nstaging: none\nmapping: down\n"
    "tile: {block: 32x32x32, thread: 1x1}\n";

static Analysis analysed(const char *yaml, const char *gpu, int64_t m, int64_t n, int64_t k,
                         bool reads_c) {
  Analysis analysis;
  const Datasheet *sheet = find_datasheet(gpu, &(Diagnostics){.arena = &test_arena});
  assert_true(
      analyse(accepted(yaml), (Question){sheet, m, n, k, 1, .reads_c = reads_c}, &analysis));
  return analysis;
}

static Load load_of(Analysis analysis) { return load_over(&analysis, analysis.predicted_us); }

TEST(the_floors_of_fp32_on_an_a6000) {
  const Analysis analysis = analysed(naive, "RTX A6000", 4092, 4092, 4092, true);
  assert_float_equal(analysis.operations / 1e9, 137, 0.1);
  assert_float_equal(analysis.least_bytes / 1e6, 268, 0.2);
  assert_float_equal(analysis.memory_floor_us, 349, 1);
  assert_true(analysis.compute_floor_us > 10 * analysis.memory_floor_us);
  assert_float_equal(analysis.plan->work.sector_use[0], 0.125, 0);
  assert_string_equal(analysis.occupancy_cap, "threads");
}

TEST(each_operand_is_sized_by_its_own_type) {
  const Analysis analysis = analysed("dtype: {a: f32, b: e4m3}", "H100", 8, 8192, 8192, false);
  assert_float_equal(analysis.least_bytes, (8192.0 * 8192 + 2 * 8 * 8192 * 4), 0);
}

TEST(a_swapped_kernel_is_explained_as_it_is_launched) {
  const Analysis analysis = analysed("dtype: bf16\nswap: true\ntile: 128x64x64\nmin_rows: 8",
                                     "H100", 40, 8192, 8192, false);
  assert_true(analysis.kernel.block_m <= 40 && analysis.tile_use > 0.8);
  assert_int_equal(busiest_unit(load_of(analysis)), UNIT_DRAM);
}

TEST(each_kind_of_limit_is_told_apart) {
  static const char large[] = "dtype: bf16\nfamily: wgmma\ntile: 128x256x64\nsplit_k: 1";
  assert_int_equal(bound_of(load_of(analysed(large, "H100", 4096, 4096, 4096, false))),
                   COMPUTE_BOUND);
  const Analysis few = analysed(large, "H100", 256, 512, 65536, false);
  assert_int_equal(bound_of(load_of(few)), LATENCY_BOUND);
  assert_contains(evidence_text(&test_arena, &few), "only 4 blocks are there for 132 SMs");
  const Load decode =
      load_of(analysed("dtype: bf16\nshape: 1x8192x8192", "H100", 1, 8192, 8192, false));
  assert_int_equal(bound_of(decode), MEMORY_BOUND);
  assert_int_equal(busiest_unit(decode), UNIT_DRAM);
  assert_int_equal(busiest_unit(load_of(analysed(naive, "H100", 4096, 4096, 4096, false))),
                   UNIT_SHARED);
}

TEST(waste_is_counted) {
  const Analysis analysis =
      analysed("dtype: bf16\nfamily: wgmma\ntile: 128x256x64\ncluster: 1x1\nsplit_k: 1", "H100",
               128 * 132 + 1, 128, 64, false);
  assert_int_equal(analysis.waves, 2);
  assert_float_equal(analysis.wave_use, 133.0 / 264, 1e-6);
  assert_float_equal(analysis.tile_use, (128.0 * 132 + 1) / (128 * 133) / 2, 1e-6);
}

TEST(no_prediction_beats_a_floor_on_any_gpu) {
  static const char *const gpus[] = {"H100", "H200", "A100", "A6000", "4090"};
  static const char *const specs[] = {"dtype: bf16\nfamily: mma\ntile: 128x128x32", "dtype: f32",
                                      "dtype: f32\ncompute: tf32\ntile: 128x128x16",
                                      "dtype: f16\nfamily: decode\ntile: 8x32x128"};
  for (int i = 0; i < COUNT_OF(gpus) * COUNT_OF(specs) * 2; i++) {
    const Analysis analysis =
        analysed(specs[i / 2 % COUNT_OF(specs)], gpus[i / 2 / COUNT_OF(specs)], i % 2 ? 8192 : 1,
                 8192, 8192, false);
    assert_true(analysis.predicted_us >= fmax(analysis.compute_floor_us, analysis.memory_floor_us));
  }
}

TEST(a_short_k_is_bound_by_its_output) {
  const Analysis analysis =
      analysed("dtype: bf16\nfamily: wgmma\ntile: 128x128x64", "H100", 65536, 1024, 128, false);
  assert_true(analysis.predicted_us >= analysis.memory_floor_us);
  /* On an H100, streamed output keeps L2 a little busier than the DRAM behind it. */
  const Load load = load_of(analysis);
  assert_int_equal(bound_of(load), MEMORY_BOUND);
  assert_int_equal(busiest_unit(load), UNIT_L2);
  assert_true(load.busy[UNIT_DRAM] > load.busy[UNIT_MATH]);
}

static const char any_shape[] =
    "dtype: bf16\nfamily: wgmma\ntile: 128x256x64\ncluster: 2x1\nsplit_k: 1";

TEST(a_repack_is_set_apart_from_the_verdict) {
  const Analysis aligned = analysed(any_shape, "H100", 512, 16384, 8192, false),
                 repacked = analysed(any_shape, "H100", 512, 16384, 8191, false);
  assert_float_equal(aligned.other_launches_share, 0, 0);
  assert_true(repacked.other_launches_share > 0.4);
  assert_float_equal(load_of(repacked).busy[UNIT_MATH], load_of(aligned).busy[UNIT_MATH], 0.01);
  Text report = text_new(&test_arena);
  write_report(&report, &aligned, &(Advice){0});
  assert_null(strstr(report.data, "of the call"));
  write_report(&report, &repacked, &(Advice){0});
  assert_contains(report.data, "of the call");
}

TEST(rows_that_straddle_lines_load_l2_more) {
  assert_true(analysed(any_shape, "H100", 4096, 4096, 4104, false).busy_us[UNIT_L2] >
              1.2 * analysed(any_shape, "H100", 4096, 4096, 4096, false).busy_us[UNIT_L2]);
}

TEST(operands_are_read_again_once_other_traffic_has_evicted_them) {
  const Analysis small = analysed(any_shape, "H100", 4096, 1024, 512, false),
                 streaming = analysed(any_shape, "H100", 16384, 32768, 256, false);
  assert_float_equal(small.dram_bytes / small.least_bytes, 1, 1e-6);
  const double b_bytes = 2.0 * 32768 * 256;
  assert_true(streaming.dram_bytes > streaming.least_bytes + 3 * b_bytes);
}

TEST(mma_sync_holds_hoppers_tensor_cores_longer_than_wgmma) {
  const Analysis mma = analysed("dtype: bf16\nfamily: mma\ntile: {block: 128x256x64, warp: 64x64}",
                                "H100", 4096, 4096, 4096, false);
  assert_float_equal(mma.busy_us[UNIT_MATH] /
                         analysed(any_shape, "H100", 4096, 4096, 4096, false).busy_us[UNIT_MATH],
                     1.5, 0.01);
  assert_true(mma.predicted_us > mma.busy_us[UNIT_MATH]);
}

TEST(advice_names_what_is_wrong_and_is_a_sound_spec) {
  static const struct {
    const char *spec, *key;
    int64_t m, n, k;
  } poor[] = {
      {naive, "tile", 4096, 4096, 4096},
      {"dtype: bf16\nfamily: simt", "family", 4096, 4096, 4096},
      {"dtype: bf16\nfamily: wgmma\ntile: 64x16x64", "tile", 4096, 4096, 4096},
      {"dtype: f16\nfamily: decode\ntile: 16x32x256\nsplit_k: 1", "split_k", 16, 256, 65536},
      {"dtype: bf16\nfamily: mma\ntile: {block: 128x128x64, warp: 64x64}\nswizzle: none", "swizzle",
       4096, 4096, 4096}};
  for (int i = 0; i < COUNT_OF(poor); i++) {
    const Analysis analysis =
        analysed(poor[i].spec, "H100", poor[i].m, poor[i].n, poor[i].k, false);
    const Advice advice = advise(&test_arena, &analysis);
    bool named = false;
    for (const Change *change = advice.changes; change < advice.changes + advice.count; change++) {
      named |= strcmp(change->key, poor[i].key) == 0;
      const Analysis after = analysed(spec_text(&test_arena, &change->spec), "H100", poor[i].m,
                                      poor[i].n, poor[i].k, false);
      assert_true(after.predicted_us < analysis.predicted_us);
    }
    assert_true(named);
  }
}

TEST(a_gpu_can_be_described_in_a_file) {
  static const char l4[] = "name: L4\narch: sm_89\nsms: 58\nfp32_tflops: 30.3\ntensor_tflops: "
                           "121\nmemory_gb_per_s: 300\nl2_mb: 48\n";
  assert_float_equal(
      analysed(naive, temporary_file("l4.yaml", l4), 1000, 1000, 1000, false).memory_floor_us, 40,
      0.01);
  static const char *const mistakes[][3] = {
      {"300", "300 GB/s", "l4.yaml:6:18: error: 'memory_gb_per_s' takes a number"},
      {"sms: 58\n", "", "needs 'sms'"},
      {"l2_mb", "l2_md", "did you mean 'l2_mb'"},
      {"sm_89", "sm_70", "'arch' takes one of"}};
  for (int i = 0; i < COUNT_OF(mistakes); i++) {
    Diagnostics diagnostics = {.arena = &test_arena};
    assert_null(find_datasheet(
        temporary_file("l4.yaml", replace(l4, mistakes[i][0], mistakes[i][1])), &diagnostics));
    assert_contains(diagnostics_text(&diagnostics), mistakes[i][2]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_floors_of_fp32_on_an_a6000),
      cmocka_unit_test(each_operand_is_sized_by_its_own_type),
      cmocka_unit_test(each_kind_of_limit_is_told_apart),
      cmocka_unit_test(a_swapped_kernel_is_explained_as_it_is_launched),
      cmocka_unit_test(waste_is_counted),
      cmocka_unit_test(a_short_k_is_bound_by_its_output),
      cmocka_unit_test(a_repack_is_set_apart_from_the_verdict),
      cmocka_unit_test(rows_that_straddle_lines_load_l2_more),
      cmocka_unit_test(operands_are_read_again_once_other_traffic_has_evicted_them),
      cmocka_unit_test(mma_sync_holds_hoppers_tensor_cores_longer_than_wgmma),
      cmocka_unit_test(no_prediction_beats_a_floor_on_any_gpu),
      cmocka_unit_test(advice_names_what_is_wrong_and_is_a_sound_spec),
      cmocka_unit_test(a_gpu_can_be_described_in_a_file)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
