/* What inspect, profile and the ladder make of their inputs. The times and counters are made up. */
#include "lab/bench/ladder.h"
#include "lab/bench/random_shapes.h"
#include "lab/bench/session.h"
#include "lab/inspect/sass.h"
#include "lab/profile/findings.h"
#include "tests/on_machine.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

TEST(the_main_loop_is_found_and_its_rare_paths_are_left_out) {
  static const char text[] =
      "\n.text.other_gemm:\n.L_x_9:\n /*0000*/ FFMA R0, R1, R2, R0 ;\n /*0010*/ BRA `(.L_x_9);\n"
      "//---------\n.text.k_gemm:\n"
      " /*0000*/ MOV R0, RZ ;\n"
      ".L_x_1:\n /*0010*/ @P0 BRA `(.L_x_2) ;\n"
      " /*0020*/ LDGSTS.E [R1], desc[UR4][R2.64] ;\n /*0030*/ BRA `(.L_x_10) ;\n"
      ".L_x_2:\n /*0040*/ LDG.E.U16 R3, desc[UR4][R2.64] ;\n /*0050*/ STS [R1], R3 ;\n"
      " /*0060*/ @P1 BRA `(.L_x_2) ;\n"
      ".L_x_10:\n /*0070*/ @!PT LDS RZ, [RZ] ;\n /*0080*/ FFMA R0, R1, R2, R0 ;\n"
      " /*0090*/ @P2 BRA `(.L_x_1) ;\n"
      ".L_x_3:\n /*00a0*/ FFMA R0, R1, R2, R0 ;\n /*00b0*/ STG.E [R2.64], R0 ;\n"
      " /*00c0*/ @P2 BRA `(.L_x_3) ;\n";
  const Listing loop =
      find_main_loop(&test_arena, read_sass(&test_arena, text, "k_gemm"), CLASS_FMA);
  char usual[16] = "";
  assert_int_equal(loop.count, 9);
  for (int i = 0; i < loop.count; i++)
    usual[i] = loop.items[i].usual ? (char)('0' + loop.items[i].kind) : '-';
  assert_string_equal(usual, "535---605");
  assert_int_equal(
      find_main_loop(&test_arena, read_sass(&test_arena, text, "k_gemm"), CLASS_TENSOR).count, 0);
}

static Result timed(const char *kernel, int64_t size, double us) {
  const Shape shape = bare_shape(size, size, size);
  return (Result){
      .kernel = kernel,
      .test = case_for_shape(&shape, gemmgen_kernel_descriptor(gemmgen_kernel_find(kernel))),
      .timings[OURS] = {us, 0.5}};
}

TEST(the_ladder_runs_every_rung_in_order) {
  Session session = {.diagnostics = &(Diagnostics){.arena = &test_arena}, .ladder = true};
  list_rows(&session);
  assert_int_equal(session.row_count, 32);
  assert_string_equal(gemmgen_kernel_name(session.rows[0].kernel), "ladder_01_naive");
  assert_string_equal(gemmgen_kernel_name(session.rows[31].kernel), "ladder_16_wgmma");
  assert_int_equal(session.rows[15].shape.k, 4092);
  assert_int_equal(session.rows[16].shape.k, 4096);

  Result results[] = {timed("ladder_14_wide", 1000, 100), timed("ladder_15_mma", 1000, 20),
                      timed("ladder_16_wgmma", 1000, 1)};
  results[2].error = "wrong";
  const char *text = ladder_text(&test_arena, results, COUNT_OF(results), fitted_datasheet);
  assert_contains(text,
                  "14_wide              f32         100.0    20.00    50.0 %      29.9 %       \n");
  assert_contains(text,
                  "15_mma               bf16         20.0   100.00    50.0 %      10.1 %  5.00x\n");
  assert_contains(text, "16_wgmma             bf16  FAILED: wrong");
}

/* It answers for whichever metrics it is asked, in the form of `ncu --csv --page raw`. */
static const char fake_ncu[] =
    "#!/bin/sh\nwhile [ \"$1\" != --metrics ]; do shift; done\n"
    "[ \"$3\" = denied ] && { echo '==ERROR== ERR_NVGPUCTRPERM - no permission'; exit 1; }\n"
    "echo '==PROF== Connected to process 1 (gemmlab)'\n"
    "echo \"\\\"ID\\\",\\\"Process ID\\\",\\\"Kernel Name\\\",$2\"\necho '\"\",\"\",\"\",\"%\"'\n"
    "for k in sgemm_gemm x_strips_gemm ladder_01_naive_gemm; do\n"
    "  printf '\"0\",\"1\",\"%s\"' $k\n"
    "  for m in $(echo $2 | tr , ' '); do case $k.$m in\n"
    "    ladder*l1tex__thr*) v=97;; *stalled_barrier*) v=9;; *wavefronts*) v=2,000;; *conflicts*) "
    "v=500;; *) v=5;;\n"
    "  esac; printf ',\"%s\"' $v; done; echo\ndone\n";

static Launches counted(char *word) {
  assert_int_equal(chmod(temporary_file("bin/ncu", fake_ncu), 0700), 0);
  setenv("CUDA_HOME", temporary_path(""), 1);
  return count_launches(&test_arena, &word, 1);
}

TEST(a_profile_is_ordered_by_loss_and_shows_disagreements) {
  const Result results[] = {timed("sgemm", 4096, 5000), timed("ladder_01_naive", 4096, 330000),
                            timed("ladder_16_wgmma", 4096, 180)};
  Finding findings[COUNT_OF(results)];
  for (int i = 0; i < COUNT_OF(results); i++)
    assert_true(make_finding(
        &results[i],
        plan_from_descriptor(gemmgen_kernel_descriptor(gemmgen_kernel_find(results[i].kernel)),
                             &(Diagnostics){.arena = &test_arena}),
        fitted_datasheet, &findings[i]));
  const Launches launches = counted("program");
  assert_int_equal(launches.count, 2);
  match_launches(findings, COUNT_OF(findings), launches);
  sort_findings(findings, COUNT_OF(findings));
  assert_string_equal(findings[0].result.kernel, "ladder_01_naive");
  assert_null(findings[2].counters);
  const char *text = findings_text(&test_arena, findings, COUNT_OF(findings));
  assert_contains(
      text, "memory-bound            counters      5      5     97      5      5  ladder_01_naive");
  assert_contains(text, "conflicts 25 % of shared passes; waits most for barriers");
  assert_contains(text, "DISAGREES: explain predicts compute-bound");
  assert_contains(text, "compute-bound           timing");
  assert_contains(text, "that of the counters in 1 of 2 rows");
  assert_contains(findings_csv(&test_arena, findings, COUNT_OF(findings)),
                  "latency/occupancy-bound,compute-bound,counters,");
}

TEST(missing_counters_are_explained) {
  assert_contains(counted("denied").trouble, "ERR_NVGPUCTRPERM");
  assert_contains(
      read_counters(&test_arena, "\"ID\",\"Process ID\",\"Kernel Name\"\n0,1,k_gemm\n").trouble,
      "no value for sm__pipe_fma");
}

TEST(random_problems_follow_their_seed_and_their_suite) {
  Shapes shapes = {0};
  for (int turn = 0; turn < 3; turn++)
    add_random_shapes(&test_arena, turn / 2, &shapes);
  assert_int_equal(shapes.count, 3 * RANDOM_SHAPES);
  int unaligned = 0, few_rows = 0, repeated = 0;
  unsigned kinds = 0;
  for (const Shape *shape = shapes.items; shape < shapes.items + RANDOM_SHAPES; shape++) {
    const Shape *again = shape + RANDOM_SHAPES, *other = again + RANDOM_SHAPES;
    assert_true(shape->m == again->m && shape->n == again->n && shape->k == again->k);
    repeated += shape->n == other->n && shape->k == other->k;
    assert_true(shape->m >= 1 && shape->m <= 16384);
    assert_true(shape->n >= 64 && shape->n <= 32768);
    assert_true(shape->k >= 64 && shape->k <= 32768);
    const bool ragged =
        (shape->n | shape->k | (shape->a_layout == GEMMGEN_COL_MAJOR ? shape->m : 0)) % 8;
    assert_string_equal(shape->suite, ragged ? "unaligned" : "aligned");
    unaligned += ragged;
    few_rows += shape->m <= 128;
    kinds |= 1U << (4 * (shape->dtype == GEMMGEN_F16) + 2 * shape->a_layout + shape->b_layout);
  }
  assert_int_equal(unaligned, RANDOM_SHAPES / 3);
  assert_true(few_rows >= 80 && few_rows <= 120);
  assert_int_equal(kinds, 0xFF);
  assert_int_equal(repeated, 0);
}

#define SAME_BYTES(first, last)                                                                    \
  (memcmp(&listed->first, &planned->first,                                                         \
          (size_t)((const char *)(&listed->last + 1) - (const char *)&listed->first)) == 0)

/* The CPU model plans a built-in kernel again, and so would miss a field that the registry lacks.
 */
TEST(the_registry_has_what_each_kernel_was_planned_with) {
  for (size_t i = 0; i < gemmgen_kernel_count(); i++) {
    const gemmgen_descriptor *listed = gemmgen_kernel_descriptor(gemmgen_kernel_at(i)),
                             *planned =
                                 &plan_from_descriptor(listed, &(Diagnostics){.arena = &test_arena})
                                      ->descriptor;
    if (!SAME_BYTES(block_m, launch_count) || !SAME_BYTES(method, swap.reversible) ||
        !SAME_BYTES(swap.column_bytes, scale_span))
      fail_msg("the registry's %s is not its plan's", listed->name);
  }
}

int main(int argc, char **argv) {
  open_machine(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_main_loop_is_found_and_its_rare_paths_are_left_out),
      cmocka_unit_test(random_problems_follow_their_seed_and_their_suite),
      cmocka_unit_test(the_ladder_runs_every_rung_in_order),
      cmocka_unit_test(a_profile_is_ordered_by_loss_and_shows_disagreements),
      cmocka_unit_test(the_registry_has_what_each_kernel_was_planned_with),
      cmocka_unit_test(missing_counters_are_explained)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
