#include "lab/check/subject.h"

#include "gen/emit/emit.h"
#include "jit/parallel.h"

typedef struct Compilation {
  const Machine *machine;
  Subjects subjects;
} Compilation;

bool runs_on(const gemmgen_descriptor *kernel, const Machine *machine) {
  return machine->is_model || gemmgen_runs_on(kernel, &machine->gpu);
}

static void compile_one(void *context, int index) {
  const Compilation *compilation = context;
  Subject *subject = &compilation->subjects.items[index];
  if (!subject->plan || subject->kernel ||
      !runs_on(&subject->plan->descriptor, compilation->machine))
    return;
  Diagnostics diagnostics = {.arena = &subject->arena};
  if (!subject->source)
    subject->source = emit_kernel(subject->plan, &diagnostics);
  const Binary image = subject->source
                           ? compilation->machine->compile(&subject->arena, subject->source)
                           : (Binary){.log = diagnostics_text(&diagnostics)};
  subject->log = image.log;
  if (!image.data)
    subject->error = arena_printf(&subject->arena, "it does not compile: %.2000s", image.log);
  else if (gemmgen_kernel_create(&subject->plan->descriptor, image.data, &subject->kernel) !=
           GEMMGEN_OK)
    subject->error = arena_printf(&subject->arena, "%s", gemmgen_last_error());
}

void compile_subjects(const Machine *machine, Subjects subjects) {
  parallel_for(subjects.count, compile_one, &(Compilation){machine, subjects});
}

void release_subjects(Subjects subjects) {
  for (int i = 0; i < subjects.count; i++) {
    gemmgen_kernel_destroy(subjects.items[i].kernel);
    arena_free(&subjects.items[i].arena);
    subjects.items[i].kernel = NULL;
  }
}
