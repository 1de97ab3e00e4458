/* The one rule that turns the load on a GPU's units into a verdict, be it predicted or measured. */
#ifndef GEMMGEN_GEN_EXPLAIN_BOUND_H
#define GEMMGEN_GEN_EXPLAIN_BOUND_H

typedef enum Unit { UNIT_MATH, UNIT_ISSUE, UNIT_SHARED, UNIT_L2, UNIT_DRAM, UNIT_COUNT } Unit;
typedef enum Bound { COMPUTE_BOUND, MEMORY_BOUND, LATENCY_BOUND } Bound;

/* The share of a kernel's time for which each unit is busy. */
typedef struct Load {
  double busy[UNIT_COUNT];
} Load;

/* A unit that is less busy than this limits nothing. */
#define LIMITING_SHARE 0.6

extern const char *const unit_names[UNIT_COUNT], *const unit_keys[UNIT_COUNT], *const bound_names[];

Unit busiest_unit(Load load);
Bound bound_of(Load load);

#endif
