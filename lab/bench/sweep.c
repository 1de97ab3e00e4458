/* gemmlab sweep: brief timings of many kernels and geometries on each problem, to fit the cost
 * model. */
#include "gen/base/files.h"
#include "gen/base/words.h"
#include "gen/explain/report.h"
#include "gen/search.h"
#include "lab/bench/session.h"
#include "lab/bench/ways.h"
#include "lab/commands.h"
#include "lab/csv.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BURST_US = 500, ROUNDS = 3, USUAL_CANDIDATES = 46, MOST_CANDIDATES = 10000 };

typedef struct Candidate {
  Entrant entrant;
  int64_t split_k;
  double rank, ratio;
} Candidate;

typedef struct Sweep {
  Session session;
  int64_t wanted;
  Text csv;
  Arena arena; /* For one problem. */
  Workbench bench;
  Candidate *candidates;
  int count;
} Sweep;

typedef struct Enrolment {
  Sweep *sweep;
  gemmgen_kernel *kernel;
} Enrolment;

static void enrol(const gemmgen_geometry *geometry, void *context) {
  const Enrolment *enrolment = context;
  Sweep *sweep = enrolment->sweep;
  const Entrant entrant = {.kernel = enrolment->kernel, .geometry = *geometry};
  const gemmgen_problem problem = problem_for(&sweep->bench, entrant);
  gemmgen_choice choice = {.size = sizeof choice};
  if (gemmgen_query(entrant.kernel, &problem, &choice) == GEMMGEN_OK)
    PUSH(&sweep->arena, sweep->candidates, sweep->count) =
        (Candidate){entrant, choice.split_k, choice.predicted_us, 0};
}

static void enrol_kernel(Sweep *sweep, gemmgen_kernel *kernel) {
  const gemmgen_descriptor *descriptor = gemmgen_kernel_descriptor(kernel);
  const Case *test = &sweep->bench.test;
  const int before = sweep->count;
  Enrolment enrolment = {sweep, kernel};
  if (!kernel || !descriptor->dispatch || descriptor->compute != test->compute)
    return;
  enrol(&(gemmgen_geometry){0}, &enrolment);
  if (sweep->count == before)
    return;
  const Spec spec = {
      .b_dtype = test->b_dtype, .a_layout = test->a_layout, .b_layout = test->b_layout};
  const gemmgen_workload work =
      packed_workload(&spec, (Product){test->m, test->n, test->k, test->batch, test->a_dtype,
                                       test->out_dtype, test->beta != 0, &test->epilogue});
  for_each_way(descriptor, &sweep->session.machine->gpu, &work, enrol, &enrolment);
  /* The model's own way is among those. */
  if (sweep->count > before + 1)
    sweep->candidates[before] = sweep->candidates[--sweep->count];
}

static int by_rank(const void *a, const void *b) {
  const double x = ((const Candidate *)a)->rank, y = ((const Candidate *)b)->rank;
  return (x > y) - (x < y);
}

/* Candidates of a kind differ at most in their height and their cluster. */
static uint64_t kind_of(const Candidate *candidate) {
  const gemmgen_geometry *geometry = &candidate->entrant.geometry;
  return (uint64_t)(uintptr_t)candidate->entrant.kernel +
         (unsigned)(geometry->unswapped + 2 * geometry->placed + 4 * (candidate->split_k > 1) +
                    8 * (geometry->tail_tiles > 0));
}

/* A model must also be shown what it underrates. So beyond its favourites, a candidate waits longer
 * for each better one of its kind, and chance has a say. */
static void shortlist(Sweep *sweep) {
  enum { MOST_CONSIDERED = 1000 };
  Candidate *all = sweep->candidates;
  qsort(all, (size_t)sweep->count, sizeof *all, by_rank);
  sweep->count = (int)gemmgen_min(sweep->count, gemmgen_max(sweep->wanted, MOST_CONSIDERED));
  for (int i = (int)sweep->wanted / 4; i < sweep->count; i++) {
    int earlier = 0;
    for (int j = 0; j < i; j++)
      earlier += kind_of(&all[j]) == kind_of(&all[i]);
    const double chance = ldexp((double)(scramble((uint64_t)(i + sweep->bench.test.k)) >> 11), -53);
    if (all[i].entrant.geometry.split_k)
      all[i].rank *= 1 + 0.25 * chance + 0.06 * log1p(earlier);
  }
  qsort(all, (size_t)sweep->count, sizeof *all, by_rank);
  sweep->count = (int)gemmgen_min(sweep->count, sweep->wanted);
}

static const char *race_heat(Sweep *sweep, Candidate *heat, int count, double *rival_us) {
  Burst bursts[MAX_CONTENDERS] = {sweep->bench.rival};
  Timing timings[MAX_CONTENDERS] = {{0}};
  const char *error = NULL;
  for (int i = 0; i < count && !error; i++) {
    gemmgen_choice choice;
    error = check_and_record(&sweep->bench, heat[i].entrant, &choice, &bursts[i + 1]);
    if (error)
      error = arena_printf(&sweep->arena, "%s %s: %s", gemmgen_kernel_name(heat[i].entrant.kernel),
                           geometry_cell(&sweep->arena, &heat[i].entrant.geometry), error);
  }
  if (!error)
    error = race(sweep->session.machine->stream, bursts, count + 1, 0, ROUNDS, timings);
  *rival_us = timings[0].us;
  for (int i = 0; i < count; i++) {
    heat[i].ratio = timings[i + 1].ratio;
    release_burst(&bursts[i + 1]);
  }
  return error;
}

static void write_timings(Sweep *sweep, double rival_us) {
  const Case *test = &sweep->bench.test;
  const Datasheet *sheet = datasheet_of_device(sweep->session.machine->name);
  const Candidate *best = sweep->candidates;
  for (const Candidate *candidate = best; candidate < sweep->candidates + sweep->count;
       candidate++) {
    best = candidate->ratio > best->ratio ? candidate : best;
    text_printf(
        &sweep->csv,
        "%s,%s,%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%g,%s,%s,%" PRId64 ",%s,%.4g,%.4g,",
        gemmgen_dtype_name(test->a_dtype), gemmgen_dtype_name(test->out_dtype), test->m, test->n,
        test->k, test->batch, test->beta, steps_text(&sweep->arena, &test->epilogue),
        gemmgen_kernel_name(candidate->entrant.kernel), candidate->split_k,
        geometry_cell(&sweep->arena, &candidate->entrant.geometry), rival_us / candidate->ratio,
        rival_us);
    csv_write(&sweep->csv, sheet ? sheet->name : sweep->session.machine->name, '\n');
  }
  const gemmgen_descriptor *kernel = gemmgen_kernel_descriptor(best->entrant.kernel);
  printf("%-44s cuBLAS %8.2f us; the model's first %.3f; the best %.3f, %s %s\n",
         problem_label(&sweep->arena, test), rival_us, sweep->candidates->ratio, best->ratio,
         kernel->name,
         gemmgen_is_swapped(kernel) ? geometry_text(&sweep->arena, kernel, &best->entrant.geometry)
                                    : "");
}

static const char *sweep_problem(Sweep *sweep) {
  const Subjects subjects = sweep->session.subjects;
  for (size_t i = 0; i < gemmgen_kernel_count(); i++)
    enrol_kernel(sweep, gemmgen_kernel_at(i));
  for (int i = 0; i < subjects.count; i++)
    enrol_kernel(sweep, subjects.items[i].kernel);
  if (!sweep->count)
    return "no kernel takes it";
  shortlist(sweep);
  /* Times are ratios to the rival in the same heat, which cancels the drift of the clock. */
  const int heats = gemmgen_parts(sweep->count, MAX_CONTENDERS - 1);
  double *rival_us = NEW_ARRAY(&sweep->arena, double, heats);
  for (int heat = 0; heat < heats; heat++) {
    const int first = heat * sweep->count / heats, end = (heat + 1) * sweep->count / heats;
    const char *error = race_heat(sweep, sweep->candidates + first, end - first, &rival_us[heat]);
    if (error)
      return error;
  }
  write_timings(sweep, median(rival_us, heats));
  return NULL;
}

int sweep_command(int argc, char **argv, Diagnostics *diagnostics) {
  static const struct option options[] = {
      SESSION_OPTIONS, {"candidates", required_argument, NULL, 'n'}, {0}};
  Sweep sweep = {.session.diagnostics = diagnostics,
                 .wanted = USUAL_CANDIDATES,
                 .csv = text_new(diagnostics->arena)};
  Session *session = &sweep.session;
  int status = -1;
  for (int option = 0; status < 0 && (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
    if (option != 'n')
      status = read_session_option(session, option);
    else if (!parse_count(optarg, &sweep.wanted) || sweep.wanted < 1 ||
             sweep.wanted > MOST_CANDIDATES)
      status =
          bad_usage("--candidates takes a number from 1 to %d, not '%s'", MOST_CANDIDATES, optarg);
  if (status < 0 && !diagnostics->errors &&
      (!session->csv || !session->shapes.count || session->ladder))
    status = bad_usage("sweep needs problems and --csv, and takes no --ladder");
  if (status >= 0 || (status = open_session(session, argv + optind, argc - optind)) >= 0)
    return status;
  text_printf(
      &sweep.csv,
      "dtype,out,m,n,k,batch,beta,epilogue,kernel,split_k,geometry,ours_us,cublas_us,gpu\n");
  const double deadline = session->seconds > 0 ? wall_seconds() + session->seconds : INFINITY;
  bool failed = false;
  for (int i = 0; i < session->shapes.count && wall_seconds() < deadline; i++) {
    const Case test = case_for_shape(&session->shapes.items[i], NULL);
    const char *error = make_workbench(session->machine, &test, BURST_US, &sweep.bench);
    if (error || (error = sweep_problem(&sweep)) != NULL)
      printf("%-44s FAILED %s\n", problem_label(&sweep.arena, &test), error);
    failed |= error != NULL;
    release_workbench(&sweep.bench);
    arena_free(&sweep.arena);
    sweep.candidates = NULL;
    sweep.count = 0;
  }
  write_file(session->csv, sweep.csv.data, sweep.csv.length, diagnostics);
  close_session(session);
  return failed;
}
