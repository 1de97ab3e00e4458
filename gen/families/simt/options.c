/* The values that the simt family derives and searches. */
#include "gen/families/simt/simt.h"

static bool is_unstaged(const Spec *spec) {
  return setting(spec, KEY_STAGING) ? setting(spec, KEY_STAGING) == STAGING_NONE
                                    : spec->scales || spec->grouping || is_packed(spec->b_dtype);
}

static bool converts(const Spec *spec) {
  return setting(spec, KEY_COPY)
             ? setting(spec, KEY_COPY) == COPY_CONVERT
             : !(is_plain_f32(spec) && has_narrow_sizes(spec)) && !is_unstaged(spec);
}

static void offer_blocks(const Spec *spec, Options *options) {
  const int *warp = spec->settings[KEY_WARP].v, *thread = spec->settings[KEY_THREAD].v;
  if (warp[0] || thread[0]) {
    for (int warps = 4; warps >= 1; warps /= 2)
      offer(options, warps * (warp[0] ? warp[0] : 4 * thread[0]),
            (warps > 1 ? 2 : 1) * (warp[0] ? warp[1] : 8 * thread[1]), 8);
    return;
  }
  for (int block_k = 8; block_k <= 16 && !converts(spec) && !is_unstaged(spec); block_k *= 2) {
    offer(options, 128, 256, block_k);
    offer(options, 256, 128, block_k);
  }
  for (int block_m = 128; block_m >= 16; block_m /= 2)
    for (int block_n = 128; block_n >= 32; block_n /= 2)
      for (int block_k = 8; block_k <= 16; block_k *= 2)
        offer(options, block_m, block_n, block_k);
}

/* Threads numbered straight through the block, along one side and then the other. */
static void offer_plain_warp(const Spec *spec, Options *options) {
  const int *block = spec->settings[KEY_BLOCK].v, *thread = spec->settings[KEY_THREAD].v;
  const int first = setting(spec, KEY_MAPPING) == MAPPING_ACROSS;
  int lanes[2] = {32, 32};
  while (lanes[first] > 1 && block[first] % (lanes[first] * thread[first]))
    lanes[first] /= 2;
  lanes[!first] = 32 / lanes[first];
  offer(options, lanes[0] * thread[0], lanes[1] * thread[1], 0);
}

static void offer_warps(const Spec *spec, Options *options) {
  const int *block = spec->settings[KEY_BLOCK].v, *thread = spec->settings[KEY_THREAD].v;
  static const int lanes_m[] = {4, 8, 2, 16, 1, 32};
  static const int usual[][2] = {{32, 64}, {64, 32}, {32, 32}, {16, 32},
                                 {16, 16}, {8, 16},  {8, 8},   {4, 8}};
  if (thread[0] && setting(spec, KEY_MAPPING) <= MAPPING_ACROSS) {
    offer_plain_warp(spec, options);
    return;
  }
  if (!thread[0] && !converts(spec) && block[0] % 64 == 0 && block[1] % 64 == 0 &&
      block[0] * block[1] >= 128 * 128)
    offer(options, 64, 64, 0);
  for (int i = 0; i < (thread[0] ? COUNT_OF(lanes_m) : COUNT_OF(usual)) && options->count < 3;
       i++) {
    const int m = thread[0] ? thread[0] * lanes_m[i] : usual[i][0],
              n = thread[0] ? thread[1] * 32 / lanes_m[i] : usual[i][1];
    if (block[0] % m == 0 && block[1] % n == 0)
      offer(options, m, n, 0);
  }
  if (!options->count)
    offer(options, block[0], block[1], 0);
}

static void offer_threads(const Spec *spec, Options *options) {
  const int *warp = spec->settings[KEY_WARP].v;
  for (int i = 0; i < 6 && options->count < 2; i++) {
    const int lanes_m = (const int[]){4, 8, 2, 16, 1, 32}[i];
    if (warp[0] % lanes_m == 0 && warp[1] % (32 / lanes_m) == 0)
      offer(options, warp[0] / lanes_m, warp[1] / (32 / lanes_m), 0);
  }
  if (!options->count)
    offer(options, 1, 1, 0);
}

static void offer_mappings(const Spec *spec, Options *options) {
  const int *warp = spec->settings[KEY_WARP].v, *thread = spec->settings[KEY_THREAD].v;
  const bool one_lane_deep = warp[0] && warp[0] == thread[0];
  if (is_unstaged(spec))
    OFFER(options, MAPPING_ACROSS);
  else if (converts(spec) || one_lane_deep)
    OFFER(options, MAPPING_STRIPS);
  else
    OFFER(options, MAPPING_ZIGZAG, MAPPING_STRIPS);
}

static int default_vectors(const Spec *spec) {
  const int *block = spec->settings[KEY_BLOCK].v;
  const bool whole =
      block[0] % 4 == 0 && block[1] % (spec->epilogue.gated ? 8 : 4) == 0 && block[2] % 4 == 0;
  return is_unstaged(spec) ? VECTORS_NONE : converts(spec) || !whole ? VECTORS_SHARED : VECTORS_ALL;
}

static int default_unroll(const Spec *spec) {
  const int *thread = spec->settings[KEY_THREAD].v;
  int unroll = spec->scales ? 1 : spec->settings[KEY_BLOCK].v[2];
  while (unroll % 4 == 0 && unroll * thread[0] * thread[1] > MAX_UNROLLED_FMAS)
    unroll /= 2;
  return unroll;
}

static void offer_pipeline(const Spec *spec, Key key, bool tuning, Options *options) {
  const bool unstaged = is_unstaged(spec), lean = !unstaged && !converts(spec);
  const int unroll = setting(spec, KEY_UNROLL) ? setting(spec, KEY_UNROLL) : default_unroll(spec);
  switch (key) {
  case KEY_COPY:
    OFFER(options, unstaged ? COPY_REGISTERS : lean ? COPY_ASYNC : COPY_CONVERT);
    if (tuning && lean)
      OFFER(options, COPY_REGISTERS);
    break;
  case KEY_LOADERS:
    OFFER(options, LOADERS_NONE);
    if (tuning && lean)
      OFFER(options, LOADERS_NONE + 4);
    break;
  case KEY_SWIZZLE:
    OFFER(options, unstaged ? SWIZZLE_NONE : SWIZZLE_PAD);
    if (tuning && !unstaged && !lean)
      OFFER(options, SWIZZLE_XOR128);
    break;
  case KEY_STAGES:
    if (setting(spec, KEY_COPY) == COPY_ASYNC)
      OFFER(options, 3, 2, tuning ? 4 : 0);
    else
      OFFER(options, unstaged ? 1 : 2);
    break;
  case KEY_FRAGMENTS:
    OFFER(options, lean && unroll % 2 == 0 ? 2 : 1, 1);
    break;
  default:
    OFFER(options, unroll);
  }
}

void simt_options(const Spec *spec, Key key, Breadth breadth, ArchSet build, Options *options) {
  (void)build;
  if (key == KEY_MAPPING)
    offer_mappings(spec, options);
  else if (key == KEY_BLOCK)
    offer_blocks(spec, options);
  else if (key == KEY_WARP)
    offer_warps(spec, options);
  else if (key == KEY_THREAD)
    offer_threads(spec, options);
  else if (key == KEY_STAGING)
    OFFER(options, is_unstaged(spec) ? STAGING_NONE : STAGING_SHARED);
  else if (key == KEY_SPLIT_K)
    offer(options, setting(spec, KEY_REDUCE) ? AT_LAUNCH : 0, 0, 0);
  else if (key == KEY_REDUCE)
    offer(options, splits_k(spec) ? REDUCE_AUTO : 0, 0, 0);
  else if (key == KEY_VECTORS)
    OFFER(options, default_vectors(spec));
  else
    offer_pipeline(spec, key, breadth == BREADTH_TUNING, options);
}
