/* Random problems through the library's own choice, on a GPU.
 * usage: random_calls_test THREADS PROBLEMS SECONDS [SEED]
 * Each thread has a stream, and goes on until it has done that many problems and seconds. */
#include "jit/timer.h"
#include "lab/check/oracle.h"
#include "tests/support.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_THREADS = 64, PATIENCE_SECONDS = 45 };

typedef struct Worker {
  pthread_t thread;
  uint64_t seed;
  Arena arena;
  int done, captured;
  const char *failure;
  /* For the watchdog. A worker that has ended has no stage. */
  _Atomic(const char *) stage, problem;
  _Atomic double since;
} Worker;

static Worker workers[MAX_THREADS];
static int thread_count, least_problems;
static double deadline;
static pthread_barrier_t start;

static void enter(Worker *worker, const char *stage) {
  worker->since = wall_seconds();
  worker->stage = stage;
}

static int below(Worker *worker, int limit) {
  worker->seed = scramble(worker->seed);
  return (int)(worker->seed % (uint64_t)limit);
}

static int64_t draw_size(Worker *worker, double most, int multiple) {
  return gemmgen_round_up(llround(pow(most, below(worker, 1001) / 1000.0)), multiple);
}

static Case draw_case(Worker *worker) {
  static const int dtypes[] = {GEMMGEN_BF16, GEMMGEN_BF16, GEMMGEN_F16, GEMMGEN_F16, GEMMGEN_F32};
  static const int ops[] = {GEMMGEN_BIAS, GEMMGEN_RELU, GEMMGEN_RESIDUAL, GEMMGEN_GELU_TANH};
  const int dtype = dtypes[below(worker, COUNT_OF(dtypes))], multiple = below(worker, 4) ? 64 : 1;
  Case test = {.a_dtype = dtype, .b_dtype = dtype, .input_dtype = dtype, .alpha = 1};
  test.m = draw_size(worker, 4096, 1);
  test.n = draw_size(worker, 8192, multiple);
  test.k = draw_size(worker, 16384, multiple);
  test.batch = below(worker, 8) ? 1 : 3;
  test.out_dtype = below(worker, 6) ? dtype : GEMMGEN_F32;
  test.a_layout = below(worker, 5) ? GEMMGEN_ROW_MAJOR : GEMMGEN_COL_MAJOR;
  test.b_layout = below(worker, 3) ? GEMMGEN_COL_MAJOR : GEMMGEN_ROW_MAJOR;
  test.beta = below(worker, 6) ? 0 : 1;
  test.data = DATA_NORMAL;
  test.strides = STRIDES_TIGHT;
  test.no_scratch = below(worker, 3) == 0;
  for (int steps = below(worker, 3); steps > 0; steps--)
    add_step(&test.epilogue, ops[below(worker, COUNT_OF(ops))]);
  return test;
}

static void set_capture_mode(enum cudaStreamCaptureMode mode) {
  cudaThreadExchangeStreamCaptureMode(&mode);
}

/* The library is called in the strictest mode, in which any thread's capture forbids some calls. */
static const char *call_library(Worker *worker, const Machine *machine, gemmgen_problem *problem) {
  enter(worker, "in gemmgen_gemm");
  set_capture_mode(cudaStreamCaptureModeGlobal);
  const gemmgen_status status = gemmgen_gemm(problem, machine->stream);
  set_capture_mode(cudaStreamCaptureModeRelaxed);
  return status == GEMMGEN_OK ? NULL : arena_printf(&worker->arena, "%s", gemmgen_last_error());
}

static const char *call_in_graph(Worker *worker, const Machine *machine, gemmgen_problem *problem) {
  cudaGraph_t graph = NULL;
  cudaGraphExec_t ready = NULL;
  cudaError_t error = cudaStreamBeginCapture(machine->stream, cudaStreamCaptureModeGlobal);
  const char *failure = error ? NULL : call_library(worker, machine, problem);
  enter(worker, "launching the graph");
  if (!error)
    error = cudaStreamEndCapture(machine->stream, &graph);
  if (!error)
    error = cudaGraphInstantiate(&ready, graph, 0);
  if (!error)
    error = cudaGraphLaunch(ready, machine->stream);
  if (ready)
    cudaGraphExecDestroy(ready);
  if (graph)
    cudaGraphDestroy(graph);
  worker->captured++;
  return failure || !error ? failure : cudaGetErrorString(error);
}

static const char *run_and_check(Worker *worker, const Machine *machine, Operands *operands,
                                 Oracle *oracle) {
  if (!make_oracle(operands, whole_output(&operands->test), oracle))
    return "the GPU has no room for the reference";
  /* Asking for the scratch loads the kernel. Without, its first use may come under capture. */
  enter(worker, "in gemmgen_scratch_bytes");
  if (!operands->test.no_scratch && allocate_scratch(machine, NULL, &operands->problem))
    return arena_printf(&worker->arena, "%s", gemmgen_last_error());
  const char *failure =
      (below(worker, 3) ? call_library : call_in_graph)(worker, machine, &operands->problem);
  enter(worker, "waiting for the stream");
  if (!failure)
    failure = machine->finish();
  enter(worker, "checking");
  if (!failure)
    failure = check_window(oracle, &worker->arena, &(uint64_t){0});
  return failure ? failure : check_surroundings(oracle, &worker->arena);
}

static const char *do_one_problem(Worker *worker, const Machine *machine) {
  const Case test = draw_case(worker);
  Operands operands;
  Oracle oracle = {0};
  worker->problem = case_text(&worker->arena, &test);
  enter(worker, "making the operands");
  const char *failure = make_operands(machine, &test, worker->seed, &operands)
                            ? run_and_check(worker, machine, &operands, &oracle)
                            : "the GPU has no room for the operands";
  if (oracle.operands)
    release_oracle(&oracle);
  if (operands.problem.scratch)
    machine->release(operands.problem.scratch);
  release_operands(&operands);
  return failure;
}

static void *work(void *argument) {
  Worker *worker = argument;
  Diagnostics diagnostics = {.arena = &worker->arena};
  const Machine *machine = open_gpu(&diagnostics);
  if (!machine)
    exit(print_diagnostics(&diagnostics));
  set_capture_mode(cudaStreamCaptureModeRelaxed);
  pthread_barrier_wait(&start);
  for (; !worker->failure && (worker->done < least_problems || wall_seconds() < deadline);
       worker->done++)
    worker->failure = do_one_problem(worker, machine);
  worker->stage = NULL;
  return NULL;
}

/* Returns the longest that a worker stayed in one stage. A stuck one ends the process. */
static double watch_workers(void) {
  double longest = 0;
  for (bool busy = true; busy; usleep(20000)) {
    busy = false;
    for (const Worker *worker = workers; worker < workers + thread_count; worker++)
      if (worker->stage) {
        busy = true;
        longest = fmax(longest, wall_seconds() - worker->since);
      }
    if (longest < PATIENCE_SECONDS)
      continue;
    for (const Worker *worker = workers; worker < workers + thread_count; worker++)
      print_error("thread %d has been %s for %.0f s: %s\n", (int)(worker - workers),
                  worker->stage ? worker->stage : "done", wall_seconds() - worker->since,
                  worker->problem);
    _exit(1);
  }
  return longest;
}

TEST(random_calls_are_right_and_none_is_stuck) {
  pthread_barrier_init(&start, NULL, (unsigned)thread_count);
  for (Worker *worker = workers; worker < workers + thread_count; worker++) {
    worker->problem = "no problem yet";
    enter(worker, "opening the GPU");
    assert_int_equal(pthread_create(&worker->thread, NULL, work, worker), 0);
  }
  const double longest = watch_workers();
  int done = 0, captured = 0, failed = 0;
  for (Worker *worker = workers; worker < workers + thread_count; worker++) {
    pthread_join(worker->thread, NULL);
    if (worker->failure)
      print_error("%s\n    in the case %s\n", worker->failure, worker->problem);
    done += worker->done;
    captured += worker->captured;
    failed += worker->failure != NULL;
  }
  print_message("%d problems, %d of them under capture, %d wrong; the longest wait was %.1f s\n",
                done, captured, failed, longest);
  assert_int_equal(failed, 0);
  assert_true(captured > 0 && captured < done);
}

int main(int argc, char **argv) {
  thread_count = argc > 3 ? (int)strtol(argv[1], NULL, 10) : 0;
  if (thread_count < 1 || thread_count > MAX_THREADS) {
    print_error("usage: random_calls_test THREADS PROBLEMS SECONDS [SEED]\n");
    return 2;
  }
  least_problems = (int)strtol(argv[2], NULL, 10);
  deadline = wall_seconds() + strtod(argv[3], NULL);
  for (int i = 0; i < thread_count; i++)
    workers[i].seed = (argc > 4 ? strtoull(argv[4], NULL, 10) : 1) * MAX_THREADS + (uint64_t)i;
  const struct CMUnitTest tests[] = {cmocka_unit_test(random_calls_are_right_and_none_is_stuck)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
