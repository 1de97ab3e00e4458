#include "lab/tune/trial.h"

#include "gen/base/files.h"
#include "gen/emit/emit.h"
#include "jit/jit.h"
#include "lab/bench/rivals.h"
#include "lab/check/subject.h"
#include "lab/check/tester.h"
#include "lab/cublas.h"
#include "lab/tune/fill_store.h"

#include <stdio.h>

Outcome dropped(Verdict verdict, const char *format, ...) {
  Outcome outcome = {.verdict = verdict};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(outcome.note, sizeof outcome.note, format, arguments);
  va_end(arguments);
  for (char *c = outcome.note; *c; c++)
    if (*c == '\n' || *c == '\r')
      *c = ' ';
  return outcome;
}

/* After a fault a GPU fails every call, which tells it from a wrong result. */
static Outcome failed(const Machine *machine, const char *reason) {
  Outcome outcome = dropped(VERDICT_WRONG, "%s", reason);
  if (machine->finish())
    outcome.verdict = VERDICT_FAULT;
  return outcome;
}

Outcome check_edges(const Machine *machine, gemmgen_kernel *kernel) {
  Arena arena = {0};
  const Score score = test_kernel(&(Tester){machine, &arena, false}, kernel, CASES_EDGES);
  const Outcome outcome = score.failure ? failed(machine, score.failure) : (Outcome){0};
  arena_free(&arena);
  return outcome;
}

static Outcome compile(const Plan *plan, const gemmgen_gpu *gpu) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  const char *source = emit_kernel(plan, &diagnostics);
  const Binary cubin = source ? compile_for_gpu(&arena, source, gpu->arch)
                              : (Binary){.log = diagnostics_text(&diagnostics)};
  const Resources resources = read_resources(cubin.log);
  Outcome outcome = !cubin.data ? dropped(VERDICT_NO_COMPILE, "%s", cubin.log)
                    : resources.spilled_bytes
                        ? dropped(VERDICT_SPILLS, "%d bytes of stack", resources.spilled_bytes)
                    : resources.serialised ? dropped(VERDICT_SPILLS, "ptxas serialised its wgmma")
                                           : (Outcome){0};
  outcome.registers = resources.registers;
  arena_free(&arena);
  return outcome;
}

/* The worker's state. The workbench is kept while the problem stays the same. */
static const Machine *machine;
static Workbench workbench;
static char workbench_problem[1024];
static const char *workbench_error;

static void open_with(bool cublas, Platform *platform) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  machine = open_gpu(&diagnostics);
  if (machine && (!cublas || load_cublas(&diagnostics))) {
    snprintf(platform->name, sizeof platform->name, "%s", machine->name);
    platform->gpu = machine->gpu;
  } else {
    snprintf(platform->error, sizeof platform->error, "%s", diagnostics.items[0].message);
  }
  arena_free(&arena);
}

static void open_platform(Platform *platform) { open_with(true, platform); }
static void open_without_cublas(Platform *platform) { open_with(false, platform); }

static Outcome time_kernel(const Trial *trial, gemmgen_kernel *kernel, Arena *arena) {
  Shapes shapes = {0};
  add_shape(arena, &shapes, (const int64_t[]){trial->m, trial->n, trial->k});
  shapes.items->batch = trial->batch;
  shapes.items->beta = trial->beta;
  const Case test = case_for_shape(shapes.items, gemmgen_kernel_descriptor(kernel));
  const char *problem = case_text(arena, &test);
  if (strncmp(problem, workbench_problem, sizeof workbench_problem - 1) != 0) {
    release_workbench(&workbench);
    workbench_error = make_workbench(machine, &test, USUAL_BURST_US, &workbench);
    snprintf(workbench_problem, sizeof workbench_problem, "%s", problem);
  }
  if (workbench_error)
    return dropped(VERDICT_REFUSED, "%s", workbench_error);
  Burst bursts[2] = {workbench.rival};
  Timing timings[2];
  gemmgen_choice choice;
  const char *error = check_and_record(
      &workbench,
      (Entrant){.kernel = kernel, .flags = trial->constant_weights ? GEMMGEN_CONSTANT_WEIGHTS : 0},
      &choice, &bursts[1]);
  if (!error)
    error = race(machine->stream, bursts, 2,
                 !trial->final             ? 0
                 : is_compute_bound(&test) ? 1
                                           : 0.25,
                 trial->final ? 6 : 2, timings);
  release_burst(&bursts[1]);
  if (error)
    return choice.kernel ? failed(machine, error) : dropped(VERDICT_REFUSED, "%s", error);
  return (Outcome){.us = timings[1].us, .cublas_us = timings[0].us, .ratio = timings[1].ratio};
}

static Outcome try_candidate(const Trial *trial) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  Plans plans = {0};
  plan_source(source_from_text(&arena, "candidate", trial->spec), machine->archs, &diagnostics,
              &plans);
  Subject subject = {.plan = plans.items};
  compile_subjects(machine, (Subjects){&subject, 1});
  Outcome outcome = subject.kernel
                        ? (Outcome){0}
                        : dropped(VERDICT_NO_COMPILE, "%s",
                                  subject.error ? subject.error : diagnostics_text(&diagnostics));
  /* A finalist has its shape compiled in, and passed these when it was screened without. */
  if (!outcome.verdict && !trial->final)
    outcome = check_edges(machine, subject.kernel);
  if (!outcome.verdict)
    outcome = time_kernel(trial, subject.kernel, &arena);
  release_subjects((Subjects){&subject, 1});
  arena_free(&arena);
  return outcome;
}

const Backend gpu_backend = {compile, open_platform, try_candidate, 30};
const Backend store_backend = {NULL, open_without_cublas, search_in_worker, 60};
