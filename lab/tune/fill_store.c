#include "lab/tune/fill_store.h"

#include "gen/base/files.h"
#include "gen/search.h"
#include "jit/store/database.h"
#include "jit/timer.h"
#include "lab/search/search.h"

#include <stdio.h>

#define USUAL_SECONDS 7.0

static uint32_t traits_of(const Spec *spec, const Trial *trial) {
  const gemmgen_workload work =
      packed_workload(spec, (Product){trial->m, trial->n, trial->k, trial->batch, spec->a_dtype,
                                      spec->out_dtype, trial->beta != 0, &spec->epilogue});
  return (uint32_t)gemmgen_compute_lookup(spec->compute)->flag |
         work.a_unaligned * GEMMGEN_A_UNALIGNED | work.b_unaligned * GEMMGEN_B_UNALIGNED |
         work.d_unaligned * GEMMGEN_D_UNALIGNED | work.reads_c * GEMMGEN_READS_C;
}

Outcome search_in_worker(const Trial *trial) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  const Specs specs =
      read_specs(source_from_text(&arena, "the problem", trial->spec), &diagnostics);
  Find find;
  Outcome outcome;
  if (specs.count &&
      search_for_store(&(Quest){specs.items, trial->m, trial->batch, traits_of(specs.items, trial),
                                trial->constant_weights ? GEMMGEN_CONSTANT_WEIGHTS : 0,
                                trial->search_seconds, *trial->store ? trial->store : NULL,
                                trial->again},
                       &find, &diagnostics)) {
    if (find.flaw)
      warn((Location){0}, "a candidate was wrong, and is left out: %s", find.flaw);
    outcome = dropped(VERDICT_OK, "%s %s", find.entry.kernel, find.entry.geometry);
    outcome.us = find.entry.us;
    outcome.untuned_us = find.entry.untuned_us;
    outcome.timed = find.timed;
  } else {
    outcome = dropped(VERDICT_FAULT, "%s", diagnostics.items[0].message);
  }
  arena_free(&arena);
  return outcome;
}

/* With what a spec leaves to the call settled as the bench settles it. */
static Spec settled_spec(const Target *target) {
  const Shape *shape = &target->shape;
  Spec spec = target->spec;
  spec.m = (gemmgen_range){shape->m, shape->m};
  spec.n = (gemmgen_range){shape->n, shape->n};
  spec.k = (gemmgen_range){shape->k, shape->k};
  if (spec.out_dtype == GEMMGEN_ANY)
    spec.out_dtype = usual_output(spec.a_dtype);
  if (spec.epilogue.from_call) {
    spec.epilogue.from_call = false;
    if (spec.epilogue.gated)
      add_step(&spec.epilogue, GEMMGEN_SWIGLU);
  }
  return spec;
}

static bool write_trial(const Target *target, Trial *trial, Diagnostics *diagnostics) {
  const Spec spec = settled_spec(target);
  if (spec.grouping)
    return report(diagnostics, spec.places->grouped,
                  "the store takes no groups; give -o FILE to get the fastest spec");
  if (spec.a_dtype == GEMMGEN_ANY || spec.b_dtype == GEMMGEN_ANY || spec.a_layout == GEMMGEN_ANY ||
      spec.b_layout == GEMMGEN_ANY)
    return report(diagnostics, spec.places->whole,
                  "the store needs the operands' types and layouts, not 'any'");
  return snprintf(trial->spec, sizeof trial->spec, "%s", spec_text(diagnostics->arena, &spec)) <
             (int)sizeof trial->spec ||
         report(diagnostics, spec.places->whole, "the spec is longer than %zu bytes",
                sizeof trial->spec);
}

void fill_store(Worker *worker, const Target *targets, int count, Filling filling,
                Diagnostics *diagnostics) {
  const double started = wall_seconds();
  Trial trial = {.constant_weights = filling.constant_weights, .again = filling.again};
  Database database;
  const bool usable = open_database(filling.store, true, &database, diagnostics);
  snprintf(trial.store, sizeof trial.store, "%s", usable ? database.path : "");
  close_database(&database);
  if (!usable)
    return;
  double log_gain = 0;
  int done = 0;
  for (const Target *target = targets; target < targets + count; target++) {
    const Shape *shape = &target->shape;
    const double began = wall_seconds(), left = filling.budget - (began - started);
    trial.m = shape->m;
    trial.n = shape->n;
    trial.k = shape->k;
    trial.batch = shape->batch;
    trial.beta = shape->beta;
    trial.search_seconds =
        isinf(left) ? USUAL_SECONDS : fmax(0.01, left / (double)(targets + count - target));
    Outcome outcome;
    if (!write_trial(target, &trial, diagnostics))
      continue;
    if (!run_trial(worker, &trial, &outcome)) {
      report(diagnostics, (Location){0}, "%s", worker->platform.error);
      return;
    }
    if (outcome.verdict != VERDICT_OK) {
      report(diagnostics, (Location){0}, "%s: %s", target->spec.name, outcome.note);
      continue;
    }
    if (!done++)
      printf("%-44s %10s %10s %6s %6s %7s  kernel\n", "problem", "untuned us", "tuned us", "gain",
             "timed", "seconds");
    log_gain += log(outcome.untuned_us / outcome.us);
    printf("%-44s %10.2f %10.2f %6.3f %6d %7.1f  %s\n", target->spec.name, outcome.untuned_us,
           outcome.us, outcome.untuned_us / outcome.us, outcome.timed, wall_seconds() - began,
           outcome.note);
  }
  if (done)
    printf("geometric mean of %d gains: %.3f; they are in %s\n", done, exp(log_gain / done),
           trial.store);
}
