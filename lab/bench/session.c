#include "lab/bench/session.h"

#include "gemmgen_store.h"
#include "gen/base/files.h"
#include "gen/base/words.h"
#include "gen/explain/report.h"
#include "gen/plan/family.h"
#include "lab/bench/ladder.h"
#include "lab/bench/random_shapes.h"
#include "lab/commands.h"
#include "lab/cublas.h"

#include <stdio.h>

int read_session_option(Session *session, int option) {
  int64_t sizes[3];
  switch (option) {
  case 'u':
    add_suite(optarg, &session->shapes, session->diagnostics);
    return -1;
  case 'f':
    add_shapes_file(optarg, &session->shapes, session->diagnostics);
    return -1;
  case 's':
    if (!shape_argument(optarg, sizes))
      return 2;
    add_shape(session->diagnostics->arena, &session->shapes, sizes);
    return -1;
  case 'd':
  case 'v':
    if (!count_argument(option == 'd' ? "--random" : "--serving", optarg, 0, sizes))
      return 2;
    (option == 'd' ? add_random_shapes : add_serving_shapes)(session->diagnostics->arena,
                                                             (uint64_t)sizes[0], &session->shapes);
    session->by_bands = true;
    return -1;
  case 'F':
    return count_argument("--first", optarg, 1, &session->first) ? -1 : 2;
  case 'W':
    return parse_weights(optarg, &session->weights)
               ? -1
               : bad_usage("--weights takes int4, mxfp4, e4m3, e5m2 or i8, not '%s'", optarg);
  case '8':
    session->fp8 = true;
    return -1;
  case 'l':
    session->ladder = true;
    return -1;
  case 'c':
    session->csv = optarg;
    return -1;
  case 't':
    return seconds_argument("--seconds", optarg, &session->seconds) ? -1 : 2;
  default:
    return other_option(option);
  }
}

/* Asks the runtime, with stand-in pointers, so that no operands are made for a kernel that refuses.
 */
static bool takes(gemmgen_kernel *kernel, const Shape *shape) {
  static _Alignas(16) char stand_in[16];
  const Case test = case_for_shape(shape, gemmgen_kernel_descriptor(kernel));
  const gemmgen_tensor input = {stand_in, test.input_dtype, GEMMGEN_ROW_MAJOR, 0, 0},
                       inputs[] = {input, input, input, input};
  gemmgen_step steps[GEMMGEN_MAX_STEPS];
  for (int i = 0; i < test.epilogue.step_count; i++) {
    const gemmgen_compiled_step *step = &test.epilogue.steps[i];
    steps[i] = (gemmgen_step){step->op, {step->params[0], step->params[1], 0}, input};
    if (writes_output(step->op) && step->op != GEMMGEN_SAVE)
      steps[i].input.dtype = GEMMGEN_F32;
  }
  gemmgen_problem problem =
      gemmgen_make_problem(test.a_dtype, test.m, test.n, test.k, stand_in, stand_in, stand_in);
  problem.b.dtype = test.b_dtype;
  problem.d.dtype = test.out_dtype;
  problem.a.layout = test.a_layout;
  problem.b.layout = test.b_layout;
  problem.a_scales = (gemmgen_scales){.data = test.a_scales ? (const float *)stand_in : NULL,
                                      .kind = test.a_scales};
  problem.b_scales = (gemmgen_scales){.data = test.b_scales ? (const float *)stand_in : NULL,
                                      .kind = test.b_scales};
  if (is_packed(test.b_dtype))
    problem.b_spans = (gemmgen_spans){stand_in, .length = test.span};
  if (test.grouping)
    problem.groups = (gemmgen_groups){test.grouping, .ends = (const int32_t *)stand_in};
  problem.steps = steps;
  problem.step_count = test.epilogue.step_count;
  problem.inputs = inputs;
  problem.input_count = test.epilogue.input_count;
  size_t bytes = 0;
  return gemmgen_scratch_bytes(kernel, &problem, &bytes) == GEMMGEN_OK &&
         test.compute == gemmgen_kernel_descriptor(kernel)->compute;
}

static void add_row(Session *session, Shape shape, gemmgen_kernel *kernel) {
  PUSH(session->diagnostics->arena, session->rows, session->row_count) = (Row){shape, kernel};
}

static void add_takers(Session *session, Shape shape, gemmgen_kernel *const *kernels, int count) {
  const int before = session->row_count;
  for (int i = 0; i < count; i++)
    if (kernels[i] && takes(kernels[i], &shape))
      add_row(session, shape, kernels[i]);
  if (session->row_count == before)
    fprintf(stderr, "skipped %lldx%lldx%lld, which no spec takes: %s\n", (long long)shape.m,
            (long long)shape.n, (long long)shape.k, gemmgen_last_error());
}

/* Each rung brings its own types and layouts, so only the sizes count. */
static void list_ladder(Session *session) {
  const Rungs rungs = find_rungs(session->diagnostics->arena);
  for (int i = 0; i < (session->shapes.count ? session->shapes.count : 2); i++) {
    const int64_t size = 4092 + 4 * i;
    const Shape *given = session->shapes.count ? &session->shapes.items[i] : NULL;
    Shape shape = given ? bare_shape(given->m, given->n, given->k) : bare_shape(size, size, size);
    shape.suite = "ladder";
    add_takers(session, shape, rungs.items, rungs.count);
  }
}

static void list_specs(Session *session) {
  const Subjects subjects = session->subjects;
  gemmgen_kernel **kernels =
      NEW_ARRAY(session->diagnostics->arena, gemmgen_kernel *, subjects.count);
  for (int i = 0; i < subjects.count; i++) {
    const Spec *spec = &subjects.items[i].plan->spec;
    kernels[i] = subjects.items[i].kernel;
    if (!kernels[i])
      report(session->diagnostics, spec->places->whole, "%s: %s", spec->name,
             subjects.items[i].error ? subjects.items[i].error : "this GPU cannot run it");
    else if (!session->shapes.count)
      add_row(session,
              bare_shape(typical_size(spec->m), typical_size(spec->n), typical_size(spec->k)),
              kernels[i]);
  }
  for (int i = 0; i < session->shapes.count; i++)
    add_takers(session, session->shapes.items[i], kernels, subjects.count);
}

void list_rows(Session *session) {
  if (session->ladder)
    list_ladder(session);
  else if (session->subjects.count)
    list_specs(session);
  else
    for (int i = 0; i < session->shapes.count; i++)
      add_row(session, session->shapes.items[i], NULL);
}

int open_session(Session *session, char *const *paths, int count) {
  Diagnostics *diagnostics = session->diagnostics;
  if (diagnostics->errors || (session->csv && !check_writable(session->csv, diagnostics)))
    return 1;
  const char *unusable = session->store ? gemmgen_store_open(session->store, NULL) : NULL;
  gemmgen_store_close();
  if (unusable)
    return !report(diagnostics, (Location){0}, "%s", unusable);
  if (session->first)
    session->shapes.count = (int)gemmgen_min(session->shapes.count, session->first);
  if (session->fp8 && session->weights)
    return bad_usage("--fp8 sets the type of B, and so takes no --weights");
  for (Shape *shape = session->shapes.items;
       session->fp8 && shape < session->shapes.items + session->shapes.count; shape++) {
    shape->dtype = GEMMGEN_E4M3;
    shape->out_dtype = GEMMGEN_BF16;
    shape->scales = GEMMGEN_PER_LINE;
  }
  for (Shape *shape = session->shapes.items;
       session->weights && shape < session->shapes.items + session->shapes.count; shape++) {
    shape->weights = shape->weights ? shape->weights : session->weights;
    if (flaw_of_row(shape)) /* Drawn problems are in either 16-bit type. */
      shape->dtype = session->by_bands ? GEMMGEN_BF16 : shape->dtype;
    if (flaw_of_row(shape))
      return bad_usage("--weights does not fit %lldx%lldx%lld: %s", (long long)shape->m,
                       (long long)shape->n, (long long)shape->k, flaw_of_row(shape));
  }
  if (session->ladder && count)
    return bad_usage("--ladder takes the built-in rungs, and no spec");
  if (!session->ladder && !count && !session->shapes.count)
    return bad_usage("give a spec, --ladder, --suite, --serving, --random, --shapes or --shape");
  session->machine = open_gpu(diagnostics);
  const Plans plans = plan_files(
      paths, count, session->machine ? session->machine->archs : DEFAULT_ARCHS, diagnostics);
  if (diagnostics->errors || !load_cublas(diagnostics))
    return 1;
  session->subjects = (Subjects){NEW_ARRAY(diagnostics->arena, Subject, plans.count), plans.count};
  for (int i = 0; i < plans.count; i++)
    session->subjects.items[i].plan = &plans.items[i];
  compile_subjects(session->machine, session->subjects);
  list_rows(session);
  return session->row_count || report(diagnostics, (Location){0}, "there is nothing to time") ? -1
                                                                                              : 1;
}

void close_session(Session *session) {
  release_workbench(&session->workbench);
  release_subjects(session->subjects);
}

static const char *measure(Session *session, gemmgen_kernel *kernel, Result *result) {
  Workbench *workbench = &session->workbench;
  Burst bursts[CONTENDER_COUNT] = {[RIVAL] = workbench->rival, [RIVAL_AGAIN] = workbench->rival},
        running[CONTENDER_COUNT];
  gemmgen_choice choice, other;
  const char *error =
      check_and_record(workbench, (Entrant){.kernel = kernel}, &choice, &bursts[OURS]);
  if (choice.kernel)
    result->kernel = gemmgen_kernel_name(choice.kernel);
  result->split_k = choice.split_k;
  result->geometry = choice.geometry;
  if (choice.geometry.tile_rows)
    result->geometry_text = geometry_text(
        session->diagnostics->arena, gemmgen_kernel_descriptor(choice.kernel), &choice.geometry);
  result->rival = arena_printf(session->diagnostics->arena, "%s", workbench->rival_name);
  if (!error && session->constant_weights)
    error =
        check_and_record(workbench, (Entrant){.kernel = kernel, .flags = GEMMGEN_CONSTANT_WEIGHTS},
                         &other, &bursts[CONSTANT_WEIGHTS]);
  if (!error && session->batch_invariant)
    error =
        check_and_record(workbench, (Entrant){.kernel = kernel, .flags = GEMMGEN_BATCH_INVARIANT},
                         &other, &bursts[BATCH_INVARIANT]);
  if (!error && session->store && (error = gemmgen_store_open(session->store, NULL)) == NULL) {
    error =
        check_and_record(workbench, (Entrant){.kernel = kernel, .flags = GEMMGEN_MAY_SUBSTITUTE},
                         &other, &bursts[TUNED]);
    gemmgen_store_close();
  }
  if (!error && result->test.m <= 64 && result->test.batch == 1)
    error = record_read_only(workbench, &bursts[READ_ONLY]);

  int count = 0;
  for (Contender i = 0; i < CONTENDER_COUNT; i++)
    if (bursts[i].graph)
      running[count++] = bursts[i];
  Timing timings[CONTENDER_COUNT] = {{0}};
  if (!error)
    error = race(session->machine->stream, running, count,
                 session->seconds > 0              ? session->seconds
                 : is_compute_bound(&result->test) ? 1
                                                   : 0.25,
                 6, timings);
  count = 0;
  for (Contender i = 0; i < CONTENDER_COUNT; i++) {
    if (bursts[i].graph)
      result->timings[i] = timings[count++];
    if (i != RIVAL && i != RIVAL_AGAIN)
      release_burst(&bursts[i]);
  }
  return error ? error : time_host(workbench, kernel, &result->host_us, &result->cublas_host_us);
}

Result time_row(Session *session, const Row *row) {
  Arena *arena = session->diagnostics->arena;
  Result result = {.suite = row->shape.suite,
                   .kernel = row->kernel ? gemmgen_kernel_name(row->kernel) : "",
                   .test = case_for_shape(&row->shape, gemmgen_kernel_descriptor(row->kernel))};
  const char *problem = case_text(arena, &result.test);
  if (!session->workbench_problem || strcmp(problem, session->workbench_problem) != 0) {
    release_workbench(&session->workbench);
    session->workbench_error =
        make_workbench(session->machine, &result.test, USUAL_BURST_US, &session->workbench);
    session->workbench_problem = problem;
  }
  const char *error =
      session->workbench_error ? session->workbench_error : measure(session, row->kernel, &result);
  result.error = error ? arena_printf(arena, "%s", error) : NULL;
  return result;
}
