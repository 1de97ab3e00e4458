#include "runtime/geometry_args.h"

int64_t gemmgen_tail_column(const gemmgen_descriptor *kernel, const gemmgen_workload *work,
                            const gemmgen_geometry *geometry) {
  if (!geometry->tail_tiles)
    return 0;
  const int64_t width = (int64_t)kernel->block_n * geometry->cluster_n;
  return (gemmgen_ceil_div(work->n, width) - geometry->tail_tiles) * width / gemmgen_halves(kernel);
}

static gemmgen_divisor divisor_of(int32_t value) {
  gemmgen_divisor divisor = {value, 1U << 31, 31};
  if (value > 1) {
    divisor.shift = 63U - (unsigned)__builtin_clz((unsigned)value - 1);
    divisor.multiplier = (unsigned)gemmgen_ceil_div((int64_t)1 << divisor.shift, value);
  }
  return divisor;
}

static void number_region(gemmgen_region_args *region, int32_t tiles_m, int32_t tiles_n,
                          int32_t group, int32_t batch, int32_t k_tiles, int32_t slices) {
  const int32_t height = (int32_t)gemmgen_min(group, tiles_m);
  region->k_share = k_tiles / slices;
  region->k_rest = k_tiles % slices;
  region->per_slice = divisor_of(tiles_m * tiles_n * batch);
  region->per_batch = divisor_of(tiles_m * tiles_n);
  region->per_band = divisor_of(height * tiles_n);
  region->band_height = divisor_of(height);
  region->last_band = (tiles_m - 1) / height;
  region->last_height = divisor_of(tiles_m - region->last_band * height);
}

/* An idle H100 gives its first pairs of blocks to the SMs that belong to no GPC's clusters. It then
 * deals clusters round its 8 GPCs, and round 7 once the small one is full. Any other order only
 * costs speed. */
static int gpc_of(int cluster, int size) {
  const int dealt = cluster - (size == 2 ? 4 : 0), to_all = 8 * (8 / size);
  return dealt < 0 ? 8 : dealt < to_all ? dealt % 8 : (dealt - to_all) % 7;
}

/* Gives each GPC a run of items. Blocks outside clusters fill one GPC after another anyway. */
static void deal_items(const gemmgen_geometry *geometry, gemmgen_geometry_args *args) {
  const int size = gemmgen_cluster_size(geometry);
  int next[10] = {0};
  args->dealt = geometry->placed && size > 1 && geometry->clusters <= GEMMGEN_MAX_DEALT;
  if (!args->dealt)
    return;
  for (int i = 0; i < geometry->clusters; i++)
    next[gpc_of(i, size) + 1]++;
  for (int gpc = 1; gpc < 9; gpc++)
    next[gpc] += next[gpc - 1];
  for (int i = 0; i < geometry->clusters; i++)
    args->first_items[i] = (unsigned char)next[gpc_of(i, size)]++;
}

static int32_t describe(const gemmgen_descriptor *kernel, const gemmgen_workload *work,
                        const gemmgen_geometry *geometry, gemmgen_geometry_args *args) {
  const gemmgen_items items = gemmgen_items_of(kernel, work, geometry);
  args->rows = geometry->tile_rows;
  args->stages = geometry->stages;
  args->stage_bytes = gemmgen_stage_bytes(kernel, geometry->tile_rows);
  args->clusters = geometry->clusters;
  args->items = items.whole + items.tail;
  deal_items(geometry, args);
  args->unswapped = geometry->unswapped;
  for (int side = 0; side < 2; side++) {
    const gemmgen_panel panel = gemmgen_panel_of(kernel, geometry, side);
    args->shares[side] = panel.share;
    args->read_once[side] = (side ? items.tiles_m : items.tiles_n) == 1;
    args->by_words[side] = gemmgen_is_copied_by_words(kernel, work, side);
    args->landing_bytes[side] = panel.landing_lines * gemmgen_line_bytes(kernel, side) /
                                (gemmgen_is_k_major(kernel, side) ? 1 : panel.slabs);
  }
  args->cluster_slices = gemmgen_cluster_slices(geometry);
  args->groups_per_slice = gemmgen_groups_per_slice(kernel, geometry);
  args->cluster_m = divisor_of(geometry->cluster_m);
  args->cluster_n = divisor_of(geometry->cluster_n);
  for (int i = 0; i < geometry->cluster_n; i++)
    args->row_of_cluster |= 1 << i * geometry->cluster_m;

  const int32_t k_tiles = gemmgen_parts((int32_t)work->k, kernel->block_k);
  args->tail.first_item = items.whole;
  args->tail.first_tile_n = items.tiles_n - geometry->tail_tiles;
  args->tail_column = (int)gemmgen_tail_column(kernel, work, geometry);
  if (items.whole)
    number_region(&args->whole, items.tiles_m, args->tail.first_tile_n, geometry->group,
                  (int32_t)work->batch, k_tiles, args->cluster_slices);
  if (items.tail)
    number_region(&args->tail, items.tiles_m, geometry->tail_tiles, geometry->group,
                  (int32_t)work->batch, k_tiles, geometry->split_k);

  const gemmgen_staging staging =
      gemmgen_staging_of(kernel, geometry, geometry->clusters == args->items);
  args->staging_offset = staging.offset;
  args->staging_bytes = staging.bytes;
  args->staging_wraps = staging.wraps;
  return staging.shared_bytes;
}

/* D transposed is the product of the transposes of B and A. Nothing moves in memory. */
static void transpose(gemmgen_args *args) {
  const gemmgen_operand a = args->a;
  const long long m = args->m;
  args->m = args->n;
  args->n = m;
  args->a = args->b;
  args->b = a;
  const gemmgen_operand unpacked_a = args->unpacked_a;
  args->unpacked_a = args->unpacked_b;
  args->unpacked_b = unpacked_a;
  args->unpacked_a.column_major ^= 1;
  args->unpacked_b.column_major ^= 1;
  args->a.column_major ^= 1;
  args->b.column_major ^= 1;
  args->d.column_major = 1;
  for (int i = 0; i < GEMMGEN_ARG_OPERANDS; i++)
    args->operands[i].column_major = 1;
  args->vector_step = -1;
  args->early_weights = 0;
}

/* The cost model judges the steps by their kinds. The types of D and a matrix input also count. */
static void plan_finish(const gemmgen_descriptor *kernel, const gemmgen_workload *seen,
                        bool unswapped, gemmgen_args *args) {
  gemmgen_geometry_args *plan = &args->geometry;
  const gemmgen_quick_inputs inputs = gemmgen_quick_inputs_of(&kernel->epilogue);
  plan->quick = gemmgen_finishes_quickly(kernel, seen, unswapped) &&
                (kernel->out_dtype != GEMMGEN_ANY || args->d.dtype == args->a.dtype) &&
                (args->a.bytes == 1 || !args->scales[0].lines.data) && !args->d_scale;
  for (int i = 0; i < inputs.matrix_count; i++)
    plan->quick &= gemmgen_is_read_like_a(args, inputs.matrix_slots[i]);
  for (const gemmgen_step_args *step = args->steps; step < args->steps + args->step_count; step++) {
    plan->quick_steps |= 1U << step->op;
    if (step->op == GEMMGEN_CLAMP) {
      plan->low = step->params[0];
      plan->high = step->params[1];
    }
  }
}

int32_t gemmgen_apply_geometry(const gemmgen_descriptor *kernel, const gemmgen_workload *work,
                               const gemmgen_geometry *geometry, gemmgen_args *args) {
  const gemmgen_workload seen = gemmgen_as_seen(work, geometry->unswapped);
  if (geometry->unswapped)
    transpose(args);
  plan_finish(kernel, &seen, geometry->unswapped, args);
  return describe(kernel, &seen, geometry, &args->geometry);
}
