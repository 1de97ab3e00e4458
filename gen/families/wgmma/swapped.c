/* wgmma with B on the side that moves in 64s and A on the side that moves in 8s. What the spec
 * leaves to the launch is worked out in gemmgen/geometry.h. */
#include "gen/families/wgmma/wgmma.h"
#include "gen/spec/expr_cost.h"

enum { SUMS_IN_A_PIECE = GEMMGEN_PIECE_ROWS / 2, ROW_SCALES_OFFSET = 64 };

/* The tallest tile with registers for the partial sums of two K tiles. */
enum { MOST_OVERLAPPED = 112 };

/* In a stage: one for each slab of B, and then one for each row. */
static int block_scale_bytes(const Spec *spec) {
  return spec->scales == GEMMGEN_PER_BLOCK ? ROW_SCALES_OFFSET + 4 * setting(spec, KEY_BLOCK) : 0;
}

static gemmgen_swap describe_swap(const Spec *spec) {
  const int *block = spec->settings[KEY_BLOCK].v, *warp = spec->settings[KEY_WARP].v;
  gemmgen_swap swap = {
      .min_rows = setting(spec, KEY_MIN_ROWS) ? setting(spec, KEY_MIN_ROWS) : block[0],
      .consumers_m = block[0] / warp[0],
      .consumers_n = block[1] / warp[1],
      .pingpong = is_pingpong(spec),
      .free_cluster = setting(spec, KEY_CLUSTER) == AT_LAUNCH,
      .free_stages = setting(spec, KEY_STAGES) == AT_LAUNCH,
      .free_group = setting(spec, KEY_GROUP) == AT_LAUNCH,
      .reversible = setting(spec, KEY_SWAP) == SWAP_AUTO,
      .column_bytes = widens_weights(spec) * bytes_along_k(spec, SIDE_B, block[2]),
      /* A's swizzle starts anew after them. */
      .spans_bytes = (int32_t)gemmgen_round_up(spans_bytes(spec) + block_scale_bytes(spec), 1024)};
  const gemmgen_epilogue *steps = &spec->epilogue;
  for (const gemmgen_compiled_step *step = steps->steps; step < steps->steps + steps->step_count;
       step++)
    if (gemmgen_is_expr(step->op)) {
      swap.expr_count++;
      swap.expr_instructions += expr_instructions(step, steps);
    }
  return swap;
}

/* Of the tallest tile. */
static gemmgen_geometry tallest(const gemmgen_descriptor *kernel) {
  const bool in_cluster = kernel->reduce & GEMMGEN_REDUCE_IN_CLUSTER;
  return (gemmgen_geometry){.tile_rows = kernel->block_m,
                            .cluster_m = kernel->cluster_m,
                            .cluster_n = kernel->cluster_n,
                            .split_k = in_cluster ? kernel->min_split : 1,
                            .stages = kernel->stages};
}

static void plan_shared_memory(Plan *plan) {
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int limit = most_shared_bytes(ARCH_SM_90A),
            stage_bytes = gemmgen_stage_bytes(kernel, kernel->block_m),
            consumers = gemmgen_consumers(kernel),
            staging_bytes = consumers * 2 * GEMMGEN_PIECE_BYTES;
  add_region(plan, GEMMGEN_RING_OFFSET, 1, "mbarriers");
  if (kernel->swap.free_stages)
    kernel->stages = (int)gemmgen_max(
        2, gemmgen_min(GEMMGEN_MAX_FREE_STAGES,
                       (limit - GEMMGEN_RING_OFFSET - staging_bytes) / stage_bytes));
  const gemmgen_geometry geometry = tallest(kernel);
  const int needed = gemmgen_staging_of(kernel, &geometry, geometry.split_k > 1).shared_bytes;
  if (kernel->swap.free_stages) {
    add_region(plan, (int)gemmgen_max(limit, needed) - GEMMGEN_RING_OFFSET, 1,
               "at most: the ring, each stage B (%d x %d) then A; and output staging",
               kernel->block_n, kernel->block_k);
    return;
  }
  add_region(plan, kernel->stages * stage_bytes, 1, "the ring: %d stages, each B (%d x %d) then A",
             kernel->stages, kernel->block_n, kernel->block_k);
  if (needed > plan->shared_bytes)
    add_region(plan, needed - plan->shared_bytes, 1, "output staging");
}

static void plan_panel(Plan *plan, int side, Collection *described, Collection *in_boxes) {
  gemmgen_descriptor *kernel = &plan->descriptor;
  Operand *operand = &plan->operands[side];
  const gemmgen_geometry geometry = tallest(kernel);
  operand->loader = copies_words(&plan->spec) ? GEMMGEN_LOAD_BY_TMA_OR_WORDS : GEMMGEN_LOAD_BY_TMA;
  operand->leads = side == SIDE_B;
  const int line_bytes = gemmgen_line_bytes(kernel, side);
  const bool widened = side == SIDE_B && widens_weights(&plan->spec);
  const SharedTile slab = shared_tile(GEMMGEN_SLAB, line_bytes,
                                      line_bytes == 128  ? SWIZZLE_XOR128
                                      : line_bytes == 64 ? SWIZZLE_XOR64
                                                         : SWIZZLE_XOR32);
  *(side ? &kernel->b_box : &kernel->a_box) = (gemmgen_box){
      line_bytes / operand->bytes, gemmgen_panel_of(kernel, &geometry, side).share, line_bytes};
  /* Threads gather rows, with the alignment that TMA needs. They also copy those of short tiles,
   * which most groups do not fill. */
  const bool by_rows = side == SIDE_A && gemmgen_groups_rows(plan->spec.grouping);
  if (by_rows && kernel->block_m <= GEMMGEN_SLAB)
    kernel->a_box = (gemmgen_box){0};
  if (by_rows)
    set_number(plan->values, "has_box_of_rows", kernel->a_box.columns > 0);
  plan->accesses[plan->access_count++] =
      (Access){widened ? "B loads"
               : side  ? "wgmma's reads of B"
                       : "wgmma's reads of A",
               slab,
               16,
               {{{GEMMGEN_SLAB, 1, 0}, {line_bytes / 16, 0, 16}}}};
  if (widened)
    set_tile(plan->values, "b_tile", slab);

  Collection *record = set_record(plan->values, side ? "b" : "a");
  const Value panel = {.kind = VALUE_RECORD, .collection = record};
  if (!widened)
    set_value(described, NULL, panel);
  if (!by_rows)
    set_value(in_boxes, NULL, panel);
  SET(record, side);
  set_text(record, "name", side ? "b" : "a");
  set_text(record, "label", side ? "B" : "A");
  set_text(record, "major", operand->k_major ? "K_MAJOR" : "MN_MAJOR");
  set_number(record, "k_major", operand->k_major);
  set_number(record, "halves", side ? halves(&plan->spec) : 1);
  set_number(record, "lines_deep", gemmgen_lines_deep(kernel, side));
  set_number(record, "boxes", gemmgen_boxes_in_share(kernel, side));
  set_number(record, "shared",
             kernel->swap.free_cluster || (side ? kernel->cluster_m : kernel->cluster_n) > 1);
  set_number(record, "leading_bytes", operand->k_major ? 16 : kernel->block_k * GEMMGEN_LINE_BYTES);
  set_number(record, "line_bytes",
             operand->k_major ? GEMMGEN_LINE_BYTES : kernel->block_k * operand->bytes);
}

static void plan_quick_finish(const Spec *spec, Collection *values) {
  const gemmgen_epilogue *steps = &spec->epilogue;
  const gemmgen_quick_inputs inputs = gemmgen_quick_inputs_of(steps);
  const bool at_most_bias =
      !steps->step_count || (steps->step_count == 1 && steps->steps[0].op == GEMMGEN_BIAS);
  set_number(values, "may_be_quick", spec->out_dtype != GEMMGEN_F32 && inputs.possible);
  set_number(values, "has_bare_finish", at_most_bias && !steps->gated);
  set_number(values, "has_stepped_finish", !at_most_bias || steps->from_call);
  set_number(values, "leading_bias",
             steps->from_call ? !steps->gated
                              : steps->step_count && steps->steps[0].op == GEMMGEN_BIAS);
  const int matrix_count = steps->from_call ? !steps->gated : inputs.matrix_count;
  set_number(values, "reads_matrix", matrix_count > 0);
  Collection *matrices = set_list(values, "matrices");
  for (int i = 0; i < matrix_count; i++) {
    Collection *matrix = set_record(matrices, NULL);
    set_text(matrix, "name", i ? "second_matrix" : "matrix");
    set_number(matrix, "slot", inputs.matrix_slots[i]);
  }
  set_number(values, "has_second_output", has_second_output(spec));
  set_number(values, "kept_count", inputs.kept_count);
  Collection *list = set_list(values, "kept_inputs");
  for (int place = 0; place < inputs.kept_count; place++) {
    Collection *input = set_record(list, NULL);
    SET(input, place);
    set_number(input, "slot", inputs.kept[place].slot);
    set_number(input, "scalar", inputs.kept[place].scalar);
    set_number(input, "of_up", inputs.kept[place].of_up);
  }
}

static void plan_output(Plan *plan) {
  const Spec *spec = &plan->spec;
  const SharedTile piece = shared_tile(GEMMGEN_PIECE_ROWS, GEMMGEN_LINE_BYTES, SWIZZLE_XOR128);
  plan->descriptor.d_box = (gemmgen_box){GEMMGEN_SLAB, GEMMGEN_GROUP_ROWS, GEMMGEN_LINE_BYTES};
  plan->accesses[plan->access_count++] =
      (Access){"output staging",
               piece,
               16,
               {{{8, 1, 0}, {2, 0, 16}, {GEMMGEN_PIECE_ROWS / 8, 8, 0}, {4, 0, 32}}}};
  set_tile(plan->values, "piece", piece);
  if (has_second_output(spec)) {
    plan->descriptor.summed_rows = GEMMGEN_PIECE_ROWS;
    plan->descriptor.summed_columns = GEMMGEN_SLAB / 4; /* A warp's. */
  }
  set_number(plan->values, "may_be_wide",
             spec->out_dtype == GEMMGEN_ANY || spec->out_dtype == GEMMGEN_F32);
  set_number(plan->values, "may_be_narrow", spec->out_dtype != GEMMGEN_F32);
  plan_quick_finish(spec, plan->values);
}

void plan_swapped(Plan *plan) {
  if (!check_swapped(plan))
    return;
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const gemmgen_swap swap = kernel->swap = describe_swap(spec);
  const int warp_m = spec->settings[KEY_WARP].v[0], warp_n = spec->settings[KEY_WARP].v[1];
  const int consumers = gemmgen_consumers(kernel), slabs = warp_n / GEMMGEN_SLAB,
            sums = slabs * warp_m / 2;
  /* Where there are several warpgroups, they hide each other's adding. */
  const bool overlaps = promotes(spec) && consumers == 1 && slabs == 1 && warp_m <= MOST_OVERLAPPED;
  const int for_product =
      widening_registers(spec) + part_registers(spec) * (1 + overlaps) + scale_registers(spec);
  const int wanted =
      sums + FEWEST_SPARE_REGISTERS +
      (int)gemmgen_max(for_product, SUMS_IN_A_PIECE * (2L + spec->epilogue.input_count +
                                                       takes_line_scales(spec)));
  plan_registers(plan, consumers, sums + for_product, wanted);
  plan_split_k(plan);
  plan_shared_memory(plan);
  set_number(plan->values, "row_scales_offset", ROW_SCALES_OFFSET);
  Collection *described = set_list(plan->values, "described"),
             *in_boxes = set_list(plan->values, "in_boxes");
  for (int side = 0; side < SIDES; side++)
    plan_panel(plan, side, described, in_boxes);
  plan_output(plan);
  const bool two_may_fit =
      !plan->registers && !widens_weights(spec) && register_budget(plan->threads, 2) >= wanted;
  plan_residency(plan, wanted, two_may_fit ? 2 : 1);
  if (two_may_fit && swap.free_stages) {
    kernel->costs.blocks_per_sm = 2;
    plan->registers = register_budget(plan->threads, 2);
  }
  plan_launches(plan, GEMMGEN_GRID_GEOMETRY);

  plan->template_name = "wgmma/swapped/kernel.cu.in";
  plan->sums = sums;
  plan->owners = (Pattern){{{2, 1, 0},
                            {2, 0, 8},
                            {warp_m / 8, 8, 0},
                            {slabs, 0, 64},
                            {4, 2, 0},
                            {8, 0, 1},
                            {4, 0, 16},
                            {swap.consumers_n, 0, warp_n},
                            {swap.consumers_m, warp_m, 0}}};
  kernel->order = promotes(spec) ? GEMMGEN_OTHER_ORDER : GEMMGEN_TENSOR_CHAIN;
  kernel->method.unit = GEMMGEN_UNIT_WGMMA;
  const int sharing = swap.consumers_m * swap.consumers_n,
            instructions = sharing * slabs * (kernel->block_k / step_k_of(spec)),
            read_bytes = instructions * (GEMMGEN_SLAB + warp_m) * 32;
  plan->work =
      (TileWork){4 * instructions + 50 * 4 * sharing, read_bytes / 128, read_bytes, {1, 1}};

  SET(plan->values, overlaps);
  SET(plan->values, warp_m);
  SET(plan->values, warp_n);
  SET(plan->values, slabs);
  SET(plan->values, consumers);
  set_number(plan->values, "pieces", gemmgen_parts(warp_m, GEMMGEN_PIECE_ROWS));
  set_number(plan->values, "column_bytes", swap.column_bytes);
  set_number(plan->values, "spans_bytes", swap.spans_bytes);
  set_number(plan->values, "b_bytes",
             (int64_t)kernel->block_n * bytes_along_k(spec, SIDE_B, kernel->block_k));
  set_number(plan->values, "min_rows", swap.min_rows);
  set_number(plan->values, "consumers_m", swap.consumers_m);
  set_number(plan->values, "consumers_n", swap.consumers_n);
  set_number(plan->values, "reversible", swap.reversible);
  set_number(plan->values, "most_free_stages", GEMMGEN_MAX_FREE_STAGES);
  set_number(plan->values, "pingpong", swap.pingpong);
  set_number(plan->values, "free_cluster", swap.free_cluster);
  set_number(plan->values, "multicast",
             swap.free_cluster || kernel->cluster_m * kernel->cluster_n > 1);
  set_text(plan->values, "producer",
           gemmgen_groups_rows(spec->grouping) ? "rows"
           : spec->grouping                    ? "runs_of_k"
           : copies_words(spec)                ? "words"
                                               : "tma");
}
