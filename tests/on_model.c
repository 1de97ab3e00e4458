/* Makes a library run its kernels on the CPU model, on any host memory, from the moment it loads.
 */
#include "lab/check/machine.h"

#include <stdlib.h>

__attribute__((constructor)) static void use_the_model(void) {
  static const ModelRegion everything = {"memory", NULL, INT64_MAX / 2, 1, 0, 1, 0, true, true};
  static Arena arena;
  Diagnostics diagnostics = {.arena = &arena};
  const Machine *machine = open_model(&diagnostics);
  if (!machine)
    exit(print_diagnostics(&diagnostics));
  machine->set_rules(&(ModelRules){.regions = &everything, .region_count = 1}, machine->gpu.arch);
}
