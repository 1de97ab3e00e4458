#include "gen/plan/plan.h"

#include "gen/plan/family.h"

bool has_narrow_sizes(const Spec *spec) {
  return gemmgen_max(spec->m.min, gemmgen_max(spec->n.min, spec->k.min)) <= 1 << 30;
}

static bool vrule(Plan *plan, Location at, const char *format, va_list arguments) {
  plan->broken_rules++;
  if (plan->diagnostics)
    vreport(plan->diagnostics, at.source ? at : plan->spec.places->whole, format, arguments);
  return false;
}

PRINTF_LIKE(4) static bool rule_at(Plan *plan, bool holds, Location at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  holds = holds || vrule(plan, at, format, arguments);
  va_end(arguments);
  return holds;
}

bool rule(Plan *plan, bool holds, Key key, const char *format, ...) {
  if (holds)
    return true;
  /* A derived key has no place, so blame the tile that it was derived from. */
  const Location *places = plan->spec.places->settings;
  Location at = places[key];
  for (Key tile = KEY_BLOCK; tile <= KEY_THREAD && !at.source; tile++)
    at = places[tile];
  va_list arguments;
  va_start(arguments, format);
  vrule(plan, at, format, arguments);
  va_end(arguments);
  return false;
}

int add_region(Plan *plan, int bytes, int alignment, const char *format, ...) {
  const int offset = (int)gemmgen_round_up(plan->shared_bytes, alignment);
  plan->shared_bytes = offset + bytes;
  if (plan->regions) {
    Text line = text_new(plan->regions->arena);
    text_printf(&line, "%7d  %7d  ", offset, bytes);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&line, format, arguments);
    va_end(arguments);
    set_text(plan->regions, NULL, line.data);
  }
  return offset;
}

int register_budget(int threads, int blocks) {
  /* Each quarter of an SM has 512 registers for each lane, given out in eights. */
  const int warps_in_quarter = (int)gemmgen_ceil_div(gemmgen_ceil_div(threads, 32) * blocks, 4);
  return (int)gemmgen_min(255, 512 / warps_in_quarter / 8 * 8L);
}

void plan_split_k(Plan *plan) {
  enum { MOST_AUTO_SLICES = 32 };
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int split = setting(&plan->spec, KEY_SPLIT_K), reduce = setting(&plan->spec, KEY_REDUCE);
  const int sharers = kernel->cluster_m * kernel->cluster_n;
  const int cluster_slices = (int)gemmgen_max(1, GEMMGEN_MAX_CLUSTER / sharers);
  kernel->min_split = split == AT_LAUNCH ? 1 : split;
  kernel->max_split = split != AT_LAUNCH         ? split
                      : reduce == REDUCE_CLUSTER ? cluster_slices
                                                 : MOST_AUTO_SLICES;
  rule(plan, split != 1 || reduce == REDUCE_AUTO, KEY_REDUCE,
       "'reduce' says where slices of K meet, but split_k is 1");
  if (reduce == REDUCE_CLUSTER && split != 1) {
    const int slices = split == AT_LAUNCH ? 2 : split;
    rule(plan, slices <= cluster_slices, KEY_SPLIT_K,
         "%d slices of K times %d blocks each make a cluster of %d; the limit is %d, so use "
         "'reduce: launch'",
         slices, sharers, slices * sharers, GEMMGEN_MAX_CLUSTER);
    rule(plan, plan->spec.archs ? plan->archs == ARCH_SM_90A : plan->archs & ARCH_SM_90A,
         KEY_REDUCE, "only sm_90a has clusters; 'reduce: auto' uses a second launch elsewhere");
    plan->archs = ARCH_SM_90A;
  }
  if (kernel->max_split > 1) {
    const bool fits_cluster = reduce != REDUCE_LAUNCH && (plan->archs & ARCH_SM_90A) &&
                              gemmgen_max(kernel->min_split, 2) <= cluster_slices;
    const bool always_cluster =
        fits_cluster && plan->archs == ARCH_SM_90A && kernel->max_split <= cluster_slices;
    kernel->reduce = (fits_cluster ? GEMMGEN_REDUCE_IN_CLUSTER : 0) |
                     (always_cluster ? 0 : GEMMGEN_REDUCE_BY_LAUNCH);
  }
  set_number(plan->values, "cluster_slices", gemmgen_min(cluster_slices, kernel->max_split));
}

void plan_shared_sums(Plan *plan, int copies, int padding) {
  const int sum_dtype =
      gemmgen_dtype_lookup(known_dtype(plan->operands[SIDE_A].multiplied, GEMMGEN_F32))->sum_dtype;
  const int sums_pitch = plan->descriptor.block_n * gemmgen_dtype_bytes(sum_dtype) + padding;
  const int sums_bytes = copies * plan->descriptor.block_m * sums_pitch;
  if (sums_bytes > plan->shared_bytes)
    add_region(plan, sums_bytes - plan->shared_bytes, 1,
               "the rest of the tile's FP32 sums, which reuse the ring");
  SET(plan->values, sums_pitch);
}

static void check_shared_memory(Plan *plan) {
  ArchSet fitting = 0;
  for (int i = 0; i < ARCH_COUNT; i++)
    if ((plan->archs >> i & 1) && plan->shared_bytes <= archs[i].shared_bytes)
      fitting |= 1U << i;
  /* Architectures that the spec names must all fit; of the build's, the roomiest must. */
  for (int i = 0; i < ARCH_COUNT; i++)
    if ((plan->archs & ~fitting) >> i & 1)
      rule(plan,
           !plan->spec.archs && (fitting || archs[i].shared_bytes < most_shared_bytes(plan->archs)),
           KEY_STAGES,
           "%d stages of a %dx%dx%d tile need %d bytes of shared memory in all; a block on %s has "
           "%d",
           plan->descriptor.stages, plan->descriptor.block_m, plan->descriptor.block_n,
           plan->descriptor.block_k, plan->shared_bytes, archs[i].name, archs[i].shared_bytes);
  if (fitting)
    plan->archs = fitting;
}

void plan_residency(Plan *plan, int registers_wanted, int most_blocks_per_sm) {
  gemmgen_descriptor *kernel = &plan->descriptor;
  check_shared_memory(plan);
  int blocks = (int)gemmgen_min(most_blocks_per_sm, (most_shared_bytes(plan->archs) + 1024) /
                                                        (plan->shared_bytes + 1024));
  while (blocks > 1 && (register_budget(plan->threads, blocks) < registers_wanted ||
                        plan->threads * blocks > 1536))
    blocks--;
  kernel->costs.blocks_per_sm = (int)gemmgen_max(blocks, 1);
  if (!plan->registers)
    plan->registers = register_budget(plan->threads, kernel->costs.blocks_per_sm);
}

static void check_compute(Plan *plan) {
  const Spec *spec = &plan->spec;
  const gemmgen_compute_info *compute = gemmgen_compute_lookup(spec->compute);
  const Location at = spec->places->compute;
  rule_at(plan, spec->family->computes >> spec->compute & 1, at,
          "the %s family has no 'compute: %s'", spec->family->name, compute->name);
  rule_at(plan,
          compute->digits ? widens_operands(spec) ||
                                (spec->a_dtype == GEMMGEN_F32 && spec->b_dtype == GEMMGEN_F32)
                          : is_fp8(spec->a_dtype),
          at, "'compute: %s' is for A and B in %s; these are %s and %s", compute->name,
          compute->digits ? "f32" : "FP8", gemmgen_dtype_name(spec->a_dtype),
          gemmgen_dtype_name(spec->b_dtype));
  rule_at(plan, spec->scales < (compute->digits ? GEMMGEN_PER_TENSOR : GEMMGEN_PER_BLOCK), at,
          "'compute: %s' cannot have %s", compute->name,
          compute->digits ? "scales or an FP8 output"
                          : "block scales, which need the sums of each block");
  rule_at(plan, !is_guarded(spec) || !spec->epilogue.gated, at,
          "the range guard cannot have a gate");
  rule_at(plan, !is_guarded(spec) || !has_step(&spec->epilogue, gemmgen_is_sum), at,
          "the range guard cannot have sums over rows or columns");
}

static void check_quantised(Plan *plan) {
  const Spec *spec = &plan->spec;
  const SpecPlaces *places = spec->places;
  const bool on_tensor_cores = !spec->family->takes_any_operands, packed = is_packed(spec->b_dtype);
  rule_at(plan, spec->family->takes_quantised, places->dtype, "the %s family takes no %s by %s",
          spec->family->name, gemmgen_dtype_name(spec->a_dtype), gemmgen_dtype_name(spec->b_dtype));
  rule_at(plan,
          (!on_tensor_cores || a_is_k_major(spec)) &&
              (b_is_k_major(spec) || !(on_tensor_cores || packed)),
          places->layout, "%s by %s needs 'layout: {a: row, b: col}'",
          gemmgen_dtype_name(spec->a_dtype), gemmgen_dtype_name(spec->b_dtype));
  rule_at(plan, spec->scales < GEMMGEN_PER_BLOCK || (!on_tensor_cores && widens_weights(spec)),
          places->scales, "%s by %s takes scales no finer than 'line'",
          gemmgen_dtype_name(spec->a_dtype), gemmgen_dtype_name(spec->b_dtype));
  rule_at(plan, !packed || spec->grouping != GEMMGEN_GROUPED_K, places->grouped,
          "'grouped: k' would cut across the blocks of packed weights");
  rule_at(plan, !packed || has_narrow_sizes(spec), places->shape,
          "packed weights take sizes up to 2^30");
  rule_at(plan,
          !packed || !on_tensor_cores || !spec->epilogue.gated || spec->n.min != spec->n.max ||
              spec->n.min / 2 % GEMMGEN_SPAN_COLUMNS == 0,
          places->shape,
          "each half of a packed and gated B needs a multiple of %d columns; n is %lld",
          GEMMGEN_SPAN_COLUMNS, (long long)spec->n.min);
  const bool bare = gemmgen_dtype_is(spec->out_dtype, GEMMGEN_INTEGER_SUM);
  rule_at(plan, !bare || !(spec->epilogue.step_count || spec->epilogue.from_call), places->epilogue,
          "an output in i32 is the bare sums, and takes no epilogue");
  rule_at(plan,
          widens_weights(spec) || spec->k.min <= GEMMGEN_MOST_EXACT_K || !(on_tensor_cores || bare),
          places->shape, "32-bit sums of i8 take k up to %d", GEMMGEN_MOST_EXACT_K);
}

/* Types, scales and the way to compute. */
static void check_numbers(Plan *plan) {
  const Spec *spec = &plan->spec;
  const Family *family = spec->family;
  const SpecPlaces *places = spec->places;
  const bool fp8 = is_fp8(spec->a_dtype) && is_fp8(spec->b_dtype);
  if (spec->compute)
    check_compute(plan);
  rule_at(plan, family->takes_scales || !spec->scales,
          places->scales.source ? places->scales : places->dtype,
          "the %s family takes neither FP8 nor scales", family->name);
  if (quantises_output(&spec->epilogue)) {
    rule_at(plan, family->quantises_output, places->epilogue, "the %s family takes no 'quantise'",
            family->name);
    rule_at(plan, is_fp8(spec->out_dtype), places->dtype,
            "'quantise' needs an output in e4m3 or e5m2, not %s",
            gemmgen_dtype_name(spec->out_dtype));
    rule_at(plan, !widens_weights(spec) && !multiplies(spec, GEMMGEN_INTEGER), places->dtype,
            "'quantise' needs A and B both in FP8 or both in 16 bits");
  }
  const bool quantised = widens_weights(spec) || multiplies(spec, GEMMGEN_INTEGER);
  if (quantised)
    check_quantised(plan);
  if (family->takes_any_operands || quantised)
    return;
  rule_at(plan,
          fp8 || widens_operands(spec) ||
              (spec->a_dtype == spec->b_dtype && spec->a_dtype != GEMMGEN_ANY &&
               (family->takes_f32 || spec->compute || spec->a_dtype != GEMMGEN_F32)),
          places->dtype,
          "the %s family needs A and B both bf16, both f16%s or both f32%s; these are %s and %s",
          family->name, family->takes_scales ? ", both FP8" : "",
          family->takes_f32 ? "" : " with a 'compute' key", gemmgen_dtype_name(spec->a_dtype),
          gemmgen_dtype_name(spec->b_dtype));
  rule_at(plan, !fp8 || (a_is_k_major(spec) && b_is_k_major(spec)), places->layout,
          "tensor cores take FP8 only along K: with 'layout: {a: row, b: col}'");
}

static void check_groups(Plan *plan) {
  const Spec *spec = &plan->spec;
  const Location at = spec->places->grouped;
  const bool along_k = spec->grouping == GEMMGEN_GROUPED_K;
  rule_at(plan, spec->family->takes_groups, at, "the %s family takes no groups",
          spec->family->name);
  rule_at(plan, !spec->compute, at, "groups take no 'compute'");
  rule_at(plan, !has_second_output(spec), at, "groups take no second output");
  rule_at(plan, !along_k || spec->scales != GEMMGEN_PER_BLOCK, at,
          "'grouped: k' would cut across the blocks of 'scales: block'");
  rule_at(plan, has_narrow_sizes(spec), spec->places->shape, "groups take sizes up to 2^30");
  /* A group may start anywhere, and so not on a 16-byte boundary inside a row. */
  rule_at(plan,
          spec->family->takes_any_operands ||
              (along_k ? !a_is_k_major(spec) && !b_is_k_major(spec) : a_is_k_major(spec)),
          spec->places->layout, "with 'grouped: %s', the %s family needs 'layout: {%s}'",
          gemmgen_grouping_name(spec->grouping), spec->family->name,
          along_k ? "a: col, b: row" : "a: row");
  rule(plan,
       !spec->family->takes_groups || setting(spec, KEY_SPLIT_K) == 0 ||
           setting(spec, KEY_SPLIT_K) == 1,
       KEY_SPLIT_K, "groups do not split K; use 'split_k: 1'");
}

static void check_problem(Plan *plan, ArchSet build_archs) {
  const Spec *spec = &plan->spec;
  const Family *family = spec->family;
  const SpecPlaces *places = spec->places;
  const char *supported =
      plan->diagnostics ? archs_text(plan->diagnostics->arena, family->archs) : "";
  plan->archs = (spec->archs ? spec->archs : build_archs) & family->archs;
  rule_at(plan, spec->archs ? plan->archs == spec->archs : plan->archs,
          spec->archs ? places->arch : places->family, "the %s family runs only on %s",
          family->name, supported);
  if (!plan->archs)
    plan->archs = family->archs;
  check_numbers(plan);
  if (spec->grouping)
    check_groups(plan);
  if (!family->takes_any_operands) {
    rule_at(plan,
            is_copied_along_k(spec) ||
                (spec->a_layout != GEMMGEN_ANY && spec->b_layout != GEMMGEN_ANY),
            places->layout, "the %s family compiles its layouts in, so they cannot be 'any'",
            family->name);
    rule_at(plan, has_narrow_sizes(spec), places->shape, "the %s family takes sizes up to 2^30",
            family->name);
  }
  rule_at(plan,
          family->takes_any_output || spec->out_dtype != GEMMGEN_ANY ||
              ((family->keys >> KEY_SWAP & 1) && is_swapped(spec)),
          places->dtype, "the %s family compiles its output type in, so it cannot be 'any'",
          family->name);
  rule_at(plan, !spec->epilogue.gated || spec->n.min != spec->n.max || spec->n.min % 2 == 0,
          places->shape, "a gate pairs the two halves of N, so n cannot be %lld",
          (long long)spec->n.min);
  for (Key key = 0; key < KEY_COUNT; key++)
    rule(plan, !setting(spec, key) || (family->keys >> key & 1), key,
         "'%s' does not apply to the %s family", keys[key].name, family->name);
}

bool family_takes(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics) {
  Plan plan = {.spec = *spec, .diagnostics = diagnostics};
  check_problem(&plan, build_archs);
  return !plan.broken_rules;
}

static gemmgen_descriptor describe(const Spec *spec) {
  const int *block = spec->settings[KEY_BLOCK].v, *cluster = spec->settings[KEY_CLUSTER].v;
  return (gemmgen_descriptor){
      .version = GEMMGEN_DESCRIPTOR_VERSION,
      .name = spec->name,
      .family = spec->family->name,
      .dispatch = spec->dispatch,
      .a_dtype = spec->a_dtype,
      .b_dtype = spec->b_dtype,
      .out_dtype = spec->out_dtype,
      .a_layout = spec->a_layout,
      .b_layout = spec->b_layout,
      .compute = spec->compute,
      .scales = spec->scales,
      .grouping = spec->grouping,
      .scale_span = spec->scale_span,
      .m = spec->m,
      .n = spec->n,
      .k = spec->k,
      .epilogue = spec->epilogue,
      .block_m = block[0],
      .block_n = block[1],
      .block_k = block[2],
      .stages = (int)gemmgen_max(0, setting(spec, KEY_STAGES)),
      .cluster_m = cluster[0] > 0 ? cluster[0] : 1,
      .cluster_n = cluster[0] > 0 ? cluster[1] : 1,
      .group_m = setting(spec, KEY_GROUP) > 0 ? setting(spec, KEY_GROUP) : 8,
      .edges =
          setting(spec, KEY_EDGES) ? setting(spec, KEY_EDGES) - EDGES_MASK : GEMMGEN_MASK_EDGES,
      .summed_rows = 1,
      .summed_columns = 1,
      .min_split = 1,
      .max_split = 1};
}

static bool check_settled_at_launch(Plan *plan) {
  const Spec *spec = &plan->spec;
  bool sound = true;
  for (Key key = 0; key < KEY_COUNT; key++)
    sound &= rule(plan,
                  setting(spec, key) != AT_LAUNCH || key == KEY_SPLIT_K ||
                      ((spec->family->keys >> KEY_SWAP & 1) && is_swapped(spec)),
                  key, "'%s: auto' needs the wgmma family with 'swap: true'", keys[key].name);
  return sound;
}

/* The descriptor has room for only so many. PTX stands for the others, and the driver still finds
 * their own code in the image. */
static void list_archs(Plan *plan) {
  int count = 0;
  for (int i = 0; i < ARCH_COUNT; i++)
    if (plan->archs >> i & 1) {
      if (count < GEMMGEN_MAX_ARCHS)
        plan->descriptor.archs[count] = archs[i].capability;
      count++;
      if (archs[i].portable_ptx)
        plan->descriptor.ptx_arch = archs[i].capability;
    }
  rule_at(plan, count <= GEMMGEN_MAX_ARCHS || plan->descriptor.ptx_arch, plan->spec.places->arch,
          "without sm_80, a kernel can be built for at most %d architectures, not %d",
          GEMMGEN_MAX_ARCHS, count);
}

bool make_plan(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics, Plan *plan) {
  *plan = (Plan){.spec = *spec,
                 .descriptor = describe(spec),
                 .template_name = spec->family->template_name,
                 .diagnostics = diagnostics};
  for (int side = 0; side < SIDES; side++)
    plan->operands[side] = usual_operand(spec, side);
  if (diagnostics) {
    plan->values = new_collection(diagnostics->arena);
    plan->regions = set_list(plan->values, "regions");
  }
  check_problem(plan, build_archs);
  /* Only a derived value can be out of range, and the written-out spec must read back. */
  for (Key key = 0; key < KEY_COUNT; key++)
    for (int i = 0; i < keys[key].most; i++)
      rule(plan, spec->settings[key].v[i] <= keys[key].largest, key,
           "these tiles would need a '%s' of %d; the limit is %d", keys[key].name,
           spec->settings[key].v[i], keys[key].largest);
  if (plan->descriptor.edges != GEMMGEN_MASK_EDGES) {
    rule(plan, !spec->scales && !spec->compute, KEY_EDGES,
         "strips take neither scales nor 'compute'; use 'edges: mask'");
    rule(plan, !has_step(&spec->epilogue, gemmgen_is_sum), KEY_EDGES,
         "strips take no sums over rows or columns; use 'edges: mask'");
    rule(plan, !spec->epilogue.gated, KEY_EDGES,
         "a strip cannot hold both halves of a gate; use 'edges: mask'");
    rule(plan, setting(spec, KEY_SPLIT_K) <= 1 && setting(spec, KEY_SPLIT_K) != AT_LAUNCH,
         KEY_EDGES, "strips do not split K; use 'edges: mask' or 'split_k: 1'");
  }
  if (!check_settled_at_launch(plan))
    return false;
  spec->family->plan(plan);
  for (int side = 0; side < SIDES; side++)
    plan->descriptor.method.loaders[side] = plan->operands[side].loader;
  list_archs(plan);
  return !plan->broken_rules;
}
