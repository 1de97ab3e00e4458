#ifndef GEMMGEN_JIT_PARALLEL_H
#define GEMMGEN_JIT_PARALLEL_H

int core_count(void);

/* Calls task(context, i) for each i below count, on all cores. No thread outlives the call. */
void parallel_for(int count, void (*task)(void *context, int index), void *context);

#endif
