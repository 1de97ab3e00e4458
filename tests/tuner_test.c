/* The tuner's search and its log, on a backend whose times are made up. */
#include "gen/plan/family.h"
#include "gen/search.h"
#include "jit/timer.h"
#include "lab/tune/log.h"
#include "lab/tune/tune_command.h"
#include "tests/on_machine.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* What goes wrong with a candidate that has this many stages. */
static struct { int hangs, crashes, spills, kills_the_tuner, drops_the_k_tail, sleep_us; } trouble;
static const char *trials_file, *gpu_name;

static Outcome compile(const Plan *plan, const gemmgen_gpu *gpu __attribute__((unused))) {
  return plan->descriptor.stages == trouble.spills ? dropped(VERDICT_SPILLS, "=1, \"x\"")
                                                   : (Outcome){.registers = 99};
}

static void open_platform(Platform *platform) {
  *platform = (Platform){.gpu = reference_gpu};
  snprintf(platform->name, sizeof platform->name, "%s", gpu_name);
}

/* The more stages, the faster. */
static Outcome try_candidate(const Trial *trial) {
  const int stages = accepted(trial->spec)->descriptor.stages;
  FILE *trials = fopen(trials_file, "ae");
  fputc(trial->final ? 'F' : 's', trials);
  fclose(trials);
  usleep((useconds_t)trouble.sleep_us);
  if (stages == trouble.kills_the_tuner)
    kill(getppid(), SIGKILL);
  if (stages == trouble.hangs || stages == trouble.kills_the_tuner)
    pause();
  if (stages == trouble.crashes)
    raise(SIGKILL);
  if (trouble.drops_the_k_tail && !trial->final) {
    const bool cheats = stages == trouble.drops_the_k_tail;
    const Outcome checked = check_edges(
        machine, kernel_from(trial->spec, cheats ? "ceil_div(size_k(args), BLOCK_K)" : NULL,
                             "size_k(args) / BLOCK_K"));
    if (checked.verdict)
      return checked;
  }
  return (Outcome){.us = 100.0 / stages, .cublas_us = 20, .ratio = stages / 5.0};
}

static const char fixed[] =
    "dtype: bf16\nshape: 1024x1024x1024\nfamily: wgmma\nschedule: cooperative\ntile: {block: "
    "64x64x64, warp: 64x64}\ncluster: 1x1\nsplit_k: 1\n";

static int tune(const char *spec, const char *const *arguments) {
  static const Backend backend = {compile, open_platform, try_candidate, 0};
  Backend patient = backend;
  patient.patience_seconds = trouble.hangs ? 0.5 : 120;
  char *argv[16] = {"tune", temporary_file("spec.yaml", spec)};
  int argc = 2;
  for (; *arguments; arguments++)
    argv[argc++] = (char *)*arguments;
  trials_file = temporary_file("trials", "");
  optind = 0;
  return tune_with_backends(&patient, NULL, argc, argv, &(Diagnostics){.arena = &test_arena});
}

#define TUNE(spec, ...) tune(spec, (const char *const[]){__VA_ARGS__, NULL})

static Log log_at(const char *name) {
  Log log = {0};
  assert_true(read_log(temporary_path(name), &log, &(Diagnostics){.arena = &test_arena}));
  return log;
}

static int stages_in(const char *name) {
  return accepted(file_text(temporary_path(name)))->descriptor.stages;
}

static int no_trouble(void **state __attribute__((unused))) {
  memset(&trouble, 0, sizeof trouble);
  gpu_name = "Test GPU";
  return 0;
}

TEST(the_search_keeps_fixed_keys_and_logs_every_candidate) {
  assert_int_equal(TUNE("dtype: f16\nshape: 512x4096x4096\ncluster: 1x2\n", "-o",
                        temporary_path("best.yaml"), "--candidates", "40"),
                   0);
  assert_contains(file_text(temporary_path("best.yaml")), "tuned_on: \"Test GPU\"");
  const Log log = log_at("best.yaml.log.csv");
  assert_true(log.count >= 43);
  int most = 0;
  for (int i = 0; i < log.count; i++) {
    const Plan *plan = accepted(logged_spec(&test_arena, &log.entries[i]));
    assert_true(plan->descriptor.cluster_m == 1 && plan->descriptor.cluster_n == 2);
    most = (int)gemmgen_max(most, plan->descriptor.stages);
  }
  assert_int_equal(stages_in("best.yaml"), most);
  assert_int_equal(accepted(file_text(temporary_path("best.yaml")))->spec.m.max, 512);
}

TEST(a_candidate_that_hangs_crashes_or_spills_is_recorded_and_passed_over) {
  trouble.hangs = 8;
  trouble.crashes = 7;
  trouble.spills = 6;
  assert_int_equal(TUNE(fixed, "-o", temporary_path("hard.yaml"), "--try", "stages=4,5,6,7,8,31"),
                   0);
  assert_int_equal(stages_in("hard.yaml"), 5);
  const char *log = file_text(temporary_path("hard.yaml.log.csv"));
  assert_contains(log, ",hang,");
  assert_contains(log, ",fault,");
  assert_contains(log, ",spills,,,,,\"'=1, \"\"x\"\"\",");
  assert_int_equal(log_at("hard.yaml.log.csv").count, 5 + 2);
}

TEST(a_fast_candidate_that_drops_the_k_tail_is_rejected) {
  trouble.drops_the_k_tail = 4;
  assert_int_equal(TUNE(fixed, "-o", temporary_path("tail.yaml"), "--try", "stages=3,4"), 0);
  assert_int_equal(stages_in("tail.yaml"), 3);
  assert_contains(file_text(temporary_path("tail.yaml.log.csv")), "outputs are wrong");
}

TEST(a_killed_run_resumes) {
  const char *output = temporary_path("killed.yaml");
  trouble.kills_the_tuner = 3;
  if (fork() == 0)
    _exit(TUNE(fixed, "-o", output, "--try", "stages=2,3,4,5,6"));
  int status = 0;
  wait(&status);
  assert_true(WIFSIGNALED(status));
  assert_int_equal(log_at("killed.yaml.log.csv").count, 3);
  temporary_file("killed.yaml.log.csv",
                 arena_printf(&test_arena, "%s1,Test GPU,1024,\"half a ro",
                              file_text(temporary_path("killed.yaml.log.csv"))));
  trouble.kills_the_tuner = 0;
  assert_int_equal(TUNE(fixed, "-o", output, "--try", "stages=2,3,4,5,6"), 0);
  assert_string_equal(file_text(trials_file), "ssFFF");
  assert_int_equal(stages_in("killed.yaml"), 6);
  assert_int_equal(log_at("killed.yaml.log.csv").count, 5 + 3);
}

TEST(shards_merge_into_a_whole_search) {
  char *logs[] = {temporary_path("0.csv"), temporary_path("1.csv"), temporary_path("0.csv")};
  for (int i = 0; i < 2; i++) {
    assert_int_equal(
        TUNE(fixed, "--shard", i ? "1/2" : "0/2", "--log", logs[i], "--try", "stages=2,3,4,5,6"),
        0);
    assert_string_equal(file_text(trials_file), i ? "ss" : "sss");
  }
  assert_true(merge_logs(logs, 3, temporary_path("all.csv"), &(Diagnostics){.arena = &test_arena}));
  assert_int_equal(log_at("all.csv").count, 5);
  assert_int_equal(TUNE(fixed, "-o", temporary_path("merged.yaml"), "--log",
                        temporary_path("all.csv"), "--try", "stages=2,3,4,5,6"),
                   0);
  assert_string_equal(file_text(trials_file), "FFF");
  assert_int_equal(stages_in("merged.yaml"), 6);
}

TEST(the_budget_is_honoured) {
  trouble.sleep_us = 50000;
  const double start = wall_seconds();
  assert_int_equal(TUNE("dtype: f16\nshape: 512x4096x4096", "-o", temporary_path("budget.yaml"),
                        "--budget", "1"),
                   0);
  assert_true(wall_seconds() - start < 3 && log_at("budget.yaml.log.csv").count < 25);
}

TEST(a_spent_budget_still_leaves_each_shape_a_choice) {
  assert_int_equal(TUNE("dtype: f16", "-o", temporary_path("late"), "--shape", "512x4096x4096",
                        "--shape", "64x512x1024", "--budget", "0.001"),
                   0);
  assert_string_equal(file_text(trials_file), "ssssssssFssssssssF");
}

TEST(a_list_of_shapes_gives_a_spec_for_each) {
  const char *shapes =
      temporary_file("model.csv", "\xEF\xBB\xBFModel;;\r\nLayer;M;N;K;dtype\r\nq;1;4096;4096;\r\no;"
                                  "1;4096;4096;\r\n;;;;\r\nup;64;512;1024;FP16\r\n");
  assert_int_equal(
      TUNE("dtype: bf16", "-o", temporary_path("model"), "--shapes", shapes, "--candidates", "3"),
      0);
  assert_int_equal(accepted(file_text(temporary_path("model/spec_1x4096x4096.yaml")))->spec.k.min,
                   4096);
  assert_int_equal(
      accepted(file_text(temporary_path("model/spec_64x512x1024_f16_f16.yaml")))->spec.a_dtype,
      GEMMGEN_F16);
}

TEST(rows_that_ask_for_one_name_each_get_a_spec) {
  const char *shapes = temporary_file("betas.csv", "m,n,k,beta\n64,512,1024,1\n64,512,1024,0.5\n");
  assert_int_equal(
      TUNE("dtype: bf16", "-o", temporary_path("betas"), "--shapes", shapes, "--candidates", "3"),
      0);
  assert_non_null(accepted(file_text(temporary_path("betas/spec_64x512x1024_beta.yaml"))));
  assert_non_null(accepted(file_text(temporary_path("betas/spec_64x512x1024_beta_2.yaml"))));
}

TEST(tuners_and_merges_may_share_a_log) {
  enum { TUNERS = 3, MERGES = 20 };
  char *shared = temporary_path("shared.csv"), *sample = "tests/data/log_v1.csv";
  trouble.sleep_us = 5000;
  for (int i = 0; i < TUNERS; i++)
    if (fork() == 0) {
      _exit(TUNE(fixed, "--shard", arena_printf(&test_arena, "%d/%d", i, TUNERS), "--log", shared,
                 "--try", "stages=2,3,4,5,6,7,8,9,10"));
    }
  for (int i = 0; i < MERGES; i++, usleep(5000))
    assert_true(merge_logs(&sample, 1, shared, &(Diagnostics){.arena = &test_arena}));
  for (int i = 0, status = 0; i < TUNERS; i++) {
    wait(&status);
    assert_int_equal(status, 0);
  }
  assert_int_equal(log_at("shared.csv").count, 9 + 4);
}

TEST(bad_requests_are_refused_and_nothing_is_lost) {
  const char *other = temporary_file("other.csv", "a,b,c\n1,2,3\n"),
             *output = temporary_path("none.yaml");
  assert_int_equal(TUNE(fixed, "-o", output, "--log", other), 1);
  assert_string_equal(file_text(other), "a,b,c\n1,2,3\n");
  assert_int_equal(TUNE(fixed, "-o", output, "--try", "cluster=2x1"), 1);
  assert_int_equal(TUNE(fixed, "-o", output, "--try", "stages=1"), 1);
  assert_int_equal(TUNE(fixed, "-o", output, "--shape", "1x2x3"), 1);
  assert_int_equal(access(output, F_OK), -1);
}

TEST(a_stored_log_of_version_1_opens_whole) {
  Log log = {0};
  assert_true(read_log("tests/data/log_v1.csv", &log, &(Diagnostics){.arena = &test_arena}));
  assert_int_equal(log.count, 4);
  for (int i = 0; i < log.count; i++)
    assert_non_null(accepted(logged_spec(&test_arena, &log.entries[i])));
}

TEST(a_log_that_the_first_release_wrote_resumes) {
  gpu_name = "NVIDIA H100 80GB HBM3";
  const char *released = file_text("tests/released/frozen/tuning/log.csv");
  assert_int_equal(TUNE(file_text("tests/released/frozen/tuning/spec.yaml"), "-o",
                        temporary_path("resumed.yaml"), "--log",
                        temporary_file("released.csv", released), "--try", "stages=2,3,4,5"),
                   0);
  assert_string_equal(file_text(trials_file), "");
  assert_string_equal(
      accepted(file_text(temporary_path("resumed.yaml")))->descriptor.spec,
      accepted(file_text("tests/released/frozen/tuning/best.yaml"))->descriptor.spec);
}

#define CALM_TEST(name) cmocka_unit_test_setup(name, no_trouble)

int main(int argc, char **argv) {
  open_machine(argc, argv);
  const struct CMUnitTest tests[] = {
      CALM_TEST(the_search_keeps_fixed_keys_and_logs_every_candidate),
      CALM_TEST(a_candidate_that_hangs_crashes_or_spills_is_recorded_and_passed_over),
      CALM_TEST(a_fast_candidate_that_drops_the_k_tail_is_rejected),
      CALM_TEST(a_killed_run_resumes),
      CALM_TEST(shards_merge_into_a_whole_search),
      CALM_TEST(the_budget_is_honoured),
      CALM_TEST(a_spent_budget_still_leaves_each_shape_a_choice),
      CALM_TEST(a_list_of_shapes_gives_a_spec_for_each),
      CALM_TEST(rows_that_ask_for_one_name_each_get_a_spec),
      CALM_TEST(tuners_and_merges_may_share_a_log),
      CALM_TEST(a_log_that_the_first_release_wrote_resumes),
      CALM_TEST(bad_requests_are_refused_and_nothing_is_lost),
      CALM_TEST(a_stored_log_of_version_1_opens_whole)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
