#include "lab/search/track.h"

#include "lab/bench/workbench.h"
#include "lab/check/tester.h"

enum { BURST_US = 500, BRIEF_ROUNDS = 3, LEAST_ROUNDS = 6 };

static Workbench bench;

static const char *open_track(const Case *test, gemmgen_problem *problem) {
  Diagnostics diagnostics = {.arena = &bench.arena};
  const Machine *machine = open_gpu(&diagnostics);
  const char *error =
      machine ? make_bare_workbench(machine, test, BURST_US, &bench) : diagnostics.items[0].message;
  if (!error)
    *problem = problem_for(&bench, (Entrant){0});
  return error;
}

static const char *race_runners(Runner *runners, int count, double seconds, Arena *arena) {
  Burst bursts[MAX_CONTENDERS] = {0};
  Timing timings[MAX_CONTENDERS] = {0};
  const char *error = NULL;
  int right = 0;
  for (Runner *runner = runners; runner < runners + count && !error; runner++) {
    gemmgen_choice choice;
    const char *flaw =
        check_and_record(&bench, (Entrant){.kernel = runner->kernel, .geometry = runner->geometry},
                         &choice, &bursts[right]);
    runner->flaw =
        flaw ? arena_printf(arena, "%s: %s", gemmgen_kernel_name(runner->kernel), flaw) : NULL;
    right += !flaw;
    /* After a fault a GPU fails every call, which tells it from a wrong result. */
    if (flaw && (runner == runners || bench.machine->finish()))
      error = runner->flaw;
  }
  if (!error)
    error = race(bench.machine->stream, bursts, right, seconds,
                 seconds > 0 ? LEAST_ROUNDS : BRIEF_ROUNDS, timings);
  for (int i = 0, place = 0; i < count && !error; i++)
    if (!runners[i].flaw)
      runners[i].timing = timings[place++];
  for (int i = 0; i < right; i++)
    release_burst(&bursts[i]);
  return error;
}

static const char *check_edge_cases(gemmgen_kernel *kernel, Arena *arena) {
  return test_kernel(&(Tester){bench.machine, arena, false}, kernel, CASES_EDGES).failure;
}

static void close_track(void) { release_workbench(&bench); }

static const Track gpu_track = {open_track, race_runners, check_edge_cases, close_track};
const Track *search_track = &gpu_track;
