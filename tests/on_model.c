/* Makes a library run its kernels on the CPU model, on any host memory, from the moment it loads.
 */
#include "lab/check/machine.h"

#include <stdlib.h>

__attribute__((constructor)) static void use_the_model(void) {
  static Arena arena;
  Diagnostics diagnostics = {.arena = &arena};
  const Machine *machine = open_model(&diagnostics);
  if (!machine)
    exit(print_diagnostics(&diagnostics));
  allow_all_memory(machine);
}
