/* One problem, ready for timing: cold operands and the reference. */
#ifndef GEMMGEN_LAB_BENCH_WORKBENCH_H
#define GEMMGEN_LAB_BENCH_WORKBENCH_H

#include "jit/timer.h"
#include "lab/check/oracle.h"

#define NO_ROOM "the operands do not fit in the GPU's memory"

enum { USUAL_BURST_US = 2000 };

typedef struct Workbench {
  const Machine *machine;
  Arena arena;
  Case test;
  Operands *sets; /* Together at least three times the L2, and used in turn. */
  int set_count;
  Oracle oracle; /* For the first set. */
  int calls;     /* In a burst. */
  Burst rival;
  struct Workbench *dense; /* The rival's operands, where it cannot take ours. */
  const char *rival_name;
  double rival_us;
  void *scratch, *whole_product;
  size_t scratch_bytes;
} Workbench;

/* All of these return NULL or what went wrong. release_workbench is due either way. */
const char *make_bare_workbench(const Machine *machine, const Case *test, double burst_us,
                                Workbench *bench);
void release_workbench(Workbench *bench);

typedef struct Entrant {
  gemmgen_kernel *kernel; /* NULL for the library's choice. */
  uint64_t flags;
  gemmgen_geometry geometry;
} Entrant;

static inline const Operands *set_for(const Workbench *bench, int call) {
  return &bench->sets[call % bench->set_count];
}

typedef struct Ours {
  Workbench *bench;
  Entrant entrant;
} Ours;

const char *enqueue_ours(void *ours, int call);

/* The call that the entrant makes on the first set. */
gemmgen_problem problem_for(Workbench *bench, Entrant entrant);

/* Checks the entrant on the first set, and only then records it. */
const char *check_and_record(Workbench *bench, Entrant entrant, gemmgen_choice *choice,
                             Burst *burst);

double operations(const Case *test);
double weight_bytes(const Case *test); /* Without their scales. */
double least_bytes(const Case *test);
bool is_compute_bound(const Case *test);

#endif
