/* Few rows and many weights: a deep ring of asynchronous copies streams the weights once, and K is
 * split among a block's warps and among blocks. */
#include "gemmgen/args.h"
#include "gemmgen/cost.h"
#include "gen/plan/banks.h"
#include "gen/plan/family.h"
#include "gen/plan/stored_ring.h"

enum { MAX_WARPS = 16, MAX_UNROLLED_STEPS = 512, MAX_COPIES_PER_THREAD = 32, SPARE_REGISTERS = 48 };

static bool by_fma(const Spec *spec) { return multiplies(spec, GEMMGEN_WIDE_FLOAT); }

/* What one ldmatrix, or one 16-byte load, holds of a row's K. */
static int k_unit(const Spec *spec) {
  return by_fma(spec) ? 4 : widens_weights(spec) ? 64 : 2 * step_k_of(spec);
}

static int warp_k_of(const Spec *spec) {
  return spec->settings[KEY_WARP].v[2] ? spec->settings[KEY_WARP].v[2]
                                       : spec->settings[KEY_BLOCK].v[2];
}

static bool check_tiles(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *block = spec->settings[KEY_BLOCK].v, *warp = spec->settings[KEY_WARP].v;
  const int warp_k = warp_k_of(spec);
  bool sound = rule_multiple(plan, KEY_WARP, 'M', warp[0], 8, "the short side of one mma");
  sound &= rule_multiple(plan, KEY_WARP, 'N', warp[1], 16, "the long side of one mma");
  sound &= rule_multiple(plan, warp[2] ? KEY_WARP : KEY_BLOCK, 'K', warp_k, k_unit(spec),
                         "what one load holds of a row");
  sound &= rule_divides(plan, KEY_WARP, 'M', warp[0], block[0]);
  sound &= rule_divides(plan, KEY_WARP, 'N', warp[1], block[1]);
  sound &= rule_divides(plan, KEY_WARP, 'K', warp_k, block[2]);
  const int64_t warps = (int64_t)(block[0] / warp[0]) * (block[1] / warp[1]) * (block[2] / warp_k);
  sound &= rule(plan, warps <= MAX_WARPS, KEY_WARP,
                "%dx%dx%d warp tiles in a %dx%dx%d block make %lld warps; the limit is %d", warp[0],
                warp[1], warp_k, block[0], block[1], block[2], (long long)warps, MAX_WARPS);
  const int steps = warp[0] / 8 * (warp[1] / 16) * (warp_k / (by_fma(spec) ? 4 : 16));
  rule(plan, steps <= MAX_UNROLLED_STEPS, KEY_WARP,
       "this warp tile unrolls to %d matrix steps; the limit is %d", steps, MAX_UNROLLED_STEPS);
  rule(plan, setting(spec, KEY_STAGES) >= 2, KEY_STAGES,
       "decode needs at least 2 stages: one to fill while another is read");
  rule(plan,
       spec->scales != GEMMGEN_PER_BLOCK ||
           (!by_fma(spec) && a_is_k_major(spec) && b_is_k_major(spec)),
       KEY_BLOCK,
       "decode takes block scales only on FP8 or 16-bit operands with 'layout: {a: row, b: col}'");
  if (is_packed(spec->b_dtype))
    sound &= rule_multiple(plan, KEY_BLOCK, 'N', block[1],
                           GEMMGEN_SPAN_COLUMNS * (spec->epilogue.gated ? 2 : 1),
                           "the columns whose scales are copied together");
  check_stored_tiles(plan);
  return sound;
}

static void describe_accesses(Plan *plan, const char *copies, const char *loads, SharedTile tile) {
  const Digit down = {tile.rows, 1, 0}, across = {tile.row_bytes / 16, 0, 16};
  plan->accesses[plan->access_count++] = (Access){copies, tile, 16, {{across, down}}};
  plan->accesses[plan->access_count++] = (Access){loads, tile, 16, {{down, across}}};
}

static void plan_decode(Plan *plan) {
  if (!check_tiles(plan))
    return;
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int warp_m = spec->settings[KEY_WARP].v[0], warp_n = spec->settings[KEY_WARP].v[1],
            warp_k = warp_k_of(spec);
  const int warps_m = kernel->block_m / warp_m, warps_n = kernel->block_n / warp_n,
            warps_k = kernel->block_k / warp_k;
  const int sums = warp_m * warp_n / 32;
  const bool fma = by_fma(spec), widens = multiplies(spec, GEMMGEN_FP8);
  kernel->method.unit = fma ? GEMMGEN_UNIT_FMA : GEMMGEN_UNIT_MMA_SYNC;
  for (int side = 0; side < SIDES; side++) {
    plan->operands[side].leads = side == SIDE_B;
    if (widens)
      plan->operands[side].multiplied = GEMMGEN_F16;
  }
  plan->threads = 32 * warps_m * warps_n * warps_k;

  const SharedTile a = stored_tile(spec, 0), b = stored_tile(spec, 1);
  const int stage_bytes = plan_stored_ring(plan),
            copies = (int)gemmgen_ceil_div(stage_bytes, 16L * plan->threads);
  rule(plan, copies <= MAX_COPIES_PER_THREAD, KEY_BLOCK,
       "each of %d threads would make %d copies for a stage; the limit is %d", plan->threads,
       copies, MAX_COPIES_PER_THREAD);
  /* The values of k whose products share their scales, wherever a warp's part starts. */
  const bool by_blocks = spec->scales == GEMMGEN_PER_BLOCK;
  const int group_k = by_blocks ? (int)gemmgen_min(warp_k & -warp_k, GEMMGEN_SCALE_BLOCK) : warp_k;
  const int for_scales = by_blocks ? sums + (2 + warp_k / group_k) * (warp_m / 4 + warp_n / 8) : 0;
  const bool widens_b = widens_weights(spec);
  const int for_weights = widens_b ? warp_m / 2 + warp_n / 2 + 8 : 0;
  const int registers = sums + (warp_m + warp_n) / 2 + for_scales + for_weights + SPARE_REGISTERS;
  rule(plan, registers <= register_budget(plan->threads, 1), KEY_WARP,
       "a thread needs %d registers (%d of them sums), but each of %d threads can have %d",
       registers, sums, plan->threads, register_budget(plan->threads, 1));
  plan_split_k(plan);
  plan_shared_sums(plan, warps_k, 16);
  plan_residency(plan, registers + 4 * copies + 24, 4);
  plan_launches(plan, GEMMGEN_GRID_TILES);

  plan->sums = sums;
  plan->owners = (Pattern){{{2, 1, 0},
                            {2, 0, 8},
                            {warp_m / 8, 8, 0},
                            {warp_n / 16, 0, 16},
                            {4, 2, 0},
                            {8, 0, 1},
                            {warps_n, 0, warp_n},
                            {warps_m, warp_m, 0}}};
  describe_accesses(plan, "A copies", "A loads", a);
  describe_accesses(plan, "B copies", "B loads", b);
  kernel->order = warps_k > 1 || (by_blocks && group_k < GEMMGEN_SCALE_BLOCK) ? GEMMGEN_OTHER_ORDER
                  : !fma                                                      ? GEMMGEN_TENSOR_CHAIN
                                                                              : GEMMGEN_FMA_CHAIN;

  const int64_t products = (int64_t)kernel->block_m * kernel->block_n * kernel->block_k;
  const int64_t fragment_bytes = (int64_t)plan->threads / 32 *
                                 (warp_m * bytes_along_k(spec, SIDE_A, warp_k) +
                                  warp_n * bytes_along_k(spec, SIDE_B, warp_k)) *
                                 (fma ? 4 : 1);
  const int conflicts = (int)gemmgen_max(bank_passes(&plan->accesses[3]) / 4, 1);
  const int widening = widens_b * (int)((double)kernel->block_n * kernel->block_k * warps_m / 256 *
                                        gemmgen_terms.widening_instructions);
  /* By the counters, the loop round the copies and products takes each warp 125 instructions. */
  plan->work = (TileWork){(int)(products / (fma ? 32 : 2048) + fragment_bytes / 512) + widening +
                              (4 * copies + 125) * plan->threads / 32,
                          (int)((stage_bytes + conflicts * fragment_bytes) / 128),
                          fragment_bytes,
                          {sector_use(a.row_bytes), sector_use(b.row_bytes)}};
  const double products_per_cycle = fma      ? gemmgen_terms.decode_fmas_per_cycle
                                    : widens ? gemmgen_terms.decode_fp8_products_per_cycle
                                             : gemmgen_terms.decode_products_per_cycle;
  kernel->costs.k_tile_cycles = (int)fmax((double)products / products_per_cycle /
                                                  (multiplies(spec, GEMMGEN_INTEGER) ? 2 : 1) +
                                              widening / 4.0,
                                          (double)(stage_bytes + conflicts * fragment_bytes) /
                                              gemmgen_terms.decode_shared_bytes_per_cycle);
  const int mma_steps = warp_k / (multiplies(spec, GEMMGEN_INTEGER) ? 32 : 16);
  kernel->costs.chain_cycles =
      (int)(gemmgen_terms.decode_loop_cycles + gemmgen_terms.decode_copy_cycles * copies +
            (fma ? warp_k * (4 + sums) * gemmgen_terms.decode_fma_cycles
                 : mma_steps * (gemmgen_terms.decode_step_cycles +
                                gemmgen_terms.decode_step_sum_cycles * sums)));
  if (widens_b)
    kernel->costs.chain_cycles =
        (int)(kernel->costs.chain_cycles * (is_packed(spec->b_dtype)
                                                ? gemmgen_terms.decode_widening_packed_share
                                                : gemmgen_terms.decode_widening_bytes_share));
  kernel->costs.patches = 1 + sums / 4 / warps_k;
  kernel->costs.finish_cycles =
      (int)(gemmgen_terms.decode_finish_cycles + gemmgen_terms.decode_finish_sum_cycles * sums +
            gemmgen_terms.decode_finish_slice_cycles * warps_k);

  set_tile(plan->values, "a_tile", a);
  set_tile(plan->values, "b_tile", b);
  set_number(plan->values, "a_bytes", tile_bytes(a));
  set_number(plan->values, "b_bytes", tile_bytes(b));
  set_number(plan->values, "k_unit", k_unit(spec));
  set_text(plan->values, "product",
           widens_b                                                   ? "widened"
           : widens || by_blocks || multiplies(spec, GEMMGEN_INTEGER) ? "scaled"
           : fma                                                      ? "fma"
                                                                      : "mma");
  set_number(plan->values, "spans_bytes", spans_bytes(spec));
  /* Wherever a warp's part starts. */
  set_number(plan->values, "scales_hold",
             gemmgen_max(1, gemmgen_min(staged_span(spec), warp_k & -warp_k)));
  SET(plan->values, group_k);
  SET(plan->values, warp_m);
  SET(plan->values, warp_n);
  SET(plan->values, warp_k);
  SET(plan->values, warps_m);
  SET(plan->values, warps_n);
  SET(plan->values, warps_k);
}

static void offer_blocks(const Spec *spec, Options *options) {
  const int *warp = spec->settings[KEY_WARP].v;
  int block_m = 8;
  /* FP32 fragments leave no registers for a group's tile beside 64 rows. */
  while (block_m < gemmgen_min(spec->grouping && by_fma(spec) ? 32 : 64, typical_size(spec->m)))
    block_m *= 2;
  const int scale = widens_weights(spec)
                        ? 32 / gemmgen_dtype_bits(spec->b_dtype) / (block_m > 16 ? 2 : 1)
                        : step_k_of(spec) / 8;
  if (warp[0]) {
    for (int warps_n = 1; warps_n <= 4; warps_n *= 2)
      offer(options, warp[0], warp[1] * warps_n, warp[2] ? warp[2] * 4 / warps_n : 64 * scale);
    return;
  }
  offer(options, block_m, 32, 128 * scale);
  /* 48 and 112 are a 128th and a 256th of the widths that Llama's fused layers have. */
  static const int widths[] = {16, 32, 48, 64, 112, 128};
  for (int i = 0; i < COUNT_OF(widths); i++)
    for (int block_k = 32 * scale; block_k <= 512 * scale; block_k *= 2)
      if (widths[i] * block_k >= 2048 * scale && widths[i] * block_k <= 16384 * scale)
        offer(options, block_m, widths[i], block_k);
}

/* Around 8 warps: with fewer, an SM cannot issue the copies fast enough. */
static void offer_warps(const Spec *spec, Options *options) {
  const int *block = spec->settings[KEY_BLOCK].v;
  for (int warp_n = 48; warp_n >= 16 && options->count < 2; warp_n -= 16) {
    int warps_k = 8;
    while (warps_k > 1 && (block[1] / warp_n * warps_k > 8 || block[2] % (warps_k * k_unit(spec))))
      warps_k /= 2;
    if (block[1] % warp_n == 0 && (block[1] / warp_n * warps_k > 4 || warp_n == 16))
      offer(options, block[0], warp_n, block[2] / warps_k);
  }
  if (!options->count)
    offer(options, block[0], 16, block[2]);
}

static void offer_splits(const Spec *spec, Options *options) {
  const int *block = spec->settings[KEY_BLOCK].v;
  const int64_t tiles = gemmgen_ceil_div(typical_size(spec->n), block[1]);
  for (int split = 1; split <= 16; split *= 2)
    if (split == 1 || (tiles * split <= 1024 && (int64_t)split * block[2] <= typical_size(spec->k)))
      offer(options, split, 0, 0);
}

static void decode_options(const Spec *spec, Key key, Breadth breadth, ArchSet build,
                           Options *options) {
  switch (key) {
  case KEY_BLOCK:
    offer_blocks(spec, options);
    break;
  case KEY_WARP:
    offer_warps(spec, options);
    break;
  case KEY_SPLIT_K:
    if (spec->grouping)
      OFFER(options, 1);
    else if (breadth == BREADTH_TUNING)
      offer_splits(spec, options);
    else
      OFFER(options, AT_LAUNCH);
    break;
  case KEY_REDUCE:
    OFFER(options, REDUCE_AUTO);
    break;
  case KEY_SWIZZLE:
    OFFER(options, widest_stored_swizzle(spec));
    break;
  default: { /* Half an SM by default, so that the next kernel's blocks can start beside these. */
    const int stage_bytes = unpadded_stage_bytes(spec);
    const int half = (int)gemmgen_min(99 * 1024L, most_shared_bytes(build));
    offer(options, (int)gemmgen_max(2, gemmgen_min(12, half / stage_bytes)), 0, 0);
    if (breadth == BREADTH_TUNING) {
      offer(options, (int)gemmgen_max(3, gemmgen_min(12, 56 * 1024 / stage_bytes)), 0, 0);
      offer(options, (int)gemmgen_max(2, gemmgen_min(12, most_shared_bytes(build) / stage_bytes)),
            0, 0);
    }
  }
  }
}

const Family decode_family = {
    .name = "decode",
    .template_name = "decode/kernel.cu.in",
    .keys = 1U << KEY_BLOCK | 1U << KEY_WARP | 1U << KEY_SPLIT_K | 1U << KEY_REDUCE |
            1U << KEY_SWIZZLE | 1U << KEY_STAGES,
    .archs = ALL_ARCHS,
    .takes_f32 = true,
    .takes_scales = true,
    .takes_quantised = true,
    .takes_any_output = true,
    .takes_groups = true,
    .options = decode_options,
    .plan = plan_decode,
};
