/* Every plan that the tuner would weigh for a spec's first variant, with the time that ranks it.
 * usage: print_candidates SPEC */
#include "gen/generate.h"
#include "gen/search.h"

#include <stdio.h>

static void print_plan(const Plan *plan, void *context) {
  (void)context;
  printf("%s", plan->spec.family->name);
  for (Key key = 0; key < KEY_COUNT; key++) {
    const int *value = plan->spec.settings[key].v;
    if (value[0])
      printf(" %s=%d,%d,%d", keys[key].name, value[0], value[1], value[2]);
  }
  printf(" %a\n", plan->broken_rules ? -plan->broken_rules : predicted_us(plan, &reference_gpu, 1));
}

int main(int argc, char **argv) {
  Arena arena = {0};
  const Plans plans =
      plan_files(argv + 1, argc - 1, DEFAULT_ARCHS, &(Diagnostics){.arena = &arena});
  if (plans.count) {
    Spec open = *plans.items->given;
    for (Key key = KEY_BLOCK; key <= KEY_THREAD; key++)
      open.settings[key] = (Setting){{0}};
    search_plans(&open, &(Search){DEFAULT_ARCHS, BREADTH_TUNING, NULL, print_plan, NULL});
  }
  arena_free(&arena);
  return 0;
}
