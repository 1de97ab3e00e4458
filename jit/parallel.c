#include "jit/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MAX_THREADS = 256 };

typedef struct Queue {
  atomic_int next;
  int count;
  void (*task)(void *context, int index);
  void *context;
} Queue;

int core_count(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

static void *drain(void *argument) {
  Queue *queue = argument;
  for (int index = queue->next++; index < queue->count; index = queue->next++)
    queue->task(queue->context, index);
  return NULL;
}

void parallel_for(int count, void (*task)(void *context, int index), void *context) {
  Queue queue = {0, count, task, context};
  pthread_t helpers[MAX_THREADS];
  const int cores = core_count();
  int started = 0;
  while (started + 1 < count && started + 1 < cores && started < MAX_THREADS &&
         pthread_create(&helpers[started], NULL, drain, &queue) == 0)
    started++;
  drain(&queue);
  while (started > 0)
    pthread_join(helpers[--started], NULL);
}
