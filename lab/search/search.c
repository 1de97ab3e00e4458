#include "lab/search/search.h"

#include "gen/search.h"
#include "jit/like_library.h"
#include "jit/store/database.h"
#include "lab/search/field.h"
#include "lab/search/proposals.h"
#include "lab/search/track.h"

#include <string.h>

enum { HEAT = 15, FINALISTS = 14, BREEDERS = 2, PATIENCE = 10 };

#define WORTH_COMPILING 1.25 /* Of the untuned prediction. */
#define WORTH_TIMING 1.15    /* Of the best time so far. */
#define PROGRESS 1.005       /* A smaller gain is noise. */
#define HEATS_SHARE 0.72     /* Of the seconds. The rest is for the finals. */
#define COMPILING_SECONDS                                                                          \
  2.5 /* With less, no kernel is compiled that only this problem could use. */

typedef struct Hunt {
  const Quest *quest;
  Spec spec;
  Diagnostics *diagnostics;
  Find *find;
  Field field; /* Its first candidate is the untuned choice. */
  Forged **pending;
  int pending_count;
  double started;
} Hunt;

static bool fail(Hunt *hunt, const char *reason) {
  return report(hunt->diagnostics, (Location){0}, "%s", reason);
}

/* A call that the library chooses for gives its steps' parameters itself. */
static Spec spec_to_search(const Quest *quest) {
  Spec spec = *quest->spec;
  spec.name = "fusion";
  spec.m = (gemmgen_range){quest->m, quest->m};
  spec.epilogue.from_call = false;
  spec.dispatch = true;
  spec.tuned_on = NULL;
  for (int i = 0; i < spec.epilogue.step_count && !has_expr(&spec.epilogue); i++)
    spec.epilogue.steps[i] = (gemmgen_compiled_step){.op = spec.epilogue.steps[i].op};
  for (int compute = 1; gemmgen_compute_lookup(compute); compute++)
    if (quest->traits & gemmgen_compute_lookup(compute)->flag)
      spec.compute = compute;
  return spec;
}

static Case case_of(const Hunt *hunt) {
  const Spec *spec = &hunt->spec;
  const gemmgen_workload *packed = &hunt->field.work;
  const uint32_t traits = hunt->quest->traits;
  Case test = {.m = packed->m,
               .n = packed->n,
               .k = packed->k,
               .batch = packed->batch,
               .a_dtype = spec->a_dtype,
               .b_dtype = spec->b_dtype,
               .out_dtype = spec->out_dtype,
               .input_dtype = usual_output(spec->out_dtype),
               .a_layout = spec->a_layout,
               .b_layout = spec->b_layout,
               .compute = spec->compute,
               .a_scales = widens_weights(spec) ? GEMMGEN_UNSCALED : spec->scales,
               .b_scales = spec->scales,
               .span = spec->scale_span,
               .alpha = 1,
               .beta = packed->reads_c,
               .epilogue = spec->epilogue,
               .data = DATA_NORMAL,
               .strides = STRIDES_TIGHT,
               .flags = hunt->quest->flags | (traits & GEMMGEN_ALLOW_ANY)};
  give_params(&test.epilogue);
  if (gemmgen_dtype_is(spec->out_dtype, GEMMGEN_INTEGER_SUM))
    test.a_scales = test.b_scales = GEMMGEN_UNSCALED;
  const struct {
    bool as_packed, wanted;
    unsigned offset;
  } unaligned[] = {{packed->a_unaligned, traits & GEMMGEN_A_UNALIGNED, OFFSET_A},
                   {packed->b_unaligned, traits & GEMMGEN_B_UNALIGNED, OFFSET_B},
                   {packed->d_unaligned, traits & GEMMGEN_D_UNALIGNED, OFFSET_D}};
  for (int i = 0; i < COUNT_OF(unaligned); i++)
    if (unaligned[i].as_packed && !unaligned[i].wanted)
      test.strides = STRIDES_ALIGNED;
  for (int i = 0; i < COUNT_OF(unaligned); i++)
    if (unaligned[i].wanted && (!unaligned[i].as_packed || test.strides == STRIDES_ALIGNED))
      test.offsets |= unaligned[i].offset;
  return test;
}

static bool enrol_library(Hunt *hunt) {
  Field *field = &hunt->field;
  gemmgen_choice untuned = {.size = sizeof untuned};
  if (gemmgen_query(NULL, &field->problem, &untuned) != GEMMGEN_OK ||
      !add_candidate(field, untuned.kernel, NULL, untuned.geometry))
    return fail(hunt, gemmgen_last_error());
  const int its_compute = gemmgen_kernel_descriptor(untuned.kernel)->compute;
  for (size_t i = 0; i < gemmgen_kernel_count(); i++) {
    const gemmgen_descriptor *kernel = gemmgen_kernel_descriptor(gemmgen_kernel_at(i));
    /* Asking of a kernel loads it, so those that cannot win are not asked. */
    if (kernel->dispatch && kernel->a_dtype == hunt->spec.a_dtype &&
        (!kernel->compute || kernel->compute == its_compute))
      add_kernel(field, gemmgen_kernel_at(i), NULL);
  }
  return true;
}

/* No built-in kernel has an expr. Untuned, it runs on the kernels that a Python function gets. */
static bool enrol_fusion(Hunt *hunt) {
  Field *field = &hunt->field;
  const Plans plans =
      plan_like_library(&hunt->spec, arch_for_capability(field->gpu.arch), hunt->diagnostics);
  Forged **all = NEW_ARRAY(field->arena, Forged *, plans.count);
  gemmgen_kernel **kernels = NEW_ARRAY(field->arena, gemmgen_kernel *, plans.count),
                 *untuned = NULL;
  size_t count = 0, scratch_bytes = 0;
  for (int i = 0; i < plans.count; i++)
    all[i] = forge(&plans.items[i], field->gpu.arch);
  for (int i = 0; i < plans.count; i++) {
    while (!all[i]->done)
      wait_for_forge();
    if (!all[i]->kernel)
      return fail(hunt, all[i]->error);
    if (!all[i]->slowed || (!count && i == plans.count - 1)) {
      all[count] = all[i];
      kernels[count++] = all[i]->kernel;
    }
  }
  if (!count ||
      gemmgen_select(kernels, count, &field->problem, &untuned, &scratch_bytes) != GEMMGEN_OK)
    return count && fail(hunt, gemmgen_last_error());
  for (size_t i = 0; i < count; i++)
    if (kernels[i] == untuned && !add_candidate(field, untuned, all[i], (gemmgen_geometry){0}))
      return fail(hunt, gemmgen_last_error());
  for (size_t i = 0; i < count; i++)
    add_kernel(field, kernels[i], all[i]);
  return true;
}

static void start_compiling(Hunt *hunt) {
  const Field *field = &hunt->field;
  const Plans plans = propose_kernels(field->arena, &hunt->spec, &field->gpu, &field->work,
                                      WORTH_COMPILING * field->candidates->predicted_us,
                                      hunt->quest->seconds >= COMPILING_SECONDS);
  for (int i = 0; i < plans.count; i++)
    PUSH(field->arena, hunt->pending, hunt->pending_count) =
        forge(&plans.items[i], field->gpu.arch);
}

/* Returns whether there are new candidates. */
static bool enrol_compiled(Hunt *hunt) {
  const int before = hunt->field.count;
  for (int i = hunt->pending_count - 1; i >= 0; i--) {
    Forged *forged = hunt->pending[i];
    if (!forged->done)
      continue;
    hunt->pending[i] = hunt->pending[--hunt->pending_count];
    if (forged->kernel && !forged->slowed)
      add_kernel(&hunt->field, forged->kernel, forged);
  }
  return hunt->field.count > before;
}

/* Times are ratios to the untuned choice in the same race, which cancels the drift of the clock. */
static bool run_race(Hunt *hunt, const int *entered, int count, double seconds) {
  Candidate *all = hunt->field.candidates;
  Runner runners[1 + HEAT] = {{.kernel = all->kernel, .geometry = all->geometry}};
  for (int i = 0; i < count; i++)
    runners[1 + i] =
        (Runner){.kernel = all[entered[i]].kernel, .geometry = all[entered[i]].geometry};
  const char *error = search_track->race(runners, 1 + count, seconds, hunt->field.arena);
  if (error)
    return fail(hunt, error);
  if (all->us == 0 || seconds > 0)
    all->us = runners->timing.us;
  for (int i = 0; i < count; i++) {
    const Runner *runner = &runners[1 + i];
    if (entered[i])
      all[entered[i]].us = runner->flaw ? INFINITY : all->us / runner->timing.ratio;
    if (runner->flaw)
      hunt->find->flaw = runner->flaw;
  }
  return true;
}

static bool run_heats(Hunt *hunt) {
  Field *field = &hunt->field;
  const double deadline = hunt->started + HEATS_SHARE * hunt->quest->seconds;
  double best_us = INFINITY, heat_seconds = 0;
  field->candidates->picked = true;
  hunt->find->timed = 1;
  for (int stale = 0; isinf(best_us) || wall_seconds() + heat_seconds < deadline;) {
    if (enrol_compiled(hunt))
      stale = (int)gemmgen_min(stale, PATIENCE / 2);
    int heat[HEAT], leaders[BREEDERS];
    const int count =
        stale < PATIENCE ? pick_candidates(field, WORTH_TIMING * best_us, heat, HEAT) : 0;
    if (!count && isfinite(best_us)) {
      /* A kernel that cannot be ready in time is left to later problems. */
      if (!hunt->pending_count || hunt->quest->seconds < COMPILING_SECONDS)
        break;
      wait_for_forge();
      continue;
    }
    const double began = wall_seconds();
    if (!run_race(hunt, heat, count, 0))
      return false;
    heat_seconds = wall_seconds() - began;
    hunt->find->timed += count;
    const int leader_count = list_leaders(field, leaders, BREEDERS);
    for (int i = 0; i < leader_count; i++)
      add_neighbours(field, leaders[i]);
    const double us = leader_count ? field->candidates[*leaders].us : 0;
    stale = us * PROGRESS < best_us ? 0 : stale + 1;
    best_us = us;
  }
  return true;
}

static bool passes_edge_cases(Hunt *hunt, const Candidate *candidate) {
  Forged *forged = candidate->forged;
  const char *flaw = forged && !forged->checked
                         ? search_track->check_edges(forged->kernel, hunt->field.arena)
                         : NULL;
  if (flaw)
    hunt->find->flaw =
        arena_printf(hunt->field.arena, "%s: %s", gemmgen_kernel_name(forged->kernel), flaw);
  else if (forged)
    forged->checked = true;
  return !flaw;
}

/* Brief races flatter whatever uses more power, and the best of many is partly luck. So the leaders
 * get a long race, and its winner one more. NULL after an error. */
static const Candidate *run_finals(Hunt *hunt) {
  const Candidate *all = hunt->field.candidates;
  const double left = hunt->started + hunt->quest->seconds - wall_seconds(),
               longest = (double)hunt->quest->m * (double)hunt->quest->batch > 128 ? 1 : 0.25,
               seconds = fmax(0.01, fmin(longest, 0.4 * left));
  int finalists[FINALISTS], winner = 0;
  const int count = list_leaders(&hunt->field, finalists, FINALISTS);
  if (!run_race(hunt, finalists, count, seconds))
    return NULL;
  for (int i = 0; i < count; i++)
    if (all[finalists[i]].us < all[winner].us && passes_edge_cases(hunt, &all[finalists[i]]))
      winner = finalists[i];
  if (winner && !run_race(hunt, &winner, 1, seconds / 2))
    return NULL;
  if (all[winner].us * PROGRESS < all->us)
    return &all[winner];
  return passes_edge_cases(hunt, all) || fail(hunt, hunt->find->flaw) ? all : NULL;
}

static bool hunt_down(Hunt *hunt) {
  Field *field = &hunt->field;
  const Case test = case_of(hunt);
  const char *error = search_track->open(&test, &field->problem);
  const Candidate *winner = NULL;
  if (error) {
    fail(hunt, error);
  } else if ((has_expr(&test.epilogue) ? enrol_fusion : enrol_library)(hunt)) {
    start_compiling(hunt);
    winner = run_heats(hunt) ? run_finals(hunt) : NULL;
  }
  search_track->close();
  if (!winner)
    return false;
  StoreEntry *entry = &hunt->find->entry;
  *entry = (StoreEntry){entry->key,
                        hunt->quest->m,
                        gemmgen_kernel_name(winner->kernel),
                        stored_geometry(field->arena, &winner->geometry),
                        winner->us,
                        field->candidates->us,
                        winner->forged ? winner->forged->code : (Code){0}};
  return true;
}

static bool describe_gpu(gemmgen_gpu *gpu, Diagnostics *diagnostics) {
  gemmgen_job job;
  const gemmgen_problem nothing = gemmgen_make_problem(GEMMGEN_F32, 0, 0, 0, NULL, NULL, NULL);
  if (gemmgen_describe_job(NULL, &nothing, &job) != GEMMGEN_OK)
    return report(diagnostics, (Location){0}, "%s", gemmgen_last_error());
  *gpu = job.gpu;
  return true;
}

bool search_for_store(const Quest *quest, Find *find, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Hunt hunt = {quest, spec_to_search(quest), diagnostics,
               find,  {.arena = arena},      .started = wall_seconds()};
  const Spec *spec = &hunt.spec;
  gemmgen_job job = job_of_spec(spec, quest->m, quest->batch, quest->traits);
  if (!describe_gpu(&job.gpu, diagnostics))
    return false;
  hunt.field.gpu = job.gpu;
  hunt.field.work =
      packed_workload(spec, (Product){job.m, job.n, job.k, job.batch, job.a_dtype, job.out_dtype,
                                      job.traits & GEMMGEN_READS_C, &spec->epilogue});
  *find = (Find){.entry.key = key_of(arena, &job)};
  Database database;
  StoreEntry stored;
  bool ok = open_database(quest->store, true, &database, diagnostics);
  if (ok && !quest->again &&
      find_in_store(&database, &find->entry.key, arena, &stored) == FOUND_SOUND &&
      kernel_of(&stored, &job.gpu, &(Diagnostics){.arena = arena}))
    find->entry = stored;
  else
    ok = ok && hunt_down(&hunt) && write_entries(&database, &find->entry, 1, false, diagnostics);
  close_database(&database);
  return ok;
}
