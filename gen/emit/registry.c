/* Writes descriptors as C, and tells the build how to compile each kernel. */
#include "gen/emit/emit.h"
#include "gen/template/template.h"

#include <inttypes.h>
#include <math.h>

PRINTF_LIKE(3) static void field(Collection *fields, const char *name, const char *format, ...) {
  Text value = text_new(fields->arena);
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&value, format, arguments);
  va_end(arguments);
  Collection *record = set_record(fields, NULL);
  set_text(record, "name", name);
  set_text(record, "value", value.data);
}

static const char *quoted(Arena *arena, const char *text) {
  if (!text)
    return "NULL";
  Text literal = text_new(arena);
  for (const char *c = text; *c; c++)
    text_printf(&literal, *c == '\n' ? "\\n" : *c == '"' ? "\\%c" : "%c", *c);
  return arena_printf(arena, "\"%s\"", literal.data);
}

static const char *exact(Arena *arena, float value) {
  return isinf(value) ? (value < 0 ? "-INFINITY" : "INFINITY") : arena_printf(arena, "%aF", value);
}

#define NUMBER(member) field(fields, #member, "%d", kernel->member)
#define STRING(member) field(fields, #member, "%s", quoted(arena, kernel->member))
#define RANGE(member)                                                                              \
  field(fields, #member, "{%" PRId64 ", %" PRId64 "}", kernel->member.min, kernel->member.max)
#define BOX(member)                                                                                \
  field(fields, #member, "{%d, %d, %d}", kernel->member.columns, kernel->member.rows,              \
        kernel->member.swizzle_bytes)

static void list_arrays(Collection *fields, const gemmgen_descriptor *kernel) {
  Arena *arena = fields->arena;
  for (int i = 0; i < GEMMGEN_MAX_ARCHS && kernel->archs[i]; i++)
    field(fields, arena_printf(arena, "archs[%d]", i), "%d", kernel->archs[i]);
  for (int i = 0; i < kernel->epilogue.step_count; i++) {
    const gemmgen_compiled_step *step = &kernel->epilogue.steps[i];
    field(fields, arena_printf(arena, "epilogue.steps[%d]", i), "{%d, %d, {%s, %s}, %s}", step->op,
          step->constant, exact(arena, step->params[0]), exact(arena, step->params[1]),
          quoted(arena, step->expr));
  }
  for (int i = 0; i < kernel->epilogue.input_count; i++) {
    const gemmgen_named_input *input = &kernel->epilogue.inputs[i];
    field(fields, arena_printf(arena, "epilogue.inputs[%d]", i), "{%s, %d, %d}",
          quoted(arena, input->name), input->extent, input->after_gate);
  }
  for (int i = 0; i < kernel->launch_count; i++) {
    const gemmgen_launch_info *launch = gemmgen_launch_at(kernel, i);
    field(fields, arena_printf(arena, "launches[%d]", i), "{%s, %d, %d, %d, %d}",
          quoted(arena, launch->entry), launch->role, launch->grid, launch->threads,
          launch->shared_bytes);
  }
}

static void list_fields(Collection *fields, const gemmgen_descriptor *kernel) {
  Arena *arena = fields->arena;
  NUMBER(version);
  STRING(name);
  STRING(family);
  NUMBER(dispatch);
  NUMBER(ptx_arch);
  NUMBER(a_dtype);
  NUMBER(b_dtype);
  NUMBER(out_dtype);
  NUMBER(a_layout);
  NUMBER(b_layout);
  NUMBER(compute);
  NUMBER(scales);
  RANGE(m);
  RANGE(n);
  RANGE(k);
  NUMBER(wide_indices);
  NUMBER(epilogue.from_call);
  NUMBER(epilogue.gated);
  NUMBER(epilogue.step_count);
  NUMBER(epilogue.input_count);
  NUMBER(block_m);
  NUMBER(block_n);
  NUMBER(block_k);
  NUMBER(stages);
  NUMBER(cluster_m);
  NUMBER(cluster_n);
  NUMBER(group_m);
  NUMBER(order);
  NUMBER(min_split);
  NUMBER(max_split);
  NUMBER(reduce);
  BOX(a_box);
  BOX(b_box);
  BOX(d_box);
  NUMBER(edges);
  NUMBER(launch_count);
  NUMBER(costs.k_tile_cycles);
  NUMBER(costs.chain_cycles);
  NUMBER(costs.finish_cycles);
  NUMBER(costs.patches);
  NUMBER(costs.hides_steps);
  NUMBER(costs.copies_singly);
  NUMBER(costs.blocks_per_sm);
  NUMBER(method.loaders[0]);
  NUMBER(method.loaders[1]);
  NUMBER(method.unit);
  if (gemmgen_find_launch(kernel, GEMMGEN_SUM)) {
    NUMBER(summed_rows);
    NUMBER(summed_columns);
  }
  if (gemmgen_is_swapped(kernel)) {
    NUMBER(swap.min_rows);
    NUMBER(swap.consumers_m);
    NUMBER(swap.consumers_n);
    NUMBER(swap.pingpong);
    NUMBER(swap.free_cluster);
    NUMBER(swap.free_stages);
    NUMBER(swap.free_group);
    NUMBER(swap.reversible);
    NUMBER(swap.column_bytes);
    NUMBER(swap.spans_bytes);
    NUMBER(swap.expr_count);
    NUMBER(swap.expr_instructions);
  }
  if (kernel->scale_span)
    NUMBER(scale_span);
  if (kernel->grouping)
    NUMBER(grouping);
  list_arrays(fields, kernel);
  STRING(spec);
}

Collection *describe_kernel(Collection *kernels, const Plan *plan) {
  Collection *kernel = set_record(kernels, NULL);
  set_text(kernel, "name", plan->spec.name);
  list_fields(set_list(kernel, "fields"), &plan->descriptor);
  set_number(kernel, "has_strips", plan->strips != NULL);
  if (plan->strips)
    list_fields(set_list(kernel, "strips_fields"), &plan->strips->descriptor);
  return kernel;
}

const char *emit_registry(Plans plans, Diagnostics *diagnostics) {
  Collection *values = new_collection(diagnostics->arena), *kernels = set_list(values, "kernels");
  for (int i = 0; i < plans.count; i++)
    describe_kernel(kernels, &plans.items[i]);
  set_number(values, "kernel_count", plans.count);
  return render_template(embedded_templates, "host/registry.c.in", values, diagnostics);
}

const char *gencode_flags(Arena *arena, ArchSet set) {
  Text text = text_new(arena);
  for (int i = 0; i < ARCH_COUNT; i++) {
    const char *number = archs[i].name + sizeof "sm_" - 1;
    if (!(set >> i & 1))
      continue;
    text_printf(&text, "%s-gencode=arch=compute_%s,code=sm_%s", text.length ? " " : "", number,
                number);
    if (archs[i].portable_ptx)
      text_printf(&text, " -gencode=arch=compute_%s,code=compute_%s", number, number);
  }
  return text.data;
}

const char *emit_manifest(Arena *arena, Plans plans) {
  Text text = text_new(arena);
  for (int i = 0; i < plans.count; i++)
    text_printf(&text, "%s %s\n", plans.items[i].spec.name,
                gencode_flags(arena, plans.items[i].archs));
  return text.data;
}
