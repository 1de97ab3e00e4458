#include "tests/on_machine.h"

#include "gen/emit/emit.h"
#include "lab/check/subject.h"

#include <stdlib.h>

const Machine *machine;

void open_machine(int argc, char **argv) {
  Diagnostics diagnostics = {.arena = &test_arena};
  const bool on_gpu = argc > 1 && strcmp(argv[1], "--gpu") == 0;
  if (getenv("TEST_TMPDIR"))
    setenv("GEMMGEN_CACHE", temporary_path("cache"), 0);
  machine = on_gpu ? open_gpu(&diagnostics) : open_model(&diagnostics);
  if (!machine)
    exit(print_diagnostics(&diagnostics));
}

gemmgen_kernel *kernel_from(const char *yaml, const char *from, const char *to) {
  Subject *subject = NEW(&test_arena, Subject);
  subject->plan = accepted(yaml);
  if (!runs_on(&subject->plan->descriptor, machine))
    return NULL;
  if (from)
    subject->source =
        replace(emit_kernel(subject->plan, &(Diagnostics){.arena = &test_arena}), from, to);
  compile_subjects(machine, (Subjects){subject, 1});
  if (subject->error)
    fail_msg("%s", subject->error);
  return machine->is_model || gemmgen_kernel_load(subject->kernel) != GEMMGEN_DOES_NOT_FIT
             ? subject->kernel
             : NULL;
}
