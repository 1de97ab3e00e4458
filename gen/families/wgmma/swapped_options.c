/* The values of a swapped wgmma kernel's keys that are worth trying. */
#include "gen/families/wgmma/wgmma.h"

enum { MOST_SUMS = 192 };

static bool has_one_m(const Spec *spec) {
  return spec->m.min == spec->m.max && !gemmgen_groups_rows(spec->grouping);
}

static void offer_heights(const Spec *spec, int block_n, int most, Options *options) {
  /* A group may well have more rows than are expected. */
  const int m = (int)gemmgen_min(spec->m.max, 1 << 20) * (1 + gemmgen_groups_rows(spec->grouping)),
            least = setting(spec, KEY_MIN_ROWS);
  if (gemmgen_groups_rows(
          spec->grouping)) /* The producer has registers for so many rows' indices. */
    most = (int)gemmgen_min(most, 160);
  while (most >= gemmgen_max(least, GEMMGEN_GROUP_ROWS)) {
    const int rows = has_one_m(spec)
                         ? gemmgen_whole_groups(gemmgen_parts(m, gemmgen_parts(m, most)))
                         : (int)gemmgen_min(most, gemmgen_whole_groups(m));
    const int unit = has_second_output(spec) ? GEMMGEN_PIECE_ROWS : 1;
    offer(options, (int)gemmgen_round_up(gemmgen_max(least, rows), unit), block_n, line_k_of(spec));
    /* Many short tiles never pay. */
    if (rows <= 64 && m > 8 * rows)
      return;
    most = has_one_m(spec) ? rows - GEMMGEN_GROUP_ROWS : rows / 2 / GEMMGEN_SLAB * GEMMGEN_SLAB;
  }
}

static void offer_blocks(const Spec *spec, Options *options) {
  const int *warp = spec->settings[KEY_WARP].v;
  if (warp[0]) {
    for (int groups = is_pingpong(spec) ? 1 : 2; groups >= 1; groups--)
      offer(options, warp[0], warp[1] * groups, line_k_of(spec));
    return;
  }
  /* The first is the default. */
  static const int cooperative[][2] = {{128, 256}, {64, 128}, {192, 192}, {256, MOST_SUMS}};
  for (int i = 0; i < (is_pingpong(spec) ? 1 : COUNT_OF(cooperative)); i++) {
    const int block_n = cooperative[i][0];
    const bool two_slabs = is_pingpong(spec) || spec->epilogue.gated;
    /* A gate's patches, a group's tile and the named inputs take registers from the sums. */
    const int room =
        MOST_SUMS - 32 * ((spec->epilogue.gated || spec->grouping) +
                          (spec->epilogue.input_count + 1) / 2 + 2 * widens_weights(spec));
    const int most = two_slabs || block_n == 256 ? room : cooperative[i][1];
    /* So do FP8's partial sums, and their scales. */
    const int for_sums = spec->scales == GEMMGEN_PER_BLOCK ? most / 2 : most * 2 / 3;
    if (block_n % (GEMMGEN_SLAB * halves(spec)) == 0)
      offer_heights(spec, block_n, promotes(spec) ? for_sums / 16 * 16 : most, options);
  }
  if (!options->count)
    offer(options, setting(spec, KEY_MIN_ROWS), 128, line_k_of(spec));
}

static void offer_warps(const Spec *spec, Options *options) {
  const int *block = spec->settings[KEY_BLOCK].v, least = GEMMGEN_SLAB * halves(spec);
  if (is_pingpong(spec))
    offer(options, block[0], block[1], 0);
  else if (block[1] < 256)
    offer(options, block[0], least, 0);
  else if (block[1] % (2 * least) == 0)
    offer(options, block[0], block[1] / 2, 0);
  else
    offer(options, block[0] % 16 ? block[0] : block[0] / 2, block[1], 0);
}

void swapped_options(const Spec *spec, Key key, Breadth breadth, Options *options) {
  const int *block = spec->settings[KEY_BLOCK].v;
  const bool tuning = breadth == BREADTH_TUNING;
  if (key == KEY_BLOCK) {
    offer_blocks(spec, options);
  } else if (key == KEY_WARP) {
    offer_warps(spec, options);
  } else if (key == KEY_MIN_ROWS) {
    /* A tile whose M is written stays that tall, unless it must fit groups of rows. */
    const bool is_open = !spec->places->settings[KEY_BLOCK].source &&
                         !spec->places->settings[KEY_WARP].source && !has_second_output(spec);
    const int least = spec->m.min > 256 || is_pingpong(spec) ? 64 : GEMMGEN_GROUP_ROWS;
    offer(options,
          (is_open || gemmgen_groups_rows(spec->grouping)) && !has_one_m(spec) && least < block[0]
              ? least
              : 0,
          0, 0);
  } else if (spec->grouping && (key == KEY_CLUSTER || key == KEY_SPLIT_K || key == KEY_GROUP)) {
    offer(options, key == KEY_GROUP ? 16 : 1, key == KEY_CLUSTER, 0);
  } else if (key == KEY_CLUSTER) {
    offer(options, copies_words(spec) ? 1 : AT_LAUNCH, copies_words(spec), 0);
    for (int i = 0; tuning && i < 4; i++)
      offer(options, 1 + i % 2, 1 + i / 2, 0);
  } else if (key == KEY_SPLIT_K) {
    OFFER(options, is_pingpong(spec) || has_second_output(spec) ? 1 : AT_LAUNCH);
  } else if (key == KEY_REDUCE) {
    OFFER(options, REDUCE_AUTO);
  } else if (key == KEY_SWIZZLE) {
    OFFER(options, SWIZZLE_XOR128);
  } else if (key == KEY_EDGES) {
    OFFER(options, EDGES_MASK);
  } else {
    offer(options, key == KEY_UNALIGNED ? 0 : AT_LAUNCH, 0, 0);
  }
}
