/* The proofs about a plan, and that each key reaches the code. */
#include "gen/emit/emit.h"
#include "gen/plan/banks.h"
#include "gen/plan/prove.h"
#include "tests/support.h"

static const char simt[] =
    "dtype: f32\nlayout: {b: row}\ntile: {block: 128x128x8, warp: 32x64, thread: "
    "8x8}\nfragments: 2\nstages: 2\nswizzle: pad\n";

static const char *flaw_in(Plan plan) {
  Diagnostics diagnostics = {.arena = &test_arena};
  prove_plan(&plan, &diagnostics);
  return diagnostics_text(&diagnostics);
}

TEST(the_proofs_find_a_broken_layout) {
  const Plan sound = *accepted(simt);
  assert_string_equal(flaw_in(sound), "");
  Plan plan = sound;
  plan.owners.digits[6].column_step = 2;
  assert_contains(flaw_in(plan), "has two owners");
  plan = sound;
  plan.owners.digits[9].count--;
  assert_contains(flaw_in(plan), "has no owner");
  plan = sound;
  plan.accesses[0].tile.pitch -= 32;
  assert_contains(flaw_in(plan), "no bijection");
  plan = sound;
  plan.accesses[2].tile.pitch += 4;
  assert_contains(flaw_in(plan), "not whole and aligned");
}

TEST(bank_conflicts_follow_the_swizzle) {
  static const struct {
    const char *swizzle;
    int ways;
  } expected[] = {{"none", 8}, {"xor32", 4}, {"xor64", 2}, {"xor128", 1}, {"pad", 1}};
  for (int i = 0; i < COUNT_OF(expected); i++)
    assert_int_equal(
        bank_conflict_ways(&accepted(replace(simt, "pad", expected[i].swizzle))->accesses[0]),
        expected[i].ways);
}

TEST(zigzag_lanes_halve_the_passes_for_b) {
  const Plan *zigzag = accepted(simt),
             *strips = accepted(replace(simt, "pad", "pad\nmapping: strips"));
  assert_int_equal(bank_passes(&zigzag->accesses[2]) + bank_passes(&zigzag->accesses[3]), 4);
  assert_int_equal(bank_passes(&strips->accesses[2]) + bank_passes(&strips->accesses[3]), 6);
}

static const char *code_of(const char *yaml) {
  return strstr(emit_kernel(accepted(yaml), &(Diagnostics){.arena = &test_arena}), "#include");
}

TEST(each_key_changes_the_code) {
  static const char wgmma[] =
      "dtype: bf16\nfamily: wgmma\nschedule: cooperative\ntile: {block: 128x128x64, warp: "
      "64x128}\nswizzle: xor128\nstages: 4\ncluster: 1x1\nsplit_k: 1\ngroup: 8\n";
  static const char mma[] = "dtype: bf16\nfamily: mma\ntile: {block: 128x128x32, warp: "
                            "64x64}\nstages: 3\nswizzle: xor128\n";
  static const char *const changes[][3] = {
      {wgmma, "128x128x64", "128x128x128"},
      {wgmma, "warp: 64x128", "warp: 128x64"},
      {wgmma, "xor128", "xor64"},
      {wgmma, "stages: 4", "stages: 3"},
      {wgmma, "1x1", "2x1"},
      {wgmma, "split_k: 1", "split_k: 2"},
      {wgmma, "group: 8", "group: 4"},
      {wgmma, "group: 8", "group: 8\nedges: split"},
      {simt, "128x128x8", "64x128x8"},
      {simt, "32x64", "64x32"},
      {simt, "thread: 8x8", "thread: 4x16"},
      {simt, "stages: 2", "stages: 1"},
      {simt, "pad", "xor128"},
      {simt, "pad", "pad\nmapping: strips"},
      {simt, "pad", "pad\nmapping: across"},
      {simt, "pad", "pad\nmapping: down"},
      {simt, "pad", "pad\ncopy: registers"},
      {simt, "pad", "pad\ncopy: convert"},
      {simt, "pad", "pad\nvectors: shared"},
      {simt, "pad", "pad\nvectors: none"},
      {simt, "fragments: 2", "fragments: 1"},
      {simt, "pad", "pad\nloaders: 2"},
      {simt, "pad", "pad\nunroll: 4"},
      {simt, "fragments: 2\nstages: 2\nswizzle: pad", "staging: none"},
      {mma, "warp: 64x64", "warp: 64x32"},
      {mma, "stages: 3", "stages: 2"},
      {mma, "xor128", "pad"},
      {mma, "bf16", "f32\ncompute: tf32"}};
  for (int i = 0; i < COUNT_OF(changes); i++) {
    const char *base = replace(changes[i][0], "dtype", "name: k\ndtype");
    if (i == 0)
      base = replace(base, "stages: 4", "stages: 3");
    if (strcmp(code_of(base), code_of(replace(base, changes[i][1], changes[i][2]))) == 0)
      fail_msg("'%s' changes nothing", changes[i][2]);
  }
}

TEST(setmaxnreg_never_asks_for_more_than_the_block_has) {
  assert_contains(code_of("dtype: bf16\nschedule: pingpong\ntile: 128x192x64"),
                  "shrink_registers_to<24>");
  assert_contains(code_of("dtype: bf16\nschedule: pingpong\ntile: 128x192x64"),
                  "grow_registers_to<240>");
  assert_contains(
      code_of("dtype: bf16\nschedule: cooperative\ntile: {block: 192x192x64, warp: 64x192}"),
      "grow_registers_to<160>");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_proofs_find_a_broken_layout),
      cmocka_unit_test(bank_conflicts_follow_the_swizzle),
      cmocka_unit_test(zigzag_lanes_halve_the_passes_for_b),
      cmocka_unit_test(each_key_changes_the_code),
      cmocka_unit_test(setmaxnreg_never_asks_for_more_than_the_block_has)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
