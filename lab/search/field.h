/* The candidates for one problem, and which of them to time next. */
#ifndef GEMMGEN_LAB_SEARCH_FIELD_H
#define GEMMGEN_LAB_SEARCH_FIELD_H

#include "lab/search/forge.h"

typedef struct Candidate {
  gemmgen_kernel *kernel;
  Forged *forged; /* Null for a built-in kernel. */
  gemmgen_geometry geometry;
  double predicted_us;
  int kind;   /* Those of a kind differ at most in numbers that the cost model judges well. */
  int parent; /* The measured candidate of which it is a neighbour, or -1. */
  bool picked, bred;
  double us; /* 0 until it is timed, and infinite if it is wrong. */
} Candidate;

typedef struct Field {
  Arena *arena;
  gemmgen_problem problem;
  gemmgen_gpu gpu;
  gemmgen_workload work;
  Candidate *candidates;
  int count;
  struct Kind *kinds;
  int kind_count;
} Field;

/* False if the kernel refuses, or the candidate is there already. */
bool add_candidate(Field *field, gemmgen_kernel *kernel, Forged *forged, gemmgen_geometry geometry);

/* In each geometry that the cost model finds worth weighing. */
void add_kernel(Field *field, gemmgen_kernel *kernel, Forged *forged);

/* Those one small change away from a measured candidate, which the model may not offer. */
void add_neighbours(Field *field, int parent);

/* Picks the untimed candidates that promise most, as long as they may get under `ceiling_us`. */
int pick_candidates(Field *field, double ceiling_us, int *picked, int most);

/* The fastest of those that were timed, best first. */
int list_leaders(const Field *field, int *leaders, int most);

#endif
