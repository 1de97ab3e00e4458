#include "lab/bench/rivals.h"

#include "gen/emit/emit.h"
#include "lab/bench/elementwise.h"
#include "lab/cublas.h"
#include "runtime/call.h"

#include <cuda_runtime_api.h>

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
  cudaKernel_t generated; /* For the steps that are left, where they have an expr. */
} Rival;

/* cuBLAS cannot read sizes on the GPU, so it gets the easier task of groups that are all alike. */
static void even_out_groups(const Case *test, gemmgen_problem *problem) {
  problem->m = test->m;
  problem->k = test->k;
  problem->groups = (gemmgen_groups){0};
  if (test->grouping == GEMMGEN_GROUPED_ROWS) {
    problem->a.batch_stride = test->m * (problem->a.layout ? 1 : problem->a.ld);
    problem->c.batch_stride = test->m * problem->c.ld;
    problem->d.batch_stride = test->m * problem->d.ld;
  } else if (test->grouping == GEMMGEN_GROUPED_K) {
    problem->a.batch_stride = test->k * (problem->a.layout ? problem->a.ld : 1);
    problem->b.batch_stride = test->k * (problem->b.layout ? 1 : problem->b.ld);
  }
}

/* A gate's product is wider than D, so it goes to a buffer of its own. */
static gemmgen_problem rival_problem(const Workbench *bench, int call) {
  gemmgen_problem problem = set_for(bench, call)->problem;
  even_out_groups(&bench->test, &problem);
  if (bench->whole_product)
    problem.d = (gemmgen_tensor){bench->whole_product, problem.d.dtype, GEMMGEN_ROW_MAJOR,
                                 problem.n, problem.m * problem.n};
  return problem;
}

/* The call's own arguments, with the product in the place of C. */
static const char *launch_generated(const Rival *rival, int call) {
  const Case *test = &rival->bench->test;
  gemmgen_problem problem = set_for(rival->bench, call)->problem;
  even_out_groups(test, &problem);
  problem.c = rival_problem(rival->bench, call).d;
  problem.beta = 1;
  Call read;
  if (gemmgen_read_call(&problem, &read) != GEMMGEN_OK ||
      gemmgen_read_named_inputs(&read, &test->epilogue) != GEMMGEN_OK)
    return gemmgen_last_error();
  const int64_t threads =
      test->batch * test->m *
      gemmgen_ceil_div(out_columns(test), 16 / gemmgen_dtype_bytes(test->out_dtype));
  if (threads > INT32_MAX)
    return "the rival's elementwise kernel takes at most 32 GiB of output";
  const cudaError_t error =
      cudaLaunchKernel(rival->generated, (dim3){(unsigned)gemmgen_ceil_div(threads, 128), 1, 1},
                       (dim3){128, 1, 1}, (void *[]){&read.args}, 0, rival->bench->machine->stream);
  return error ? cudaGetErrorString(error) : NULL;
}

/* It stays loaded, as the rival's graph holds it. Null after an error. */
static cudaKernel_t generate_elementwise(Workbench *bench, int first_step,
                                         Diagnostics *diagnostics) {
  const char *source =
      emit_elementwise(&bench->test.epilogue, bench->test.out_dtype, first_step, diagnostics);
  const Binary cubin =
      source ? bench->machine->compile(&bench->arena, source) : (Binary){.log = ""};
  cudaLibrary_t library = NULL;
  cudaKernel_t kernel = NULL;
  if (!cubin.data || cudaLibraryLoadData(&library, cubin.data, NULL, NULL, 0, NULL, NULL, 0) ||
      cudaLibraryGetKernel(&kernel, library, "elementwise"))
    report(diagnostics, (Location){0}, "cannot make the rival's elementwise kernel: %.2000s",
           cubin.log);
  return kernel;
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
  if (rival->generated)
    return launch_generated(rival, call);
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
  Diagnostics diagnostics = {.arena = &bench->arena};
  for (int i = 0; i < COUNT_OF(plans); i++) {
    cudaKernel_t generated =
        has_expr(&bench->test.epilogue) && !is_fp8(bench->test.out_dtype)
            ? generate_elementwise(bench, plans[i] ? lt_fused_steps(plans[i]) : 0, &diagnostics)
            : NULL;
    for (int candidate = 0;
         !diagnostics.errors && candidate < (i ? lt_candidate_count(plans[i]) : 1); candidate++) {
      names[count] = i ? arena_printf(&bench->arena, "cublasLt %d", candidate) : "cublasGemmEx";
      count += !record_burst(bench->machine->stream, enqueue_rival,
                             &(Rival){bench, plans[i], candidate, generated}, bench->calls,
                             &bursts[count]);
    }
  }
  const char *error = keep_fastest(bench, bursts, count, &bench->rival, &fastest, &bench->rival_us);
  bench->rival_name = error ? "" : names[fastest];
  for (int i = 0; i < COUNT_OF(plans); i++)
    release_lt(plans[i]);
  return diagnostics.errors ? diagnostics.items[0].message : error;
}

/* Quantised weights and INT8 are set against the 16-bit product that they replace, and a quantised
 * output against a 16-bit one. */
static const char *make_dense_rival(Workbench *bench, double burst_us) {
  Case dense = bench->test;
  const int narrow = usual_output(dense.a_dtype);
  if (quantises_output(&dense.epilogue)) {
    dense.epilogue.step_count--;
  } else {
    dense.a_dtype = dense.b_dtype = narrow;
    dense.a_scales = dense.b_scales = GEMMGEN_UNSCALED;
  }
  dense.out_dtype = gemmgen_is_plain_float(dense.out_dtype) ? dense.out_dtype : narrow;
  dense.input_dtype = dense.out_dtype;
  bench->dense = NEW(&bench->arena, Workbench);
  const char *error = make_workbench(bench->machine, &dense, burst_us, bench->dense);
  bench->rival = bench->dense->rival;
  bench->rival_us = bench->dense->rival_us;
  bench->rival_name = error ? ""
                            : arena_printf(&bench->arena, "%s in %s", bench->dense->rival_name,
                                           gemmgen_dtype_name(narrow));
  return error;
}

const char *make_workbench(const Machine *machine, const Case *test, double burst_us,
                           Workbench *bench) {
  const char *error = make_bare_workbench(machine, test, burst_us, bench);
  if (!error &&
      (gemmgen_widens_weights(test->a_dtype, test->b_dtype) ||
       gemmgen_dtype_is(test->a_dtype, GEMMGEN_INTEGER) || quantises_output(&test->epilogue)))
    return make_dense_rival(bench, burst_us);
  if (!error && test->epilogue.gated) {
    bench->whole_product = machine->allocate(
        (size_t)(test->batch * test->m * test->n * gemmgen_dtype_bytes(test->out_dtype)));
    error = bench->whole_product ? NULL : NO_ROOM;
  }
  return error ? error : choose_rival(bench);
}

typedef struct ReadOnly {
  Workbench *bench;
  int blocks_per_sm, threads;
} ReadOnly;

static const char *enqueue_read_only(void *context, int call) {
  const ReadOnly *read = context;
  const Case *test = &read->bench->test;
  const void *weights = set_for(read->bench, call)->problem.b.data, *nowhere = NULL;
  int64_t chunks = (int64_t)weight_bytes(test) / 16;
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
  bench = bench->dense ? bench->dense : bench;
  return error || only_lt_takes(&bench->sets->problem)
             ? error
             : time_calls(bench->machine, enqueue_bare_cublas, bench, cublas_us);
}
