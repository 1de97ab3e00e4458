/* Reading specs as people type them, and refusing the rest with a message that helps. */
#include "gen/emit/emit.h"
#include "gen/plan/family.h"
#include "tests/support.h"

#include <time.h>

static const char *errors_of(const char *yaml) {
  const char *errors = NULL;
  try_spec(yaml, &errors);
  return errors;
}

TEST(spellings_give_the_same_kernel) {
  const char *plain = accepted("dtype: bf16\nshape: {m: 512..4096, n: 4096, k: 4096}\ntile: "
                               "{block: [128, 256, 64]}\nstages: 4\n")
                          ->descriptor.spec;
  static const char *const others[] = {
      "\xEF\xBB\xBF"
      "dtype: BF16 # a comment\r\nshape: {m: 512..4096, n: '4096', k: \"4096\"}\r\ntile:\r\n  "
      "block: 128x256x64\r\nstages: '4'\r\n",
      "---\ndtype: {a: &t bfloat16, b: *t, out: torch.bfloat16}\nshape: {<<: {n: 1, k: 4_096}, n: "
      "4096.0, m: 512 .. 4096}\ntile: 128 X 256 X 64\nstages: 4\n...\n",
      "{\"version\": 1, \"dtype\": \"bf16\", \"shape\": {\"m\": \"512..4096\", \"n\": 4096, \"k\": "
      "4096}, \"tile\": {\"block\": [\"128\", 256, 64]}, \"stages\": 4}"};
  for (int i = 0; i < COUNT_OF(others); i++)
    assert_string_equal(accepted(others[i])->descriptor.spec, plain);
  assert_int_equal(accepted("dtype: half")->spec.a_dtype, GEMMGEN_F16);
  assert_int_equal(accepted("dtype: fp32")->spec.a_dtype, GEMMGEN_F32);
}

TEST(a_written_spec_reads_back_the_same) {
  const char *first = accepted("dtype: {a: f16, out: f32}\nlayout: {a: col, b: row}\nshape: {m: "
                               "8.., k: 64}\ndispatch: no\ntuned_on: A GPU\n"
                               "inputs: {g: column, t: scalar}\nepilogue: [bias, clamp, {clamp: "
                               "[-.inf, 0.1]}, {scale: row}, "
                               "{expr: 'x - (g - -t) / max(x, 1e-3) * (2 * silu(x))'}, geglu]")
                          ->descriptor.spec;
  assert_contains(first, "{expr: \"x - (g - -t) / max(x, 0.001) * (2 * silu(x))\"}");
  assert_string_equal(accepted(first)->descriptor.spec, first);
}

TEST(temporaries_and_comparisons_read_back_the_same) {
  const char *first =
      accepted("dtype: f16\nepilogue:\n- gate_expr: |\n    t=pow(x,2);\n    big=t>=1+up;\n"
               "    where(big,t,(x<0)*up);")
          ->descriptor.spec;
  assert_contains(first, "\"t = pow(x, 2); big = t >= 1 + up; where(big, t, (x < 0) * up)\"");
  assert_string_equal(accepted(first)->descriptor.spec, first);
}

TEST(an_input_may_have_the_name_of_a_function_that_the_first_release_lacked) {
  assert_contains(
      accepted("dtype: f16\ninputs: {cos: column, up: row}\nepilogue: [{expr: x * cos + up}]")
          ->descriptor.spec,
      "x * cos + up");
}

TEST(the_shape_decides_what_is_left_out) {
  const Plan *large = accepted("dtype: bf16\nshape: 4096x4096x4096");
  assert_string_equal(large->spec.family->name, "wgmma");
  assert_int_equal(large->descriptor.block_m * large->descriptor.block_n, 128 * 256);
  assert_string_equal(accepted("dtype: bf16\nshape: 1x4096x4096")->spec.family->name, "decode");
  assert_string_equal(accepted("dtype: f32\nshape: 4096x4096x4096")->spec.family->name, "simt");
}

TEST(the_tutorial_tiles_get_a_model_message) {
  assert_string_equal(
      errors_of("dtype: f32\ntile:\n  block: [128, 128, 8]\n  warp: [32, 32]\n  thread: [8, 8]\n"),
      "test.yaml:5:11: error: a 32x32 warp tile holds 4 x 4 = 16 thread tiles of 8x8, but a warp "
      "has 32 threads: the others would have no outputs of their own\n"
      "    5 |   thread: [8, 8]\n"
      "      |           ^\n"
      "  the nearest tiles that pass every rule:\n"
      "    tile: {block: [128, 128, 8], warp: [64, 32], thread: [8, 8]}\n"
      "    tile: {block: [128, 128, 8], warp: [32, 64], thread: [8, 8]}\n"
      "    tile: {block: [128, 128, 8], warp: [32, 32], thread: [4, 8]}\n");
}

TEST(every_broken_rule_is_reported_at_once) {
  const char *errors =
      errors_of("dtype: bf16\nfamily: wgmma\ntile: {block: [128, 250, 24], thread: [8, "
                "8]}\nswizzle: pad\nstagse: 3\nstages: 1\nepilogue: [rleu]\n");
  static const char *const parts[] = {"5:1: error: unknown key 'stagse'; did you mean 'stages'?",
                                      "did you mean 'relu'?",
                                      "'thread' does not apply to the wgmma family",
                                      "K of 24 is no multiple of 16",
                                      "N of 250 is no multiple of 8",
                                      "4:10: error: TMA cannot pad",
                                      "6:9: error: wgmma needs at least 2 stages"};
  for (int i = 0; i < COUNT_OF(parts); i++)
    assert_contains(errors, parts[i]);
}

TEST(mistakes_are_named) {
  static const char *const mistakes[][2] = {
      {"", "the spec is empty"},
      {"dtype:bf16", "with a space after the colon"},
      {"stages: 2", "needs a 'dtype'"},
      {"dtype: bf16\ndtype: f16", "2:1: error: duplicate key 'dtype'; it is first given on line 1"},
      {"dtype: bf16\n---\ndtype: f16", "a second YAML document"},
      {"dtype: bf16\ntile:\n\tblock: 1", "indented with spaces"},
      {"dtype: bf16\nversion: 2", "reads specs of version 1"},
      {"dtype: bf16\nblock: [128, 128, 64]", "'block' belongs under 'tile'"},
      {"dtype: bf16\nshape: {m: 9..3}", "holds no size"},
      {"dtype: bf16\nshape: {m: '4.096'}", "a size is a whole number"},
      {"dtype: bf16\narch: sm90a", "did you mean"},
      {"dtype: f16\narch: [sm_86, sm_87, sm_88, sm_89, sm_90, sm_100, sm_103, sm_110, sm_120]",
       "at most 8 architectures, not 9"},
      {"dtype: f32\ncompute: split_f16\nepilogue: row_sums", "guard cannot have sums"},
      {"dtype: f32\ncompute: split_f16\ntile: 128x128x16", "K of 16 is no multiple of 32"},
      {"dtype: bf16\nepilogue: [quantise, relu]", "must be the last step"},
      {"dtype: {a: bf16, out: f16}\nepilogue: quantise", "needs an output in e4m3 or e5m2"},
      {"dtype: bf16\nfamily: decode\nepilogue: quantise", "takes no 'quantise'"},
      {"dtype: bf16\ntile: 128x64x64\nepilogue: quantise", "behind one scale of the output"},
      {"dtype: bf16\nswap: auto\nepilogue: save", "no second output"},
      {"dtype: bf16\nswap: true\ntile: 72x64x64\nepilogue: save", "72 is no multiple of 32"},
      {"dtype: e4m3\nswap: true\ntile: 64x64x256", "only a block tile with a K of 128"},
      {"dtype: f32\nfamily: simt\nloaders: 2\nsplit_k: 2", "simt splits K only with"},
      {"dtype: bf16\nfamily: wgmma\narch: sm_80", "runs only on sm_90a"},
      {"dtype: f32\nfamily: wgmma", "needs A and B both bf16, both f16"},
      {"dtype: f16\nfamily: wgmma\ntile: 64x64x24", "K of 24 is no multiple of 16"},
      {"dtype: f16\nfamily: wgmma\ntile: {block: 16x104x32, warp: 16x32}",
       "does not divide the block tile's 104, so 8 would be left out"},
      {"dtype: f16\ntile: {block: 128x256x64}\nfamily: wgmma\nstages: 5",
       "a block on sm_90a has 232448"},
      {"dtype: f16\ntile: {block: 256x256x64, warp: 128x256}\nfamily: wgmma", "holds 256 sums"},
      {"dtype: f16\ntile: {block: 192x256x64, warp: 64x256}\nfamily: wgmma", "needs 154 registers"},
      {"dtype: f16\nfamily: decode\narch: sm_86\ntile: 16x64x256\nstages: 4",
       "a block on sm_86 has 101376"},
      {"dtype: f16\nfamily: decode\nsplit_k: 16\nreduce: cluster", "the limit is 8"},
      {"dtype: bf16\nscales: block\nswap: true", "'swap: true' takes an A in bf16 or f16"},
      {"dtype: f16\nswap: true\ntile: 100x128x64", "the step of a swapped wgmma in M"},
      {"dtype: f16\nswap: true\ntile: 64x128x64\nmin_rows: 72", "at most the block tile's M of 64"},
      {"dtype: f16\nswap: auto\nlayout: {b: row}", "needs A and B to run alike"},
      {"dtype: f16\nschedule: pingpong\nsplit_k: 2", "pingpong needs several tiles"},
      {"dtype: any\ntile: 65x64x2", "error: "},
      {"dtype: f16\nfamily: wgmma\nlayout: {b: row}\nshape: {n: 100}\nepilogue: [swiglu]",
       "n is 100 and no multiple of 16"},
      {"dtype: tf32", "compute: tf32"},
      {"dtype:\u00A0bf16", "non-breaking space"},
      {"dtype: bf16\ntile:\n\u00A0\u00A0block: 64x64x64", "non-breaking space"},
      {"dtype: bf16\nstages: 3\u00A0", "non-breaking space"},
      {"dtype: \u201Cbf16\u201D", "curly quote"},
      {"dtype: f16\nepilogue: [gelu]", "say which GELU"},
      {"dtype: f16\nepilogue: [{clamp: [6, -6]}]", "low bound 6 is above"},
      {"dtype: f16\nepilogue: [swiglu, geglu]", "takes one gate"},
      {"dtype: f16\nepilogue: [swiglu]\nshape: {n: 7}", "n cannot be 7"},
      {"dtype: f16\nepilogue: [{expr: x + y}]", "unknown name in expr 'y'"},
      {"dtype: f16\nepilogue: [{expr: x ** 2}]", "pow(base, exponent)"},
      {"dtype: f16\nepilogue: [{expr: 0 < x < 1}]", "no second comparison"},
      {"dtype: f16\nepilogue: [{expr: 'where(x, 1)'}]", "a third argument"},
      {"dtype: f16\nepilogue: [{expr: x * up}]", "in a gate_expr step"},
      {"dtype: f16\nepilogue: [{expr: x = 2 * x; x}]", "needs a new name"},
      {"dtype: f16\nepilogue: [{expr: t = 2 * x; x}]", "does not use 't'"},
      {"dtype: f16\nepilogue: [{expr: t = t + x; t}]", "unknown name in expr 't'"},
      {"dtype: f16\nepilogue: [{expr: t = 2 * x t}]", "an operator or ';'"},
      {"dtype: f16\nepilogue: [swiglu, {gate_expr: x * up}]", "takes one gate"},
      {"dtype: f16\ninputs: {g: row}", "no expr uses the input 'g'"},
      {"dtype: f16\nvariants: [{name: a}, {name: A}]", "two kernels are named 'test_a'"},
  };
  for (int i = 0; i < COUNT_OF(mistakes); i++)
    assert_contains(errors_of(mistakes[i][0]), mistakes[i][1]);
}

TEST(another_real_name_is_not_taken_for_a_slip) {
  static const char *const others[] = {"dtype: tf32", "dtype: f64", "dtype: f16\nepilogue: [elu]",
                                       "dtype: f16\narch: sm_75"};
  for (int i = 0; i < COUNT_OF(others); i++) {
    assert_contains(errors_of(others[i]), "error: ");
    assert_null(strstr(errors_of(others[i]), "did you mean"));
  }
}

TEST(text_cannot_become_code_or_a_path) {
  assert_contains(errors_of("dtype: f16\nname: ../x"), "a name is a letter");
  assert_contains(errors_of("dtype: f16\nname: 'a();b'"), "a name is a letter");
  assert_contains(errors_of("dtype: f16\nepilogue: [{expr: 'x; trap()'}]"), "expected an operator");
  assert_contains(errors_of("dtype: f16\nepilogue: [{leaky_relu: '1)); evil(('}]"),
                  "takes a finite number");
  assert_contains(errors_of("dtype: f16\ninputs: {'a[0]': row}"), "an input's name");
  assert_string_equal(accepted("dtype: f16\nvariants: [{name: ../x}]")->spec.name, "test____x");
  Diagnostics diagnostics = {.arena = &test_arena};
  const char *source =
      emit_kernel(accepted("dtype: f16 # secret\ntuned_on: \"a\\n#error b\\\\\""), &diagnostics);
  assert_contains(source, "//   tuned_on: \"a  error b \"\n");
  assert_null(strstr(source, "secret"));
}

TEST(variants_multiply_and_nest) {
  const char *errors = NULL;
  const Plans plans =
      try_spec("dtype: bf16\ntile: {block: 128x128x64}\nvariants:\n  - name: x\n    variants: "
               "{dtype: [bf16, f16], layout: [{a: row, b: col}, {a: col, b: row}]}\n"
               "  - {tile: {warp: [128, 64]}}\n",
               &errors);
  assert_string_equal(errors, "");
  assert_int_equal(plans.count, 5);
  assert_string_equal(plans.items[3].spec.name, "test_x_f16_col_row");
  assert_int_equal(plans.items[3].spec.a_layout, GEMMGEN_COL_MAJOR);
  assert_string_equal(plans.items[4].spec.name, "test_128x64");
  assert_int_equal(plans.items[4].descriptor.block_n, 128);
}

TEST(limits_refuse_within_a_second) {
  Text laughs = text_new(&test_arena), deep = text_new(&test_arena), many = text_new(&test_arena),
       broken = text_new(&test_arena);
  text_printf(&laughs, "a0: &a0 [x, x, x, x, x, x, x, x]\n");
  for (int i = 1; i < 12; i++)
    text_printf(&laughs, "a%d: &a%d [*a%d, *a%d, *a%d, *a%d, *a%d, *a%d]\n", i, i, i - 1, i - 1,
                i - 1, i - 1, i - 1, i - 1);
  for (int i = 0; i < 60000; i++)
    text_printf(&deep, "[");
  const char *sixteen = "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]";
  text_printf(&many, "dtype: f16\nvariants: {stages: %s, group: %s, split_k: %s}", sixteen, sixteen,
              sixteen);
  text_printf(&broken,
              "dtype: f16\ntile: {block: 1000x1000x1000, warp: 99x99x99, thread: 7x7}\nvariants: "
              "{stages: %s, group: %s}",
              sixteen, sixteen);
  const char *const inputs[][2] = {
      {laughs.data, "limit of 20000 values"},
      {deep.data, "limit of 16 levels"},
      {many.data, "limit of 256 kernels"},
      {broken.data, "error"},
      {"dtype: f32\ntile: {block: 128x128x128, warp: 32x64, thread: 8x8}\nunroll: 128",
       "unrolls to 8192 FMAs; the limit is 4096"}};
  for (int i = 0; i < COUNT_OF(inputs); i++) {
    const clock_t start = clock();
    assert_contains(errors_of(inputs[i][0]), inputs[i][1]);
    assert_true(clock() - start < CLOCKS_PER_SEC);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(spellings_give_the_same_kernel),
      cmocka_unit_test(a_written_spec_reads_back_the_same),
      cmocka_unit_test(temporaries_and_comparisons_read_back_the_same),
      cmocka_unit_test(an_input_may_have_the_name_of_a_function_that_the_first_release_lacked),
      cmocka_unit_test(the_shape_decides_what_is_left_out),
      cmocka_unit_test(the_tutorial_tiles_get_a_model_message),
      cmocka_unit_test(every_broken_rule_is_reported_at_once),
      cmocka_unit_test(mistakes_are_named),
      cmocka_unit_test(another_real_name_is_not_taken_for_a_slip),
      cmocka_unit_test(text_cannot_become_code_or_a_path),
      cmocka_unit_test(variants_multiply_and_nest),
      cmocka_unit_test(limits_refuse_within_a_second)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
