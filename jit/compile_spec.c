#include "jit/compile_spec.h"

#include "gemmgen/driver.h"
#include "gen/base/files.h"
#include "gen/base/json.h"
#include "gen/emit/emit.h"
#include "gen/spec/expr.h"
#include "jit/jit.h"
#include "jit/like_library.h"
#include "jit/parallel.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct Compiled {
  const Plan *plan;
  int capability;
  Arena arena;
  const char *source;
  Binary image;
} Compiled;

static void compile_one(void *context, int index) {
  Compiled *compiled = (Compiled *)context + index;
  Diagnostics diagnostics = {.arena = &compiled->arena};
  const char *source = compiled->source = emit_kernel(compiled->plan, &diagnostics);
  compiled->image = source ? compile_for_gpu(&compiled->arena, source, compiled->capability)
                           : (Binary){.log = diagnostics_text(&diagnostics)};
}

/* In hexadecimal, to stay exact. */
static void describe_float(Json *json, const char *name, float value) {
  json_text(json, name, arena_printf(json->out->arena, "%a", value));
}

static void describe_node(Json *nodes, const ExprNode *node) {
  static const char *const leaves[] = {
      [EXPR_VALUE] = "x", [EXPR_UP] = "up", [EXPR_INPUT] = "input", [EXPR_NUMBER] = "number"};
  Json json = json_object(nodes, NULL);
  json_text(&json, "name", EXPR_ARITY(node->kind) ? expr_function_name(node) : leaves[node->kind]);
  json_integer(&json, "input", node->kind == EXPR_INPUT ? node->which : 0);
  describe_float(&json, "number", node->number);
  Json operands = json_array(&json, "operands", 0);
  for (int i = 0; i < EXPR_ARITY(node->kind); i++)
    json_integer(&operands, NULL, node->operands[i]);
  json_end(&operands);
  json_end(&json);
}

static void describe_step(Json *steps, const gemmgen_compiled_step *step,
                          const gemmgen_epilogue *epilogue) {
  Json json = json_object(steps, NULL);
  json_text(&json, "name", gemmgen_op_lookup(step->op)->name);
  json_integer(&json, "constant", step->constant);
  Json params = json_array(&json, "params", 0);
  for (int i = 0; i < COUNT_OF(step->params); i++)
    describe_float(&params, NULL, step->params[i]);
  json_end(&params);
  Expr expr = {0};
  if (gemmgen_is_expr(step->op))
    parse_expr(step->expr, step->op, epilogue, (Location){0}, &expr,
               &(Diagnostics){.arena = json.out->arena});
  Json nodes = json_array(&json, "nodes", 0);
  for (int i = 0; i < expr.count; i++)
    describe_node(&nodes, &expr.nodes[i]);
  json_end(&nodes);
  json_end(&json);
}

static void describe(Text *out, const Compiled *compiled, gemmgen_kernel *kernel) {
  const gemmgen_descriptor *descriptor = &compiled->plan->descriptor;
  const gemmgen_epilogue *epilogue = &descriptor->epilogue;
  Json json = json_begin(out, 0);
  json_integer(&json, "handle", (intptr_t)kernel);
  json_text(&json, "name", descriptor->name);
  json_text(&json, "spec", descriptor->spec);
  json_text(&json, "source", compiled->source);
  json_integer(&json, "out_dtype", descriptor->out_dtype);
  json_integer(&json, "from_call", epilogue->from_call);
  Json steps = json_array(&json, "steps", 0);
  for (int i = 0; i < epilogue->step_count; i++)
    describe_step(&steps, &epilogue->steps[i], epilogue);
  json_end(&steps);
  Json inputs = json_array(&json, "inputs", 0);
  for (int i = 0; i < epilogue->input_count; i++) {
    Json input = json_object(&inputs, NULL);
    json_text(&input, "name", epilogue->inputs[i].name);
    json_integer(&input, "extent", epilogue->inputs[i].extent);
    json_integer(&input, "after_gate", epilogue->inputs[i].after_gate);
    json_end(&input);
  }
  json_end(&inputs);
  json_end(&json);
}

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

static const char *compile_plans(Plans plans, int capability, bool drops_spills,
                                 Diagnostics *diagnostics) {
  Compiled *all = NEW_ARRAY(diagnostics->arena, Compiled, plans.count);
  const gemmgen_gpu gpu = {capability, 1, INT32_MAX, 1, {0}};
  for (int i = 0; i < plans.count; i++) {
    all[i] = (Compiled){.plan = &plans.items[i], .capability = capability};
    if (!gemmgen_runs_on(&plans.items[i].descriptor, &gpu))
      report(diagnostics, plans.items[i].spec.places->arch,
             "this does not run on compute capability %d.%d", capability / 10, capability % 10);
  }
  if (!diagnostics->errors)
    parallel_for(plans.count, compile_one, all);
  for (int i = 0; i < plans.count && !diagnostics->errors; i++)
    if (!all[i].image.data)
      report(diagnostics, all[i].plan->spec.places->whole, "%s does not compile: %.2000s",
             all[i].plan->spec.name, all[i].image.log);
  Text json = text_new(diagnostics->arena);
  for (int i = 0; i < plans.count && !diagnostics->errors; i++) {
    const bool is_last_hope = !json.length && i == plans.count - 1;
    if (drops_spills && !is_last_hope && is_slowed(read_resources(all[i].image.log)))
      continue;
    gemmgen_kernel *kernel = NULL;
    const char *image = arena_copy(diagnostics->arena, all[i].image.data, all[i].image.bytes);
    if (gemmgen_kernel_create(&all[i].plan->descriptor, image, &kernel) != GEMMGEN_OK)
      report(diagnostics, (Location){0}, "%s", gemmgen_last_error());
    text_printf(&json, "%s", json.length ? ", " : "");
    describe(&json, &all[i], kernel);
  }
  for (int i = 0; i < plans.count; i++)
    arena_free(&all[i].arena);
  return arena_printf(diagnostics->arena, "[%s]", json.data);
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
