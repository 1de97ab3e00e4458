/* Hopper: TMA fills a ring of stages, and warpgroups multiply straight from it. */
#include "gen/families/wgmma/wgmma.h"

#include "gemmgen/args.h"

enum { MAX_BOX = 256, MAX_CONSUMERS = 4, BARRIER_BYTES = 8 };

/* Registers of a consumer besides its sums and the epilogue's patches. */
enum { FEWEST_SPARE_REGISTERS = 32, USUAL_SPARE_REGISTERS = 48 };

enum { USUAL_PRODUCER_REGISTERS = 40, FEWEST_PRODUCER_REGISTERS = 24 };

/* The registers in which a K tile is summed apart. */
static int part_registers(const Spec *spec) {
  return promotes(spec) ? spec->settings[KEY_WARP].v[1] / 2 : 0;
}

/* An operand's tile lies in slabs whose rows are as long as the swizzle is wide. */
typedef struct Operand {
  const char *name, *label, *start;
  bool k_major;
  int extent, warp_extent, halves, sharers, rank_mask, most_unrolled_boxes;
} Operand;

/* ptxas keeps each unrolled box's coordinates in registers of their own, and the producer has few.
 * So where a narrow swizzle makes many boxes, one record stands for a loop over them. */
static void list_boxes(Collection *boxes, Operand operand, int block_k, int slab_bytes,
                       int per_slab) {
  const int half = operand.extent / operand.halves, length = operand.k_major ? block_k : half;
  const int slabs = (int)gemmgen_ceil_div(length, per_slab),
            looped = slabs * operand.halves > operand.most_unrolled_boxes ? slabs : 1;
  for (int up = 0; boxes && up < operand.halves; up++)
    for (int column = 0; column < length; column += looped * per_slab) {
      const int first_row = operand.k_major ? column / per_slab * operand.extent + up * half
                                            : (up * half + column) / per_slab * block_k;
      Collection *box = set_record(boxes, NULL);
      set_number(box, "offset", (int64_t)first_row * slab_bytes);
      SET(box, column);
      SET(box, up);
      SET(box, looped);
    }
}

static gemmgen_box plan_operand(Plan *plan, Operand operand, Collection *operands) {
  const int block_k = plan->descriptor.block_k, swizzle = setting(&plan->spec, KEY_SWIZZLE);
  const int element = element_bytes(&plan->spec), slab_bytes = swizzle_bytes(swizzle),
            per_slab = slab_bytes / element;
  const int along_rows = operand.k_major ? block_k : operand.warp_extent / operand.halves;
  const int rows = operand.k_major ? operand.extent / operand.halves : block_k;
  const bool swizzled = slab_bytes > 16;
  rule(plan, along_rows % per_slab == 0, KEY_SWIZZLE,
       "a %d-byte swizzle cuts the rows of %s into slabs of %d values, which do not divide the %d "
       "along %s",
       slab_bytes, operand.label, per_slab, along_rows, operand.k_major ? "K" : "the warp tile");
  rule(plan, operand.sharers == 1 || rows % (8 * operand.sharers) == 0, KEY_CLUSTER,
       "%d blocks each fetch a part of %s's %d rows, so these must be a multiple of %d",
       operand.sharers, operand.label, rows, 8 * operand.sharers);

  Collection *record = set_record(plan->values, operand.name);
  set_value(operands, NULL, (Value){.kind = VALUE_RECORD, .collection = record});
  set_text(record, "name", operand.name);
  set_text(record, "label", operand.label);
  set_text(record, "start", operand.start);
  set_text(record, "major", operand.k_major ? "K_MAJOR" : "MN_MAJOR");
  set_number(record, "k_major", operand.k_major);
  set_number(record, "sharers", operand.sharers);
  set_number(record, "rank_mask", operand.rank_mask);
  set_number(record, "bytes", (int64_t)operand.extent * block_k * element);
  set_number(record, "box_rows", rows / operand.sharers);
  SET(record, slab_bytes);
  list_boxes(set_list(record, "boxes"), operand, block_k, slab_bytes, per_slab);

  /* Unswizzled, the leading offset always steps along K and the stride along M or N. Swizzled and
   * MN-major is the one case where they trade places. */
  const int slab = (operand.k_major ? operand.extent : block_k) * slab_bytes,
            eight_rows = 8 * slab_bytes;
  const bool stride_is_slab = !operand.k_major && !swizzled;
  set_number(record, "leading_bytes",
             stride_is_slab                ? eight_rows
             : operand.k_major && swizzled ? 16
                                           : slab);
  set_number(record, "stride_bytes", stride_is_slab ? slab : eight_rows);
  set_number(record, "bytes_per_index", operand.k_major ? slab_bytes : block_k * element);
  set_number(record, "steps_per_slab", operand.k_major ? gemmgen_max(1, slab_bytes / 32) : block_k);
  SET(record, slab);
  SET(record, per_slab);
  set_number(record, "step_bytes", operand.k_major ? 32 : 16 * slab_bytes);
  set_number(record, "slab_stride", swizzled ? slab : 2 * slab);

  plan->accesses[plan->access_count++] =
      (Access){*operand.label == 'A' ? "wgmma's reads of A" : "wgmma's reads of B",
               shared_tile(rows, slab_bytes, swizzle),
               16,
               {{{rows, 1, 0}, {slab_bytes / 16, 0, 16}}}};
  return (gemmgen_box){per_slab, rows / operand.sharers, slab_bytes};
}

/* Returns whether the tiles are sound enough to plan further. */
static bool check_tiles(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *block = spec->settings[KEY_BLOCK].v, *warp = spec->settings[KEY_WARP].v,
            *cluster = spec->settings[KEY_CLUSTER].v;
  const bool small =
      rule(plan, block[0] <= MAX_BOX && block[1] <= MAX_BOX && block[2] <= MAX_BOX, KEY_BLOCK,
           "the block tile is %dx%dx%d, but no side of a TMA box may pass %d", block[0], block[1],
           block[2], MAX_BOX);
  rule(plan, !warp[2], KEY_WARP, "a wgmma warp tile has only M and N; use split_k to divide K");
  rule_multiple(plan, KEY_BLOCK, 'K', block[2], step_k_of(spec), "the K of one wgmma");
  rule(plan, !promotes(spec) || GEMMGEN_SCALE_BLOCK % block[2] == 0, KEY_BLOCK,
       "%s every %d values of K, which the block tile's K of %d must divide",
       spec->scales == GEMMGEN_PER_BLOCK ? "the scales change" : "FP8 sums move to FP32 at least",
       GEMMGEN_SCALE_BLOCK, block[2]);
  rule(plan,
       spec->scales != GEMMGEN_PER_BLOCK ||
           (warp[1] >= halves(spec) && GEMMGEN_SCALE_BLOCK % (warp[1] / halves(spec)) == 0),
       KEY_WARP, "a warpgroup's columns share one block scale, so their number, %d, must divide %d",
       warp[1] / halves(spec), GEMMGEN_SCALE_BLOCK);
  rule(plan, !is_guarded(spec) || setting(spec, KEY_SPLIT_K) == 1, KEY_SPLIT_K,
       "the range guard does not split K");
  if (is_fp8(spec->out_dtype) && setting(spec, KEY_SPLIT_K) == 1)
    rule_multiple(plan, KEY_WARP, 'N', warp[1], 16 * halves(spec),
                  "the FP8 outputs in 16 bytes of a TMA store");
  bool sound = rule_multiple(plan, KEY_WARP, 'M', warp[0], 64, "the M of one wgmma");
  sound &= rule_multiple(plan, KEY_WARP, 'N', warp[1], 8 * halves(spec),
                         spec->epilogue.gated ? "wgmma's step in N for each half of a gate"
                                              : "wgmma's step in N");
  sound &= rule_divides(plan, KEY_WARP, 'M', warp[0], block[0]);
  sound &= rule_divides(plan, KEY_WARP, 'N', warp[1], block[1]);
  rule(plan, !spec->epilogue.gated || warp[1] == block[1], KEY_WARP,
       "a gate needs both halves in one thread, so the warp tile's N of %d must be the block's %d",
       warp[1], block[1]);
  rule(plan,
       !spec->epilogue.gated || b_is_k_major(spec) || spec->n.min != spec->n.max ||
           spec->n.min % 16 == 0,
       KEY_BLOCK,
       "TMA cannot start at the second half of a row-major B, as n is %lld and no multiple of 16; "
       "use 'family: decode'",
       (long long)spec->n.min);
  if (is_pingpong(spec)) {
    rule(plan, warp[0] == block[0] && warp[1] == block[1], KEY_WARP,
         "under pingpong a warpgroup owns a whole tile, so the warp tile must be %dx%d, not %dx%d",
         block[0], block[1], warp[0], warp[1]);
    rule(plan, setting(spec, KEY_SPLIT_K) == 1, KEY_SPLIT_K,
         "pingpong needs several tiles in a block and split_k gives it one; use 'schedule: "
         "cooperative'");
  }
  const int consumers = block[0] / warp[0] * (block[1] / warp[1]);
  sound &= rule(plan, consumers <= MAX_CONSUMERS, KEY_WARP,
                "%dx%d warp tiles in a %dx%d block make %d warpgroups; the limit is %d", warp[0],
                warp[1], block[0], block[1], consumers, MAX_CONSUMERS);
  rule(plan, cluster[0] * cluster[1] <= GEMMGEN_MAX_CLUSTER, KEY_CLUSTER,
       "a cluster of %dx%d has %d blocks; the limit is %d", cluster[0], cluster[1],
       cluster[0] * cluster[1], GEMMGEN_MAX_CLUSTER);
  rule(plan, setting(spec, KEY_STAGES) >= 2, KEY_STAGES,
       "wgmma needs at least 2 stages: one is released only once the next is in use");
  rule(plan, setting(spec, KEY_SWIZZLE) != SWIZZLE_PAD, KEY_SWIZZLE,
       "TMA cannot pad rows; use xor128, xor64, xor32 or none");
  return sound && small;
}

/* A lone producer warp is enough, unless the consumers need the registers of a whole warpgroup.
 * Returns the registers that the producer then keeps, or 0. */
static int plan_registers(Plan *plan, int consumers, int sums, int wanted) {
  int producer_registers = 0, consumer_registers = 0;
  plan->threads = consumers * 128 + 32;
  int budget = register_budget(plan->threads, 1);
  if (wanted > budget && consumers > 1) {
    plan->threads = (consumers + 1) * 128;
    /* setmaxnreg blocks for ever if the warpgroups ask for more than they started with. */
    const int pool = register_budget(plan->threads, 1) * (consumers + 1);
    budget = (pool - USUAL_PRODUCER_REGISTERS) / consumers / 8 * 8;
    if (wanted > budget)
      budget = (pool - FEWEST_PRODUCER_REGISTERS) / consumers / 8 * 8;
    plan->registers = consumer_registers = budget;
    producer_registers = (int)gemmgen_min(56, (pool - consumers * budget) / 8 * 8L);
  }
  rule(plan, sums + FEWEST_SPARE_REGISTERS <= budget, KEY_WARP,
       "a thread holds %d sums and needs %d registers more, but with %d consumer warpgroups it can "
       "have %d",
       sums, FEWEST_SPARE_REGISTERS, consumers, budget);
  /* ptxas checks a single instruction against the registers at entry. */
  const int widest = plan->spec.settings[KEY_WARP].v[1] / 2 + 26;
  rule(plan, widest <= register_budget(plan->threads, 1) || sums + FEWEST_SPARE_REGISTERS > budget,
       KEY_WARP,
       "one wgmma of this width needs %d registers, but a block of %d threads starts with %d each",
       widest, plan->threads, register_budget(plan->threads, 1));
  SET(plan->values, producer_registers);
  SET(plan->values, consumer_registers);
  return producer_registers;
}

static int patch_registers(const Spec *spec, int patch_n) {
  return patch_n / 2 * (1 + halves(spec) + spec->epilogue.input_count + takes_line_scales(spec));
}

static int barrier_bytes(int stages) { return (2 * stages + 2) * BARRIER_BYTES; }

static bool has_column_vector(const gemmgen_epilogue *epilogue) {
  for (int i = 0; i < epilogue->step_count; i++)
    if (gemmgen_op_lookup(epilogue->steps[i].op)->input == GEMMGEN_PER_COLUMN)
      return true;
  return epilogue->from_call;
}

/* Whether output waits in half as many registers as the sums take, to leave during the next tile's
 * product. Pingpong hides its epilogue already, and small tiles are mostly alone in their block. */
static bool can_hold_output(const Spec *spec, int sums, int budget) {
  /* Beside held FP32 output, ptxas spills with some compiled-in steps and narrow swizzles. */
  if (spec->out_dtype == GEMMGEN_F32 &&
      (spec->epilogue.step_count || setting(spec, KEY_SWIZZLE) != SWIZZLE_XOR128))
    return false;
  return !is_pingpong(spec) && sums >= 96 && !spec->epilogue.gated && !is_guarded(spec) &&
         may_run_in_place(&spec->epilogue) && !is_fp8(spec->out_dtype) &&
         sums * 3 / 2 + part_registers(spec) + FEWEST_SPARE_REGISTERS <= budget;
}

/* The output's buffers get what the ring leaves: the more of a tile they hold, the less it waits.
 */
static void plan_staging(Plan *plan, int consumers, int sums) {
  const Spec *spec = &plan->spec;
  const int *warp = spec->settings[KEY_WARP].v;
  const int out_bytes = gemmgen_dtype_bytes(spec->out_dtype), out_warp_n = warp[1] / halves(spec),
            warps = 4 * consumers;
  const int taken =
      (int)gemmgen_round_up(plan->shared_bytes, 1024) + barrier_bytes(plan->descriptor.stages);
  const int limit = most_shared_bytes(ARCH_SM_90A), half_limit = (limit - 1024) / 2;
  int piece_n = 128 / out_bytes;
  while (piece_n > (out_bytes == 1 ? 16 : 8) &&
         (out_warp_n % piece_n || taken + warps * 16 * piece_n * out_bytes > limit))
    piece_n /= 2;
  const int buffer_bytes = 16 * piece_n * out_bytes;
  const int room = (taken + warps * buffer_bytes <= half_limit ? half_limit : limit) - taken;
  const int buffers = (int)gemmgen_max(
      1, gemmgen_min(room / (warps * buffer_bytes),
                     gemmgen_min(8, warp[0] / 64 * (int64_t)(out_warp_n / piece_n))));
  const int staging_offset =
      add_region(plan, warps * buffers * buffer_bytes, 1024,
                 "output staging: for each of %d warps, %d x (16 x %d)", warps, buffers, piece_n);

  const int budget = plan->registers ? plan->registers : register_budget(plan->threads, 1);
  const int part = part_registers(spec);
  int patch_n = (int)gemmgen_min(32, piece_n);
  while (patch_n > 8 &&
         sums + part + patch_registers(spec, patch_n) + USUAL_SPARE_REGISTERS > budget)
    patch_n /= 2;

  const int piece_bytes = piece_n * out_bytes;
  const SharedTile piece = shared_tile(16, piece_bytes,
                                       piece_bytes == 128  ? SWIZZLE_XOR128
                                       : piece_bytes == 64 ? SWIZZLE_XOR64
                                                           : SWIZZLE_XOR32);
  plan->descriptor.d_box = (gemmgen_box){piece_n, 16, piece_bytes};
  plan->accesses[plan->access_count++] =
      out_bytes == 2 && patch_n >= 16
          ? (Access){"output staging", piece, 16, {{{16, 1, 0}, {piece_bytes / 16, 0, 16}}}}
          : (Access){"output staging",
                     piece,
                     2 * out_bytes,
                     {{{4, 0, 2 * out_bytes}, {16, 1, 0}, {piece_n / 8, 0, 8 * out_bytes}}}};
  const int tile_bytes =
      plan->descriptor.block_m * plan->descriptor.block_n / halves(spec) * out_bytes;
  const int pieces = warp[0] / 64 * (out_warp_n / piece_n);
  const bool holds_output = patch_n >= 16 && can_hold_output(spec, sums, budget);
  const int held = holds_output ? pieces * 2 / out_bytes : 0;
  const bool packs_output = holds_output && out_bytes == 2;
  const int unbuffered = (int)gemmgen_max(0, tile_bytes - warps * (buffers + held) * buffer_bytes);
  plan->descriptor.costs.finish_cycles = is_pingpong(spec) ? 200
                                         : packs_output    ? 600
                                                           : 300 + tile_bytes / 80 + unbuffered / 6;
  plan->descriptor.costs.patches = warp[0] / 64 * out_warp_n / patch_n;
  plan->descriptor.costs.hides_steps = is_pingpong(spec);
  set_number(plan->values, "keeps_vector",
             has_column_vector(&spec->epilogue) && !spec->epilogue.gated);
  SET(plan->values, holds_output);
  set_number(plan->values, "first_held", pieces - held);
  SET(plan->values, packs_output);
  SET(plan->values, pieces);
  set_tile(plan->values, "piece", piece);
  SET(plan->values, out_bytes);
  SET(plan->values, out_warp_n);
  SET(plan->values, piece_n);
  SET(plan->values, patch_n);
  SET(plan->values, buffers);
  SET(plan->values, buffer_bytes);
  SET(plan->values, staging_offset);
}

static void plan_wgmma(Plan *plan) {
  if (!check_tiles(plan))
    return;
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int warp_m = spec->settings[KEY_WARP].v[0], warp_n = spec->settings[KEY_WARP].v[1];
  const int groups_m = kernel->block_m / warp_m, groups_n = kernel->block_n / warp_n;
  const bool pingpong = is_pingpong(spec), split = setting(spec, KEY_SPLIT_K) != 1;
  const int consumers = pingpong ? 2 : groups_m * groups_n, sums = warp_m / 64 * warp_n / 2;

  const int part = part_registers(spec), step_k = step_k_of(spec);
  const int for_scales = spec->scales == GEMMGEN_PER_BLOCK ? 3 * (warp_m / 32 + halves(spec)) : 0;
  const int wanted =
      sums + part + for_scales + (split ? 8 : patch_registers(spec, 32)) + USUAL_SPARE_REGISTERS;
  const int producer_registers = plan_registers(plan, consumers, sums + part + for_scales, wanted);
  const int unrolled = producer_registers == FEWEST_PRODUCER_REGISTERS ? 2 : 4;

  int row_of_cluster = 0;
  for (int i = 0; i < kernel->cluster_n && i * kernel->cluster_m < 16; i++)
    row_of_cluster |= 1 << i * kernel->cluster_m;
  Collection *operands = set_list(plan->values, "operands");
  kernel->a_box = plan_operand(plan,
                               (Operand){"a", "A", "tile.row", a_is_k_major(spec), kernel->block_m,
                                         warp_m, 1, kernel->cluster_n, row_of_cluster, unrolled},
                               operands);
  kernel->b_box = plan_operand(plan,
                               (Operand){"b", "B", "tile.column", b_is_k_major(spec),
                                         kernel->block_n, warp_n, halves(spec), kernel->cluster_m,
                                         (1 << kernel->cluster_m) - 1, unrolled},
                               operands);

  add_region(plan,
             kernel->stages * (kernel->block_m + kernel->block_n) * kernel->block_k *
                 element_bytes(spec),
             1024, "the ring: %d stages, each A (%d x %d) then B (%d x %d)", kernel->stages,
             kernel->block_m, kernel->block_k, kernel->block_n, kernel->block_k);
  plan_split_k(plan);
  if (split) {
    plan_shared_sums(plan, 1, 32);
    kernel->costs.finish_cycles = 500 + kernel->block_m * kernel->block_n / 16;
    kernel->costs.patches = 1 + sums / 4 / kernel->min_split;
  } else {
    plan_staging(plan, consumers, sums);
  }
  const int barriers_offset =
      add_region(plan, barrier_bytes(kernel->stages), BARRIER_BYTES, "mbarriers");
  plan_launches(plan, split ? GEMMGEN_GRID_TILES : GEMMGEN_GRID_PERSISTENT, wanted,
                plan->registers ? 1 : 2);

  plan->sums = sums;
  plan->owners = (Pattern){{{2, 0, 1},
                            {2, 8, 0},
                            {warp_n / 8, 0, 8},
                            {warp_m / 64, 64, 0},
                            {4, 0, 2},
                            {8, 1, 0},
                            {4, 16, 0},
                            {groups_m, warp_m, 0},
                            {groups_n, 0, warp_n}}};
  kernel->order = promotes(spec) || spec->compute ? GEMMGEN_OTHER_ORDER : GEMMGEN_TENSOR_CHAIN;
  /* A wgmma takes N / 2 cycles of math, and a cycle for each 128 bytes of its operands. */
  const int instructions = kernel->block_m / 64 * groups_n * (kernel->block_k / step_k);
  const int cycles = (int)gemmgen_max(warp_n / 2, (64 + warp_n) / 4) + 4;
  kernel->costs.k_tile_cycles = instructions * cycles;
  kernel->costs.chain_cycles = instructions / (groups_m * groups_n) * cycles + 60;

  /* Each K tile is waited for, and only another warpgroup's product can hide the adding. */
  if (promotes(spec)) {
    kernel->costs.k_tile_cycles += groups_m * groups_n > 1 ? warp_m / 64 * 100 : 2 * sums + 100;
    kernel->costs.chain_cycles += 700;
  }
  const int read_bytes = instructions * (64 + warp_n) * 32;
  plan->tensor_cores = true;
  plan->work = (TileWork){
      4 * instructions + 50 * 4 * groups_m * groups_n,
      read_bytes / 128,
      read_bytes,
      {sector_use(kernel->a_box.swizzle_bytes), sector_use(kernel->b_box.swizzle_bytes)}};

  set_number(plan->values, "promotes", promotes(spec));
  SET(plan->values, step_k);
  SET(plan->values, warp_m);
  SET(plan->values, warp_n);
  SET(plan->values, consumers);
  SET(plan->values, pingpong);
  SET(plan->values, barriers_offset);
  set_number(plan->values, "tile_warps", 4L * groups_m * groups_n);
  set_number(plan->values, "multicast", kernel->cluster_m * kernel->cluster_n > 1);
}

const Family wgmma_family = {
    .name = "wgmma",
    .template_name = "wgmma/kernel.cu.in",
    .keys = 1U << KEY_SCHEDULE | 1U << KEY_BLOCK | 1U << KEY_WARP | 1U << KEY_CLUSTER |
            1U << KEY_SPLIT_K | 1U << KEY_REDUCE | 1U << KEY_SWIZZLE | 1U << KEY_STAGES |
            1U << KEY_EDGES | 1U << KEY_GROUP,
    .archs = ARCH_SM_90A,
    .computes = 1U << GEMMGEN_GUARDED_F16 | 1U << GEMMGEN_GUARDED_BF16 | 1U << GEMMGEN_FAST_FP8,
    .takes_scales = true,
    .options = wgmma_options,
    .plan = plan_wgmma,
};
