/* Where a search checks and times its candidates. Tests put another in the GPU's place. */
#ifndef GEMMGEN_LAB_SEARCH_TRACK_H
#define GEMMGEN_LAB_SEARCH_TRACK_H

#include "jit/timer.h"
#include "lab/check/case.h"

typedef struct Runner {
  gemmgen_kernel *kernel;
  gemmgen_geometry geometry;
  const char *flaw; /* If it is wrong. It then has no time. */
  Timing timing;    /* Against the first runner. */
} Runner;

/* Each returns NULL, or why the track cannot go on. close is due after any open. */
typedef struct Track {
  const char *(*open)(const Case *test, gemmgen_problem *problem);
  /* Checks each on the whole problem, and times those that are right. 0 seconds is briefly. */
  const char *(*race)(Runner *runners, int count, double seconds, Arena *arena);
  /* NULL, or an edge case that the kernel fails. */
  const char *(*check_edges)(gemmgen_kernel *kernel, Arena *arena);
  void (*close)(void);
} Track;

extern const Track *search_track;

#endif
