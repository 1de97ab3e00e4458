/* Hopper: TMA fills a ring of stages, and warpgroups multiply straight from it. */
#include "gen/families/wgmma/wgmma.h"

#include "gemmgen/args.h"

/* A second set of sums, for a long K, has room beside so many and their part. */
enum { MOST_SUMS_WITH_TOTALS = 64 };

static void plan_wgmma(Plan *plan) {
  if (is_swapped(&plan->spec)) {
    plan_swapped(plan);
    return;
  }
  if (!check_wgmma(plan))
    return;
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int warp_m = spec->settings[KEY_WARP].v[0], warp_n = spec->settings[KEY_WARP].v[1];
  const int groups_m = kernel->block_m / warp_m, groups_n = kernel->block_n / warp_n;
  const bool pingpong = is_pingpong(spec), split = setting(spec, KEY_SPLIT_K) != 1;
  const int consumers = pingpong ? 2 : groups_m * groups_n, sums = warp_m / 64 * warp_n / 2;

  const int part = part_registers(spec), step_k = step_k_of(spec);
  const int for_scales = scale_registers(spec);
  const bool has_totals = splits_operands(spec) && sums <= MOST_SUMS_WITH_TOTALS && consumers <= 2;
  const int wanted = sums + part + for_scales + USUAL_SPARE_REGISTERS +
                     (int)gemmgen_max(has_totals ? sums : 0, split ? 8 : patch_registers(spec, 32));
  /* The 9 for the scales of one slab fit among the spare registers. */
  const int producer_registers =
      plan_registers(plan, consumers, sums + part + (for_scales ? for_scales - 9 : 0), wanted);
  plan_tma_ring(plan, producer_registers == FEWEST_PRODUCER_REGISTERS ? 2 : 4);
  plan_split_k(plan);
  if (split) {
    plan_shared_sums(plan, 1, 32);
    set_text(plan->values, "finish", "shared_sums");
    kernel->costs.finish_cycles = (int)(gemmgen_terms.wgmma_shared_finish_cycles +
                                        (double)kernel->block_m * kernel->block_n /
                                            gemmgen_terms.wgmma_shared_sums_per_cycle);
    kernel->costs.patches = 1 + sums / 4 / kernel->min_split;
  } else {
    plan_staging(plan, consumers, sums);
  }
  const int barriers_offset =
      add_region(plan, barrier_bytes(kernel->stages), BARRIER_BYTES, "mbarriers");
  plan_residency(plan, wanted, plan->registers ? 1 : 2);
  plan_launches(plan, split ? GEMMGEN_GRID_TILES : GEMMGEN_GRID_PERSISTENT);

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
  const int instructions =
      kernel->block_m / 64 * groups_n *
      (splits_operands(spec) ? 3 * kernel->block_k / 16 : kernel->block_k / step_k);
  const int cycles =
      (int)gemmgen_max(warp_n / 2, (64 + warp_n) / 4) + (int)gemmgen_terms.wgmma_issue_cycles;
  kernel->costs.k_tile_cycles = instructions * cycles;
  kernel->costs.chain_cycles =
      instructions / (groups_m * groups_n) * cycles + (int)gemmgen_terms.wgmma_loop_cycles;

  /* Each K tile is waited for, and only another warpgroup's product can hide the adding. */
  if (promotes(spec)) {
    const int wait = (int)gemmgen_terms.wgmma_promote_wait_cycles;
    kernel->costs.k_tile_cycles += groups_m * groups_n > 1 ? warp_m / 64 * wait : 2 * sums + wait;
    kernel->costs.chain_cycles += (int)gemmgen_terms.wgmma_promote_chain_cycles;
  }
  const int read_bytes = instructions * (64 + warp_n) * 32;
  /* FP8 takes half the time for its bytes, so shared memory's bandwidth may set the pace. */
  if (multiplies(spec, GEMMGEN_FP8)) {
    const int scaled_parts = (spec->scales == GEMMGEN_PER_BLOCK) * (warp_m / 64) *
                             (warp_n / (int)gemmgen_max(1, part_n_of(spec)));
    kernel->costs.k_tile_cycles =
        (int)(gemmgen_terms.wgmma_fp8_cycles_share *
                  fmax(kernel->costs.k_tile_cycles,
                       (read_bytes + unpadded_stage_bytes(spec)) / 128.0) +
              gemmgen_terms.wgmma_fp8_scale_cycles * scaled_parts);
    kernel->costs.finish_cycles =
        (int)(gemmgen_terms.wgmma_fp8_finish_share * kernel->costs.finish_cycles);
  }
  kernel->method.unit = GEMMGEN_UNIT_WGMMA;
  plan->work = (TileWork){
      4 * instructions + 50 * 4 * groups_m * groups_n,
      read_bytes / 128,
      read_bytes,
      {sector_use(kernel->a_box.swizzle_bytes), sector_use(kernel->b_box.swizzle_bytes)}};

  set_text(plan->values, "producer", "tma");
  set_text(plan->values, "turns", pingpong ? "pingpong" : "cooperative");
  set_text(plan->values, "product", promotes(spec) ? "promoted" : "chained");
  SET(plan->values, has_totals);
  SET(plan->values, warp_m);
  SET(plan->values, warp_n);
  set_number(plan->values, "part_n", part_n_of(spec));
  set_number(plan->values, "run_n", run_n_of(spec));
  SET(plan->values, consumers);
  SET(plan->values, barriers_offset);
  set_number(plan->values, "tile_warps", 4L * groups_m * groups_n);
  set_number(plan->values, "multicast", kernel->cluster_m * kernel->cluster_n > 1);
}

const Family wgmma_family = {
    .name = "wgmma",
    .template_name = "wgmma/kernel.cu.in",
    .keys = 1U << KEY_SCHEDULE | 1U << KEY_BLOCK | 1U << KEY_WARP | 1U << KEY_CLUSTER |
            1U << KEY_SPLIT_K | 1U << KEY_REDUCE | 1U << KEY_SWIZZLE | 1U << KEY_STAGES |
            1U << KEY_EDGES | 1U << KEY_SWAP | 1U << KEY_MIN_ROWS | 1U << KEY_UNALIGNED |
            1U << KEY_GROUP,
    .archs = ARCH_SM_90A,
    .computes = 1U << GEMMGEN_IN_TF32 | 1U << GEMMGEN_GUARDED_F16 | 1U << GEMMGEN_GUARDED_BF16 |
                1U << GEMMGEN_FAST_FP8 | 1U << GEMMGEN_SPLIT_F16,
    .computes_along_k = 1U << GEMMGEN_IN_TF32 | 1U << GEMMGEN_SPLIT_F16,
    .computes_if_named = 1U << GEMMGEN_IN_TF32,
    .takes_scales = true,
    .takes_quantised = true,
    .takes_groups = true,
    .quantises_output = true,
    .options = wgmma_options,
    .plan = plan_wgmma,
};
