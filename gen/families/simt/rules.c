/* What a simt spec must keep to. */
#include "gen/families/simt/simt.h"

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
  const int warps =
      block[0] / warp[0] * (block[1] / warp[1]) + setting(spec, KEY_LOADERS) - LOADERS_NONE;
  sound &= rule(plan, warps <= 32, KEY_WARP,
                "%dx%d warp tiles in a %dx%d block make %d warps; the limit is 32", warp[0],
                warp[1], block[0], block[1], warps);
  if (spec->epilogue.gated)
    sound &= rule_multiple(plan, KEY_THREAD, 'N', thread[1], 2, "the two halves of a gate");
  return sound &&
         rule(plan, setting(spec, KEY_MAPPING) != MAPPING_ZIGZAG || lanes_m % 2 == 0, KEY_MAPPING,
              "'mapping: zigzag' pairs lanes along M, but a %dx%d warp tile has one there", warp[0],
              warp[1]);
}

/* Each key that speaks of shared memory has one value that asks nothing of it. */
static bool check_unstaged(Plan *plan) {
  static const struct {
    Key key;
    int value;
  } neutral[] = {{KEY_COPY, COPY_REGISTERS},
                 {KEY_VECTORS, VECTORS_NONE},
                 {KEY_LOADERS, LOADERS_NONE},
                 {KEY_SWIZZLE, SWIZZLE_NONE},
                 {KEY_STAGES, 1},
                 {KEY_FRAGMENTS, 1}};
  bool sound = true;
  for (int i = 0; i < COUNT_OF(neutral); i++) {
    const KeyInfo *key = &keys[neutral[i].key];
    sound &= rule(plan, setting(&plan->spec, neutral[i].key) == neutral[i].value, neutral[i].key,
                  "with 'staging: none' nothing goes through shared memory, so '%s' can only be %s",
                  key->name, key->words ? key->words[neutral[i].value - 1] : "1");
  }
  return sound;
}

static bool check_staged(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *block = spec->settings[KEY_BLOCK].v;
  const int copy = setting(spec, KEY_COPY), vectors = setting(spec, KEY_VECTORS),
            swizzle = setting(spec, KEY_SWIZZLE);
  rule(plan, !spec->scales, KEY_STAGING, "simt takes FP8 and scales only with 'staging: none'");
  rule(plan, !is_packed(spec->b_dtype), KEY_STAGING,
       "simt takes packed weights only with 'staging: none'");
  rule(plan, !spec->grouping, KEY_STAGING, "simt takes groups only with 'staging: none'");
  bool sound =
      copy == COPY_CONVERT
          ? rule(plan, vectors == VECTORS_SHARED, KEY_VECTORS,
                 "'copy: convert' loads single elements and transposes A, so it needs 'vectors: "
                 "shared'")
          : rule(plan, is_plain_f32(spec), KEY_COPY,
                 "'copy: %s' needs A and B in f32, with their layouts compiled in; use 'copy: "
                 "convert'",
                 keys[KEY_COPY].words[copy - 1]);
  if (sound && vectors == VECTORS_ALL) {
    const char *const reason = "the elements of a 128-bit access";
    sound &= rule_multiple(plan, KEY_BLOCK, 'M', block[0], 4, reason);
    sound &= rule_multiple(plan, KEY_BLOCK, 'N', block[1], spec->epilogue.gated ? 8 : 4, reason);
    sound &= rule_multiple(plan, KEY_BLOCK, 'K', block[2], 4, reason);
  }
  const int row_sides[] = {vectors == VECTORS_NONE ? 2 : 0, 1};
  for (int i = 0; i < 2; i++)
    rule(plan, swizzle_fits(block[row_sides[i]] * 4, swizzle), KEY_SWIZZLE,
         "a %d-byte swizzle does not divide a shared row of %d bytes (block %c is %d)",
         swizzle_bytes(swizzle), block[row_sides[i]] * 4, "MNK"[row_sides[i]], block[row_sides[i]]);
  return sound;
}

static void check_unrolling(Plan *plan) {
  const Spec *spec = &plan->spec;
  const int *thread = spec->settings[KEY_THREAD].v;
  const int block_k = spec->settings[KEY_BLOCK].v[2], unroll = setting(spec, KEY_UNROLL),
            fmas = unroll * thread[0] * thread[1];
  rule(plan, block_k % unroll == 0, KEY_UNROLL,
       "an 'unroll' of %d does not divide the block tile's K of %d", unroll, block_k);
  rule(plan, fmas <= MAX_UNROLLED_FMAS, KEY_UNROLL,
       "a K of %d with a %dx%d thread tile unrolls to %d FMAs; the limit is %d, so set a smaller "
       "'unroll'",
       unroll, thread[0], thread[1], fmas, MAX_UNROLLED_FMAS);
  rule(plan, setting(spec, KEY_FRAGMENTS) == 1 || unroll % 2 == 0, KEY_FRAGMENTS,
       "two sets of fragments take turns, so they need an even 'unroll', not %d", unroll);
}

static void check_slices(Plan *plan) {
  const Spec *spec = &plan->spec;
  rule(plan,
       splits_k(spec) || !setting(spec, KEY_REDUCE) || setting(spec, KEY_REDUCE) == REDUCE_AUTO,
       KEY_REDUCE, "'reduce' says where slices of K meet, but split_k is 1");
  rule(plan,
       !splits_k(spec) ||
           (setting(spec, KEY_COPY) == COPY_ASYNC && setting(spec, KEY_LOADERS) == LOADERS_NONE),
       KEY_SPLIT_K, "simt splits K only with 'copy: async' and 'loaders: 0'");
  if (splits_k(spec))
    rule_multiple(plan, KEY_BLOCK, 'N', spec->settings[KEY_BLOCK].v[1],
                  spec->epilogue.gated ? 8 : 4, "the sums that slices add up together");
}

bool check_simt(Plan *plan) {
  const bool tiles_sound = check_tiles(plan);
  check_unrolling(plan);
  check_slices(plan);
  return (setting(&plan->spec, KEY_STAGING) == STAGING_NONE ? check_unstaged(plan)
                                                            : check_staged(plan)) &&
         tiles_sound;
}
