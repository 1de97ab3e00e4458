/* Gives a family's template the values that all families share. */
#include "gemmgen/tile_order.h"
#include "gen/emit/emit.h"
#include "gen/emit/epilogue.h"
#include "gen/plan/family.h"
#include "gen/template/template.h"

#include <string.h>

static void set_size(Collection *sizes, const char *name, gemmgen_range range) {
  Collection *size = set_record(sizes, NULL);
  set_text(size, "name", name);
  set_number(size, "fixed", range.min == range.max);
  set_number(size, "value", range.min);
}

/* Each starts at a line "// ---- TITLE ----". */
static void list_sections(Collection *sections, const char *source) {
  for (const char *title = source; (title = strstr(title, SECTION_TITLE));) {
    title += strlen(SECTION_TITLE);
    set_text(sections, NULL,
             arena_copy(sections->arena, title, strcspn(title, "\n") - strlen(" ----")));
  }
}

#define SET_FIELD(field) set_number(values, #field, kernel->field)

static Collection *values_for(const Plan *plan, Diagnostics *diagnostics) {
  const gemmgen_descriptor *kernel = &plan->descriptor;
  Collection *values = new_collection(diagnostics->arena);
  for (int i = 0; i < plan->values->count; i++)
    set_value(values, plan->values->members[i].name, plan->values->members[i].value);
  set_text(values, "name", kernel->name);
  set_lines(values, "spec_lines", kernel->spec);
  SET_FIELD(block_m);
  SET_FIELD(block_n);
  SET_FIELD(block_k);
  SET_FIELD(stages);
  SET_FIELD(cluster_m);
  SET_FIELD(cluster_n);
  SET_FIELD(group_m);
  SET_FIELD(min_split);
  SET_FIELD(max_split);
  SET_FIELD(wide_indices);
  SET_FIELD(summed_rows);
  SET_FIELD(summed_columns);
  set_number(values, "swapped", gemmgen_is_swapped(kernel));
  set_number(values, "grouped", kernel->grouping != GEMMGEN_UNGROUPED);
  set_text(values, "grouping", gemmgen_grouping_name(kernel->grouping));
  set_number(values, "edge_box",
             gemmgen_has_edge_box(kernel) &&
                 (plan->strips || kernel->m.min != kernel->m.max ||
                  kernel->m.min % ((int64_t)kernel->block_m * kernel->cluster_m)));
  set_number(values, "free_stages", kernel->swap.free_stages);
  set_number(values, "threads", plan->threads);
  set_text(values, "numbering", gemmgen_tile_order_of(kernel)->numbering);
  set_number(values, "persistent", gemmgen_tile_order_of(kernel)->persistent);
  set_number(values, "shared_bytes", plan->shared_bytes);
  set_number(values, "blocks_per_sm", kernel->costs.blocks_per_sm);
  set_number(values, "reduce_in_cluster", (kernel->reduce & GEMMGEN_REDUCE_IN_CLUSTER) != 0);
  set_number(values, "reduce_by_launch", (kernel->reduce & GEMMGEN_REDUCE_BY_LAUNCH) != 0);
  set_type(values, "a_type", plan->operands[SIDE_A].staged, "args.a.dtype");
  set_type(values, "b_type", plan->operands[SIDE_B].staged, "args.b.dtype");
  Collection *output = set_record(set_list(values, "outputs"), NULL);
  set_text(output, "name", "d");
  set_type(output, "type", kernel->out_dtype, "args.d.dtype");
  /* The bits of integer sums are stored as FP32's are. */
  const bool writes_sums = gemmgen_dtype_is(kernel->out_dtype, GEMMGEN_INTEGER_SUM);
  set_type(values, "out_type", writes_sums ? GEMMGEN_F32 : kernel->out_dtype, "args.d.dtype");
  set_text(values, "writes_sums",
           kernel->out_dtype == GEMMGEN_ANY ? "args.d.dtype == I32"
           : writes_sums                    ? "true"
                                            : "false");
  set_number(values, "integers", multiplies(&plan->spec, GEMMGEN_INTEGER));
  set_number(values, "widened", widens_weights(&plan->spec));
  set_number(values, "packed", is_packed(kernel->b_dtype));
  set_number(values, "span", staged_span(&plan->spec));
  const bool copied_along_k = is_copied_along_k(&plan->spec);
  SET(values, copied_along_k);
  set_type(values, "multiplied_a", plan->operands[SIDE_A].multiplied, "args.a.dtype");
  set_text(values, "a_k_major",
           kernel->a_layout != GEMMGEN_ANY ? (a_is_k_major(&plan->spec) ? "true" : "false")
           : copied_along_k                ? "!args.unpacked_a.column_major"
                                           : "!args.a.column_major");
  set_text(values, "b_k_major",
           kernel->b_layout != GEMMGEN_ANY ? (b_is_k_major(&plan->spec) ? "true" : "false")
           : copied_along_k                ? "args.unpacked_b.column_major != 0"
                                           : "args.b.column_major != 0");
  set_number(values, "a_element_bytes", plan->operands[SIDE_A].bytes);
  set_number(values, "b_element_bytes", plan->operands[SIDE_B].bytes);
  set_number(values, "fp8", multiplies(&plan->spec, GEMMGEN_FP8));
  set_number(values, "scaled", kernel->scales != GEMMGEN_UNSCALED);
  set_number(values, "guarded", is_guarded(&plan->spec));
  set_number(values, "line_scales", takes_line_scales(&plan->spec));
  set_number(values, "block_scales", kernel->scales == GEMMGEN_PER_BLOCK);
  set_text(values, "factor", kernel->scales ? "factor" : "alpha");
  Collection *sizes = set_list(values, "sizes");
  /* With strips, the launcher gives each kernel the sizes of its own part. To undo a swap, it makes
   * M and N trade places. */
  const bool sizes_vary = plan->strips || kernel->swap.reversible;
  const gemmgen_range m =
      sizes_vary || gemmgen_groups_rows(kernel->grouping) ? ANY_SIZE : kernel->m;
  const int cluster_rows = kernel->block_m * kernel->cluster_m;
  set_size(sizes, "m", m);
  set_text(values, "b_read_once",
           m.max <= cluster_rows  ? "always"
           : m.min > cluster_rows ? "never"
                                  : "sometimes");
  set_size(sizes, "n", sizes_vary ? ANY_SIZE : kernel->n);
  set_size(sizes, "k", kernel->grouping == GEMMGEN_GROUPED_K ? ANY_SIZE : kernel->k);
  set_number(values, "fixed_n", !sizes_vary && kernel->n.min == kernel->n.max ? kernel->n.min : 0);
  set_epilogue(values, &kernel->epilogue, diagnostics);
  set_text(values, "template", plan->template_name);
  return values;
}

/* With no header's path, `kernel` has it all. */
static KernelFiles render_plan(const Plan *plan, const char *header_path,
                               Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Collection *values = values_for(plan, diagnostics);
  const char *body = render_template(embedded_templates, plan->template_name, values, diagnostics);
  if (!body)
    return (KernelFiles){0};
  const char *own = header_path ? strstr(body, KERNEL_TITLE) : body,
             *plumbing = arena_copy(arena, body, (size_t)(own - body));
  set_text(values, "header_path", header_path ? header_path : "");
  list_sections(set_list(values, "sections"), own);
  list_sections(set_list(values, "header_sections"), plumbing);
  const char *banner = render_template(embedded_templates, "common/banner.in", values, diagnostics),
             *heading = render_template(embedded_templates, "common/header_banner.in", values,
                                        diagnostics);
  return banner && heading
             ? (KernelFiles){arena_printf(arena, "%s%s", banner, own),
                             arena_printf(arena, "%s\n%s", heading, plumbing), header_path}
             : (KernelFiles){0};
}

static KernelFiles render_with_strips(const Plan *plan, const char *header_path,
                                      Diagnostics *diagnostics) {
  KernelFiles files = render_plan(plan, header_path, diagnostics);
  if (!files.kernel || !plan->strips)
    return files;
  const char *strips = render_plan(plan->strips, NULL, diagnostics).kernel;
  Collection *values = new_collection(diagnostics->arena);
  set_text(values, "tiles", files.kernel);
  set_text(values, "strips", strips);
  files.kernel =
      strips ? render_template(embedded_templates, "common/with_strips.cu.in", values, diagnostics)
             : NULL;
  return files;
}

const char *emit_kernel(const Plan *plan, Diagnostics *diagnostics) {
  return render_with_strips(plan, NULL, diagnostics).kernel;
}

KernelFiles emit_kernel_files(const Plan *plan, Diagnostics *diagnostics) {
  return render_with_strips(
      plan, arena_printf(diagnostics->arena, "gemmgen/kernels/%s.cuh", plan->spec.name),
      diagnostics);
}
