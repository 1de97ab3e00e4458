#include "lab/search/forge.h"

#include "gen/base/files.h"
#include "gen/emit/emit.h"
#include "jit/jit.h"
#include "jit/parallel.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

static Forged *first, **end = &first;
static Forged **next_to_start = &first;
static int running;
static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;

static void compile(Forged *forged) {
  Arena *arena = &forged->arena;
  Diagnostics diagnostics = {.arena = arena};
  Plans plans = {0};
  plan_source(source_from_text(arena, "candidate", forged->code.spec),
              arch_for_capability(forged->capability), &diagnostics, &plans);
  const char *source = plans.count ? emit_kernel(plans.items, &diagnostics) : NULL;
  const Binary cubin = source ? compile_for_gpu(arena, source, forged->capability)
                              : (Binary){.log = diagnostics_text(&diagnostics)};
  forged->error = cubin.log;
  if (!cubin.data)
    return;
  forged->slowed = is_slowed(read_resources(cubin.log));
  forged->code.source_hash = hash_of_source(arena, source);
  forged->code.image = cubin.data;
  forged->code.image_bytes = cubin.bytes;
  gemmgen_kernel_create(&plans.items->descriptor, cubin.data, &forged->kernel);
}

static void *work(void *unused) {
  pthread_mutex_lock(&queue);
  while (*next_to_start) {
    Forged *mine = *next_to_start;
    next_to_start = &mine->next;
    pthread_mutex_unlock(&queue);
    compile(mine);
    mine->done = true;
    pthread_mutex_lock(&queue);
  }
  running--;
  pthread_mutex_unlock(&queue);
  return unused;
}

Forged *forge(const Plan *plan, int capability) {
  const char *spec = plan->descriptor.spec;
  for (Forged *forged = first; forged; forged = forged->next)
    if (strcmp(forged->code.spec, spec) == 0)
      return forged;
  Arena arena = {0};
  Forged *forged = NEW(&arena, Forged);
  forged->code.spec = arena_printf(&arena, "%s", spec);
  forged->capability = capability;
  forged->arena = arena;
  pthread_mutex_lock(&queue);
  *end = forged;
  end = &forged->next;
  /* One core is left to feed the GPU. */
  const bool wants_thread = running < gemmgen_max(1, core_count() - 1);
  running += wants_thread;
  pthread_mutex_unlock(&queue);
  pthread_t thread = 0;
  if (wants_thread && pthread_create(&thread, NULL, work, NULL) == 0)
    pthread_detach(thread);
  else if (wants_thread)
    work(NULL);
  return forged;
}

void wait_for_forge(void) { nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL); }
