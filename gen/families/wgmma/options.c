/* The values of the wgmma family's keys that are worth trying. */
#include "gen/families/wgmma/wgmma.h"

static void offer_blocks(const Spec *spec, Breadth breadth, Options *options) {
  const int *warp = spec->settings[KEY_WARP].v;
  const int usual_k = splits_operands(spec) ? 2 * GEMMGEN_SPLIT_RUN : line_k_of(spec);
  if (warp[0]) {
    for (int groups = is_pingpong(spec) ? 1 : 2; groups >= 1; groups--)
      for (int block_k = usual_k; block_k >= usual_k / 2; block_k /= 2)
        offer(options, warp[0] * groups, warp[1], block_k);
    return;
  }
  const bool is_quantised_gate = spec->epilogue.gated && quantises_output(&spec->epilogue);
  offer(options, 128, is_pingpong(spec) || (promotes(spec) && !is_quantised_gate) ? 128 : 256,
        usual_k);
  const int64_t m = typical_size(spec->m), n = typical_size(spec->n);
  for (int block_m = 64; block_m <= 256 && block_m < m + 64; block_m += 64)
    for (int block_n = 16; block_n <= 256 && block_n < n + 64; block_n += 16) {
      const int sums = block_m * block_n / (is_pingpong(spec) ? 128 : 256);
      if (breadth != BREADTH_TUNING && (sums > 128 || block_n % 32 || block_m == 192))
        continue;
      offer(options, block_m, block_n, usual_k);
      if (breadth == BREADTH_TUNING && block_m + block_n <= 256)
        offer(options, block_m, block_n, 2 * usual_k);
      if (breadth == BREADTH_TUNING && block_m + block_n <= 128)
        offer(options, block_m, block_n, 256);
    }
}

static void offer_warps(const Spec *spec, Breadth breadth, Options *options) {
  const int *block = spec->settings[KEY_BLOCK].v;
  if (is_pingpong(spec)) {
    offer(options, block[0], block[1], 0);
    return;
  }
  offer(options, block[0] % 128 == 0 ? block[0] / 2 : 64, block[1], 0);
  if (block[0] % 128 && block[1] % 16 == 0 && block[1] >= 128 &&
      (breadth == BREADTH_TUNING || block[0] > 64))
    offer(options, block[0], block[1] / 2, 0);
}

static void offer_stages(const Spec *spec, Breadth breadth, Options *options) {
  const int stage_bytes = unpadded_stage_bytes(spec), limit = most_shared_bytes(ARCH_SM_90A) - 1024;
  const int staging = setting(spec, KEY_SPLIT_K) == 1 ? 16 * 1024 : 0;
  const int most = (int)gemmgen_max(2, gemmgen_min(12, (limit - staging) / stage_bytes));
  offer(options, most, 0, 0);
  if (breadth != BREADTH_TUNING)
    return;
  if (most > 3 && most <= 6 && staging)
    offer(options, most - 1, 0, 0);
  /* In half an SM, the next kernel can start beside this one. */
  const int in_half = (limit / 2 - staging) / stage_bytes;
  if (in_half >= 3)
    offer(options, (int)gemmgen_min(12, in_half), 0, 0);
}

static void offer_splits(const Spec *spec, Breadth breadth, Options *options) {
  const int *block = spec->settings[KEY_BLOCK].v;
  if (setting(spec, KEY_REDUCE) && setting(spec, KEY_REDUCE) != REDUCE_AUTO)
    offer(options, AT_LAUNCH, 0, 0);
  offer(options, 1, 0, 0);
  const double tiles = (double)gemmgen_ceil_div(typical_size(spec->m), block[0]) *
                       (double)gemmgen_ceil_div(typical_size(spec->n), block[1]);
  static const int splits[] = {2, 4, 8, 16, 32, 64, 3, 5, 6};
  for (int i = 0; i < (breadth == BREADTH_TUNING ? COUNT_OF(splits) : 6); i++)
    if (!is_pingpong(spec) && tiles * splits[i] <= 264 &&
        typical_size(spec->k) >= 2L * splits[i] * block[2])
      offer(options, splits[i], 0, 0);
}

static bool has_thin_edge(gemmgen_range range, int tile) {
  const int64_t size = typical_size(range);
  return size > 8L * tile && size % tile > 0 && size % tile <= 32;
}

/* 2048 rows make a wave of the largest tiles square. */
static void offer_groups(const Spec *spec, Breadth breadth, Options *options) {
  static const int rows[] = {2048, 1024, 4096};
  for (int i = 0;
       i < (breadth == BREADTH_TUNING && typical_size(spec->m) > 1024 ? COUNT_OF(rows) : 1); i++)
    if (i == 0 || rows[i] <= typical_size(spec->m))
      offer(options,
            (int)gemmgen_max(1, gemmgen_min(64, rows[i] / (setting(spec, KEY_BLOCK) *
                                                           setting(spec, KEY_CLUSTER)))),
            0, 0);
}

static bool needs_swap(const Spec *spec) {
  return widens_weights(spec) || (spec->grouping && takes_swap(spec)) ||
         setting(spec, KEY_MIN_ROWS) || setting(spec, KEY_UNALIGNED) ||
         setting(spec, KEY_CLUSTER) == AT_LAUNCH || setting(spec, KEY_STAGES) == AT_LAUNCH ||
         setting(spec, KEY_GROUP) == AT_LAUNCH;
}

/* Not swapping leaves the key out. A spec that has tiles or stages of its own means them that way.
 */
static void offer_swaps(const Spec *spec, Options *options) {
  if (needs_swap(spec)) {
    OFFER(options, SWAP_TRUE);
    return;
  }
  offer(options, 0, 0, 0);
  if (takes_swap(spec) && leaves_method_open(spec))
    OFFER(options, can_reverse_swap(spec) && spec->m.min != spec->m.max ? SWAP_AUTO : SWAP_TRUE);
}

void wgmma_options(const Spec *spec, Key key, Breadth breadth, ArchSet build, Options *options) {
  (void)build;
  const int *block = spec->settings[KEY_BLOCK].v, *warp = spec->settings[KEY_WARP].v;
  if (is_swapped(spec) && key > KEY_SCHEDULE) {
    swapped_options(spec, key, breadth, options);
    return;
  }
  switch (key) {
  case KEY_SWAP:
    offer_swaps(spec, options);
    break;
  case KEY_MIN_ROWS:
  case KEY_UNALIGNED:
    offer(options, 0, 0, 0);
    break;
  case KEY_SCHEDULE:
    OFFER(options, SCHEDULE_COOPERATIVE, SCHEDULE_PINGPONG);
    break;
  case KEY_BLOCK:
    offer_blocks(spec, breadth, options);
    break;
  case KEY_WARP:
    offer_warps(spec, breadth, options);
    break;
  case KEY_CLUSTER:
    offer(options, 1, 1, 0);
    if (typical_size(spec->m) > block[0])
      offer(options, 2, 1, 0);
    if (typical_size(spec->n) > block[1])
      offer(options, 1, 2, 0);
    break;
  case KEY_SPLIT_K:
    if (spec->grouping)
      OFFER(options, 1);
    else
      offer_splits(spec, breadth, options);
    break;
  case KEY_REDUCE:
    OFFER(options, REDUCE_AUTO);
    if (breadth == BREADTH_TUNING && setting(spec, KEY_SPLIT_K) > 2 &&
        setting(spec, KEY_SPLIT_K) <= 8)
      OFFER(options, REDUCE_LAUNCH);
    break;
  case KEY_SWIZZLE: {
    const int bytes =
        staged_bytes(spec, SIDE_A) * (is_staged_along_k(spec, SIDE_A) ? block[2] : warp[0]) |
        staged_bytes(spec, SIDE_B) *
            (is_staged_along_k(spec, SIDE_B) ? block[2] : warp[1] / halves(spec));
    offer(options,
          bytes % 128 == 0  ? SWIZZLE_XOR128
          : bytes % 64 == 0 ? SWIZZLE_XOR64
          : bytes % 32 == 0 ? SWIZZLE_XOR32
                            : SWIZZLE_NONE,
          0, 0);
    break;
  }
  case KEY_EDGES:
    OFFER(options, EDGES_MASK);
    if (breadth == BREADTH_TUNING &&
        (has_thin_edge(spec->m, block[0]) || has_thin_edge(spec->n, block[1])))
      OFFER(options, EDGES_AUTO);
    break;
  case KEY_STAGES:
    offer_stages(spec, breadth, options);
    break;
  default:
    offer_groups(spec, breadth, options);
  }
}
