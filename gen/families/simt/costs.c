/* What a simt kernel asks of the memories and of the schedulers for each K tile. */
#include "gemmgen/cost.h"
#include "gen/families/simt/simt.h"
#include "gen/plan/banks.h"

#include <math.h>

enum { LOOP_INSTRUCTIONS = 30 };

static Access converted_stores(const char *what, SharedTile tile, bool k_major) {
  const Digit along_k = {tile.rows, 1, 0}, across = {tile.row_bytes / 4, 0, 4};
  return (Access){what, tile, 4, {{k_major ? along_k : across, k_major ? across : along_k}}};
}

static Access fragment_loads(const Plan *plan, const Simt *simt, bool of_a) {
  const Side *side = of_a ? &simt->m : &simt->n;
  const int warp_step = side->lanes * side->strips * side->strip;
  Access access = {
      of_a ? "A loads" : "B loads", of_a ? simt->a : simt->b, 4 * side->strip, {{{0}}}};
  Digit *digits = access.pattern.digits;
  for (int i = 0; i < COUNT_OF(simt->lanes); i++)
    digits[i] = (Digit){simt->lanes[i].count, 0,
                        4 * (of_a ? simt->lanes[i].row_step : simt->lanes[i].column_step)};
  digits[3] = (Digit){side->strips, 0, 4 * side->strip_step};
  digits[4] = (Digit){side->warps * (of_a ? 1 : simt->halves), 0, 4 * warp_step};
  digits[5] = (Digit){plan->descriptor.block_k, 1, 0};
  if (simt->a_by_k)
    return access;
  for (int i = 0; of_a && i <= 5; i++)
    digits[i] = (Digit){digits[i].count, digits[i].column_step / 4, digits[i].row_step * 4};
  /* Even with 'vectors: none', ptxas merges a thread's adjacent words: along k in A, along N in B.
   */
  Digit *adjacent = &digits[of_a ? 5 : 3];
  const int run = of_a ? setting(&plan->spec, KEY_UNROLL) : simt->interleaved ? 1 : side->strips;
  const int merged = widest_vector(run);
  *adjacent = (Digit){adjacent->count / merged, 0, adjacent->column_step * merged};
  access.bytes *= merged;
  return access;
}

/* L1 takes a cycle for each 128-byte line that a warp's load touches. */
static int weigh_direct_loads(Plan *plan, const Side *side, int operand, bool k_major, int dtype) {
  const int bytes = gemmgen_dtype_bytes(dtype), apart = k_major ? 128 : side->lane_step * bytes;
  const int span = (side->lanes - 1) * (int)gemmgen_min(apart, 128) + bytes;
  const int sectors = (int)gemmgen_min(side->lanes, gemmgen_ceil_div(span, 32));
  /* A word that the whole warp shares is as well served as it can be. */
  plan->work.sector_use[operand] = side->lanes == 1 ? 1 : side->lanes * bytes / (32.0 * sectors);
  return (int)gemmgen_ceil_div(span, 128);
}

static void weigh_unstaged(Plan *plan, const Simt *simt) {
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int rows = simt->m.strips, columns = simt->n.strips * simt->halves,
            steps = kernel->block_k * plan->threads / 32;
  plan->work.instructions =
      steps * (simt->sums + 2 * (rows + columns)) + 3 * steps / setting(spec, KEY_UNROLL);
  plan->work.memory_cycles =
      steps * (rows * weigh_direct_loads(plan, &simt->m, 0, spec->a_layout != GEMMGEN_COL_MAJOR,
                                         spec->a_dtype) +
               columns * weigh_direct_loads(plan, &simt->n, 1, spec->b_layout != GEMMGEN_ROW_MAJOR,
                                            spec->b_dtype));
  plan->work.bytes_read = (int64_t)steps * 32 * 4 * (rows + columns);
  kernel->costs.chain_cycles =
      kernel->block_k *
      (simt->sums + (int)gemmgen_terms.simt_direct_load_cycles / setting(spec, KEY_UNROLL));
}

static int run_bytes(const PanelCopy *panel) { return panel->across * panel->width * 4; }

/* What it takes of the shared-memory pipe to bring in one operand's tile, by the counters. */
static int copy_cycles(const Simt *simt, int copy, const PanelCopy *panel, const Access *stores,
                       int bytes) {
  const int instructions = bytes / (32 * stores->bytes), passes = bank_passes(stores);
  if (copy == COPY_ASYNC)
    return instructions *
           (panel->transposes ? passes + 4 : (int)gemmgen_max(1, passes / panel->width));
  const bool in_part_lines =
      copy == COPY_REGISTERS && (run_bytes(&simt->a_copy) < 128 || run_bytes(&simt->b_copy) < 128);
  return instructions * passes + (1 + in_part_lines) * bytes / 128;
}

static void weigh_staged(Plan *plan, const Simt *simt) {
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int copy = setting(spec, KEY_COPY), warps = simt->m.warps * simt->n.warps;
  Access *accesses = plan->accesses;
  accesses[0] = copy == COPY_CONVERT ? converted_stores("A stores", simt->a, simt->a_copy.k_major)
                                     : copy_access("A stores", simt->a_copy, simt->a);
  accesses[1] = copy == COPY_CONVERT ? converted_stores("B stores", simt->b, simt->b_copy.k_major)
                                     : copy_access("B stores", simt->b_copy, simt->b);
  accesses[2] = fragment_loads(plan, simt, true);
  accesses[3] = fragment_loads(plan, simt, false);
  plan->access_count = 4;

  const int *thread = spec->settings[KEY_THREAD].v;
  const int loads[] = {4 * kernel->block_k * thread[0] / accesses[2].bytes,
                       4 * kernel->block_k * thread[1] / accesses[3].bytes};
  int copy_instructions = 0;
  for (int i = 0; i < 2; i++) {
    const PanelCopy *panel = i ? &simt->b_copy : &simt->a_copy;
    const int bytes = 4 * kernel->block_k * (i ? kernel->block_n : kernel->block_m);
    plan->work.memory_cycles += copy_cycles(simt, copy, panel, &accesses[i], bytes) +
                                warps * loads[i] * bank_passes(&accesses[2 + i]);
    plan->work.bytes_read += (int64_t)warps * loads[i] * 32 * accesses[2 + i].bytes;
    plan->work.sector_use[i] = sector_use(run_bytes(panel));
    copy_instructions +=
        panel->rounds * (copy == COPY_ASYNC ? 4 : 5 + (panel->transposes ? panel->width : 1));
  }
  const int product = kernel->block_k * simt->sums + loads[0] + loads[1] +
                      4 * (kernel->block_k / setting(spec, KEY_UNROLL) - 1);
  plan->work.instructions = warps * (product + LOOP_INSTRUCTIONS / 2) +
                            simt->copy_threads / 32 * (copy_instructions + LOOP_INSTRUCTIONS / 2);
  /* With one set of fragments each step waits for its loads, and with one stage for its tile. */
  kernel->costs.chain_cycles = product +
                               (setting(spec, KEY_FRAGMENTS) == 1) *
                                   (int)gemmgen_terms.simt_strip_wait_cycles * kernel->block_k +
                               (kernel->stages == 1 ? (int)gemmgen_terms.simt_one_stage_cycles
                                                    : (int)gemmgen_terms.simt_loop_cycles);
}

/* Converting copies work each address out afresh, so these counts were fitted and not derived. */
static void weigh_converting(Plan *plan, const Simt *simt) {
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int per_element = spec->a_dtype == GEMMGEN_ANY || spec->a_layout == GEMMGEN_ANY ? 20 : 8;
  const int instructions =
      kernel->block_k * (simt->sums + 3 * (simt->m.strips + simt->n.strips * simt->halves)) +
      per_element * (simt->a_copy.rounds + simt->b_copy.rounds) + LOOP_INSTRUCTIONS;
  plan->work.instructions = instructions * plan->threads / 32;
  kernel->costs.chain_cycles = instructions + (int)gemmgen_terms.simt_converting_cycles;
}

void weigh_simt(Plan *plan, const Simt *simt) {
  gemmgen_costs *costs = &plan->descriptor.costs;
  if (simt->staged)
    weigh_staged(plan, simt);
  else
    weigh_unstaged(plan, simt);
  costs->copies_singly = simt->a_copy.width > 1 || simt->b_copy.width > 1;
  costs->patches = simt->m.strip * simt->m.strips;
  costs->finish_cycles = (int)gemmgen_terms.simt_finish_sum_cycles * simt->sums;
  if (setting(&plan->spec, KEY_COPY) == COPY_CONVERT) {
    weigh_converting(plan, simt);
    costs->k_tile_cycles = plan->work.instructions / SCHEDULERS;
    return;
  }
  /* A lone block stalls as a whole at each barrier; with one stage, for a whole load. */
  const int stall = !simt->staged                 ? 0
                    : plan->descriptor.stages > 1 ? (int)gemmgen_terms.simt_barrier_cycles *
                                                        (3 - setting(&plan->spec, KEY_FRAGMENTS))
                                                  : (int)gemmgen_terms.simt_one_stage_stall_cycles;
  const double limits[] = {(double)plan->work.instructions / SCHEDULERS, plan->work.memory_cycles};
  costs->k_tile_cycles = (int)ceil(gemmgen_soft_maximum(limits, COUNT_OF(limits))) +
                         stall / (costs->blocks_per_sm * costs->blocks_per_sm);
}
