#include "jit/compile_spec.h"

#include "gemmgen/driver.h"
#include "gen/base/files.h"
#include "gen/emit/emit.h"
#include "jit/describe.h"
#include "jit/jit.h"
#include "jit/like_library.h"
#include "jit/on_demand.h"
#include "jit/parallel.h"
#include "jit/toolkit.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int find_capability(const char *arch, Diagnostics *diagnostics) {
  const Arch *named = arch ? find_arch(arch) : NULL;
  if (named)
    return named->capability;
  if (arch)
    return report(diagnostics, (Location){0}, "arch is '%s'; it takes one of %s",
                  printable(diagnostics->arena, arch), archs_text(diagnostics->arena, ALL_ARCHS));
  const gemmgen_driver *driver = gemmgen_current_driver();
  gemmgen_gpu gpu = {0};
  int device = 0;
  const char *problem = driver->current_device(&device);
  problem = problem ? problem : driver->describe_device(device, &gpu);
  if (problem || !arch_for_capability(gpu.arch))
    return report(diagnostics, (Location){0}, "no usable GPU (%s); name an arch to compile for",
                  problem ? problem : "it is older than the A100");
  return gpu.arch;
}

typedef struct Compiled {
  const char *source;
  int capability;
  Arena arena;
  Binary image;
} Compiled;

static void compile_one(void *all, int index) {
  Compiled *compiled = (Compiled *)all + index;
  compiled->image = compile_for_gpu(&compiled->arena, compiled->source, compiled->capability);
}

static gemmgen_status create_at_once(Plans plans, const char *const *sources, int capability,
                                     Diagnostics *diagnostics, gemmgen_kernel **kernels) {
  Compiled *all = NEW_ARRAY(diagnostics->arena, Compiled, plans.count);
  for (int i = 0; i < plans.count; i++)
    all[i] = (Compiled){.source = sources[i], .capability = capability};
  parallel_for(plans.count, compile_one, all);
  for (int i = 0; i < plans.count && !diagnostics->errors; i++)
    if (!all[i].image.data)
      report(diagnostics, plans.items[i].spec.places->whole, "%s does not compile: %.2000s",
             plans.items[i].spec.name, all[i].image.log);
  gemmgen_status status = GEMMGEN_OK;
  for (int i = 0; i < plans.count && !diagnostics->errors && status == GEMMGEN_OK; i++)
    status = gemmgen_kernel_create(
        &plans.items[i].descriptor,
        arena_copy(diagnostics->arena, all[i].image.data, all[i].image.bytes), &kernels[i]);
  for (int i = 0; i < plans.count; i++)
    arena_free(&all[i].arena);
  return status;
}

static const char *compile_plans(Plans plans, int capability, bool on_demand,
                                 Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  const char **sources = NEW_ARRAY(arena, const char *, plans.count);
  gemmgen_kernel **kernels = NEW_ARRAY(arena, gemmgen_kernel *, plans.count);
  const gemmgen_gpu gpu = {capability, 1, INT32_MAX, 1, {0}};
  for (int i = 0; i < plans.count; i++)
    if (gemmgen_runs_on(&plans.items[i].descriptor, &gpu))
      sources[i] = emit_kernel(&plans.items[i], diagnostics);
    else
      report(diagnostics, plans.items[i].spec.places->arch,
             "this does not run on compute capability %d.%d", capability / 10, capability % 10);
  if (!diagnostics->errors &&
      (on_demand ? create_on_demand(plans, sources, capability, arena, kernels)
                 : create_at_once(plans, sources, capability, diagnostics, kernels)) != GEMMGEN_OK)
    report(diagnostics, (Location){0}, "%s", gemmgen_last_error());
  Text json = text_new(arena);
  for (int i = 0; i < plans.count && !diagnostics->errors; i++) {
    text_printf(&json, "%s", i ? ", " : "");
    describe_in_json(&json, kernels[i], sources[i]);
  }
  return arena_printf(arena, "[%s]", json.data);
}

static Plans plan_text(const Source *source, int capability, bool like_library,
                       Diagnostics *diagnostics) {
  Plans plans = {0};
  if (!like_library) {
    plan_source(source, arch_for_capability(capability), diagnostics, &plans);
    return plans;
  }
  const Specs specs = read_specs(source, diagnostics);
  return specs.count ? plan_like_library(specs.items, arch_for_capability(capability), diagnostics)
                     : plans;
}

static gemmgen_status compile_text(const char *path, const char *yaml, const char *arch,
                                   bool like_library, char **text) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  Plans plans = {0};
  const int capability = find_capability(arch, &diagnostics);
  if (strlen(yaml) > MAX_YAML_BYTES)
    report(&diagnostics, (Location){0}, "%s is larger than the limit of %d bytes",
           printable(&arena, path), MAX_YAML_BYTES);
  else if (capability)
    plans = plan_text(source_from_text(&arena, path, yaml), capability, like_library, &diagnostics);
  const char *json =
      diagnostics.errors ? NULL : compile_plans(plans, capability, like_library, &diagnostics);
  *text = strdup(diagnostics.errors ? diagnostics_text(&diagnostics) : json);
  if (diagnostics.errors) /* Otherwise it holds the kernels' descriptors and images. */
    arena_free(&arena);
  return !*text               ? GEMMGEN_OUT_OF_MEMORY
         : diagnostics.errors ? GEMMGEN_INVALID_ARGUMENT
                              : GEMMGEN_OK;
}

gemmgen_status gemmgen_compile_spec(const char *path, const char *yaml, const char *arch,
                                    char **text) {
  return compile_text(path, yaml, arch, false, text);
}

gemmgen_status gemmgen_compile_fusion(const char *path, const char *yaml, const char *arch,
                                      char **text) {
  return compile_text(path, yaml, arch, true, text);
}

void gemmgen_free_text(char *text) { free(text); }

int gemmgen_nvrtc_major(void) { return toolkit_major(); }
