/* The kernels and problems that a command was asked to time. */
#ifndef GEMMGEN_LAB_BENCH_SESSION_H
#define GEMMGEN_LAB_BENCH_SESSION_H

#include "lab/bench/results.h"
#include "lab/bench/rivals.h"
#include "lab/bench/shapes.h"
#include "lab/check/subject.h"

#include <getopt.h>

typedef struct Row {
  Shape shape;
  gemmgen_kernel *kernel; /* NULL for the library's own choice. */
} Row;

typedef struct Session {
  Diagnostics *diagnostics;
  Shapes shapes;
  int64_t first; /* Of the shapes; 0 for all. */
  int weights;   /* For the shapes that name none; or 0. */
  const char *csv, *store;
  bool fp8, ladder, constant_weights, batch_invariant;
  bool by_bands; /* The summary also goes by M. */
  double seconds;

  const Machine *machine;
  Subjects subjects;
  Row *rows;
  int row_count;
  Workbench workbench; /* Kept while the problem stays the same. */
  const char *workbench_problem, *workbench_error;
} Session;

/* clang-format off */
#define SESSION_OPTIONS \
  {"suite", required_argument, NULL, 'u'}, {"shapes", required_argument, NULL, 'f'}, \
  {"shape", required_argument, NULL, 's'}, {"ladder", no_argument, NULL, 'l'}, \
  {"csv", required_argument, NULL, 'c'}, {"seconds", required_argument, NULL, 't'}, \
  {"random", required_argument, NULL, 'd'}, {"serving", required_argument, NULL, 'v'}, \
  {"first", required_argument, NULL, 'F'}, {"weights", required_argument, NULL, 'W'}, \
  {"fp8", no_argument, NULL, '8'}, {"help", no_argument, NULL, 'h'}
/* clang-format on */

/* These two return an exit status, or -1 to go on. */
int read_session_option(Session *session, int option);
int open_session(Session *session, char *const *spec_paths, int count);
void close_session(Session *session);

/* Pairs each shape with the rungs or the subjects that take it. Part of open_session. */
void list_rows(Session *session);

Result time_row(Session *session, const Row *row);

#endif
