/* Puts made-up times in the GPU's place for the store's search, from the moment it loads. Each is
 * within a fifth of the prediction. Kernels with $MADE_UP_WRONG in their names are fastest, and
 * wrong; with $MADE_UP_WRONG_AT_EDGES, wrong only there. $MADE_UP_FATAL_K kills the process. */
#include "gen/base/hash.h"
#include "lab/check/operands.h"
#include "lab/search/track.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static Operands operands;

static const char *open_track(const Case *test, gemmgen_problem *problem) {
  const char *fatal_k = getenv("MADE_UP_FATAL_K");
  if (fatal_k && strtol(fatal_k, NULL, 10) == test->k)
    raise(SIGKILL);
  static Arena arena;
  if (!make_operands(open_model(&(Diagnostics){.arena = &arena}), test, 0, &operands))
    return "no room";
  operands.problem.scratch = &operands; /* Nothing is launched. */
  operands.problem.scratch_bytes = (size_t)1 << 30;
  *problem = operands.problem;
  return NULL;
}

static bool is_named_by(const char *variable, gemmgen_kernel *kernel) {
  const char *part = getenv(variable);
  return part && strstr(gemmgen_kernel_name(kernel), part);
}

static const char *race_runners(Runner *runners, int count, double seconds, Arena *arena) {
  (void)seconds, (void)arena;
  for (Runner *runner = runners; runner < runners + count; runner++) {
    gemmgen_problem problem = operands.problem;
    gemmgen_choice choice = {.size = sizeof choice};
    problem.geometry = runner->geometry;
    if (gemmgen_query(runner->kernel, &problem, &choice) != GEMMGEN_OK)
      return gemmgen_last_error();
    const char *name = gemmgen_kernel_name(runner->kernel);
    const uint64_t luck =
        fnv1a(name, strlen(name)) ^ fnv1a((const char *)&runner->geometry, sizeof runner->geometry);
    const bool is_wrong = is_named_by("MADE_UP_WRONG", runner->kernel);
    const double share = is_wrong || is_named_by("MADE_UP_WRONG_AT_EDGES", runner->kernel) ? 0.5
                         : runner == runners                                               ? 1.2
                                             : 0.8 + (double)(luck % 400) / 1000;
    runner->flaw = is_wrong ? "it is wrong" : NULL;
    runner->timing.us = share * choice.predicted_us;
    runner->timing.ratio = runners->timing.us / runner->timing.us;
  }
  return NULL;
}

static const char *check_edge_cases(gemmgen_kernel *kernel, Arena *arena) {
  (void)arena;
  return is_named_by("MADE_UP_WRONG_AT_EDGES", kernel) ? "it is wrong at an edge" : NULL;
}

static void close_track(void) { release_operands(&operands); }

__attribute__((constructor)) static void use_made_up_track(void) {
  static const Track track = {open_track, race_runners, check_edge_cases, close_track};
  search_track = &track;
}
