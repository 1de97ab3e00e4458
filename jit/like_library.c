#include "jit/like_library.h"

#include "gemmgen/geometry.h"
#include "gen/base/files.h"
#include "gen/plan/operands.h"

#include <string.h>

/* A kernel has a main loop for each height of its tile, and takes about a second to compile for
 * each 600 rows of these, counted for every 64 columns of a warpgroup. */
enum { MOST_ROWS_OF_LOOPS = 1100 };

/* Of the kernels for few rows, those that stream weights best take a whole SM. */
static bool is_among_the_fastest(const gemmgen_descriptor *kernel) {
  enum { FEW_ROWS = 16 };
  return gemmgen_is_swapped(kernel)
             ? gemmgen_method_of(kernel).loaders[1] == GEMMGEN_LOAD_BY_TMA
             : kernel->block_m <= FEW_ROWS && kernel->costs.blocks_per_sm == 1 &&
                   kernel->order == GEMMGEN_OTHER_ORDER &&
                   (!kernel->scales || gemmgen_widens_weights(kernel->a_dtype, kernel->b_dtype));
}

static bool is_a_model_for(const gemmgen_descriptor *kernel, const Spec *spec) {
  return takes_swap(spec) && kernel->dispatch && !gemmgen_grouping_of(kernel) &&
         is_among_the_fastest(kernel) && kernel->epilogue.from_call &&
         kernel->epilogue.gated == spec->epilogue.gated && kernel->a_dtype == spec->a_dtype &&
         kernel->b_dtype == spec->b_dtype && kernel->a_layout == spec->a_layout &&
         kernel->b_layout == spec->b_layout && kernel->scale_span <= spec->scale_span;
}

/* A tile that cannot take the steps is left out. */
static void add_named_by_tile(Spec *spec, ArchSet build_archs, Arena *arena, Plans *plans) {
  const int *block = spec->settings[KEY_BLOCK].v;
  spec->name = arena_printf(arena, "%.64s_%dx%dx%d%s", spec->name, block[0], block[1], block[2],
                            setting(spec, KEY_SCHEDULE) == SCHEDULE_PINGPONG ? "_pingpong" : "");
  add_plan(spec, build_archs, &(Diagnostics){.arena = arena}, plans);
}

/* The heights are divided among several kernels, which compile side by side. */
static void add_in_parts(const Spec *whole, ArchSet build_archs, Arena *arena, Plans *plans) {
  const int *block = whole->settings[KEY_BLOCK].v, least = setting(whole, KEY_MIN_ROWS),
            slabs = whole->settings[KEY_WARP].v[1] / GEMMGEN_SLAB;
  for (int tallest = block[0], next = tallest; tallest >= least; tallest = next) {
    for (int rows = 0; next >= least && (rows += next * slabs) <= MOST_ROWS_OF_LOOPS;)
      next -= GEMMGEN_GROUP_ROWS;
    Spec *part = NEW(arena, Spec);
    *part = *whole;
    part->settings[KEY_BLOCK].v[0] = part->settings[KEY_WARP].v[0] = tallest;
    part->settings[KEY_MIN_ROWS].v[0] = next + GEMMGEN_GROUP_ROWS;
    add_named_by_tile(part, build_archs, arena, plans);
  }
}

Plans plan_like_library(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Plans plans = {0};
  for (size_t i = 0; (build_archs & ARCH_SM_90A) && i < gemmgen_kernel_count(); i++) {
    const gemmgen_descriptor *kernel = gemmgen_kernel_descriptor(gemmgen_kernel_at(i));
    if (!is_a_model_for(kernel, spec))
      continue;
    const Specs models =
        read_specs(source_from_text(arena, kernel->name, kernel->spec), diagnostics);
    for (Spec *like = models.items; like < models.items + models.count; like++) {
      like->name = spec->name;
      like->out_dtype = spec->out_dtype;
      like->epilogue = spec->epilogue;
      if (is_swapped(like)) {
        like->settings[KEY_SWAP].v[0] = SWAP_TRUE; /* With steps, only that way is quick. */
        add_in_parts(like, build_archs, arena, &plans);
      } else {
        add_named_by_tile(like, build_archs, arena, &plans);
      }
    }
  }
  if (!plans.count) {
    Spec *derived = NEW(arena, Spec);
    *derived = with_free_shape(*spec);
    add_plan(derived, build_archs, diagnostics, &plans);
  }
  return plans;
}
