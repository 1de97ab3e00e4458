/* The way of an unsplit tile from the sums to D: by patches, into pieces that TMA stores. */
#include "gen/families/wgmma/wgmma.h"

/* Whether output waits in half as many registers as the sums take, to leave during the next tile's
 * product. Pingpong hides its epilogue already, and small tiles are mostly alone in their block. */
static bool can_hold_output(const Spec *spec, int sums, int budget) {
  /* Beside held FP32 output, ptxas spills with some compiled-in steps and narrow swizzles. */
  if (spec->out_dtype == GEMMGEN_F32 &&
      (spec->epilogue.step_count || setting(spec, KEY_SWIZZLE) != SWIZZLE_XOR128))
    return false;
  return !is_pingpong(spec) && sums >= 96 && !spec->grouping && !spec->epilogue.gated &&
         !is_guarded(spec) && may_run_in_place(&spec->epilogue) && !has_expr(&spec->epilogue) &&
         !is_fp8(spec->out_dtype) && !multiplies(spec, GEMMGEN_INTEGER) &&
         sums * 3 / 2 + part_registers(spec) + FEWEST_SPARE_REGISTERS <= budget;
}

/* The output's buffers get what the ring leaves: the more of a tile they hold, the less it waits.
 */
void plan_staging(Plan *plan, int consumers, int sums) {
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
  const bool stores_matrices = out_bytes == 2 && patch_n >= 16;
  plan->accesses[plan->access_count++] =
      stores_matrices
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
  plan->descriptor.costs.finish_cycles =
      (int)(is_pingpong(spec) ? gemmgen_terms.wgmma_pingpong_finish_cycles
            : packs_output    ? gemmgen_terms.wgmma_held_finish_cycles
                              : gemmgen_terms.wgmma_staged_finish_cycles +
                                 floor(tile_bytes / gemmgen_terms.wgmma_staged_bytes_per_cycle) +
                                 floor(unbuffered / gemmgen_terms.wgmma_waiting_bytes_per_cycle));
  plan->descriptor.costs.patches = warp[0] / 64 * out_warp_n / patch_n;
  plan->descriptor.summed_rows = 16;
  plan->descriptor.summed_columns = patch_n;
  plan->descriptor.costs.hides_steps = is_pingpong(spec);
  set_number(plan->values, "keeps_vector",
             (spec->epilogue.from_call || count_inputs(&spec->epilogue, GEMMGEN_PER_COLUMN)) &&
                 !spec->epilogue.gated);
  set_text(plan->values, "finish",
           holds_output                        ? "held"
           : quantises_output(&spec->epilogue) ? "quantised"
                                               : "staged");
  set_number(plan->values, "first_held", pieces - held);
  SET(plan->values, packs_output);
  SET(plan->values, stores_matrices);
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
