#include "lab/check/machine.h"

void allow_all_memory(const Machine *machine) {
  static const ModelRegion everything = {"memory", NULL, INT64_MAX / 2, 1, 0, 1, 0, true, true};
  machine->set_rules(&(ModelRules){.regions = &everything, .region_count = 1}, machine->gpu.arch);
}

gemmgen_status allocate_scratch(const Machine *machine, gemmgen_kernel *kernel,
                                gemmgen_problem *problem) {
  const gemmgen_status status = gemmgen_scratch_bytes(kernel, problem, &problem->scratch_bytes);
  problem->scratch = status == GEMMGEN_OK && problem->scratch_bytes
                         ? machine->allocate(problem->scratch_bytes)
                         : NULL;
  return status;
}
