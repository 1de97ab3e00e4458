#include "lab/search/proposals.h"

#include "gen/plan/operands.h"
#include "gen/search.h"

#include <stdlib.h>
#include <string.h>

/* Swapped tiles that use a warpgroup's registers well. Each takes every height up to its own. */
static const struct {
  int block[3], warp_n, min_rows, schedule;
} swapped_tiles[] = {{{64, 64, 256}, 64, 8, SCHEDULE_COOPERATIVE},
                     {{128, 64, 128}, 64, 8, SCHEDULE_COOPERATIVE},
                     {{256, 64, 64}, 64, 8, SCHEDULE_COOPERATIVE},
                     {{128, 128, 128}, 64, 8, SCHEDULE_COOPERATIVE},
                     {{256, 128, 64}, 64, 8, SCHEDULE_COOPERATIVE},
                     {{128, 128, 128}, 128, 8, SCHEDULE_COOPERATIVE},
                     {{160, 128, 64}, 128, 8, SCHEDULE_COOPERATIVE},
                     {{192, 192, 64}, 64, 8, SCHEDULE_COOPERATIVE},
                     {{192, 256, 64}, 128, 8, SCHEDULE_COOPERATIVE},
                     {{128, 320, 64}, 64, 64, SCHEDULE_COOPERATIVE},
                     {{128, 384, 64}, 192, 64, SCHEDULE_COOPERATIVE},
                     {{256, 64, 64}, 64, 64, SCHEDULE_PINGPONG},
                     {{208, 128, 64}, 128, 48, SCHEDULE_PINGPONG},
                     {{160, 128, 64}, 128, 48, SCHEDULE_PINGPONG},
                     {{128, 192, 64}, 192, 48, SCHEDULE_PINGPONG}};

enum { MOST_BESIDE_SWAPPED = 10, MOST_ALONE = 24 };

typedef struct Proposal {
  Spec spec;
  double us;
} Proposal;

typedef struct Proposals {
  Arena *arena;
  const gemmgen_gpu *gpu;
  const gemmgen_workload *work;
  double ceiling_us;
  Proposal *items;
  int count;
  bool passes_over_swapped;
} Proposals;

static void weigh(const Plan *plan, void *context) {
  Proposals *all = context;
  const double us =
      plan->broken_rules || (all->passes_over_swapped && gemmgen_is_swapped(&plan->descriptor))
          ? INFINITY
          : gemmgen_best_split(&plan->descriptor, all->gpu, all->work,
                               GEMMGEN_REDUCE_IN_CLUSTER | GEMMGEN_REDUCE_BY_LAUNCH, INT32_MAX)
                .predicted_us;
  if (!(us < all->ceiling_us))
    return;
  /* The model tells apart little but the tile and the cluster, so each of those has one place. */
  Proposal *same = all->items;
  while (same < all->items + all->count &&
         (same->spec.family != plan->spec.family ||
          memcmp(same->spec.settings, plan->spec.settings, KEY_SPLIT_K * sizeof(Setting)) != 0))
    same++;
  if (same == all->items + all->count)
    PUSH(all->arena, all->items, all->count) = (Proposal){plan->spec, us};
  else if (us < same->us)
    *same = (Proposal){plan->spec, us};
}

static int by_time(const void *a, const void *b) {
  const double x = ((const Proposal *)a)->us, y = ((const Proposal *)b)->us;
  return (x > y) - (x < y);
}

static void keep_best(Proposals *all, int most) {
  if (all->count)
    qsort(all->items, (size_t)all->count, sizeof *all->items, by_time);
  all->count = (int)gemmgen_min(all->count, most);
}

static bool leaves_all_open(const Spec *spec) {
  static const Setting unset[KEY_COUNT];
  return !spec->family && memcmp(spec->settings, unset, sizeof unset) == 0;
}

static void weigh_swapped_tiles(const Spec *given, Proposals *all) {
  for (int i = 0; i < COUNT_OF(swapped_tiles); i++) {
    const int *block = swapped_tiles[i].block;
    Spec spec = with_free_shape(*given);
    const bool may_turn = !spec.epilogue.step_count && a_is_k_major(&spec) == b_is_k_major(&spec);
    spec.settings[KEY_SWAP].v[0] = may_turn ? SWAP_AUTO : SWAP_TRUE;
    spec.settings[KEY_SCHEDULE].v[0] = swapped_tiles[i].schedule;
    spec.settings[KEY_BLOCK] = (Setting){{block[0], block[1], block[2]}};
    spec.settings[KEY_WARP] = (Setting){{block[0], swapped_tiles[i].warp_n}};
    spec.settings[KEY_MIN_ROWS].v[0] = swapped_tiles[i].min_rows;
    search_plans(&spec,
                 &(Search){arch_for_capability(all->gpu->arch), BREADTH_FIRST, NULL, weigh, all});
  }
}

Plans propose_kernels(Arena *arena, const Spec *spec, const gemmgen_gpu *gpu,
                      const gemmgen_workload *work, double ceiling_us, bool thorough) {
  const ArchSet its_arch = arch_for_capability(gpu->arch);
  const bool open = leaves_all_open(spec), swaps = open && takes_swap(spec) && gpu->arch == 90;
  Proposals all = {arena, gpu, work, open ? ceiling_us : INFINITY, NULL, 0, false};
  if (thorough || !open) {
    all.passes_over_swapped = swaps;
    search_plans(spec,
                 &(Search){its_arch, swaps ? BREADTH_LIKELY : BREADTH_TUNING, NULL, weigh, &all});
    all.passes_over_swapped = false;
    keep_best(&all, swaps ? MOST_BESIDE_SWAPPED : MOST_ALONE);
  }
  if (swaps)
    weigh_swapped_tiles(spec, &all);
  keep_best(&all, all.count);
  Plans plans = {0};
  for (Proposal *proposal = all.items; proposal < all.items + all.count; proposal++) {
    const int *block = proposal->spec.settings[KEY_BLOCK].v;
    proposal->spec = with_free_shape(proposal->spec);
    proposal->spec.name = arena_printf(
        arena, "tuned_%s_%dx%dx%d%s", family_name(proposal->spec.family), block[0], block[1],
        block[2], setting(&proposal->spec, KEY_SCHEDULE) == SCHEDULE_PINGPONG ? "_pingpong" : "");
    Plan plan;
    if (plan_spec(&proposal->spec, its_arch, &(Diagnostics){.arena = arena}, &plan))
      PUSH(arena, plans.items, plans.count) = plan;
  }
  return plans;
}
