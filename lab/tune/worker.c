#include "lab/tune/worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_SECONDS = 120 };

static bool send_message(int socket, const void *message, size_t bytes) {
  return send(socket, message, bytes, MSG_NOSIGNAL) == (ssize_t)bytes;
}

static bool receive_message(int socket, void *message, size_t bytes) {
  return recv(socket, message, bytes, 0) == (ssize_t)bytes;
}

static bool answers_within(int socket, double seconds) {
  struct pollfd waiting = {socket, POLLIN, 0};
  int ready = 0;
  do
    ready = poll(&waiting, 1, (int)fmin(1e3 * seconds, INT32_MAX));
  while (ready < 0 && errno == EINTR);
  return ready > 0;
}

_Noreturn static void serve(const Backend *backend, int socket) {
  /* A hung kernel must not hold the GPU after the tuner is killed. */
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Platform platform = {0};
  backend->open(&platform);
  Trial trial;
  for (bool going = send_message(socket, &platform, sizeof platform);
       going && receive_message(socket, &trial, sizeof trial);) {
    const Outcome outcome = backend->try(&trial);
    going = send_message(socket, &outcome, sizeof outcome);
  }
  _exit(0);
}

bool start_worker(Worker *worker) {
  int ends[2];
  fflush(NULL);
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
      (worker->process = fork()) < 0) {
    snprintf(worker->platform.error, sizeof worker->platform.error,
             "cannot start a worker process: %s", strerror(errno));
    worker->process = 0;
    return false;
  }
  close(ends[worker->process != 0]);
  if (worker->process == 0)
    serve(worker->backend, ends[1]);
  worker->socket = ends[0];
  if (!answers_within(worker->socket, START_SECONDS) ||
      !receive_message(worker->socket, &worker->platform, sizeof worker->platform))
    snprintf(worker->platform.error, sizeof worker->platform.error,
             "the worker process did not start");
  if (*worker->platform.error)
    stop_worker(worker);
  return worker->process != 0;
}

void stop_worker(Worker *worker) {
  if (!worker->process)
    return;
  kill(worker->process, SIGKILL);
  waitpid(worker->process, NULL, 0);
  close(worker->socket);
  worker->process = 0;
}

bool run_trial(Worker *worker, const Trial *trial, Outcome *outcome) {
  if (!worker->process && !start_worker(worker))
    return false;
  /* Allows for a hundred calls at 10 TFLOP/s. */
  const double seconds =
      worker->backend->patience_seconds + trial->search_seconds +
      2e-11 * (double)trial->m * (double)trial->n * (double)trial->k * (double)trial->batch;
  if (send_message(worker->socket, trial, sizeof *trial) &&
      !answers_within(worker->socket, seconds))
    *outcome = dropped(VERDICT_HANG, "no answer in %.0f s", seconds);
  else if (!receive_message(worker->socket, outcome, sizeof *outcome))
    *outcome = dropped(VERDICT_FAULT, "the worker process died");
  /* A wrong kernel may have written over anything. */
  if (outcome->verdict >= VERDICT_WRONG)
    stop_worker(worker);
  return true;
}
