#include "gen/template/template.h"
#include "tests/support.h"

/* The output, or the error report. */
static const char *render(const char *text) {
  const EmbeddedFile files[] = {{"main", text}, {"part", "a${n}\n#pragma\n"}, {NULL, NULL}};
  Diagnostics diagnostics = {.arena = &test_arena};
  Collection *values = new_collection(&test_arena), *list = set_list(values, "list");
  set_number(values, "n", 7);
  set_text(values, "word", "${n}");
  for (int i = 0; i < 2; i++)
    set_number(set_record(list, NULL), "x", 10 + i);
  const char *output = render_template(files, "main", values, &diagnostics);
  return output ? output : diagnostics_text(&diagnostics);
}

TEST(expressions_follow_c) {
  assert_string_equal(render("${1 + n * 2 % 4} ${(1 + n) / 3} ${-n - 1} ${n >= 7 && !(n < 7)} ${n "
                             "== 6 ? 1 : n != 7 ? 2 : 3}"),
                      "3 2 -8 1 3\n");
  assert_string_equal(render("${\"k\" + n * 2} ${word == \"a\"} { ${word} }"), "k14 0 { ${n} }\n");
  assert_string_equal(render("${0 && missing / 0} ${1 ? 2 : missing.field}"), "0 2\n");
}

TEST(directives_take_whole_lines) {
  assert_string_equal(render("$# note\n$for i in 1..4\n  $if i == 1\none\n  $elif i == 2\ntwo\n  "
                             "$else\n${i}\n  $end\n$end\n"),
                      "one\ntwo\n3\n");
  assert_string_equal(render("$for item in list\n$for n in 0..2\n${item.x + n}\n$end\n$end\n${n}"),
                      "10\n11\n11\n12\n7\n");
  assert_string_equal(render("  $include \"part\"\n"), "  a7\n#pragma\n");
}

TEST(neutral_terms_vanish) {
  assert_string_equal(render("x${+ n - 7}${* 1}${/ 1}${, \"\"}${&& \"\"}${+ \"\"}"), "x\n");
  assert_string_equal(render("x${+ 1}${* n}${/ 2}${, 0}${&& \"y\"}${* 0}"),
                      "x + 1 * 7 / 2, 0 && y * 0\n");
}

TEST(definitions_and_blocks_see_the_place_that_uses_them) {
  assert_string_equal(render("$define f(a, b) ${a}[${b + i}]\n$define g() ${f(\"x\", n)}!\n$for i "
                             "in 1..2\n${g()}\n$end"),
                      "x[8]!\n");
  assert_string_equal(render("$block b\nold\n$end\n$block b\n$if i\n${i}\n$end\n$end\n$for i in "
                             "0..2\n  $insert b\n$end"),
                      "  1\n");
  assert_contains(render("$define f(a) ${a}\n ${f()}"),
                  "main:2:4: error: in 'f': there are too few");
  assert_contains(render("$define f(a) ${a}\n${f(1, 2)}"), "too many arguments");
  assert_contains(render("$define f() ${f()}${f()}\n${f()}"), "too deeply");
  assert_contains(render("$block b\n$insert b\n$end\n$insert b"), "nest too deeply");
  assert_contains(render("$insert b"), "no such block");
}

TEST(errors_are_located) {
  assert_contains(render("ok\nx ${n + nope}"), "main:2:9: error: 'nope' is not defined");
  assert_contains(render("$if n\n"), "main:1:1: error: this block has no $end");
  assert_contains(render("$end\n"), "misplaced directive");
  assert_contains(render("${n / 0}"), "divisor");
  assert_contains(render("${list}"), "cannot be written out");
  assert_contains(render("${999999999999 * 999999999999}"), "overflows");
  assert_contains(render("$include \"nothing\""), "no such template");
  assert_contains(render("$include \"main\""), "nest too deeply");
  assert_contains(render("$for i in 0..999999999999\n$end"), "limit of 2 MiB");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(expressions_follow_c), cmocka_unit_test(directives_take_whole_lines),
      cmocka_unit_test(neutral_terms_vanish),
      cmocka_unit_test(definitions_and_blocks_see_the_place_that_uses_them),
      cmocka_unit_test(errors_are_located)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
