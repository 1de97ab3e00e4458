/* The one timer: events round CUDA graphs of many calls, with the contenders finely interleaved. */
#ifndef GEMMGEN_JIT_TIMER_H
#define GEMMGEN_JIT_TIMER_H

#include "gemmgen.h"

/* A few milliseconds of one contender's calls. */
typedef struct Burst {
  struct CUgraphExec_st *graph;
  int calls;
} Burst;

/* Enqueues call number `call`; returns NULL or what went wrong. */
typedef const char *(*Enqueue)(void *context, int call);

const char *record_burst(gemmgen_stream stream, Enqueue enqueue, void *context, int calls,
                         Burst *burst);
void release_burst(Burst *burst);

enum { MAX_CONTENDERS = 24 };

typedef struct Timing {
  double us;    /* The median time of one call. */
  double ratio; /* The median over the rounds of the first contender's time over this one's. */
} Timing;

/* Runs rounds of all the bursts, in alternating order, for about `seconds` and at least `rounds`.
 */
const char *race(gemmgen_stream stream, const Burst *bursts, int count, double seconds, int rounds,
                 Timing *timings);

double wall_seconds(void);

/* Sorts the values. */
double median(double *values, int count);

#endif
