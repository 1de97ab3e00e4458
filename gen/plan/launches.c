#include "gen/plan/launches.h"

enum { HELPER_THREADS = 256, RESCUE_PITCH = 64 * 4 + 16, SORTING_THREADS = 1024 };

typedef struct Role {
  gemmgen_role role;
  const char *name; /* Ends its entry's name. A helper's code is templates/launches/NAME.in. */
  bool (*is_needed)(const Plan *plan);
  int threads, shared_bytes; /* The product's are the plan's. */
} Role;

static bool always(const Plan *plan) {
  (void)plan;
  return true;
}

static bool guards_range(const Plan *plan) { return is_guarded(&plan->spec); }

static bool rounds_operands(const Plan *plan) {
  return is_copied_along_k(&plan->spec) && !guards_range(plan);
}

/* The copies of those two are aligned already. */
static bool may_repack(const Plan *plan) {
  return !guards_range(plan) && !rounds_operands(plan) &&
         (plan->operands[SIDE_A].loader != GEMMGEN_LOAD_BY_THREADS ||
          plan->operands[SIDE_B].loader != GEMMGEN_LOAD_BY_THREADS);
}

static bool may_widen(const Plan *plan) {
  return widens_operands(&plan->spec) && !rounds_operands(plan);
}

static bool may_reduce(const Plan *plan) {
  return plan->descriptor.reduce & GEMMGEN_REDUCE_BY_LAUNCH;
}

static bool has_sums(const Plan *plan) { return has_step(&plan->spec.epilogue, gemmgen_is_sum); }

/* An expert layer needs its other launches only once, so they come with the fallback. */
static bool serves_layers(const Plan *plan) {
  return plan->spec.grouping == GEMMGEN_GROUPED_ROWS && plan->spec.a_dtype == GEMMGEN_ANY;
}

static bool opens_layers(const Plan *plan) {
  return serves_layers(plan) && plan->spec.epilogue.gated;
}

static bool closes_layers(const Plan *plan) {
  return serves_layers(plan) && !plan->spec.epilogue.gated;
}

static bool quantises_rows(const Plan *plan) {
  const Spec *spec = &plan->spec;
  return multiplies(spec, GEMMGEN_INTEGER) && spec->a_layout == GEMMGEN_ANY && !spec->grouping &&
         !spec->epilogue.gated;
}

/* In the order in which they run. */
static const Role roles[] = {
    {GEMMGEN_GUARD, "guard", guards_range, HELPER_THREADS, 16 * HELPER_THREADS},
    {GEMMGEN_RESCUE, "rescue", guards_range, HELPER_THREADS, 2 * 8 * RESCUE_PITCH},
    {GEMMGEN_ROUND, "round", rounds_operands, HELPER_THREADS, 0},
    {GEMMGEN_WIDEN, "widen", may_widen, HELPER_THREADS, 0},
    {GEMMGEN_REPACK, "repack", may_repack, HELPER_THREADS, 0},
    {GEMMGEN_SORT, "sort", opens_layers, SORTING_THREADS, SORTING_THREADS / 32 * 8},
    {GEMMGEN_QUANTISE_BLOCKS, "quantise", closes_layers, HELPER_THREADS, 0},
    {GEMMGEN_QUANTISE_ROWS, "quantise_rows", quantises_rows, HELPER_THREADS,
     HELPER_THREADS / 32 * 4},
    {GEMMGEN_PRODUCT, "gemm", always, 0, 0},
    {GEMMGEN_GATE, "gate", opens_layers, HELPER_THREADS, 0},
    {GEMMGEN_COMBINE, "combine", closes_layers, HELPER_THREADS, 0},
    {GEMMGEN_REDUCE, "reduce", may_reduce, HELPER_THREADS, 0},
    {GEMMGEN_SUM, "sum", has_sums, GEMMGEN_SUMMING_THREADS, 4 * GEMMGEN_SUMMING_THREADS},
};

void plan_launches(Plan *plan, gemmgen_grid grid) {
  gemmgen_descriptor *kernel = &plan->descriptor;
  Collection *helpers = set_list(plan->values, "helpers");
  set_number(plan->values, "rescue_pitch", RESCUE_PITCH);
  for (const Role *role = roles; role < roles + COUNT_OF(roles); role++) {
    if (!role->is_needed(plan))
      continue;
    if (kernel->launch_count == GEMMGEN_MAX_LAUNCHES) {
      rule(plan, plan->broken_rules != 0, KEY_BLOCK,
           "this kernel would need a '%s' launch after %d others, which are the most", role->name,
           GEMMGEN_MAX_LAUNCHES);
      return;
    }
    const char *entry = plan->diagnostics ? arena_printf(plan->diagnostics->arena, "%s_%s",
                                                         plan->spec.name, role->name)
                                          : NULL;
    const bool is_product = role->role == GEMMGEN_PRODUCT;
    kernel->launches[kernel->launch_count++] =
        is_product
            ? (gemmgen_launch_info){entry, role->role, grid, plan->threads, plan->shared_bytes}
            : (gemmgen_launch_info){entry, role->role, GEMMGEN_GRID_STRIDE, role->threads,
                                    role->shared_bytes};
    Collection *helper = is_product ? NULL : set_record(helpers, NULL);
    set_text(helper, "name", role->name);
    set_number(helper, "threads", role->threads);
  }
}
