/* FP32 FMAs on register tiles. It converts as it loads, so it takes every type and layout. */
#include "gen/family.h"

enum { MAX_UNROLLED_FMAS = 4096, SPARE_REGISTERS = 32 };

static int widest_strip(int count) { return count % 4 == 0 ? 4 : count % 2 == 0 ? 2 : 1; }

static bool check_tiles(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *block = spec->settings[KEY_BLOCK].v, *warp = spec->settings[KEY_WARP].v,
            *thread = spec->settings[KEY_THREAD].v;
  rule(plan, !warp[2], KEY_WARP, "a simt warp tile has only M and N");
  bool sound = rule_divides(plan, KEY_WARP, 'M', warp[0], block[0]);
  sound &= rule_divides(plan, KEY_WARP, 'N', warp[1], block[1]);
  bool whole_threads = rule_divides(plan, KEY_THREAD, 'M', thread[0], warp[0]);
  whole_threads &= rule_divides(plan, KEY_THREAD, 'N', thread[1], warp[1]);
  const int lanes_m = warp[0] / thread[0], lanes_n = warp[1] / thread[1];
  sound &= whole_threads &&
           rule(plan, lanes_m * lanes_n == 32, KEY_THREAD,
                "a %dx%d warp tile holds %d x %d = %d thread tiles of %dx%d, but a warp has 32 "
                "threads: %s",
                warp[0], warp[1], lanes_m, lanes_n, lanes_m * lanes_n, thread[0], thread[1],
                lanes_m * lanes_n < 32 ? "the others would have no outputs of their own"
                                       : "some outputs would have no thread");
  const int warps = block[0] / warp[0] * (block[1] / warp[1]);
  sound &= rule(plan, warps <= 32, KEY_WARP,
                "%dx%d warp tiles in a %dx%d block make %d warps; the limit is 32", warp[0],
                warp[1], block[0], block[1], warps);
  if (spec->epilogue.gated)
    sound &= rule_multiple(plan, KEY_THREAD, 'N', thread[1], 2, "the two halves of a gate");
  const int fmas = block[2] * thread[0] * thread[1];
  rule(plan, fmas <= MAX_UNROLLED_FMAS, KEY_BLOCK,
       "a K of %d with a %dx%d thread tile unrolls to %d FMAs; the limit is %d", block[2],
       thread[0], thread[1], fmas, MAX_UNROLLED_FMAS);
  for (int i = 0; i < 2; i++)
    rule(plan, swizzle_fits(block[i] * 4, setting(spec, KEY_SWIZZLE)), KEY_SWIZZLE,
         "a %d-byte swizzle does not divide a shared row of %d bytes (block %c is %d)",
         swizzle_bytes(setting(spec, KEY_SWIZZLE)), block[i] * 4, "MN"[i], block[i]);
  return sound;
}

static Access deposits(const char *what, SharedTile tile, bool k_major) {
  const Digit along_k = {tile.rows, 1, 0}, across = {tile.row_bytes / 4, 0, 4};
  return (Access){what, tile, 4, {{k_major ? along_k : across, k_major ? across : along_k}}};
}

static void plan_simt(Plan *plan) {
  if (!check_tiles(plan))
    return;
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int warp_m = spec->settings[KEY_WARP].v[0], warp_n = spec->settings[KEY_WARP].v[1];
  const int thread_m = spec->settings[KEY_THREAD].v[0], thread_n = spec->settings[KEY_THREAD].v[1];
  const int halves = spec->epilogue.gated ? 2 : 1, lanes_m = warp_m / thread_m,
            lanes_n = warp_n / thread_n;
  const int warps_m = kernel->block_m / warp_m, warps_n = kernel->block_n / warp_n;
  const int strip_m = widest_strip(thread_m), strip_n = widest_strip(thread_n / halves),
            strips_n = thread_n / halves / strip_n;
  plan->threads = 32 * warps_m * warps_n;

  const int in_transit =
      (int)(gemmgen_ceil_div((int64_t)kernel->block_m * kernel->block_k, plan->threads) +
            gemmgen_ceil_div((int64_t)kernel->block_n * kernel->block_k, plan->threads));
  const int registers = thread_m * thread_n + thread_m + thread_n + in_transit + SPARE_REGISTERS;
  rule(plan, registers <= register_budget(plan->threads, 1), KEY_THREAD,
       "a thread needs %d registers (%d sums, %d operands, %d in transit, %d spare), but each of "
       "%d threads can have %d",
       registers, thread_m * thread_n, thread_m + thread_n, in_transit, SPARE_REGISTERS,
       plan->threads, register_budget(plan->threads, 1));

  const SharedTile a =
      shared_tile(kernel->block_k, kernel->block_m * 4, setting(spec, KEY_SWIZZLE));
  const SharedTile b =
      shared_tile(kernel->block_k, kernel->block_n * 4, setting(spec, KEY_SWIZZLE));
  add_region(plan, kernel->stages * (tile_bytes(a) + tile_bytes(b)), 16,
             "the ring: %d stages, each A (%d x %d) then B (%d x %d), in FP32", kernel->stages,
             kernel->block_k, kernel->block_m, kernel->block_k, kernel->block_n);
  /* Addresses of the elements in transit, and the epilogue's patches, come on top. */
  plan_launches(plan, GEMMGEN_GRID_TILES, registers + 4 * in_transit + 2 * thread_n + 24, 4);

  plan->owners = (Pattern){{{strip_n, 0, 1},
                            {strips_n, 0, lanes_n * strip_n},
                            {halves, 0, kernel->block_n / 2},
                            {strip_m, 1, 0},
                            {thread_m / strip_m, lanes_m * strip_m, 0},
                            {lanes_n, 0, strip_n},
                            {lanes_m, strip_m, 0},
                            {warps_n, 0, warp_n / halves},
                            {warps_m, warp_m, 0}}};
  plan->accesses[0] = deposits("A stores", a, spec->a_layout != GEMMGEN_COL_MAJOR);
  plan->accesses[1] = deposits("B stores", b, spec->b_layout != GEMMGEN_ROW_MAJOR);
  plan->accesses[2] = (Access){
      "A loads",
      a,
      4 * strip_m,
      {{{lanes_n, 0, 0}, {kernel->block_m / strip_m, 0, 4 * strip_m}, {kernel->block_k, 1, 0}}}};
  plan->accesses[3] = (Access){"B loads",
                               b,
                               4 * strip_n,
                               {{{lanes_n, 0, 4 * strip_n},
                                 {lanes_m, 0, 0},
                                 {kernel->block_n / strip_n / lanes_n, 0, 4 * strip_n * lanes_n},
                                 {kernel->block_k, 1, 0}}}};
  plan->access_count = 4;

  kernel->order = GEMMGEN_FMA_CHAIN;
  const int per_element = spec->a_dtype == GEMMGEN_ANY || spec->a_layout == GEMMGEN_ANY ? 20 : 8;
  const int instructions =
      kernel->block_k * (thread_m * thread_n + 3 * (thread_m / strip_m + thread_n / strip_n)) +
      per_element * in_transit + 30;
  kernel->costs.k_tile_cycles = instructions * plan->threads / 128;
  kernel->costs.chain_cycles = instructions + 600;
  kernel->costs.patches = thread_m;
  kernel->costs.finish_cycles = 40 * thread_m * thread_n;

  set_tile(plan->values, "a_tile", a);
  set_tile(plan->values, "b_tile", b);
  set_number(plan->values, "a_bytes", tile_bytes(a));
  set_number(plan->values, "b_bytes", tile_bytes(b));
  SET(plan->values, warp_m);
  SET(plan->values, warp_n);
  SET(plan->values, thread_m);
  SET(plan->values, thread_n);
  SET(plan->values, lanes_m);
  SET(plan->values, lanes_n);
  SET(plan->values, strip_m);
  SET(plan->values, strip_n);
  SET(plan->values, strips_n);
}

static void offer_blocks(const Spec *spec, Options *options) {
  const int *warp = spec->settings[KEY_WARP].v, *thread = spec->settings[KEY_THREAD].v;
  if (warp[0] || thread[0]) {
    for (int warps = 4; warps >= 1; warps /= 2)
      offer(options, warps * (warp[0] ? warp[0] : 4 * thread[0]),
            (warps > 1 ? 2 : 1) * (warp[0] ? warp[1] : 8 * thread[1]), 8);
    return;
  }
  for (int block_m = 128; block_m >= 16; block_m /= 2)
    for (int block_n = 128; block_n >= 32; block_n /= 2)
      for (int block_k = 8; block_k <= 16; block_k *= 2)
        offer(options, block_m, block_n, block_k);
}

static void offer_warps(const Spec *spec, Options *options) {
  const int *block = spec->settings[KEY_BLOCK].v, *thread = spec->settings[KEY_THREAD].v;
  static const int lanes_m[] = {4, 8, 2, 16, 1, 32};
  static const int usual[][2] = {{32, 64}, {64, 32}, {32, 32}, {16, 32},
                                 {16, 16}, {8, 16},  {8, 8},   {4, 8}};
  for (int i = 0; i < (thread[0] ? COUNT_OF(lanes_m) : COUNT_OF(usual)) && options->count < 4;
       i++) {
    const int m = thread[0] ? thread[0] * lanes_m[i] : usual[i][0],
              n = thread[0] ? thread[1] * 32 / lanes_m[i] : usual[i][1];
    if (block[0] % m == 0 && block[1] % n == 0)
      offer(options, m, n, 0);
  }
  if (!options->count)
    offer(options, block[0], block[1], 0);
}

static void simt_options(const Spec *spec, Key key, Breadth breadth, ArchSet build,
                         Options *options) {
  (void)build;
  const int *warp = spec->settings[KEY_WARP].v;
  switch (key) {
  case KEY_BLOCK:
    offer_blocks(spec, options);
    break;
  case KEY_WARP:
    offer_warps(spec, options);
    break;
  case KEY_THREAD:
    for (int i = 0; i < 6 && options->count < 2; i++) {
      const int lanes_m = (const int[]){4, 8, 2, 16, 1, 32}[i];
      if (warp[0] % lanes_m == 0 && warp[1] % (32 / lanes_m) == 0)
        offer(options, warp[0] / lanes_m, warp[1] / (32 / lanes_m), 0);
    }
    if (!options->count)
      offer(options, 1, 1, 0);
    break;
  case KEY_SWIZZLE:
    OFFER(options, SWIZZLE_PAD);
    if (breadth == BREADTH_TUNING)
      OFFER(options, SWIZZLE_XOR128);
    break;
  default:
    OFFER(options, 2);
  }
}

const Family simt_family = {
    .name = "simt",
    .template_name = "simt.cu.in",
    .keys =
        1U << KEY_BLOCK | 1U << KEY_WARP | 1U << KEY_THREAD | 1U << KEY_SWIZZLE | 1U << KEY_STAGES,
    .archs = ALL_ARCHS,
    .takes_f32 = true,
    .takes_any_operands = true,
    .takes_any_output = true,
    .options = simt_options,
    .plan = plan_simt,
};
