#include "jit/timer.h"

#include "gen/base/arena.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_ROUNDS = 2000 };

double wall_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int by_value(const void *a, const void *b) {
  const double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

double median(double *values, int count) {
  qsort(values, (size_t)count, sizeof *values, by_value);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static const char *message(cudaError_t error) { return error ? cudaGetErrorString(error) : NULL; }

const char *record_burst(gemmgen_stream stream, Enqueue enqueue, void *context, int calls,
                         Burst *burst) {
  *burst = (Burst){.calls = calls};
  /* One call outside the capture lets the contender load its code. */
  const char *problem = enqueue(context, 0);
  if (problem)
    return problem;
  cudaGraph_t graph = NULL;
  problem = message(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int call = 0; call < calls && !problem; call++)
    problem = enqueue(context, call);
  cudaError_t error = cudaStreamEndCapture(stream, &graph);
  if (!error && !problem)
    error = cudaGraphInstantiate(&burst->graph, graph, 0);
  if (graph)
    cudaGraphDestroy(graph);
  return problem ? problem : message(error);
}

void release_burst(Burst *burst) {
  if (burst->graph)
    cudaGraphExecDestroy(burst->graph);
  *burst = (Burst){0};
}

/* Rotated and reversed, so that no contender always follows the same other. */
static int contender_at(int round, int place, int count) {
  return (round / 2 + (round % 2 ? count - 1 - place : place)) % count;
}

/* Fills us[contender * rounds + round]. The GPU is never idle between the first event and the last.
 */
static cudaError_t run_rounds(gemmgen_stream stream, const Burst *bursts, int count,
                              int warm_rounds, int rounds, double *us) {
  Arena arena = {0};
  const int total = rounds * count;
  cudaEvent_t *events = arena_alloc(&arena, (size_t)(total + 1) * sizeof(cudaEvent_t));
  cudaError_t error = cudaSuccess;
  for (int i = 0; i <= total && !error; i++)
    error = cudaEventCreate(&events[i]);
  for (int i = 0; i < warm_rounds * count && !error; i++)
    error = cudaGraphLaunch(bursts[i % count].graph, stream);
  for (int i = 0; i <= total && !error; i++) {
    error = cudaEventRecord(events[i], stream);
    if (i < total && !error)
      error = cudaGraphLaunch(bursts[contender_at(i / count, i % count, count)].graph, stream);
  }
  if (!error)
    error = cudaStreamSynchronize(stream);
  for (int i = 0; i < total && !error; i++) {
    const int contender = contender_at(i / count, i % count, count);
    float ms = 0;
    error = cudaEventElapsedTime(&ms, events[i], events[i + 1]);
    us[contender * rounds + i / count] = 1e3 * ms / bursts[contender].calls;
  }
  for (int i = 0; i <= total && events[i]; i++)
    cudaEventDestroy(events[i]);
  arena_free(&arena);
  return error;
}

const char *race(gemmgen_stream stream, const Burst *bursts, int count, double seconds, int rounds,
                 Timing *timings) {
  cudaError_t error = cudaSuccess;
  int warm_rounds = 1;
  if (seconds > 0) {
    double trial[MAX_CONTENDERS] = {0}, round_us = 1;
    error = run_rounds(stream, bursts, count, 0, 1, trial);
    for (int i = 0; i < count; i++)
      round_us += trial[i] * bursts[i].calls;
    const double wanted = 1e6 * seconds / round_us + 1;
    rounds = wanted < rounds ? rounds : wanted > MAX_ROUNDS ? MAX_ROUNDS : (int)wanted;
    warm_rounds +=
        rounds / 5; /* Long enough for the clocks to fall to what the power limit allows. */
  }
  Arena arena = {0};
  double *us = NEW_ARRAY(&arena, double, count *rounds),
         *ratios = NEW_ARRAY(&arena, double, rounds);
  if (!error)
    error = run_rounds(stream, bursts, count, warm_rounds, rounds, us);
  for (int i = count - 1; i >= 0 && !error; i--) {
    double *own = us + (ptrdiff_t)i * rounds;
    for (int round = 0; round < rounds; round++)
      ratios[round] = us[round] / own[round];
    timings[i] = (Timing){median(own, rounds), median(ratios, rounds)};
  }
  arena_free(&arena);
  return message(error);
}
