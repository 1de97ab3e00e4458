#include "gen/explain/report.h"
#include "gen/plan/banks.h"

enum { MOST_ROWS = 16, MOST_COLUMNS = 32 };

/* The thread that holds each sum of the block tile. */
static int *map_owners(Arena *arena, const Plan *plan) {
  int *owners = NEW_ARRAY(arena, int, pattern_size(&plan->owners));
  for (int i = pattern_size(&plan->owners) - 1; i >= 0; i--) {
    const Place place = pattern_at(&plan->owners, i);
    owners[place.row * plan->descriptor.block_n + place.column] = i / plan->sums;
  }
  return owners;
}

/* The largest step along a side at which the warp never changes within a step. */
static int warp_step(const int *owners, int length, int stride) {
  int step = length;
  for (int i = 1; i < length; i++)
    if (owners[(ptrdiff_t)i * stride] / 32 != owners[(ptrdiff_t)(i - 1) * stride] / 32)
      while (i % step || length % step)
        step--;
  return step;
}

static void draw_tiles(Text *out, const Plan *plan) {
  const int rows = plan->descriptor.block_m, columns = plan->descriptor.block_n;
  const int *owners = map_owners(out->arena, plan);
  const int down = warp_step(owners, rows, columns), across = warp_step(owners, columns, 1);
  text_printf(out, "The %d x %d block tile, by warp; a cell is %d x %d\n", rows, columns, down,
              across);
  for (int row = 0; row < rows; row += down) {
    for (int column = 0; column < columns; column += across)
      text_printf(out, " [%2d]", owners[row * columns + column] / 32);
    text_printf(out, "\n");
  }
  text_printf(out, "Its top left corner, by lane of warp 0; each thread holds %d sums\n",
              plan->sums);
  for (int row = 0; row < rows && row < MOST_ROWS; row++) {
    for (int column = 0; column < columns && column < MOST_COLUMNS; column++)
      text_printf(out, owners[row * columns + column] < 32 ? " %2d" : "  .",
                  owners[row * columns + column]);
    text_printf(out, "\n");
  }
}

static void draw_banks(Text *out, const Access *access) {
  const int together = lanes_served_together(access);
  text_printf(out, "  %s: %d bytes a lane, %d passes\n  ", access->what, access->bytes,
              bank_passes(access));
  for (int lane = 0; lane < 32; lane++)
    text_printf(out, "%s %2d", lane && lane % together == 0 ? " |" : "",
                lane_offset(access, lane) / 4 % 32);
  text_printf(out, "\n");
}

void draw_plan(Text *out, const Plan *plan) {
  draw_tiles(out, plan);
  if (plan->access_count)
    text_printf(out, "The first bank of lanes 0 to 31; those between bars are served together\n");
  for (int i = 0; i < plan->access_count; i++)
    draw_banks(out, &plan->accesses[i]);
}
