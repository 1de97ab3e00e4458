#include "gen/generate.h"

#include "gen/base/files.h"
#include "gen/plan/prove.h"
#include "gen/search.h"

#include <string.h>
#include <strings.h>

/* Searching for sound tiles takes a few milliseconds, which hundreds of variants would add up. */
enum { MOST_ERRORS_WITH_SUGGESTIONS = 12 };

static bool plan_edge_strips(Plan *plan, Diagnostics *diagnostics) {
  Spec spec = with_free_shape(plan->spec);
  spec.name = arena_printf(diagnostics->arena, "%s_strips", spec.name);
  spec.dispatch = false;
  use_edge_strip_tiles(&spec);
  Plan *strips = NEW(diagnostics->arena, Plan);
  plan->strips = strips;
  plan->descriptor.strips = &strips->descriptor;
  return plan_spec(&spec, plan->archs, diagnostics, strips);
}

bool plan_spec(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics, Plan *plan) {
  const Spec complete = complete_spec(spec, build_archs);
  const bool suggest = diagnostics->errors < MOST_ERRORS_WITH_SUGGESTIONS;
  if (!make_plan(&complete, build_archs, diagnostics, plan)) {
    Spec given = *spec;
    given.family = complete.family;
    if (suggest && diagnostics->last_kept)
      suggest_tiles(&given, build_archs, diagnostics);
    return false;
  }
  plan->descriptor.spec = spec_text(diagnostics->arena, &plan->spec);
  return prove_plan(plan, diagnostics) &&
         (plan->descriptor.edges == GEMMGEN_MASK_EDGES || plan_edge_strips(plan, diagnostics));
}

static bool name_is_free(const Spec *spec, const Plans *plans, Diagnostics *diagnostics) {
  for (int i = 0; i < plans->count; i++) {
    const Spec *other = &plans->items[i].spec;
    /* Names become file names, and some file systems ignore case. */
    if (strcasecmp(other->name, spec->name) == 0)
      return report(diagnostics, spec->places->name,
                    "two kernels are named '%s'; the other is at %s:%d", spec->name,
                    other->places->name.source->path, other->places->name.line);
  }
  return true;
}

bool add_plan(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics, Plans *plans) {
  Plan plan;
  if (!name_is_free(spec, plans, diagnostics) || !plan_spec(spec, build_archs, diagnostics, &plan))
    return false;
  plan.given = spec;
  PUSH(diagnostics->arena, plans->items, plans->count) = plan;
  return true;
}

static bool is_only_for_other_gpus(const Spec *spec, ArchSet build_archs) {
  Plan plan;
  const Spec here = complete_spec(spec, build_archs);
  if (make_plan(&here, build_archs, NULL, &plan))
    return false;
  const Spec anywhere = complete_spec(spec, ALL_ARCHS);
  return make_plan(&anywhere, ALL_ARCHS, NULL, &plan);
}

void plan_source(const Source *source, ArchSet build_archs, Diagnostics *diagnostics,
                 Plans *plans) {
  const Specs specs = read_specs(source, diagnostics);
  for (int i = 0; i < specs.count; i++)
    if (!plans->leaves_out_unfit || !is_only_for_other_gpus(&specs.items[i], build_archs))
      add_plan(&specs.items[i], build_archs, diagnostics, plans);
}

void plan_file(const char *path, ArchSet build_archs, Diagnostics *diagnostics, Plans *plans) {
  const Source *source = read_file(path, MAX_YAML_BYTES, diagnostics);
  if (source)
    plan_source(source, build_archs, diagnostics, plans);
}

Plans plan_files(char *const *paths, int count, ArchSet build_archs, Diagnostics *diagnostics) {
  Plans plans = {0};
  for (int i = 0; i < count; i++)
    plan_file(paths[i], build_archs, diagnostics, &plans);
  return plans;
}

const Plan *plan_from_descriptor(const gemmgen_descriptor *kernel, Diagnostics *diagnostics) {
  ArchSet built_for = 0;
  for (int i = 0; i < GEMMGEN_MAX_ARCHS && kernel->archs[i]; i++)
    built_for |= arch_for_capability(kernel->archs[i]);
  Plans plans = {0};
  plan_source(source_from_text(diagnostics->arena, kernel->name, kernel->spec), built_for,
              diagnostics, &plans);
  return plans.items;
}
