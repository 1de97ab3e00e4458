/* What the tiles of a wgmma kernel must obey. */
#include "gemmgen/args.h"
#include "gen/families/wgmma/wgmma.h"

/* What holds whichever operand leads. */
static bool check_warpgroups(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *block = spec->settings[KEY_BLOCK].v, *warp = spec->settings[KEY_WARP].v,
            *cluster = spec->settings[KEY_CLUSTER].v;
  if (is_pingpong(spec)) {
    rule(plan, warp[0] == block[0] && warp[1] == block[1], KEY_WARP,
         "under pingpong a warpgroup owns a whole tile, so the warp tile must be %dx%d, not %dx%d",
         block[0], block[1], warp[0], warp[1]);
    rule(plan, setting(spec, KEY_SPLIT_K) == 1, KEY_SPLIT_K,
         "pingpong needs several tiles in a block and split_k gives it one; use 'schedule: "
         "cooperative'");
  }
  if (spec->grouping) {
    rule(plan, !is_pingpong(spec), KEY_SCHEDULE, "groups take only 'schedule: cooperative'");
    rule(plan, cluster[0] == 1 && cluster[1] == 1, KEY_CLUSTER,
         "groups take only 'cluster: [1, 1]'");
    rule(plan, setting(spec, KEY_EDGES) == EDGES_MASK, KEY_EDGES, "groups take only 'edges: mask'");
  }
  const int consumers = block[0] / warp[0] * (block[1] / warp[1]);
  const bool sound = rule(plan, consumers <= MAX_CONSUMERS, KEY_WARP,
                          "%dx%d warp tiles in a %dx%d block make %d warpgroups; the limit is %d",
                          warp[0], warp[1], block[0], block[1], consumers, MAX_CONSUMERS);
  rule(plan, cluster[0] * cluster[1] <= GEMMGEN_MAX_CLUSTER, KEY_CLUSTER,
       "a cluster of %dx%d has %d blocks; the limit is %d", cluster[0], cluster[1],
       cluster[0] * cluster[1], GEMMGEN_MAX_CLUSTER);
  rule(plan, setting(spec, KEY_STAGES) != 1, KEY_STAGES,
       "wgmma needs at least 2 stages: one is released only once the next is in use");
  return sound;
}

static void check_second_half(Plan *plan) {
  const Spec *spec = &plan->spec;
  rule(plan,
       !spec->epilogue.gated || is_staged_along_k(spec, SIDE_B) || spec->n.min != spec->n.max ||
           spec->n.min % 16 == 0,
       KEY_BLOCK,
       "TMA cannot start at the second half of a row-major B, as n is %lld and no multiple of 16; "
       "use 'family: decode'",
       (long long)spec->n.min);
}

bool check_wgmma(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *block = spec->settings[KEY_BLOCK].v, *warp = spec->settings[KEY_WARP].v;
  const bool small = rule(
      plan,
      block[0] <= GEMMGEN_MAX_BOX && block[1] <= GEMMGEN_MAX_BOX && block[2] <= GEMMGEN_MAX_BOX,
      KEY_BLOCK, "the block tile is %dx%dx%d, but no side of a TMA box may pass %d", block[0],
      block[1], block[2], GEMMGEN_MAX_BOX);
  rule(plan, !warp[2], KEY_WARP, "a wgmma warp tile has only M and N; use split_k to divide K");
  rule_multiple(plan, KEY_BLOCK, 'K', block[2], step_k_of(spec), "the K of one wgmma");
  if (splits_operands(spec))
    rule_multiple(plan, KEY_BLOCK, 'K', block[2], GEMMGEN_SPLIT_RUN,
                  "the values whose halves lie together");
  rule(plan, !promotes(spec) || GEMMGEN_SCALE_BLOCK % block[2] == 0, KEY_BLOCK,
       "%s every %d values of K, which the block tile's K of %d must divide",
       spec->scales == GEMMGEN_PER_BLOCK ? "the scales change" : "the sums move to FP32 at least",
       GEMMGEN_SCALE_BLOCK, block[2]);
  rule(plan, spec->scales != GEMMGEN_PER_BLOCK || warp[1] <= QUADS_IN_A_WARP * run_n_of(spec),
       KEY_WARP,
       "only runs of %d of a warpgroup's %d columns are sure to share a block scale, and a warp "
       "fetches those of at most %d runs",
       run_n_of(spec), warp[1], QUADS_IN_A_WARP);
  rule(plan, !is_guarded(spec) || setting(spec, KEY_SPLIT_K) == 1, KEY_SPLIT_K,
       "the range guard does not split K");
  if (is_fp8(spec->out_dtype) && setting(spec, KEY_SPLIT_K) == 1)
    rule_multiple(plan, KEY_WARP, 'N', warp[1], 16 * halves(spec),
                  "the FP8 outputs in 16 bytes of a TMA store");
  if (quantises_output(&spec->epilogue)) {
    rule_multiple(plan, KEY_WARP, 'N', warp[1], GEMMGEN_SCALE_BLOCK * halves(spec),
                  "the columns behind one scale of the output");
    rule(plan, setting(spec, KEY_SPLIT_K) == 1, KEY_SPLIT_K, "'quantise' needs 'split_k: 1'");
  }
  bool sound = rule_multiple(plan, KEY_WARP, 'M', warp[0], 64, "the M of one wgmma");
  sound &= rule_multiple(plan, KEY_WARP, 'N', warp[1], 8 * halves(spec),
                         spec->epilogue.gated ? "wgmma's step in N for each half of a gate"
                                              : "wgmma's step in N");
  sound &= rule_divides(plan, KEY_WARP, 'M', warp[0], block[0]);
  sound &= rule_divides(plan, KEY_WARP, 'N', warp[1], block[1]);
  rule(plan, !spec->epilogue.gated || warp[1] == block[1], KEY_WARP,
       "a gate needs both halves in one thread, so the warp tile's N of %d must be the block's %d",
       warp[1], block[1]);
  if (multiplies(spec, GEMMGEN_INTEGER) && warp[1] > 32)
    rule_multiple(plan, KEY_WARP, 'N', warp[1], 16, "the step of an INT8 wgmma beyond 32");
  sound &=
      rule(plan, !widens_weights(spec), KEY_SWAP, "weights that are widened need 'swap: true'");
  rule(plan, spec->grouping != GEMMGEN_GROUPED_K, KEY_SWAP, "'grouped: k' needs 'swap: true'");
  check_second_half(plan);
  sound &= check_warpgroups(plan);
  for (const Key *key = (const Key[]){KEY_MIN_ROWS, KEY_UNALIGNED, KEY_COUNT}; *key != KEY_COUNT;
       key++)
    rule(plan, !setting(spec, *key), *key, "'%s' needs 'swap: true'", keys[*key].name);
  rule(plan, setting(spec, KEY_SWIZZLE) != SWIZZLE_PAD, KEY_SWIZZLE,
       "TMA cannot pad rows; use xor128, xor64, xor32 or none");
  return sound && small;
}

static bool check_swapped_tiles(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *block = spec->settings[KEY_BLOCK].v, *warp = spec->settings[KEY_WARP].v;
  const int min_rows = setting(spec, KEY_MIN_ROWS);
  rule(plan, !warp[2], KEY_WARP, "a wgmma warp tile has only M and N; use split_k to divide K");
  bool sound = rule(plan, block[0] <= GEMMGEN_MAX_BOX && block[2] <= GEMMGEN_MAX_BOX, KEY_BLOCK,
                    "the block tile is %dx%dx%d, but its M and K may not pass %d", block[0],
                    block[1], block[2], GEMMGEN_MAX_BOX);
  sound &= rule_multiple(plan, KEY_BLOCK, 'K', block[2], GEMMGEN_SLAB, "a 128-byte line");
  sound &= rule_multiple(plan, KEY_WARP, 'M', warp[0], GEMMGEN_GROUP_ROWS,
                         "the step of a swapped wgmma in M");
  sound &= rule_multiple(plan, KEY_WARP, 'N', warp[1], GEMMGEN_SLAB * halves(spec),
                         spec->epilogue.gated ? "the N of a swapped wgmma for each half of a gate"
                                              : "the N of a swapped wgmma");
  sound &= rule_divides(plan, KEY_WARP, 'M', warp[0], block[0]);
  sound &= rule_divides(plan, KEY_WARP, 'N', warp[1], block[1]);
  if (!a_is_k_major(spec) && warp[0] < block[0])
    sound &= rule_multiple(plan, KEY_WARP, 'M', warp[0], GEMMGEN_SLAB,
                           "a line of an A that is stored by columns");
  sound &=
      rule(plan, min_rows % GEMMGEN_GROUP_ROWS == 0 && min_rows <= block[0], KEY_MIN_ROWS,
           "'min_rows' is %d, but must be a multiple of %d and at most the block tile's M of %d",
           min_rows, GEMMGEN_GROUP_ROWS, block[0]);
  sound &= rule(plan, !min_rows || min_rows == block[0] || warp[0] == block[0], KEY_MIN_ROWS,
                "a tile can be shortened only if each warpgroup has all its rows, but the warp "
                "tile's M is %d of %d",
                warp[0], block[0]);
  return sound;
}

static void check_swapped_groups(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *block = spec->settings[KEY_BLOCK].v;
  rule(plan, block[2] == GEMMGEN_SLAB, KEY_BLOCK, "groups take only a block tile with a K of %d",
       GEMMGEN_SLAB);
  rule(plan, spec->settings[KEY_WARP].v[0] == block[0], KEY_WARP,
       "with groups, each warpgroup has all %d rows of a tile", block[0]);
  rule(plan, setting(spec, KEY_STAGES) <= GEMMGEN_MAX_FREE_STAGES, KEY_STAGES,
       "groups take at most %d stages", GEMMGEN_MAX_FREE_STAGES);
  rule(plan, !copies_words(spec), KEY_UNALIGNED, "groups take no 'unaligned: words'");
  rule(plan, setting(spec, KEY_GROUP) != AT_LAUNCH, KEY_GROUP, "groups take no 'group: auto'");
}

/* A second output is written by pieces, so no piece may be shared between tiles or slices. */
static void check_whole_pieces(Plan *plan) {
  const Spec *spec = &plan->spec;
  rule_multiple(plan, KEY_WARP, 'M', setting(spec, KEY_WARP), GEMMGEN_PIECE_ROWS,
                "the rows of a second output that a swapped kernel writes together");
  rule(plan, !setting(spec, KEY_MIN_ROWS), KEY_MIN_ROWS, "a second output takes no 'min_rows'");
  rule(plan, setting(spec, KEY_SPLIT_K) == 1, KEY_SPLIT_K,
       "with a second output, a swapped kernel needs 'split_k: 1'");
}

static bool check_swapped_fp8(Plan *plan) {
  const Spec *spec = &plan->spec;
  rule(plan, !copies_words(spec), KEY_UNALIGNED, "FP8 takes no 'unaligned: words'");
  rule(plan, spec->out_dtype != GEMMGEN_ANY, KEY_SWAP,
       "in FP8, a swapped kernel compiles its output type in, so it cannot be 'any'");
  return rule(plan, spec->settings[KEY_BLOCK].v[2] == GEMMGEN_LINE_BYTES, KEY_BLOCK,
              "in FP8, a swapped kernel takes only a block tile with a K of %d",
              GEMMGEN_LINE_BYTES);
}

bool check_swapped(Plan *plan) {
  const Spec *spec = &plan->spec;
  const bool takes_types =
      rule(plan, takes_swap(spec), KEY_SWAP,
           "'swap: true' takes an A in bf16 or f16, or FP8 by FP8 without groups; no 'compute'; no "
           "FP8 output; and scales only for FP8, or up to 'line' for quantised weights");
  rule(plan, setting(spec, KEY_SWIZZLE) == SWIZZLE_XOR128, KEY_SWIZZLE,
       "'swap: true' takes only xor128");
  rule(plan, setting(spec, KEY_EDGES) == EDGES_MASK, KEY_EDGES,
       "'swap: true' takes only 'edges: mask'; 'min_rows' and 'split_k: auto' do the strips' job");
  rule(plan,
       !copies_words(spec) || (!spec->epilogue.gated && setting(spec, KEY_CLUSTER) == 1 &&
                               spec->settings[KEY_CLUSTER].v[1] == 1),
       KEY_UNALIGNED, "'unaligned: words' takes no gate, and needs 'cluster: [1, 1]'");
  rule(plan,
       setting(spec, KEY_SWAP) != SWAP_AUTO || (can_reverse_swap(spec) && !copies_words(spec)),
       KEY_SWAP,
       "'swap: auto' needs A and B to run alike, as with {a: row, b: col} or {a: col, b: row}; and "
       "takes no gate, no groups, no FP8, no quantised weights, no second output and no "
       "'unaligned: words'");
  if (has_second_output(spec))
    check_whole_pieces(plan);
  if (spec->grouping)
    check_swapped_groups(plan);
  check_second_half(plan);
  bool sound = check_swapped_tiles(plan);
  if (takes_types && promotes(spec))
    sound &= check_swapped_fp8(plan);
  if (widens_weights(spec)) {
    const int bytes = bytes_along_k(spec, SIDE_B, spec->settings[KEY_BLOCK].v[2]);
    sound &= rule(plan, bytes == 32 || bytes == 64 || bytes == 128, KEY_BLOCK,
                  "a column of the block tile takes %d bytes of %s; a swizzle has 32, 64 or 128",
                  bytes, gemmgen_dtype_name(spec->b_dtype));
    rule(plan, !copies_words(spec), KEY_UNALIGNED, "quantised weights take no 'unaligned: words'");
  }
  return check_warpgroups(plan) && sound && takes_types;
}
