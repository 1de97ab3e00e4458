#include "runtime/launch.h"

#include "runtime/error.h"
#include "runtime/geometry_args.h"
#include "runtime/outputs.h"
#include "runtime/roles.h"

typedef struct Fetching {
  bool exactly, rounds_to_tf32;
} Fetching;

static gemmgen_status encode_map(const char *name, const gemmgen_operand *operand, Extents extents,
                                 int64_t batch, gemmgen_box box, Fetching fetching,
                                 gemmgen_tensor_map *map) {
  if (!box.columns || !operand->data || !operand->aligned)
    return GEMMGEN_OK;
  const gemmgen_map_request request = {
      .data = operand->data,
      .element_bytes = operand->bytes,
      .columns = extents.columns,
      .rows = extents.rows,
      .batch = operand->batch_stride ? batch : 1,
      .row_bytes = operand->ld * operand->bytes,
      .batch_bytes = (operand->batch_stride ? operand->batch_stride : operand->ld) * operand->bytes,
      .box = box,
      .fetches_exactly = fetching.exactly,
      .rounds_to_tf32 = fetching.rounds_to_tf32};
  const char *problem = gemmgen_current_driver()->encode_map(&request, map);
  return problem ? FAIL(GEMMGEN_CUDA_ERROR, "cannot make the tensor map of %s: %s", name, problem)
                 : GEMMGEN_OK;
}

/* Makes the map of A or B for whole tiles, and for the last one, as far as the kernel needs them.
 */
static gemmgen_status encode_operand(const gemmgen_descriptor *kernel, int side,
                                     gemmgen_args *args) {
  const bool swapped = gemmgen_is_swapped(kernel);
  const gemmgen_operand *operand = side ? &args->b : &args->a;
  const char *name = side ? "b" : "a";
  const int64_t lines = side ? args->n : args->m, halves = side ? gemmgen_halves(kernel) : 1,
                tile = side      ? kernel->block_n
                       : swapped ? args->geometry.rows
                                 : kernel->block_m,
                left_over = lines % tile / halves;
  const int64_t depth = gemmgen_compute_lookup(kernel->compute)->splits
                            ? gemmgen_round_up(args->k, GEMMGEN_SPLIT_RUN)
                            : gemmgen_stored_length(operand->dtype, args->k);
  const Extents extents = stored_extents(lines, depth, !gemmgen_is_k_major(kernel, side));
  const bool has_edge =
      left_over && left_over <= GEMMGEN_MAX_BOX &&
      (side || !gemmgen_groups_rows(gemmgen_grouping_of(kernel))) &&
      (swapped ? gemmgen_is_k_major(kernel, side) : !side && gemmgen_has_edge_box(kernel));
  gemmgen_box box = side ? kernel->b_box : kernel->a_box;
  if (swapped)
    box.rows = args->geometry.shares[side];
  const Fetching fetching = {swapped && box.swizzle_bytes == GEMMGEN_LINE_BYTES,
                             kernel->compute == GEMMGEN_IN_TF32};
  if (!swapped || !has_edge || lines > tile)
    TRY(encode_map(name, operand, extents, args->batch, box, fetching,
                   side ? &args->b_map : &args->a_map));
  box.rows = (int32_t)left_over;
  return has_edge ? encode_map(name, operand, extents, args->batch, box, fetching,
                               side ? &args->b_edge_map : &args->a_edge_map)
                  : GEMMGEN_OK;
}

static gemmgen_status complete_args(const gemmgen_descriptor *kernel, const Fit *fit, Call *call) {
  gemmgen_args *args = &call->args;
  gemmgen_share_out_scratch(kernel, call, fit->split);
  args->split = fit->split.slices;
  /* A device alpha may turn out to be 0, a repacked B is written by the launch before, and so may
   * be the groups that say which B to read. */
  args->early_weights = (call->problem.flags & GEMMGEN_CONSTANT_WEIGHTS) &&
                        call->summary.reads_product && !args->device_alpha &&
                        !call->summary.grouping && !args->unpacked_b.bytes;
  /* Not when batch-invariant: adding in memory flushes subnormals, which other kernels keep. Nor
   * with groups, whose last rows threads store. */
  const gemmgen_operand *c = &args->operands[GEMMGEN_ARG_C];
  args->may_add_to_d = c->data == args->d.data && c->dtype == args->d.dtype &&
                       c->ld == args->d.ld && c->batch_stride == args->d.batch_stride &&
                       !call->summary.grouping && !(call->problem.flags & GEMMGEN_BATCH_INVARIANT);
  TRY(gemmgen_read_named_inputs(call, &kernel->epilogue));
  if (gemmgen_is_swapped(kernel))
    call->shared_bytes =
        gemmgen_apply_geometry(kernel, &call->summary.work, &fit->split.geometry, args);
  TRY(encode_operand(kernel, 0, args));
  TRY(encode_operand(kernel, 1, args));
  /* A swapped kernel's threads store these. */
  if (gemmgen_is_swapped(kernel) && (args->d.bytes == 4 || args->geometry.unswapped))
    return GEMMGEN_OK;
  return encode_map("d", &args->d, (Extents){args->m, call->summary.out_columns}, args->batch,
                    kernel->d_box, (Fetching){.exactly = gemmgen_is_swapped(kernel)}, &args->d_map);
}

static gemmgen_status submit(const gemmgen_launch_request *request) {
  const char *problem = request->blocks ? gemmgen_current_driver()->launch(request) : NULL;
  return problem ? FAIL(GEMMGEN_CUDA_ERROR, "cannot launch %s: %s", request->info->entry, problem)
                 : GEMMGEN_OK;
}

static gemmgen_status run_launch(gemmgen_kernel *kernel, int index, const Fit *fit,
                                 const Call *call, const Device *device, gemmgen_stream stream) {
  const gemmgen_descriptor *descriptor = kernel->descriptor;
  const gemmgen_launch_info *info = gemmgen_launch_at(descriptor, index);
  const LoadedKernel *loaded = kernel->loaded[device->index];
  gemmgen_launch_request request = {.function = loaded->functions[index],
                                    .info = info,
                                    .cluster = 1,
                                    .overlap = fit->overlap,
                                    .args = &call->args,
                                    .stream = stream};
  gemmgen_launch_info settled = *info;
  if (info->grid == GEMMGEN_GRID_GEOMETRY) {
    settled.shared_bytes = call->shared_bytes;
    request.info = &settled;
    request.overlap &= !fit->split.geometry.placed;
    request.cluster = gemmgen_cluster_size(&fit->split.geometry);
    request.blocks = (int64_t)fit->split.geometry.clusters * request.cluster;
  } else {
    request.blocks = gemmgen_count_blocks(descriptor, info, call, loaded->resident_clusters[index]);
    if (info->role == GEMMGEN_PRODUCT)
      request.cluster = descriptor->cluster_m * descriptor->cluster_n *
                        (fit->split.reduce == GEMMGEN_REDUCE_IN_CLUSTER ? fit->split.slices : 1);
  }
  return submit(&request);
}

static void move_origin(gemmgen_operand *operand, int64_t row, int64_t column) {
  const Extents stored = stored_extents(row, column, operand->column_major);
  if (operand->data)
    operand->data =
        (const char *)operand->data +
        (stored.rows * operand->ld + stored.columns * operand->column_step) * operand->bytes;
}

/* The call for a part of D. Parts start at whole tiles, so every operand stays as aligned as it
 * was. */
static Call part_of(const Call *whole, int64_t row, int64_t column, Extents extents) {
  Call part = *whole;
  part.args.m = extents.rows;
  part.args.n = extents.columns;
  move_origin(&part.args.a, row, 0);
  move_origin(&part.args.b, 0, column);
  move_origin(&part.args.d, row, column);
  for (int i = 0; i < GEMMGEN_ARG_OPERANDS; i++)
    move_origin(&part.args.operands[i], row, column);
  return part;
}

static gemmgen_status run_with_edge_strips(gemmgen_kernel *kernel, int index, const Fit *fit,
                                           const Call *call, const Device *device,
                                           gemmgen_stream stream) {
  const int64_t m = fit->split.tiled_m, n = fit->split.tiled_n;
  Call part = part_of(call, 0, 0, (Extents){m, n});
  TRY(run_launch(kernel, index, fit, &part, device, stream));
  part = part_of(call, 0, n, (Extents){call->args.m, call->args.n - n});
  TRY(run_launch(kernel->strips, 0, fit, &part, device, stream));
  part = part_of(call, m, 0, (Extents){call->args.m - m, n});
  return run_launch(kernel->strips, 0, fit, &part, device, stream);
}

static gemmgen_status run_for_each_sum(gemmgen_kernel *kernel, int index, const Fit *fit,
                                       const Call *call, const Device *device,
                                       gemmgen_stream stream) {
  for (int i = 0; i < call->args.step_count; i++)
    if (gemmgen_is_sum(call->args.steps[i].op)) {
      const Call sums = gemmgen_call_for_sums(kernel->descriptor, call, i);
      TRY(run_launch(kernel, index, fit, &sums, device, stream));
    }
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_run(const Selection *selection, Call *call, const Device *device,
                           gemmgen_stream stream) {
  gemmgen_kernel *kernel = selection->kernel;
  const gemmgen_descriptor *descriptor = kernel->descriptor;
  TRY(complete_args(descriptor, &selection->fit, call));
  for (int i = 0; i < descriptor->launch_count; i++) {
    const int32_t role = gemmgen_launch_at(descriptor, i)->role;
    TRY((role == GEMMGEN_SUM ? run_for_each_sum
         : kernel->strips && role == GEMMGEN_PRODUCT
             ? run_with_edge_strips
             : run_launch)(kernel, i, &selection->fit, call, device, stream));
  }
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_run_alone(gemmgen_role role, const gemmgen_args *args, int64_t threads,
                                 uint64_t flags, gemmgen_stream stream) {
  const Device *device = NULL;
  TRY(gemmgen_current_device(&device));
  for (size_t i = 0, count = gemmgen_kernel_count(); i < count; i++) {
    gemmgen_kernel *kernel = gemmgen_listed_kernels()[i];
    const gemmgen_launch_info *info = gemmgen_find_launch(kernel->descriptor, role);
    if (!info || !gemmgen_runs_on(kernel->descriptor, &device->gpu))
      continue;
    TRY(gemmgen_load_or_refuse(kernel, device));
    const LoadedKernel *loaded = kernel->loaded[device->index];
    const ptrdiff_t index = info - kernel->descriptor->launches;
    const gemmgen_launch_request request = {
        .function = loaded->functions[index],
        .info = info,
        .blocks =
            gemmgen_min(gemmgen_ceil_div(threads, info->threads), loaded->resident_clusters[index]),
        .cluster = 1,
        .overlap = loaded->hopper_code && !(flags & GEMMGEN_NO_OVERLAP),
        .args = args,
        .stream = stream};
    return submit(&request);
  }
  return FAIL(GEMMGEN_DOES_NOT_FIT,
              "this library lacks that launch on this GPU; it comes with specs/library/%s.yaml",
              role == GEMMGEN_QUANTISE_ROWS ? "int8_fallback" : "grouped_fallback");
}
