#include "gen/explain/bound.h"

const char *const unit_names[UNIT_COUNT] = {"math pipes", "instruction issue",
                                            "shared memory and L1", "L2", "DRAM"};
const char *const unit_keys[UNIT_COUNT] = {"math", "issue", "shared", "l2", "dram"};
const char *const bound_names[] = {"compute-bound", "memory-bound", "latency/occupancy-bound"};

Unit busiest_unit(Load load) {
  Unit busiest = 0;
  for (Unit unit = 1; unit < UNIT_COUNT; unit++)
    if (load.busy[unit] > load.busy[busiest])
      busiest = unit;
  return busiest;
}

Bound bound_of(Load load) {
  const Unit unit = busiest_unit(load);
  return load.busy[unit] < LIMITING_SHARE ? LATENCY_BOUND
         : unit <= UNIT_ISSUE             ? COMPUTE_BOUND
                                          : MEMORY_BOUND;
}
