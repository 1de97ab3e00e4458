/* Tensor cores from the A100 on: a ring of cp.async copies, ldmatrix and mma.sync. */
#include "gemmgen/cost.h"
#include "gen/plan/banks.h"
#include "gen/plan/family.h"
#include "gen/plan/stored_ring.h"

enum { MAX_WARPS = 16, MAX_UNROLLED_STEPS = 512, MAX_COPIES_PER_THREAD = 32, SPARE_REGISTERS = 40 };

static bool check_tiles(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *block = spec->settings[KEY_BLOCK].v, *warp = spec->settings[KEY_WARP].v;
  rule(plan, !warp[2], KEY_WARP, "an mma warp tile has only M and N");
  bool sound = rule_multiple(plan, KEY_WARP, 'M', warp[0], 16, "the rows of one mma");
  sound &= rule_multiple(plan, KEY_WARP, 'N', warp[1], 16, "the columns of one ldmatrix");
  sound &= rule_multiple(plan, KEY_BLOCK, 'K', block[2], 2 * step_k_of(spec),
                         "one step of mma for each of the two sets of fragments");
  sound &= rule_divides(plan, KEY_WARP, 'M', warp[0], block[0]);
  sound &= rule_divides(plan, KEY_WARP, 'N', warp[1], block[1]);
  const int warps = block[0] / warp[0] * (block[1] / warp[1]),
            steps = warp[0] / 16 * (warp[1] / 8) * (block[2] / step_k_of(spec));
  sound &= rule(plan, warps <= MAX_WARPS, KEY_WARP,
                "%dx%d warp tiles in a %dx%d block make %d warps; the limit is %d", warp[0],
                warp[1], block[0], block[1], warps, MAX_WARPS);
  rule(plan, steps <= MAX_UNROLLED_STEPS, KEY_WARP,
       "this warp tile unrolls to %d matrix steps; the limit is %d", steps, MAX_UNROLLED_STEPS);
  rule(plan, setting(spec, KEY_STAGES) >= 2, KEY_STAGES,
       "mma needs at least 2 stages: one to fill while another is read");
  check_stored_tiles(plan);
  return sound;
}

/* Describes one operand's way through shared memory, and returns a thread's copies for a stage. */
static int plan_operand(Plan *plan, int side) {
  const Spec *spec = &plan->spec;
  const int element = plan->operands[side].bytes, block_k = plan->descriptor.block_k;
  const SharedTile tile = stored_tile(spec, side);
  const PanelCopy copy = share_out_copy((PanelCopy){.halves = side && spec->epilogue.gated ? 2 : 1,
                                                    .element_bytes = element,
                                                    .width = 16 / element,
                                                    .k_major = plan->operands[side].k_major},
                                        spec->settings[KEY_BLOCK].v[side], block_k, plan->threads);
  Access *copies = &plan->accesses[plan->access_count++],
         *loads = &plan->accesses[plan->access_count++];
  *copies = copy_access(side ? "B copies" : "A copies", copy, tile);
  *loads = element == 4 && !copy.k_major
               ? (Access){NULL,
                          tile,
                          4,
                          {{{4, 1, 0}, {tile.row_bytes / 4, 0, 4}, {tile.rows / 4, 4, 0}}}}
               : (Access){NULL, tile, 16, {{{tile.rows, 1, 0}, {tile.row_bytes / 16, 0, 16}}}};
  loads->what = side ? "B loads" : "A loads";
  const int read = plan->threads / 32 * spec->settings[KEY_WARP].v[side] * block_k * element;
  plan->work.bytes_read += read;
  plan->work.instructions += read / (32 * loads->bytes) + (element == 4 ? read / 128 : 0) +
                             4 * copy.rounds * plan->threads / 32;
  plan->work.memory_cycles +=
      read / (32 * loads->bytes) * bank_passes(loads) + tile_bytes(tile) / 512;
  plan->work.sector_use[side] = sector_use(copy.across * 16);
  set_tile(plan->values, side ? "b_tile" : "a_tile", tile);
  set_copy(plan->values, side ? "b_copy" : "a_copy", copy);
  set_number(plan->values, side ? "b_bytes" : "a_bytes", tile_bytes(tile));
  return copy.rounds;
}

static void plan_mma(Plan *plan) {
  if (!check_tiles(plan))
    return;
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int warp_m = spec->settings[KEY_WARP].v[0], warp_n = spec->settings[KEY_WARP].v[1];
  const int warps_m = kernel->block_m / warp_m, warps_n = kernel->block_n / warp_n;
  const int sums = warp_m * warp_n / 32, step_k = step_k_of(spec);
  const bool narrow = multiplies(spec, GEMMGEN_NARROW_FLOAT);
  plan->threads = 32 * warps_m * warps_n;
  kernel->method.unit = GEMMGEN_UNIT_MMA_SYNC;

  const int copies = plan_operand(plan, 0) + plan_operand(plan, 1);
  rule(plan, copies <= MAX_COPIES_PER_THREAD, KEY_BLOCK,
       "each of %d threads would make %d copies for a stage; the limit is %d", plan->threads,
       copies, MAX_COPIES_PER_THREAD);
  const int registers = sums + (warp_m + warp_n) / 2 + SPARE_REGISTERS;
  rule(plan, registers <= register_budget(plan->threads, 1), KEY_WARP,
       "a thread needs %d registers (%d of them sums), but each of %d threads can have %d",
       registers, sums, plan->threads, register_budget(plan->threads, 1));
  plan_stored_ring(plan);
  plan_split_k(plan);
  plan_shared_sums(plan, 1, 32);
  plan_residency(plan, (int)gemmgen_min(255, registers + 2 * copies), 4);
  plan_launches(plan, GEMMGEN_GRID_TILES);

  plan->sums = sums;
  plan->owners = (Pattern){{{2, 0, 1},
                            {2, 8, 0},
                            {warp_n / 8, 0, 8},
                            {warp_m / 16, 16, 0},
                            {4, 0, 2},
                            {8, 1, 0},
                            {warps_n, 0, warp_n},
                            {warps_m, warp_m, 0}}};
  kernel->order = narrow ? GEMMGEN_TENSOR_CHAIN : GEMMGEN_OTHER_ORDER;

  const int steps = sums / 4 * (kernel->block_k / step_k), all_steps = steps * plan->threads / 32;
  /* By the counters, the loop round the copies and products takes each warp 65 instructions. */
  plan->work.instructions += all_steps + 65 * plan->threads / 32;
  kernel->costs.k_tile_cycles =
      (int)gemmgen_terms.mma_barrier_cycles +
      (int)gemmgen_larger(all_steps * MMA_SYNC_CYCLES, plan->work.memory_cycles);
  kernel->costs.chain_cycles =
      (int)(gemmgen_terms.mma_loop_cycles + gemmgen_terms.mma_copy_cycles * copies +
            gemmgen_terms.mma_step_cycles * steps);
  kernel->costs.copies_singly = narrow;
  kernel->costs.patches = sums / 4;
  kernel->costs.finish_cycles =
      (int)(gemmgen_terms.mma_finish_cycles + gemmgen_terms.mma_finish_sum_cycles * sums);

  SET(plan->values, warp_m);
  SET(plan->values, warp_n);
  SET(plan->values, step_k);
  set_number(plan->values, "copy_parts", COPY_PARTS);
  set_serpentine(plan->values, "products", warp_m / 16, warp_n / 8, true);
}

static void offer_blocks(const Spec *spec, Options *options) {
  static const int usual[][2] = {{128, 128}, {128, 256}, {256, 128}, {128, 192},
                                 {128, 64},  {64, 128},  {64, 64}};
  const int *warp = spec->settings[KEY_WARP].v;
  for (int block_k = 4 * step_k_of(spec); block_k >= 2 * step_k_of(spec); block_k /= 2) {
    for (int i = 0; i < COUNT_OF(usual) && !warp[0]; i++)
      offer(options, usual[i][0], usual[i][1], block_k);
    for (int warps = 8; warps >= 1 && warp[0]; warps /= 2)
      offer(options, warp[0] * (warps > 1 ? 2 : 1), warp[1] * (warps > 1 ? warps / 2 : 1), block_k);
  }
}

static void offer_warps(const Spec *spec, Options *options) {
  static const int usual[][2] = {{64, 64}, {64, 48}, {64, 32}, {32, 64}, {32, 32}, {16, 32}};
  const int *block = spec->settings[KEY_BLOCK].v;
  for (int i = 0; i < COUNT_OF(usual) && options->count < 2; i++)
    if (block[0] % usual[i][0] == 0 && block[1] % usual[i][1] == 0 &&
        block[0] * block[1] >= 4 * usual[i][0] * usual[i][1])
      offer(options, usual[i][0], usual[i][1], 0);
  if (!options->count)
    offer(options, 16, 16, 0);
}

static void mma_options(const Spec *spec, Key key, Breadth breadth, ArchSet build,
                        Options *options) {
  (void)build;
  const bool tuning = breadth == BREADTH_TUNING;
  if (key == KEY_BLOCK)
    offer_blocks(spec, options);
  else if (key == KEY_WARP)
    offer_warps(spec, options);
  else if (key == KEY_SPLIT_K && tuning)
    OFFER(options, 1, 2, 4);
  else if (key == KEY_SPLIT_K)
    OFFER(options, AT_LAUNCH);
  else if (key == KEY_REDUCE)
    OFFER(options, REDUCE_AUTO);
  else if (key == KEY_SWIZZLE)
    OFFER(options, widest_stored_swizzle(spec));
  else if (key == KEY_STAGES)
    OFFER(options, 3, 4, 2);
  else
    OFFER(options, 8, tuning ? 16 : 0);
}

const Family mma_family = {
    .name = "mma",
    .template_name = "mma/kernel.cu.in",
    .keys = 1U << KEY_BLOCK | 1U << KEY_WARP | 1U << KEY_SPLIT_K | 1U << KEY_REDUCE |
            1U << KEY_SWIZZLE | 1U << KEY_STAGES | 1U << KEY_GROUP,
    .archs = ALL_ARCHS,
    .computes = 1U << GEMMGEN_IN_TF32,
    .takes_any_output = true,
    .options = mma_options,
    .plan = plan_mma,
};
