#include "runtime/roles.h"

#include "runtime/geometry_args.h"
#include "runtime/groups.h"
#include "runtime/outputs.h"
#include "runtime/scales.h"
#include "runtime/scratch.h"

typedef struct Reservation {
  const gemmgen_descriptor *kernel;
  const Summary *call;
  gemmgen_split split;
  Scratch scratch;
  gemmgen_args *args; /* Null while only the size is wanted. */
} Reservation;

typedef struct Role {
  void (*reserve)(Reservation *reservation);
  const char *use_of_scratch;
  int64_t (*count_runs)(const Call *call); /* That its threads stride over; null for the product. */
  int64_t most_blocks;
} Role;

static const gemmgen_operand floats = {.dtype = GEMMGEN_F32, .bytes = 4, .column_step = 1};

static int64_t lines_of(const Summary *call, int side) {
  return side ? call->work.n : call->a_rows;
}

static int64_t batches_of(const Summary *call, int side) {
  return (side ? call->b : call->a).batch_stride ? call->batch : 1;
}

/* The product then reads the copy in the operand's place. */
static void reserve_copy(Reservation *reservation, int side, int dtype) {
  const Summary *call = reservation->call;
  gemmgen_operand copy = side ? call->b : call->a;
  copy.dtype = (unsigned char)dtype;
  copy.bytes = (unsigned char)gemmgen_dtype_bytes(dtype);
  if (gemmgen_is_copied_along_k(reservation->kernel))
    copy.column_major = (unsigned char)side;
  copy = gemmgen_reserve(&reservation->scratch, copy,
                         stored_extents(lines_of(call, side), call->k, copy.column_major != side),
                         batches_of(call, side));
  gemmgen_args *args = reservation->args;
  if (!args)
    return;
  gemmgen_operand *read = side ? &args->b : &args->a;
  *(side ? &args->unpacked_b : &args->unpacked_a) = *read;
  *read = copy;
}

static void reserve_aligned_copies(Reservation *reservation) {
  for (int side = 0; side < 2; side++) {
    const gemmgen_operand *operand = side ? &reservation->call->b : &reservation->call->a;
    if (gemmgen_is_repacked(reservation->kernel, &reservation->call->work, side))
      reserve_copy(reservation, side, operand->dtype);
  }
}

static void reserve_wide_copies(Reservation *reservation) {
  for (int side = 0; side < 2; side++)
    if (reservation->call->work.narrow[side])
      reserve_copy(reservation, side, GEMMGEN_F32);
}

static void reserve_rounded_copies(Reservation *reservation) {
  for (int side = 0; side < 2 && reservation->call->reads_product; side++)
    if (gemmgen_needs_tf32_copy(&reservation->call->work, side))
      reserve_copy(reservation, side, GEMMGEN_F32);
}

static void reserve_guarded_copies(Reservation *reservation) {
  const Summary *call = reservation->call;
  gemmgen_args *args = reservation->args;
  if (!call->reads_product)
    return;
  for (int side = 0; side < 2; side++) {
    const gemmgen_operand scales = gemmgen_reserve(
        &reservation->scratch, floats, (Extents){1, lines_of(call, side)}, batches_of(call, side));
    if (args)
      args->scales[side].lines =
          gemmgen_line_scales((const float *)scales.data, side, scales.batch_stride);
    reserve_copy(reservation, side,
                 gemmgen_staged_dtype(GEMMGEN_F32, reservation->kernel->compute));
  }
  const gemmgen_operand flags =
      gemmgen_reserve(&reservation->scratch, floats, (Extents){1, GEMMGEN_GUARD_FLAGS + 1}, 1);
  if (args)
    args->guard_flags = (unsigned *)flags.data;
}

static void reserve_partial_sums(Reservation *reservation) {
  const gemmgen_workload *work = &reservation->call->work;
  if (reservation->split.reduce != GEMMGEN_REDUCE_BY_LAUNCH)
    return;
  const int64_t columns =
      work->n - gemmgen_halves(reservation->kernel) *
                    gemmgen_tail_column(reservation->kernel, work, &reservation->split.geometry);
  const gemmgen_operand partials =
      gemmgen_reserve(&reservation->scratch, floats, (Extents){work->m, columns},
                      work->batch * reservation->split.slices);
  if (reservation->args)
    reservation->args->partials = partials;
}

static void reserve_sums_of_steps(Reservation *reservation) {
  const Summary *call = reservation->call;
  for (int i = 0; i < call->step_count; i++)
    if (gemmgen_is_sum(call->steps[i].op)) {
      const gemmgen_operand partials =
          gemmgen_reserve(&reservation->scratch, floats,
                          gemmgen_partial_sums(reservation->kernel, call, i), call->batch);
      if (reservation->args)
        reservation->args->operands[i] = partials;
    }
}

static int64_t count_runs_to_copy(const Call *call) {
  const gemmgen_args *args = &call->args;
  const int64_t lines =
      gemmgen_max(args->unpacked_a.data ? gemmgen_max(args->m, args->groups.a_rows) : 0,
                  args->unpacked_b.data ? args->n : 0);
  return gemmgen_ceil_div(args->batch * lines * args->k, 8);
}

static int64_t count_runs_to_reduce(const Call *call) {
  const gemmgen_args *args = &call->args;
  return args->partials.data
             ? args->batch * args->m *
                   gemmgen_ceil_div(call->summary.out_columns - args->geometry.tail_column, 4)
             : 0;
}

static int64_t count_runs_to_rescue(const Call *call) {
  const gemmgen_args *args = &call->args;
  return args->guard_flags ? gemmgen_ceil_div(args->batch * args->m * args->n, 16) : 0;
}

/* A block takes 32 sums. */
static int64_t count_runs_to_sum(const Call *call) {
  return call->args.batch * gemmgen_ceil_div(call->args.n, 32) * GEMMGEN_SUMMING_THREADS;
}

static int64_t only_alone(const Call *call) {
  (void)call;
  return 0;
}

/* In the order of gemmgen_role. */
static const Role roles[] = {
    {reserve_aligned_copies, "to copy an operand whose rows are not 16-byte aligned",
     count_runs_to_copy, INT32_MAX},
    {NULL, NULL, NULL, INT32_MAX},
    {reserve_partial_sums, "for its slices of K", count_runs_to_reduce, INT32_MAX},
    {reserve_guarded_copies, "for the range guard's copies of A and B", count_runs_to_copy,
     GEMMGEN_GUARD_FLAGS},
    {NULL, NULL, count_runs_to_rescue, INT32_MAX},
    {reserve_wide_copies, "for an FP32 copy of a 16-bit operand", count_runs_to_copy, INT32_MAX},
    {NULL, NULL, only_alone, 0},
    {NULL, NULL, only_alone, 0},
    {NULL, NULL, only_alone, 0},
    {NULL, NULL, only_alone, 0},
    {NULL, NULL, only_alone, 0},
    {reserve_rounded_copies, "for a TF32 copy of A or B", count_runs_to_copy, INT32_MAX},
    {reserve_sums_of_steps, "for its partial sums over rows or columns", count_runs_to_sum,
     INT32_MAX},
};

/* Returns the use of the first launch that takes any scratch. */
static const char *reserve_for_all(Reservation *reservation) {
  const char *use = NULL;
  for (int i = 0; i < reservation->kernel->launch_count; i++) {
    const Role *role = &roles[gemmgen_launch_at(reservation->kernel, i)->role];
    if (role->reserve)
      role->reserve(reservation);
    if (!use && reservation->scratch.used)
      use = role->use_of_scratch;
  }
  return use;
}

size_t gemmgen_scratch_needed(const gemmgen_descriptor *kernel, const Summary *call,
                              gemmgen_split split) {
  Reservation reservation = {kernel, call, split, {NULL, 0}, NULL};
  reserve_for_all(&reservation);
  return gemmgen_scratch_size(&reservation.scratch);
}

void gemmgen_share_out_scratch(const gemmgen_descriptor *kernel, Call *call, gemmgen_split split) {
  Reservation reservation = {
      kernel, &call->summary, split, {(char *)call->problem.scratch, 0}, &call->args};
  reserve_for_all(&reservation);
}

const char *gemmgen_use_of_scratch(const gemmgen_descriptor *kernel, const Summary *call,
                                   gemmgen_split split) {
  Reservation reservation = {kernel, call, split, {NULL, 0}, NULL};
  return split.slices ? reserve_for_all(&reservation) : roles[GEMMGEN_REDUCE].use_of_scratch;
}

int64_t gemmgen_count_blocks(const gemmgen_descriptor *kernel, const gemmgen_launch_info *launch,
                             const Call *call, int64_t resident_clusters) {
  const Role *role = &roles[launch->role];
  if (role->count_runs)
    return gemmgen_min(gemmgen_ceil_div(role->count_runs(call), launch->threads),
                       gemmgen_min(resident_clusters, role->most_blocks));
  const gemmgen_args *args = &call->args;
  const gemmgen_tile_order *order = gemmgen_tile_order_of(kernel);
  const int64_t items = order->grouped ? gemmgen_most_tiles(kernel, &call->summary)
                                       : order->count_items(gemmgen_tiling_of(
                                             kernel, args->m, args->n, args->batch, args->split));
  return gemmgen_min(order->count_clusters(items, resident_clusters) * kernel->cluster_m *
                         kernel->cluster_n,
                     role->most_blocks);
}
