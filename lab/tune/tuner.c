/* Candidates are screened with their shape freed: one compilation then serves the edge cases, the
 * timing and every other shape. Only the finalists are compiled as the spec has them. */
#include "lab/tune/tuner.h"

#include "gen/generate.h"
#include "gen/search.h"
#include "jit/parallel.h"
#include "jit/timer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FINALISTS = 3, CLIMBS = 2, MOST_NEIGHBOURS = 16, LEAST_SCREENED = 8 };

/* Of a budget, what the screening may use; the rest is for the finalists. */
#define SCREENING_SHARE 0.7

typedef struct Candidate {
  const Family *family;
  Setting settings[KEY_COUNT];
  double predicted_us;
  int position; /* In the walk, which breaks ties the same way in every run. */
  bool tried;
  Outcome outcome;
} Candidate;

typedef struct Round {
  Tuner *tuner;
  const Spec *spec;
  const Shape *shape;
  ArchSet archs;
  Arena *arena;
  Candidate *candidates;
  int count;
  double started, deadline, best_ratio;
  int done, resumed, planned;
} Round;

static void collect(const Plan *plan, void *context) {
  Round *round = context;
  if (plan->broken_rules)
    return;
  Candidate candidate = {
      .family = plan->spec.family,
      .position = round->count,
      .predicted_us = predicted_us(plan, &round->tuner->worker.platform.gpu, round->shape->batch)};
  memcpy(candidate.settings, plan->spec.settings, sizeof candidate.settings);
  /* The model cannot tell tile orders apart, so the others wait for the climb. */
  const Candidate *previous = round->count ? &round->candidates[round->count - 1] : NULL;
  if (previous &&
      memcmp(previous->settings, candidate.settings, KEY_GROUP * sizeof(Setting)) == 0 &&
      previous->family == candidate.family)
    candidate.predicted_us *= 2;
  PUSH(round->arena, round->candidates, round->count) = candidate;
}

static int by_prediction(const void *a, const void *b) {
  const Candidate *x = a, *y = b;
  return x->predicted_us != y->predicted_us ? (x->predicted_us > y->predicted_us ? 1 : -1)
                                            : x->position - y->position;
}

static Spec spec_of(const Round *round, const Candidate *candidate, bool final) {
  Spec spec = final ? *round->spec : with_free_shape(*round->spec);
  spec.family = candidate->family;
  memcpy(spec.settings, candidate->settings, sizeof spec.settings);
  if (!final)
    spec.name = "candidate";
  spec.tuned_on = final ? round->tuner->worker.platform.name : NULL;
  return spec;
}

static void show_progress(const Round *round, bool last) {
  const double now = wall_seconds(), elapsed = now - round->started;
  const int fresh = round->done - round->resumed;
  const double left = fmax(
      0, fmin(round->deadline - now, fresh ? elapsed / fresh * (round->planned - round->done) : 0));
  fprintf(stderr,
          "%" PRId64 "x%" PRId64 "x%" PRId64 ": %d of %d screened (%d from the log), best %.3f of "
          "cuBLAS, %.0f s so far, about %.0f s left %c",
          round->shape->m, round->shape->n, round->shape->k, round->done, round->planned,
          round->resumed, round->best_ratio, elapsed, left,
          isatty(STDERR_FILENO) && !last ? '\r' : '\n');
}

typedef struct Attempt {
  Candidate *candidate;
  Spec spec;
  Trial trial;
} Attempt;

typedef struct Batch {
  const Round *round;
  Attempt *attempts;
  int count;
} Batch;

static void compile_attempt(void *context, int index) {
  const Batch *batch = context;
  Attempt *attempt = &batch->attempts[index];
  const Worker *worker = &batch->round->tuner->worker;
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  Plan plan;
  attempt->candidate->outcome =
      plan_spec(&attempt->spec, batch->round->archs, &diagnostics, &plan)
          ? worker->backend->compile(&plan, &worker->platform.gpu)
          : dropped(VERDICT_NO_COMPILE, "%s", diagnostics.items[0].message);
  arena_free(&arena);
}

static void settle(Round *round, Candidate *candidate, Outcome outcome, bool final) {
  candidate->tried = true;
  candidate->outcome = outcome;
  round->done += !final;
  if (outcome.verdict == VERDICT_OK && !final)
    round->best_ratio = fmax(round->best_ratio, outcome.ratio);
}

static bool run_attempt(Round *round, Attempt *attempt) {
  Tuner *tuner = round->tuner;
  Outcome outcome = attempt->candidate->outcome;
  if (outcome.verdict == VERDICT_OK && !run_trial(&tuner->worker, &attempt->trial, &outcome))
    return report(tuner->diagnostics, (Location){0}, "%s", tuner->worker.platform.error);
  outcome.registers = attempt->candidate->outcome.registers;
  settle(round, attempt->candidate, outcome, attempt->trial.final);
  return append_to_log(&tuner->log, tuner->worker.platform.name, &attempt->trial, &attempt->spec,
                       &outcome, tuner->diagnostics);
}

/* Past the deadline the work goes on only until there is something to show for it. */
static bool out_of_time(const Round *round, bool have_result) {
  return have_result && wall_seconds() > round->deadline;
}

/* The cost model's first pick alone can be far from the best. */
static bool has_choice(const Round *round) {
  return round->best_ratio > 0 && round->done >= LEAST_SCREENED;
}

/* Takes what the log has, then compiles the rest on all cores and tries them one by one. */
static bool try_all(Round *round, Candidate **candidates, int count, bool final) {
  Tuner *tuner = round->tuner;
  const Shape *shape = round->shape;
  Arena arena = {0};
  Attempt *attempts = NEW_ARRAY(&arena, Attempt, count);
  int fresh = 0;
  bool ok = true, have_final = false;
  for (int i = 0; i < count; i++) {
    Attempt *attempt = &attempts[fresh];
    *attempt = (Attempt){candidates[i],
                         spec_of(round, candidates[i], final),
                         {"", shape->m, shape->n, shape->k, shape->batch, shape->beta,
                          tuner->constant_weights, .final = final}};
    snprintf(attempt->trial.spec, sizeof attempt->trial.spec, "%s",
             spec_text(&arena, &attempt->spec));
    const Outcome *logged = find_in_log(&tuner->log, tuner->worker.platform.name, &attempt->trial);
    if (logged)
      settle(round, candidates[i], *logged, final);
    round->resumed += logged && !final;
    have_final |= logged && logged->verdict == VERDICT_OK;
    fresh += !logged;
  }
  const int batch_size = 3 * core_count();
  for (int i = 0; i < fresh && ok && !out_of_time(round, final ? have_final : has_choice(round));
       i++) {
    if (i % batch_size == 0) {
      Batch batch = {round, attempts + i, (int)gemmgen_min(batch_size, fresh - i)};
      parallel_for(batch.count, compile_attempt, &batch);
    }
    ok = run_attempt(round, &attempts[i]);
    have_final |= attempts[i].candidate->outcome.verdict == VERDICT_OK;
    if (!final && (isatty(STDERR_FILENO) || (i + 1) % 50 == 0))
      show_progress(round, false);
  }
  arena_free(&arena);
  return ok;
}

/* The fastest that were found right, best first. */
static int leaders(Candidate *candidates, int count, Candidate **best, int most) {
  int found = 0;
  for (Candidate *candidate = candidates; candidate < candidates + count; candidate++) {
    if (!candidate->tried || candidate->outcome.verdict != VERDICT_OK)
      continue;
    int place = found < most ? found++ : most;
    for (; place > 0 && best[place - 1]->outcome.ratio < candidate->outcome.ratio; place--)
      if (place < most)
        best[place] = best[place - 1];
    if (place < most)
      best[place] = candidate;
  }
  return found;
}

/* One key apart; or with one side of the block a little different, and whatever follows from that.
 */
static bool are_neighbours(const Candidate *a, const Candidate *b) {
  const unsigned follow_block = 1U << KEY_BLOCK | 1U << KEY_WARP | 1U << KEY_THREAD |
                                1U << KEY_STAGES | 1U << KEY_GROUP | 1U << KEY_SWIZZLE;
  unsigned different = 0;
  for (Key key = 0; key < KEY_COUNT; key++)
    different |= (unsigned)(memcmp(&a->settings[key], &b->settings[key], sizeof(Setting)) != 0)
                 << key;
  int near_sides = 0, same_sides = 0;
  for (int i = 0; i < 3; i++) {
    const int x = a->settings[KEY_BLOCK].v[i], y = b->settings[KEY_BLOCK].v[i];
    same_sides += x == y;
    near_sides += abs(x - y) <= 32;
  }
  return a->family == b->family &&
         ((different & (different - 1)) == 0 ||
          (!(different & ~follow_block) && same_sides == 2 && near_sides == 3));
}

static bool screen(Round *round) {
  const Tuner *tuner = round->tuner;
  Candidate **chosen = NEW_ARRAY(round->arena, Candidate *, round->count);
  int count = 0;
  for (int i = tuner->shard; i < round->count && i < tuner->candidates; i += tuner->shards)
    chosen[count++] = &round->candidates[i];
  /* The cost model is rough, so the leader's untried neighbours get a chance too. */
  for (int climb = 0; count > 0; climb++) {
    round->planned += count;
    if (!try_all(round, chosen, count, false))
      return false;
    Candidate *leader = NULL;
    count = 0;
    if (climb < CLIMBS && tuner->shards == 1 &&
        leaders(round->candidates, round->count, &leader, 1))
      for (int i = 0; i < round->count && count < MOST_NEIGHBOURS; i++)
        if (!round->candidates[i].tried && are_neighbours(&round->candidates[i], leader))
          chosen[count++] = &round->candidates[i];
  }
  show_progress(round, true);
  return true;
}

static const char *describe_winner(const Round *round, const Candidate *winner) {
  const Shape *shape = round->shape;
  const Spec spec = spec_of(round, winner, true);
  return arena_printf(round->tuner->diagnostics->arena,
                      "# The fastest of %d candidates that gemmlab tune screened at %" PRId64
                      "x%" PRId64 "x%" PRId64 ", batch %" PRId64 ", beta %g%s.\n"
                      "# It took %.2f us, and cuBLAS %.2f us: a ratio of %.3f.\n%s",
                      round->done, shape->m, shape->n, shape->k, shape->batch, shape->beta,
                      round->tuner->constant_weights ? ", with constant weights" : "",
                      winner->outcome.us, winner->outcome.cublas_us, winner->outcome.ratio,
                      spec_text(round->arena, &spec));
}

/* If a whole group of finalists fails with its shape compiled in, the next group is tried. */
static const char *run_finals(Round *round) {
  Candidate *best[FINALISTS];
  for (int count = 0; (count = leaders(round->candidates, round->count, best, FINALISTS)) > 0;) {
    Candidate finalists[FINALISTS], *pointers[FINALISTS], *winner = NULL;
    for (int i = 0; i < count; i++) {
      best[i]->tried = false;
      finalists[i] = *best[i];
      pointers[i] = &finalists[i];
    }
    if (!try_all(round, pointers, count, true))
      return NULL;
    if (leaders(finalists, count, &winner, 1))
      return describe_winner(round, winner);
  }
  report(round->tuner->diagnostics, round->spec->places->whole,
         "none of the %d candidates passed; %s says why, such as: %s", round->done,
         round->tuner->log.path, round->candidates[0].outcome.note);
  return NULL;
}

const char *tune_shape(Tuner *tuner, const Spec *spec, const Shape *shape, double seconds) {
  Arena arena = {0};
  Round round = {tuner,  spec,
                 shape,  arch_for_capability(tuner->worker.platform.gpu.arch),
                 &arena, .started = wall_seconds()};
  Spec exact = *spec;
  exact.m = (gemmgen_range){shape->m, shape->m};
  exact.n = (gemmgen_range){shape->n, shape->n};
  exact.k = (gemmgen_range){shape->k, shape->k};
  search_plans(&exact, &(Search){round.archs, BREADTH_TUNING, tuner->lists, collect, &round});
  const char *winner = NULL;
  if (round.count) {
    qsort(round.candidates, (size_t)round.count, sizeof *round.candidates, by_prediction);
    round.deadline = round.started + (tuner->shards > 1 ? 1 : SCREENING_SHARE) * seconds;
    const bool screened = screen(&round);
    round.deadline = round.started + seconds;
    if (screened && tuner->shards == 1)
      winner = run_finals(&round);
  } else if (plan_spec(&exact, round.archs, tuner->diagnostics, &(Plan){0})) {
    report(tuner->diagnostics, spec->places->whole,
           "no combination of the values given with --try passes the rules for this spec");
  }
  arena_free(&arena);
  return winner;
}
