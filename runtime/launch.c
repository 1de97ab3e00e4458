#include "runtime/launch.h"

#include "runtime/error.h"
#include "runtime/scratch.h"

static gemmgen_status encode_map(const char *name, const gemmgen_operand *operand, Extents extents,
                                 int64_t batch, gemmgen_box box, gemmgen_tensor_map *map) {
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
      .box = box};
  const char *problem = gemmgen_current_driver()->encode_map(&request, map);
  return problem ? FAIL(GEMMGEN_CUDA_ERROR, "cannot make the tensor map of %s: %s", name, problem)
                 : GEMMGEN_OK;
}

static gemmgen_status complete_args(const gemmgen_descriptor *kernel, const Fit *fit, Call *call) {
  gemmgen_args *args = &call->args;
  const ScratchLayout scratch =
      gemmgen_lay_out_scratch(kernel, call, fit->split, call->problem.scratch);
  if (scratch.a.bytes) {
    args->unpacked_a = args->a;
    args->a = scratch.a;
  }
  if (scratch.b.bytes) {
    args->unpacked_b = args->b;
    args->b = scratch.b;
  }
  for (int side = 0; side < 2 && scratch.guard_flags; side++)
    args->scales[side].lines = scratch.line_scales[side];
  args->guard_flags = scratch.guard_flags;
  args->partials = scratch.partials;
  args->split = fit->split.slices;
  /* A device alpha may turn out to be 0, and a repacked B is written by the launch before. */
  args->early_weights = (call->problem.flags & GEMMGEN_CONSTANT_WEIGHTS) && call->reads_product &&
                        !args->device_alpha && !scratch.b.bytes;
  /* Not when batch-invariant: adding in memory flushes subnormals, which other kernels keep. */
  const gemmgen_operand *c = &args->operands[GEMMGEN_ARG_C];
  args->may_add_to_d = c->data == args->d.data && c->dtype == args->d.dtype &&
                       c->ld == args->d.ld && c->batch_stride == args->d.batch_stride &&
                       !(call->problem.flags & GEMMGEN_BATCH_INVARIANT);
  TRY(gemmgen_read_named_inputs(call, &kernel->epilogue));
  TRY(encode_map("a", &args->a, stored_extents(args->m, args->k, args->a.column_major), args->batch,
                 kernel->a_box, &args->a_map));
  TRY(encode_map("b", &args->b, stored_extents(args->k, args->n, args->b.column_major), args->batch,
                 kernel->b_box, &args->b_map));
  return encode_map("d", &args->d, (Extents){args->m, call->out_columns}, args->batch,
                    kernel->d_box, &args->d_map);
}

/* The runs of elements that a grid-stride launch has to cover; 0 if the call does not need it. */
static int64_t count_runs(gemmgen_role role, const Call *call) {
  const gemmgen_args *args = &call->args;
  if (role == GEMMGEN_REDUCE)
    return args->partials.data ? args->batch * args->m * gemmgen_ceil_div(call->out_columns, 4) : 0;
  if (role == GEMMGEN_RESCUE)
    return args->guard_flags ? gemmgen_ceil_div(args->batch * args->m * args->n, 16) : 0;
  const int64_t rows =
      gemmgen_max(args->unpacked_a.data ? args->m : 0, args->unpacked_b.data ? args->n : 0);
  return gemmgen_ceil_div(args->batch * rows * args->k, 8);
}

static int64_t count_blocks(const gemmgen_descriptor *kernel, const gemmgen_launch_info *info,
                            const Call *call, int64_t resident) {
  const gemmgen_args *args = &call->args;
  if (info->role == GEMMGEN_GUARD)
    resident = gemmgen_min(resident, GEMMGEN_GUARD_FLAGS);
  if (info->grid == GEMMGEN_GRID_STRIDE)
    return gemmgen_min(gemmgen_ceil_div(count_runs((gemmgen_role)info->role, call), info->threads),
                       resident);
  int64_t clusters = gemmgen_cluster_tiles(kernel, args->m, args->n) * args->batch * args->split;
  /* The fewest clusters that need no further wave: they share more of their operands in L2. */
  if (info->grid == GEMMGEN_GRID_PERSISTENT)
    clusters = gemmgen_ceil_div(clusters, gemmgen_ceil_div(clusters, resident));
  return gemmgen_min(clusters * kernel->cluster_m * kernel->cluster_n, INT32_MAX);
}

static gemmgen_status run_launch(gemmgen_kernel *kernel, int index, const Fit *fit,
                                 const Call *call, const Device *device, gemmgen_stream stream) {
  const gemmgen_descriptor *descriptor = kernel->descriptor;
  const gemmgen_launch_info *info = &descriptor->launches[index];
  const LoadedKernel *loaded = kernel->loaded[device->index];
  gemmgen_launch_request request = {
      .function = loaded->functions[index],
      .info = info,
      .blocks = count_blocks(descriptor, info, call, loaded->resident_clusters[index]),
      .cluster = 1,
      .overlap = fit->overlap,
      .args = &call->args,
      .stream = stream};
  if (info->role == GEMMGEN_PRODUCT)
    request.cluster = descriptor->cluster_m * descriptor->cluster_n *
                      (fit->split.reduce == GEMMGEN_REDUCE_IN_CLUSTER ? fit->split.slices : 1);
  const char *problem = request.blocks ? gemmgen_current_driver()->launch(&request) : NULL;
  return problem ? FAIL(GEMMGEN_CUDA_ERROR, "cannot launch %s: %s", info->entry, problem)
                 : GEMMGEN_OK;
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

static gemmgen_status run_with_strips(gemmgen_kernel *kernel, int index, const Fit *fit,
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

gemmgen_status gemmgen_run(const Selection *selection, Call *call, const Device *device,
                           gemmgen_stream stream) {
  gemmgen_kernel *kernel = selection->kernel;
  const gemmgen_descriptor *descriptor = kernel->descriptor;
  TRY(complete_args(descriptor, &selection->fit, call));
  for (int i = 0; i < descriptor->launch_count; i++)
    TRY((kernel->strips && descriptor->launches[i].role == GEMMGEN_PRODUCT
             ? run_with_strips
             : run_launch)(kernel, i, &selection->fit, call, device, stream));
  return GEMMGEN_OK;
}
