/* How A and B lie in the ring, and the boxes in which TMA puts them there. */
#include "gen/families/wgmma/wgmma.h"

/* An operand's tile lies in slabs whose rows are as long as the swizzle is wide. */
typedef struct Panel {
  const char *name, *label;
  bool k_major;
  int extent, warp_extent, halves, sharers, rank_mask, most_unrolled_boxes;
} Panel;

/* One instruction of a K tile: where it starts, and which 32 bytes of A's and B's rows it reads. */
typedef struct Step {
  int k, places[SIDES];
  const char *parts;
} Step;

typedef struct Steps {
  Step items[3 * GEMMGEN_MAX_BOX / 16];
  int count;
  Collection *records;
} Steps;

static void list_steps(const Spec *spec, int block_k, Steps *steps) {
  static const struct {
    int lows[SIDES];
    const char *name;
  } products[] = {{{1, 0}, "low by high"}, {{0, 1}, "high by low"}, {{0, 0}, "high by high"}};
  block_k = (int)gemmgen_min(block_k, GEMMGEN_MAX_BOX);
  for (int k = 0; !splits_operands(spec) && k < block_k; k += step_k_of(spec))
    steps->items[steps->count++] = (Step){k, {k / step_k_of(spec), k / step_k_of(spec)}, ""};
  for (int i = 0; splits_operands(spec) && i < COUNT_OF(products); i++)
    for (int k = 0; k < block_k; k += 16) {
      const int highs = k / GEMMGEN_SPLIT_RUN * 4 + k / 16 % 2;
      steps->items[steps->count++] =
          (Step){k,
                 {highs + 2 * products[i].lows[SIDE_A], highs + 2 * products[i].lows[SIDE_B]},
                 products[i].name};
    }
  for (int index = 0; index < steps->count; index++) {
    Collection *record = set_record(steps->records, NULL);
    SET(record, index);
    set_number(record, "k", steps->items[index].k);
    set_text(record, "parts", steps->items[index].parts);
  }
}

/* ptxas keeps each unrolled box's coordinates in registers of their own, and the producer has few.
 * So where a narrow swizzle makes many boxes, one record stands for a loop over them. */
static void list_boxes(Collection *boxes, Panel panel, int block_k, int slab_bytes, int per_slab) {
  const int half = panel.extent / panel.halves, length = panel.k_major ? block_k : half;
  const int slabs = (int)gemmgen_ceil_div(length, per_slab),
            looped = slabs * panel.halves > panel.most_unrolled_boxes ? slabs : 1;
  for (int up = 0; boxes && up < panel.halves; up++)
    for (int column = 0; column < length; column += looped * per_slab) {
      const int first_row = panel.k_major ? column / per_slab * panel.extent + up * half
                                          : (up * half + column) / per_slab * block_k;
      Collection *box = set_record(boxes, NULL);
      set_number(box, "offset", (int64_t)first_row * slab_bytes);
      SET(box, column);
      SET(box, up);
      SET(box, looped);
    }
}

/* Gives each of the `steps` along K the bytes at which it starts in this operand. */
static gemmgen_box plan_panel(Plan *plan, int side, Panel panel, Collection *operands,
                              const Steps *steps) {
  const int block_k = plan->descriptor.block_k, swizzle = setting(&plan->spec, KEY_SWIZZLE);
  const int element = plan->operands[side].bytes, slab_bytes = swizzle_bytes(swizzle),
            per_slab = slab_bytes / element;
  const int along_rows = panel.k_major ? block_k : panel.warp_extent / panel.halves;
  const int rows = panel.k_major ? panel.extent / panel.halves : block_k;
  const bool swizzled = slab_bytes > 16;
  rule(plan, along_rows % per_slab == 0, KEY_SWIZZLE,
       "a %d-byte swizzle cuts the rows of %s into slabs of %d values, which do not divide the %d "
       "along %s",
       slab_bytes, panel.label, per_slab, along_rows, panel.k_major ? "K" : "the warp tile");
  rule(plan, panel.sharers == 1 || rows % (8 * panel.sharers) == 0, KEY_CLUSTER,
       "%d blocks each fetch a part of %s's %d rows, so these must be a multiple of %d",
       panel.sharers, panel.label, rows, 8 * panel.sharers);

  Collection *record = set_record(plan->values, panel.name);
  set_value(operands, NULL, (Value){.kind = VALUE_RECORD, .collection = record});
  set_text(record, "name", panel.name);
  set_text(record, "label", panel.label);
  set_text(record, "major", panel.k_major ? "K_MAJOR" : "MN_MAJOR");
  set_number(record, "k_major", panel.k_major);
  set_number(record, "sharers", panel.sharers);
  set_number(record, "rank_mask", panel.rank_mask);
  set_number(record, "bytes", (int64_t)panel.extent * block_k * element);
  set_number(record, "box_rows", rows / panel.sharers);
  SET(record, slab_bytes);
  list_boxes(set_list(record, "boxes"), panel, block_k, slab_bytes, per_slab);

  /* Unswizzled, the leading offset always steps along K and the stride along M or N. Swizzled and
   * MN-major is the one case where they trade places. */
  const int slab = (panel.k_major ? panel.extent : block_k) * slab_bytes,
            eight_rows = 8 * slab_bytes;
  const bool stride_is_slab = !panel.k_major && !swizzled;
  set_number(record, "leading_bytes",
             stride_is_slab              ? eight_rows
             : panel.k_major && swizzled ? 16
                                         : slab);
  set_number(record, "stride_bytes", stride_is_slab ? slab : eight_rows);
  set_number(record, "bytes_per_index", panel.k_major ? slab_bytes : block_k * element);
  SET(record, slab);
  SET(record, per_slab);
  const int steps_per_slab = panel.k_major ? (int)gemmgen_max(1, slab_bytes / 32) : block_k;
  for (int i = 0; steps->records && i < steps->count; i++) {
    const int64_t place = steps->items[i].places[side];
    set_number((Collection *)steps->records->members[i].value.collection, panel.name,
               place / steps_per_slab * (swizzled ? slab : 2 * slab) +
                   place % steps_per_slab * (panel.k_major ? 32 : 16 * slab_bytes));
  }

  plan->accesses[plan->access_count++] =
      (Access){side == SIDE_A ? "wgmma's reads of A" : "wgmma's reads of B",
               shared_tile(rows, slab_bytes, swizzle),
               16,
               {{{rows, 1, 0}, {slab_bytes / 16, 0, 16}}}};
  return (gemmgen_box){per_slab, rows / panel.sharers, slab_bytes};
}

void plan_tma_ring(Plan *plan, int most_unrolled_boxes) {
  const Spec *spec = &plan->spec;
  gemmgen_descriptor *kernel = &plan->descriptor;
  const int warp_m = spec->settings[KEY_WARP].v[0], warp_n = spec->settings[KEY_WARP].v[1];
  for (int side = 0; side < SIDES; side++)
    plan->operands[side].loader = GEMMGEN_LOAD_BY_TMA;
  int row_of_cluster = 0;
  for (int i = 0; i < kernel->cluster_n && i * kernel->cluster_m < 16; i++)
    row_of_cluster |= 1 << i * kernel->cluster_m;
  Collection *operands = set_list(plan->values, "operands");
  Steps steps;
  steps.count = 0;
  steps.records = set_list(plan->values, "k_steps");
  if (steps.records)
    list_steps(spec, kernel->block_k, &steps);
  kernel->a_box =
      plan_panel(plan, SIDE_A,
                 (Panel){"a", "A", plan->operands[SIDE_A].k_major, kernel->block_m, warp_m, 1,
                         kernel->cluster_n, row_of_cluster, most_unrolled_boxes},
                 operands, &steps);
  kernel->b_box = plan_panel(plan, SIDE_B,
                             (Panel){"b", "B", plan->operands[SIDE_B].k_major, kernel->block_n,
                                     warp_n, halves(spec), kernel->cluster_m,
                                     (1 << kernel->cluster_m) - 1, most_unrolled_boxes},
                             operands, &steps);

  add_region(plan, kernel->stages * unpadded_stage_bytes(spec), 1024,
             "the ring: %d stages, each A (%d x %d) then B (%d x %d)", kernel->stages,
             kernel->block_m, kernel->block_k, kernel->block_n, kernel->block_k);
}
