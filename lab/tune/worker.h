/* A child process that runs a backend's trials, and is replaced when it hangs or dies. */
#ifndef GEMMGEN_LAB_TUNE_WORKER_H
#define GEMMGEN_LAB_TUNE_WORKER_H

#include "lab/tune/trial.h"

#include <sys/types.h>

typedef struct Worker {
  const Backend *backend;
  Platform platform;
  pid_t process; /* 0 while there is none. */
  int socket;
} Worker;

/* The caller must have no other threads, and must not have started CUDA. On failure see
 * platform.error. */
bool start_worker(Worker *worker);
void stop_worker(Worker *worker);

/* False only if no worker could be started. */
bool run_trial(Worker *worker, const Trial *trial, Outcome *outcome);

#endif
