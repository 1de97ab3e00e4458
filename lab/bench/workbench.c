#include "lab/bench/workbench.h"

#include "lab/bench/elementwise.h"
#include "lab/cublas.h"

#include <cuda_runtime_api.h>

enum { MAX_SETS = 1024, MAX_CALLS = 256 };

double operations(const Case *test) {
  return 2.0 * (double)test->batch * (double)test->m * (double)test->n * (double)test->k;
}

double least_bytes(const Case *test) {
  const double m = (double)test->m, n = (double)test->n, k = (double)test->k;
  return (double)test->batch *
         (m * k * gemmgen_dtype_bytes(test->a_dtype) + k * n * gemmgen_dtype_bytes(test->b_dtype) +
          m * ((double)out_columns(test) + (test->beta != 0 ? n : 0)) *
              gemmgen_dtype_bytes(test->out_dtype));
}

bool is_compute_bound(const Case *test) {
  return operations(test) / least_bytes(test) > (test->a_dtype == GEMMGEN_F32 ? 10 : 100);
}

static const Operands *set_for(const Workbench *bench, int call) {
  return &bench->sets[call % bench->set_count];
}

/* Times the bursts briefly, keeps the fastest in `best` and releases the rest. */
static const char *keep_fastest(Workbench *bench, Burst *bursts, int count, Burst *best, int *index,
                                double *us) {
  Timing timings[MAX_CONTENDERS];
  const char *problem = count ? race(bench->machine->stream, bursts, count, 0, 4, timings)
                              : "cuBLAS does not take this problem";
  *index = 0;
  for (int i = 1; i < count && !problem; i++)
    if (timings[i].ratio > timings[*index].ratio)
      *index = i;
  for (int i = 0; i < count; i++)
    if (i != *index || problem)
      release_burst(&bursts[i]);
  if (!problem) {
    *best = bursts[*index];
    *us = timings[*index].us;
  }
  return problem;
}

typedef struct Rival {
  Workbench *bench;
  const LtPlan *plan; /* NULL for cublasGemmEx. */
  int candidate;
} Rival;

/* A gate's product is wider than D, so it goes to a buffer of its own. */
static gemmgen_problem rival_problem(const Workbench *bench, int call) {
  gemmgen_problem problem = set_for(bench, call)->problem;
  if (bench->whole_product)
    problem.d = (gemmgen_tensor){bench->whole_product, problem.d.dtype, GEMMGEN_ROW_MAJOR,
                                 problem.n, problem.m * problem.n};
  return problem;
}

static const char *enqueue_rival(void *context, int call) {
  const Rival *rival = context;
  const Case *test = &rival->bench->test;
  gemmgen_stream stream = rival->bench->machine->stream;
  const gemmgen_problem problem = rival_problem(rival->bench, call);
  const char *error = rival->plan ? run_lt(rival->plan, rival->candidate, &problem, stream)
                                  : cublas_gemm_ex(&problem, stream);
  const int fused = rival->plan ? lt_fused_steps(rival->plan) : 0,
            per_chunk = 16 / gemmgen_dtype_bytes(test->out_dtype);
  if (error || fused == problem.step_count)
    return error;
  if (per_chunk == 16)
    return "the rival's elementwise kernel takes no FP8";
  Elementwise work = {.from = problem.d.data,
                      .to = (void *)set_for(rival->bench, call)->problem.d.data,
                      .dtype = test->out_dtype,
                      .run_length = out_columns(test) % per_chunk ? 1 : per_chunk,
                      .columns = test->n,
                      .step_count = problem.step_count - fused,
                      .gate_step = problem.step_count - fused};
  for (int i = 0; i < work.step_count; i++) {
    work.steps[i] = problem.steps[fused + i];
    if (gemmgen_op_lookup(work.steps[i].op)->gate)
      work.gate_step = i;
  }
  launch_lab_kernel("elementwise",
                    test->batch * test->m *
                        gemmgen_ceil_div(out_columns(test) / work.run_length, 128),
                    128, (void *[]){&work}, stream);
  return NULL;
}

static const char *choose_rival(Workbench *bench) {
  const gemmgen_problem problem = rival_problem(bench, 0);
  LtPlan *fusing = plan_lt(&problem, GEMMGEN_MAX_STEPS);
  LtPlan *const plans[] = {NULL, fusing,
                           fusing && lt_fused_steps(fusing) ? plan_lt(&problem, 0) : NULL};
  Burst bursts[MAX_CONTENDERS];
  const char *names[MAX_CONTENDERS];
  int count = 0, fastest = 0;
  for (int i = 0; i < COUNT_OF(plans); i++)
    for (int candidate = 0; candidate < (i ? lt_candidate_count(plans[i]) : 1); candidate++) {
      names[count] = i ? arena_printf(&bench->arena, "cublasLt %d", candidate) : "cublasGemmEx";
      count += !record_burst(bench->machine->stream, enqueue_rival,
                             &(Rival){bench, plans[i], candidate}, bench->calls, &bursts[count]);
    }
  const char *error = keep_fastest(bench, bursts, count, &bench->rival, &fastest, &bench->rival_us);
  bench->rival_name = error ? "" : names[fastest];
  for (int i = 0; i < COUNT_OF(plans); i++)
    release_lt(plans[i]);
  return error;
}

const char *make_workbench(const Machine *machine, const Case *test, double burst_us,
                           Workbench *bench) {
  static const char no_room[] = "the operands do not fit in the GPU's memory";
  *bench = (Workbench){.machine = machine, .test = *test};
  for (int i = 0; i < test->epilogue.step_count; i++)
    if (test->epilogue.steps[i].op == GEMMGEN_EXPR)
      return "cuBLAS has no counterpart of an expr step to be timed against";
  int l2_bytes = 0;
  cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0);
  const int wanted = (int)fmin(MAX_SETS, fmax(2, ceil(3.0 * l2_bytes / least_bytes(test))));
  bench->sets = NEW_ARRAY(&bench->arena, Operands, wanted);
  for (; bench->set_count < wanted; bench->set_count++)
    if (!make_operands(machine, test, (uint64_t)bench->set_count, &bench->sets[bench->set_count])) {
      release_operands(&bench->sets[bench->set_count]);
      return no_room;
    }
  for (int i = 0; test->in_place && i < bench->set_count; i++)
    fill_view(machine, bench->sets[i].tensors[TENSOR_D].view, test->data,
              bench->sets[i].tensors[TENSOR_C].seed);
  if (test->epilogue.gated)
    bench->whole_product = machine->allocate(
        (size_t)(test->batch * test->m * test->n * gemmgen_dtype_bytes(test->out_dtype)));
  if (!make_oracle(&bench->sets[0], whole_output(test), &bench->oracle) ||
      (test->epilogue.gated && !bench->whole_product))
    return no_room;
  /* A rough time is enough here: a burst is whole laps of the sets. */
  const double flops_per_us = (test->a_dtype == GEMMGEN_F32 ? 3.6e5 : 5e6) * machine->gpu.sm_count;
  const double call_us =
      2 + fmax(operations(test) / flops_per_us, least_bytes(test) / machine->gpu.dram_bytes_per_us);
  bench->calls =
      bench->set_count * (int)fmax(1, fmin(MAX_CALLS, burst_us / call_us) / bench->set_count + 0.5);
  return choose_rival(bench);
}

void release_workbench(Workbench *bench) {
  release_burst(&bench->rival);
  if (bench->oracle.operands)
    release_oracle(&bench->oracle);
  for (int i = 0; i < bench->set_count; i++)
    release_operands(&bench->sets[i]);
  if (bench->scratch)
    bench->machine->release(bench->scratch);
  if (bench->whole_product)
    bench->machine->release(bench->whole_product);
  arena_free(&bench->arena);
  *bench = (Workbench){0};
}

typedef struct Ours {
  Workbench *bench;
  Entrant entrant;
} Ours;

static gemmgen_problem our_problem(const Ours *ours, int call) {
  gemmgen_problem problem = set_for(ours->bench, call)->problem;
  problem.flags |= ours->entrant.flags;
  problem.geometry = ours->entrant.geometry;
  problem.scratch = ours->bench->scratch;
  problem.scratch_bytes = ours->bench->scratch_bytes;
  return problem;
}

static const char *enqueue_ours(void *context, int call) {
  const Ours *ours = context;
  const gemmgen_problem problem = our_problem(ours, call);
  return gemmgen_launch(ours->entrant.kernel, &problem, ours->bench->machine->stream) == GEMMGEN_OK
             ? NULL
             : gemmgen_last_error();
}

/* Bursts that are already recorded point into the scratch, so it is allocated once, with room to
 * spare. */
static void provide_scratch(Workbench *bench) {
  if (bench->scratch)
    return;
  const size_t bytes = (size_t)(1.25 * least_bytes(&bench->test)) + ((size_t)512 << 20);
  bench->scratch = bench->machine->allocate(bytes);
  bench->scratch_bytes = bench->scratch ? bytes : 0;
}

gemmgen_problem problem_for(Workbench *bench, Entrant entrant) {
  provide_scratch(bench);
  return our_problem(&(Ours){bench, entrant}, 0);
}

const char *check_and_record(Workbench *bench, Entrant entrant, gemmgen_choice *choice,
                             Burst *burst) {
  const Machine *machine = bench->machine;
  const Tensor *tensors = bench->sets[0].tensors;
  Ours ours = {bench, entrant};
  const gemmgen_problem problem = problem_for(bench, entrant);
  *choice = (gemmgen_choice){.size = sizeof *choice};
  if (gemmgen_query(entrant.kernel, &problem, choice) != GEMMGEN_OK)
    return gemmgen_last_error();
  machine->poison(tensors[TENSOR_D].memory, tensors[TENSOR_D].bytes);
  if (bench->test.in_place)
    fill_view(machine, tensors[TENSOR_D].view, bench->test.data, tensors[TENSOR_C].seed);
  uint64_t fingerprint = 0;
  const char *error = enqueue_ours(&ours, 0);
  if (!error)
    error = check_window(&bench->oracle, &bench->arena, &fingerprint);
  if (!error)
    error = check_surroundings(&bench->oracle, &bench->arena);
  if (!error && bench->test.in_place)
    fill_view(machine, tensors[TENSOR_D].view, bench->test.data, tensors[TENSOR_C].seed);
  return error ? error : record_burst(machine->stream, enqueue_ours, &ours, bench->calls, burst);
}

typedef struct ReadOnly {
  Workbench *bench;
  int blocks_per_sm, threads;
} ReadOnly;

static const char *enqueue_read_only(void *context, int call) {
  const ReadOnly *read = context;
  const Case *test = &read->bench->test;
  const void *weights = set_for(read->bench, call)->problem.b.data, *nowhere = NULL;
  int64_t chunks = test->batch * test->n * test->k * gemmgen_dtype_bytes(test->b_dtype) / 16;
  launch_lab_kernel("read_only", (int64_t)read->blocks_per_sm * read->bench->machine->gpu.sm_count,
                    read->threads, (void *[]){&weights, &chunks, &nowhere},
                    read->bench->machine->stream);
  return NULL;
}

const char *record_read_only(Workbench *bench, Burst *burst) {
  ReadOnly settings[] = {{bench, 1, 1024}, {bench, 2, 1024}, {bench, 8, 256}, {bench, 32, 256}};
  Burst bursts[COUNT_OF(settings)];
  int count = 0, fastest = 0;
  double us = 0;
  for (int i = 0; i < COUNT_OF(settings); i++)
    count += !record_burst(bench->machine->stream, enqueue_read_only, &settings[i], bench->calls,
                           &bursts[count]);
  return keep_fastest(bench, bursts, count, burst, &fastest, &us);
}

static const char *enqueue_bare_cublas(void *context, int call) {
  const Workbench *bench = context;
  const gemmgen_problem problem = rival_problem(bench, call);
  return cublas_gemm_ex(&problem, bench->machine->stream);
}

static const char *time_calls(const Machine *machine, Enqueue enqueue, void *context, double *us) {
  enum { CALLS = 32 }; /* Few enough never to fill the launch queue. */
  double times[CALLS];
  const char *error = machine->finish();
  for (int call = 0; call < CALLS && !error; call++) {
    const double start = wall_seconds();
    error = enqueue(context, call);
    times[call] = 1e6 * (wall_seconds() - start);
  }
  if (!error)
    *us = median(times, CALLS);
  return error;
}

const char *time_host(Workbench *bench, gemmgen_kernel *kernel, double *ours_us,
                      double *cublas_us) {
  const char *error =
      time_calls(bench->machine, enqueue_ours, &(Ours){bench, {.kernel = kernel}}, ours_us);
  return error || only_lt_takes(&bench->sets->problem)
             ? error
             : time_calls(bench->machine, enqueue_bare_cublas, bench, cublas_us);
}
