/* gemmlab bench */
#include "gen/family.h"
#include "gen/files.h"
#include "lab/bench/cublas.h"
#include "lab/bench/ladder.h"
#include "lab/bench/results.h"
#include "lab/bench/shapes.h"
#include "lab/bench/workbench.h"
#include "lab/check/subject.h"
#include "lab/commands.h"

#include <getopt.h>
#include <stdio.h>

typedef struct Bench {
  Diagnostics *diagnostics;
  const Machine *machine;
  Shapes shapes;
  const char *csv;
  bool constant_weights, batch_invariant, ladder;
  double seconds;
  Workbench workbench; /* Kept while the problem stays the same. */
  const char *workbench_problem, *workbench_error;
  Result *results;
  int result_count, failures;
} Bench;

static const char *measure(Bench *bench, gemmgen_kernel *kernel, Result *result) {
  Workbench *workbench = &bench->workbench;
  Slice slices[CONTENDER_COUNT] = {[RIVAL] = workbench->rival, [RIVAL_AGAIN] = workbench->rival},
        running[CONTENDER_COUNT];
  gemmgen_choice choice, other;
  const char *error = check_and_record(workbench, kernel, 0, &choice, &slices[OURS]);
  if (choice.kernel)
    result->kernel = gemmgen_kernel_name(choice.kernel);
  result->split_k = choice.split_k;
  result->rival = arena_printf(bench->diagnostics->arena, "%s", workbench->rival_name);
  if (!error && bench->constant_weights)
    error = check_and_record(workbench, kernel, GEMMGEN_CONSTANT_WEIGHTS, &other,
                             &slices[CONSTANT_WEIGHTS]);
  if (!error && bench->batch_invariant)
    error = check_and_record(workbench, kernel, GEMMGEN_BATCH_INVARIANT, &other,
                             &slices[BATCH_INVARIANT]);
  if (!error && result->test.m <= 64 && result->test.batch == 1)
    error = record_read_only(workbench, &slices[READ_ONLY]);

  int count = 0;
  for (Contender i = 0; i < CONTENDER_COUNT; i++)
    if (slices[i].graph)
      running[count++] = slices[i];
  Timing timings[CONTENDER_COUNT] = {{0}};
  if (!error)
    error = race(bench->machine->stream, running, count,
                 bench->seconds > 0                ? bench->seconds
                 : is_compute_bound(&result->test) ? 1
                                                   : 0.25,
                 6, timings);
  count = 0;
  for (Contender i = 0; i < CONTENDER_COUNT; i++) {
    if (slices[i].graph)
      result->timings[i] = timings[count++];
    if (i != RIVAL && i != RIVAL_AGAIN)
      release_slice(&slices[i]);
  }
  return error ? error : time_host(workbench, kernel, &result->host_us, &result->cublas_host_us);
}

static void run_row(Bench *bench, const Shape *shape, gemmgen_kernel *kernel) {
  Arena *arena = bench->diagnostics->arena;
  Result result = {.suite = shape->suite,
                   .kernel = kernel ? gemmgen_kernel_name(kernel) : "",
                   .test = case_for_shape(shape, gemmgen_kernel_descriptor(kernel))};
  const char *problem = case_text(arena, &result.test);
  if (!bench->workbench_problem || strcmp(problem, bench->workbench_problem) != 0) {
    release_workbench(&bench->workbench);
    bench->workbench_error = make_workbench(bench->machine, &result.test, &bench->workbench);
    bench->workbench_problem = problem;
  }
  const char *error =
      bench->workbench_error ? bench->workbench_error : measure(bench, kernel, &result);
  result.error = error ? arena_printf(arena, "%s", error) : NULL;
  bench->failures += error != NULL;
  if (!bench->ladder)
    print_result(arena, &result, datasheet_peaks(bench->machine->name));
  PUSH(arena, bench->results, bench->result_count) = result;
}

/* Asks the runtime, with stand-in pointers, so that no operands are made for a kernel that refuses.
 */
static bool takes(gemmgen_kernel *kernel, const Shape *shape) {
  static _Alignas(16) char stand_in[16];
  const Case test = case_for_shape(shape, gemmgen_kernel_descriptor(kernel));
  const gemmgen_tensor input = {stand_in, test.input_dtype, GEMMGEN_ROW_MAJOR, 0, 0},
                       inputs[] = {input, input, input, input};
  gemmgen_step steps[GEMMGEN_MAX_STEPS];
  for (int i = 0; i < test.epilogue.step_count; i++)
    steps[i] =
        (gemmgen_step){test.epilogue.steps[i].op,
                       {test.epilogue.steps[i].params[0], test.epilogue.steps[i].params[1], 0},
                       input};
  gemmgen_problem problem =
      gemmgen_make_problem(test.a_dtype, test.m, test.n, test.k, stand_in, stand_in, stand_in);
  problem.b.dtype = test.b_dtype;
  problem.d.dtype = test.out_dtype;
  problem.a.layout = test.a_layout;
  problem.b.layout = test.b_layout;
  problem.steps = steps;
  problem.step_count = test.epilogue.step_count;
  problem.inputs = inputs;
  problem.input_count = test.epilogue.input_count;
  size_t bytes = 0;
  return gemmgen_scratch_bytes(kernel, &problem, &bytes) == GEMMGEN_OK;
}

static void run_specs(Bench *bench, Subjects subjects) {
  Diagnostics *diagnostics = bench->diagnostics;
  for (int i = 0; i < subjects.count; i++) {
    const Spec *spec = &subjects.items[i].plan->spec;
    if (!subjects.items[i].kernel) {
      report(diagnostics, spec->places->whole, "%s: %s", spec->name,
             subjects.items[i].error ? subjects.items[i].error : "this GPU cannot run it");
    } else if (!bench->shapes.count) {
      Shapes own = {0};
      add_shape(
          diagnostics->arena, &own,
          (const int64_t[]){typical_size(spec->m), typical_size(spec->n), typical_size(spec->k)});
      run_row(bench, own.items, subjects.items[i].kernel);
    }
  }
  for (const Shape *shape = bench->shapes.items; shape < bench->shapes.items + bench->shapes.count;
       shape++) {
    const int before = bench->result_count;
    for (int i = 0; i < subjects.count; i++)
      if (subjects.items[i].kernel && takes(subjects.items[i].kernel, shape))
        run_row(bench, shape, subjects.items[i].kernel);
    if (bench->result_count == before)
      fprintf(stderr, "skipped %lldx%lldx%lld, which no spec takes: %s\n", (long long)shape->m,
              (long long)shape->n, (long long)shape->k, gemmgen_last_error());
  }
}

static void run_ladder(Bench *bench) {
  Arena *arena = bench->diagnostics->arena;
  const Rungs rungs = find_rungs(arena);
  if (!bench->shapes.count)
    for (int64_t size = 4092; size <= 4096; size += 4)
      add_shape(arena, &bench->shapes, (const int64_t[]){size, size, size});
  for (int i = 0; i < bench->shapes.count; i++) {
    const Shape *given = &bench->shapes.items[i];
    /* Each rung brings its own types and layouts. */
    Shapes bare = {0};
    add_shape(arena, &bare, (const int64_t[]){given->m, given->n, given->k});
    bare.items->suite = "ladder";
    const int first = bench->result_count;
    for (int rung = 0; rung < rungs.count; rung++)
      if (takes(rungs.items[rung], bare.items))
        run_row(bench, bare.items, rungs.items[rung]);
      else
        fprintf(stderr, "skipped: %s\n", gemmgen_last_error());
    fputs(ladder_text(arena, bench->results + first, bench->result_count - first,
                      datasheet_peaks(bench->machine->name)),
          stdout);
  }
}

static int parse_options(int argc, char **argv, Bench *bench) {
  static const struct option options[] = {{"suite", required_argument, NULL, 'u'},
                                          {"shapes", required_argument, NULL, 'f'},
                                          {"shape", required_argument, NULL, 's'},
                                          {"csv", required_argument, NULL, 'c'},
                                          {"constant-weights", no_argument, NULL, 'w'},
                                          {"batch-invariant", no_argument, NULL, 'i'},
                                          {"seconds", required_argument, NULL, 't'},
                                          {"ladder", no_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  int64_t sizes[3];
  for (int option = 0; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
    switch (option) {
    case 'u':
      add_suite(optarg, &bench->shapes, bench->diagnostics);
      break;
    case 'f':
      add_shapes_file(optarg, &bench->shapes, bench->diagnostics);
      break;
    case 's':
      if (!shape_argument(optarg, sizes))
        return 2;
      add_shape(bench->diagnostics->arena, &bench->shapes, sizes);
      break;
    case 'c':
      bench->csv = optarg;
      break;
    case 'l':
      bench->ladder = true;
      break;
    case 'w':
      bench->constant_weights = true;
      break;
    case 'i':
      bench->batch_invariant = true;
      break;
    case 't':
      if (!seconds_argument("--seconds", optarg, &bench->seconds))
        return 2;
      break;
    default:
      return other_option(option);
    }
  if (bench->diagnostics->errors)
    return 1;
  if (bench->ladder)
    return optind < argc ? bad_usage("--ladder times the built-in rungs, so it takes no spec") : -1;
  return optind == argc && !bench->shapes.count
             ? bad_usage("bench needs a spec, --ladder, --suite, --shapes or --shape")
             : -1;
}

int bench_command(int argc, char **argv, Diagnostics *diagnostics) {
  Bench bench = {.diagnostics = diagnostics};
  const int status = parse_options(argc, argv, &bench);
  if (status >= 0)
    return status;
  if (bench.csv && !check_writable(bench.csv, diagnostics))
    return 1;
  bench.machine = open_gpu(diagnostics);
  const Plans plans = plan_files(argv + optind, argc - optind,
                                 bench.machine ? bench.machine->archs : DEFAULT_ARCHS, diagnostics);
  if (diagnostics->errors || !load_cublas(diagnostics))
    return 1;
  const Subjects subjects = {NEW_ARRAY(diagnostics->arena, Subject, plans.count), plans.count};
  for (int i = 0; i < plans.count; i++)
    subjects.items[i].plan = &plans.items[i];
  compile_subjects(bench.machine, subjects);

  printf("%s, cuBLAS %d.%d.%d\n", bench.machine->name, cublas_version() / 10000,
         cublas_version() / 100 % 100, cublas_version() % 100);
  if (bench.ladder) {
    run_ladder(&bench);
  } else {
    print_heading(datasheet_peaks(bench.machine->name));
    if (plans.count)
      run_specs(&bench, subjects);
    for (int i = 0; i < bench.shapes.count && !plans.count; i++)
      run_row(&bench, &bench.shapes.items[i], NULL);
    print_summaries(bench.results, bench.result_count);
  }
  release_workbench(&bench.workbench);
  release_subjects(subjects);
  if (!bench.result_count)
    return !report(diagnostics, (Location){0}, "nothing was timed");
  const char *csv =
      results_csv(diagnostics->arena, bench.results, bench.result_count, bench.machine->name);
  if (bench.csv)
    write_file(bench.csv, csv, strlen(csv), diagnostics);
  return bench.failures != 0;
}
