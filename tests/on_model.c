/* Makes a library run its kernels on the CPU model, on any host memory, from the moment it loads,
 * and lets a test watch its launches. */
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

typedef void Watcher(int64_t batch, int64_t m, int64_t n, int64_t k, uint64_t flags, const void *b);
GEMMGEN_API Watcher *launch_watcher;

/* The linker's --wrap puts the second in the first one's place. */
typedef gemmgen_status Launch(gemmgen_kernel *, const gemmgen_problem *, gemmgen_stream);
Launch real_launch __asm__("__real_gemmgen_launch"), watched_launch
    __asm__("__wrap_gemmgen_launch");

gemmgen_status watched_launch(gemmgen_kernel *kernel, const gemmgen_problem *problem,
                              gemmgen_stream stream) {
  if (launch_watcher)
    launch_watcher(problem->batch, problem->m, problem->n, problem->k, problem->flags,
                   problem->b.data);
  return real_launch(kernel, problem, stream);
}
