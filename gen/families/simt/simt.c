/* FP32 FMAs on register tiles, with a key for each technique. It can convert as it loads, so it
 * takes every type and layout. */
#include "gen/families/simt/simt.h"

enum { SPARE_REGISTERS = 32 };

static Side make_side(const Spec *spec, int dimension, int halves) {
  const int warp = spec->settings[KEY_WARP].v[dimension],
            thread = spec->settings[KEY_THREAD].v[dimension], outputs = thread / halves;
  const int widest = widest_vector(outputs);
  const int strip = setting(spec, KEY_VECTORS) == VECTORS_NONE ? 1 : widest, lanes = warp / thread;
  const bool interleaved = setting(spec, KEY_MAPPING) >= MAPPING_STRIPS;
  return (Side){.warps = spec->settings[KEY_BLOCK].v[dimension] / warp,
                .lanes = lanes,
                .strip = strip,
                .strips = outputs / strip,
                .strip_step = interleaved ? lanes * strip : strip,
                .lane_step = interleaved ? strip : outputs};
}

static void number_lanes(Simt *simt, int mapping) {
  const Digit down = {simt->m.lanes, simt->m.lane_step, 0},
              across = {simt->n.lanes, 0, simt->n.lane_step};
  const int before = mapping == MAPPING_DOWN ? down.count : mapping == MAPPING_ZIGZAG ? 2 : 1;
  simt->lanes[0] = (Digit){before, down.row_step, 0};
  simt->lanes[1] = across;
  simt->lanes[2] = (Digit){down.count / before, before * down.row_step, 0};
}

static PanelCopy make_copy(const Spec *spec, const Simt *simt, int dimension) {
  const int *block = spec->settings[KEY_BLOCK].v;
  const int copy = setting(spec, KEY_COPY);
  PanelCopy panel = {.halves = dimension ? simt->halves : 1,
                     .element_bytes = 4,
                     .k_major = dimension ? spec->b_layout != GEMMGEN_ROW_MAJOR
                                          : spec->a_layout != GEMMGEN_COL_MAJOR};
  panel.transposes = panel.k_major == (dimension || simt->a_by_k);
  /* cp.async can transpose only by moving single words. */
  panel.width =
      setting(spec, KEY_VECTORS) == VECTORS_ALL && !(panel.transposes && copy == COPY_ASYNC) ? 4
                                                                                             : 1;
  panel.keeps_to_lines = copy == COPY_ASYNC && panel.width == 1;
  panel = share_out_copy(panel, block[dimension], block[2], simt->copy_threads);
  if (copy == COPY_CONVERT)
    panel.rounds = (int)gemmgen_ceil_div((int64_t)block[dimension] * block[2], simt->copy_threads);
  return panel;
}

/* Padding serves only a transposing copy. It makes any other write each line of global memory
 * across two lines of shared memory, which takes cp.async over twice the passes. */
static SharedTile tile_by_k(const Spec *spec, const PanelCopy *copy, int extent) {
  const int swizzle = setting(spec, KEY_SWIZZLE);
  const bool as_stored = !copy->transposes && setting(spec, KEY_COPY) != COPY_CONVERT;
  return shared_tile(spec->settings[KEY_BLOCK].v[2], extent * 4,
                     as_stored && swizzle == SWIZZLE_PAD ? SWIZZLE_NONE : swizzle);
}

static Simt make_simt(const Spec *spec) {
  const int *block = spec->settings[KEY_BLOCK].v, *thread = spec->settings[KEY_THREAD].v;
  Simt simt = {.halves = spec->epilogue.gated ? 2 : 1,
               .sums = thread[0] * thread[1],
               .loaders = setting(spec, KEY_LOADERS) - LOADERS_NONE,
               .staged = setting(spec, KEY_STAGING) == STAGING_SHARED,
               .interleaved = setting(spec, KEY_MAPPING) >= MAPPING_STRIPS,
               .a_by_k = setting(spec, KEY_VECTORS) != VECTORS_NONE};
  simt.m = make_side(spec, 0, 1);
  simt.n = make_side(spec, 1, simt.halves);
  number_lanes(&simt, setting(spec, KEY_MAPPING));
  simt.copy_threads = 32 * (simt.loaders ? simt.loaders : simt.m.warps * simt.n.warps);
  simt.a_copy = make_copy(spec, &simt, 0);
  simt.b_copy = make_copy(spec, &simt, 1);
  simt.a = simt.a_by_k ? tile_by_k(spec, &simt.a_copy, block[0])
                       : shared_tile(block[0], block[2] * 4, setting(spec, KEY_SWIZZLE));
  simt.b = tile_by_k(spec, &simt.b_copy, block[1]);
  return simt;
}

/* Checks the least that a thread needs, and returns what it needs not to spill. */
static int plan_registers(Plan *plan, const Simt *simt) {
  enum { MOST_COPIES = 64 };
  const Spec *spec = &plan->spec;
  const int *thread = spec->settings[KEY_THREAD].v;
  const int copy = setting(spec, KEY_COPY), rounds = simt->a_copy.rounds + simt->b_copy.rounds;
  /* With no staging, each operand has an address of its own. */
  const int operands = (thread[0] + thread[1]) * (simt->staged   ? setting(spec, KEY_FRAGMENTS)
                                                  : spec->scales ? 7
                                                                 : 3);
  const int in_transit =
      !simt->staged || copy == COPY_ASYNC
          ? 0
          : simt->a_copy.rounds * simt->a_copy.width + simt->b_copy.rounds * simt->b_copy.width;
  const int registers =
      SPARE_REGISTERS + (simt->loaders ? (int)gemmgen_max(simt->sums + operands, in_transit)
                                       : simt->sums + operands + in_transit);
  rule(plan, registers <= register_budget(plan->threads, 1), KEY_THREAD,
       "a thread needs %d registers (%d sums, %d operands, %d in transit, %d spare), but each of "
       "%d threads can have %d",
       registers, simt->sums, operands, in_transit, SPARE_REGISTERS, plan->threads,
       register_budget(plan->threads, 1));
  rule(plan, !simt->staged || copy != COPY_ASYNC || rounds <= MOST_COPIES, KEY_BLOCK,
       "each of %d threads would make %d copies for a stage; the limit is %d", simt->copy_threads,
       rounds, MOST_COPIES);
  /* A converting copy keeps an address for each element. Steps need room for their inputs. */
  if (copy == COPY_CONVERT)
    return registers + 4 * in_transit + 2 * thread[1] + 24;
  return (int)gemmgen_max(registers + 16, simt->sums > 1 ? 88 : 0) +
         (spec->epilogue.from_call || spec->epilogue.step_count ? 8 + 2 * thread[1] : 0);
}

static void set_role(Collection *roles, bool copies, bool sums) {
  Collection *role = set_record(roles, NULL);
  SET(role, copies);
  set_number(role, "multiplies", sums);
}

static void set_values(Plan *plan, const Simt *simt) {
  const Spec *spec = &plan->spec;
  Collection *values = plan->values;
  const struct {
    const char *name;
    int value;
  } numbers[] = {{"a_bytes", tile_bytes(simt->a)},
                 {"b_bytes", tile_bytes(simt->b)},
                 {"warp_m", spec->settings[KEY_WARP].v[0]},
                 {"warp_n", spec->settings[KEY_WARP].v[1]},
                 {"thread_m", spec->settings[KEY_THREAD].v[0]},
                 {"thread_n", spec->settings[KEY_THREAD].v[1]},
                 {"lanes_m", simt->m.lanes},
                 {"lanes_n", simt->n.lanes},
                 {"strip_m", simt->m.strip},
                 {"strip_n", simt->n.strip},
                 {"strips_n", simt->n.strips},
                 {"strip_step_m", simt->m.strip_step},
                 {"strip_step_n", simt->n.strip_step},
                 {"lane_step_m", simt->m.lane_step},
                 {"lane_step_n", simt->n.lane_step},
                 {"staged", simt->staged},
                 {"interleaved", simt->interleaved},
                 {"a_by_k", simt->a_by_k},
                 {"loaders", simt->loaders},
                 {"copy_threads", simt->copy_threads},
                 {"fragments", setting(spec, KEY_FRAGMENTS)},
                 {"unroll", setting(spec, KEY_UNROLL)}};
  for (int i = 0; i < COUNT_OF(numbers); i++)
    set_number(values, numbers[i].name, numbers[i].value);
  const bool spreads = setting(spec, KEY_COPY) == COPY_ASYNC && !simt->loaders &&
                       plan->descriptor.stages > 1 &&
                       setting(spec, KEY_UNROLL) == plan->descriptor.block_k;
  set_number(values, "copy_parts", spreads ? gemmgen_min(COPY_PARTS, plan->descriptor.block_k) : 0);
  set_serpentine(values, "fmas", spec->settings[KEY_THREAD].v[0], spec->settings[KEY_THREAD].v[1],
                 false);
  set_tile(values, "a_tile", simt->a);
  set_tile(values, "b_tile", simt->b);
  set_copy(values, "a_copy", simt->a_copy);
  set_copy(values, "b_copy", simt->b_copy);
  set_text(values, "mapping", keys[KEY_MAPPING].words[setting(spec, KEY_MAPPING) - 1]);
  set_text(values, "copy", keys[KEY_COPY].words[setting(spec, KEY_COPY) - 1]);
  set_text(values, "ring", setting(spec, KEY_COPY) == COPY_CONVERT ? "shared_base()" : "ring");
  Collection *loader_role = set_list(values, "loader_role");
  if (simt->loaders)
    set_role(loader_role, true, false);
  set_role(set_list(values, "main_role"), !simt->loaders, true);
}

static void plan_simt(Plan *plan) {
  if (!check_simt(plan))
    return;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const Simt simt = make_simt(&plan->spec);
  const Side *m = &simt.m, *n = &simt.n;
  plan->threads = 32 * (m->warps * n->warps + simt.loaders);
  const int registers = plan_registers(plan, &simt);
  if (simt.staged)
    add_region(plan, kernel->stages * (tile_bytes(simt.a) + tile_bytes(simt.b)), 16,
               "the ring: %d stages, each A (%d x %d) then B (%d x %d), in FP32", kernel->stages,
               simt.a.rows, simt.a.row_bytes / 4, kernel->block_k, kernel->block_n);
  for (int side = 0; side < SIDES; side++)
    plan->operands[side].multiplied = GEMMGEN_F32;
  if (splits_k(&plan->spec)) {
    plan_split_k(plan);
    plan_shared_sums(plan, 1, 16);
  }
  plan_residency(plan, registers, 4);
  plan_launches(plan, GEMMGEN_GRID_TILES);
  plan->sums = simt.sums;
  plan->owners = (Pattern){{{n->strip, 0, 1},
                            {n->strips, 0, n->strip_step},
                            {simt.halves, 0, kernel->block_n / 2},
                            {m->strip, 1, 0},
                            {m->strips, m->strip_step, 0},
                            simt.lanes[0],
                            simt.lanes[1],
                            simt.lanes[2],
                            {n->warps, 0, kernel->block_n / n->warps / simt.halves},
                            {m->warps, kernel->block_m / m->warps, 0}}};
  /* 64-bit sizes cost a dozen registers, which only the kernels for any problem can spare. */
  kernel->wide_indices = setting(&plan->spec, KEY_COPY) == COPY_CONVERT;
  rule(plan, kernel->wide_indices || has_narrow_sizes(&plan->spec), KEY_COPY,
       "sizes over 2^30 need 'copy: convert'");
  kernel->order = GEMMGEN_FMA_CHAIN;
  weigh_simt(plan, &simt);
  set_values(plan, &simt);
}

const Family simt_family = {
    .name = "simt",
    .template_name = "simt/kernel.cu.in",
    .keys = 1U << KEY_MAPPING | 1U << KEY_BLOCK | 1U << KEY_WARP | 1U << KEY_THREAD |
            1U << KEY_STAGING | 1U << KEY_COPY | 1U << KEY_VECTORS | 1U << KEY_LOADERS |
            1U << KEY_SWIZZLE | 1U << KEY_STAGES | 1U << KEY_FRAGMENTS | 1U << KEY_UNROLL |
            1U << KEY_SPLIT_K | 1U << KEY_REDUCE,
    .archs = ALL_ARCHS,
    .takes_f32 = true,
    .takes_scales = true,
    .takes_quantised = true,
    .takes_any_operands = true,
    .takes_any_output = true,
    .takes_groups = true,
    .options = simt_options,
    .plan = plan_simt,
};
