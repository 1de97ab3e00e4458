/* How the registers of an SM are shared between the producer and the consumers. */
#include "gen/families/wgmma/wgmma.h"

/* A lone producer warp is enough, unless the consumers need the registers of a whole warpgroup, or
 * its threads copy. */
int plan_registers(Plan *plan, int consumers, int sums, int wanted) {
  int producer_registers = 0, consumer_registers = 0;
  plan->threads = consumers * 128 + (has_copying_producer(&plan->spec) ? 128 : 32);
  int budget = register_budget(plan->threads, 1);
  if (wanted > budget && consumers > 1) {
    plan->threads = (consumers + 1) * 128;
    /* setmaxnreg blocks for ever if the warpgroups ask for more than they started with. */
    const int pool = register_budget(plan->threads, 1) * (consumers + 1);
    budget = (pool - USUAL_PRODUCER_REGISTERS) / consumers / 8 * 8;
    if (wanted > budget && !has_copying_producer(&plan->spec))
      budget = (pool - FEWEST_PRODUCER_REGISTERS) / consumers / 8 * 8;
    plan->registers = consumer_registers = budget;
    producer_registers = (int)gemmgen_min(56, (pool - consumers * budget) / 8 * 8L);
  }
  rule(plan, sums + FEWEST_SPARE_REGISTERS <= budget, KEY_WARP,
       "a thread holds %d sums and needs %d registers more, but with %d consumer warpgroups it can "
       "have %d",
       sums, FEWEST_SPARE_REGISTERS, consumers, budget);
  /* ptxas checks a single instruction against the registers at entry. */
  const int widest = plan->spec.settings[KEY_WARP].v[!is_swapped(&plan->spec)] / 2 + 26;
  rule(plan, widest <= register_budget(plan->threads, 1) || sums + FEWEST_SPARE_REGISTERS > budget,
       KEY_WARP,
       "one wgmma of this width needs %d registers, but a block of %d threads starts with %d each",
       widest, plan->threads, register_budget(plan->threads, 1));
  SET(plan->values, producer_registers);
  SET(plan->values, consumer_registers);
  return producer_registers;
}
