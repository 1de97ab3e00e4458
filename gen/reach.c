#include "gen/reach.h"

#include "gen/search.h"

static ArchSet first_of(ArchSet set) { return set & (0 - set); }

ArchSet out_of_reach(const Plan *plan, ArchSet wanted) {
  for (int i = 0; i < ARCH_COUNT; i++)
    if (gemmgen_runs_on(&plan->descriptor,
                        &(gemmgen_gpu){.arch = archs[i].capability,
                                       .shared_bytes_per_block = archs[i].shared_bytes}))
      wanted &= ~(1U << i);
  return wanted;
}

/* NULL if some kernel that obeys the spec runs on one of the set. */
static const char *obstacle(Arena *arena, const Spec *spec, ArchSet set) {
  if (spec->archs)
    return arena_printf(arena, "its 'arch' names only %s", archs_text(arena, spec->archs));
  Diagnostics trial = {.arena = arena};
  const Spec complete = complete_spec(spec, set);
  return make_plan(&complete, set, &trial, &(Plan){0}) ? NULL : trial.items[0].message;
}

ArchSet add_plans_to_reach(int index, ArchSet wanted, Diagnostics *diagnostics, Plans *plans) {
  Arena *arena = diagnostics->arena;
  const Spec *given = plans->items[index].given;
  ArchSet missing = out_of_reach(&plans->items[index], wanted);
  while (missing && !obstacle(arena, given, missing)) {
    const Spec complete = complete_spec(given, missing);
    Plan plan;
    make_plan(&complete, missing, NULL, &plan);
    Spec *further = NEW(arena, Spec);
    *further = complete;
    further->name =
        arena_printf(arena, "%s_%s", given->name, archs_text(arena, first_of(plan.archs)));
    if (!add_plan(further, missing, diagnostics, plans))
      break;
    missing = out_of_reach(&plan, missing);
  }
  return missing;
}

const char *left_out_text(Arena *arena, const Spec *spec, ArchSet missing) {
  const char *reason = obstacle(arena, spec, missing);
  return arena_printf(arena, "%s is left out on %s: %s", spec->name, archs_text(arena, missing),
                      reason ? reason
                             : "its fastest kernel does not run there; list "
                               "the architectures under 'arch' to get one that runs on them all");
}
