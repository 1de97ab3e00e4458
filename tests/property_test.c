/* Random specs: each is refused with a located message, or compiles and is right.
 * usage: property_test --cpu|--gpu [ACCEPTED [SEED]] */
#include "lab/check/subject.h"
#include "tests/on_machine.h"
#include "tests/same/random_specs.h"

#include <fnmatch.h>
#include <stdlib.h>

static int wanted = 12;

TEST(a_spec_is_refused_with_a_place_or_is_right) {
  Subjects subjects = {NEW_ARRAY(&test_arena, Subject, wanted), 0};
  int refused = 0, cases = 0, failed = 0;
  while (subjects.count < wanted) {
    /* Now and then, of the families that take such types. */
    const bool quantised = subjects.count % 4 == 1 && subjects.count % 5 != 3;
    const char *errors = NULL, *yaml = draw_spec(&test_arena, subjects.count, quantised);
    /* Every third, of the families that take groups. */
    if (subjects.count % 3 == 2 && !strstr(yaml, "family: mma"))
      yaml = arena_printf(&test_arena, "grouped: %s\n%s", gemmgen_grouping_name(1 + refused % 3),
                          yaml);
    const Plans plans = try_spec(yaml, &errors);
    if (*errors) {
      assert_int_equal(fnmatch("test.yaml:[1-9]*:[1-9]*: error: *", errors, 0), 0);
      assert_contains(errors, "^\n");
      refused++;
    } else if (runs_on(&plans.items->descriptor, machine) || machine->gpu.arch != 90) {
      for (int i = 0; i < plans.count && subjects.count < wanted; i++)
        subjects.items[subjects.count++] = (Subject){.plan = &plans.items[i]};
    }
  }
  compile_subjects(machine, subjects);
  for (const Subject *subject = subjects.items; subject < subjects.items + wanted; subject++) {
    const Score score = subject->kernel ? test_kernel(&(Tester){machine, &test_arena, false},
                                                      subject->kernel, CASES_ALL)
                                        : (Score){.failure = subject->error};
    if (score.failure)
      print_error("%s\n%s\n", score.failure, subject->plan->descriptor.spec);
    failed += score.failure != NULL;
    cases += score.run;
  }
  print_message("%d specs accepted and run on %d cases, %d refused, %d failed\n", wanted, cases,
                refused, failed);
  assert_int_equal(failed, 0);
  assert_true(refused > 0 && cases > wanted);
  release_subjects(subjects);
}

int main(int argc, char **argv) {
  open_machine(argc, argv);
  if (argc > 2)
    wanted = (int)strtol(argv[2], NULL, 10);
  seed_specs(argc > 3 ? strtoull(argv[3], NULL, 10) : 1);
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_spec_is_refused_with_a_place_or_is_right)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
