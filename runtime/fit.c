#include "runtime/fit.h"

#include "gemmgen/geometry_rules.h"
#include "runtime/error.h"
#include "runtime/groups.h"
#include "runtime/roles.h"

#include <inttypes.h>

#define REFUSE(format, ...)                                                                        \
  (explain ? gemmgen_set_error("kernel %s " format, kernel->name, __VA_ARGS__) : (void)0, false)

/* Leaves 32-bit coordinates room to overhang an edge. */
#define MAX_NARROW_INDEX ((int64_t)1 << 30)
#define MAX_TMA_STRIDE_BYTES ((int64_t)1 << 40)

bool gemmgen_fits_gpu(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu, bool explain) {
  return gemmgen_runs_on(kernel, gpu) ||
         REFUSE("has no code for, or needs more shared memory than, this GPU (compute capability "
                "%d.%d, %d bytes a block)",
                gpu->arch / 10, gpu->arch % 10, gpu->shared_bytes_per_block);
}

#define ROUNDING_FLAGS (GEMMGEN_ALLOW_TF32 | GEMMGEN_ALLOW_GUARDED_F16 | GEMMGEN_ALLOW_GUARDED_BF16)

/* For A and B of different types, TF32 rounds nothing if both have 16 bits, and otherwise less than
 * any of the flags allows. */
bool gemmgen_computes_as_allowed(const gemmgen_descriptor *kernel, const Summary *call) {
  const bool all_narrow = call->a.bytes == 2 && call->b.bytes == 2;
  if (kernel->compute == GEMMGEN_IN_TF32 && (call->a.bytes == 2 || call->b.bytes == 2))
    return all_narrow ? call->a.dtype != call->b.dtype : (call->flags & ROUNDING_FLAGS) != 0;
  return !(gemmgen_compute_lookup(kernel->compute)->flag & ~call->flags);
}

static bool fits_tensor(const gemmgen_descriptor *kernel, const char *name,
                        const gemmgen_operand *operand, int dtype, int layout, bool explain) {
  if (dtype != GEMMGEN_ANY && dtype != operand->dtype)
    return REFUSE("needs %s.dtype %s, not %s", name, gemmgen_dtype_name(dtype),
                  gemmgen_dtype_name(operand->dtype));
  if (layout != GEMMGEN_ANY && layout != operand->column_major)
    return REFUSE("needs %s.layout %s, not %s", name, gemmgen_layout_name(layout),
                  gemmgen_layout_name(operand->column_major));
  if (gemmgen_uses_tma(kernel) &&
      gemmgen_max(operand->ld, operand->batch_stride) * operand->bytes >= MAX_TMA_STRIDE_BYTES)
    return REFUSE("needs strides under 2^40 bytes; %s.ld is %lld and its batch_stride %lld", name,
                  operand->ld, operand->batch_stride);
  return true;
}

static bool fits_size(const gemmgen_descriptor *kernel, const char *name, int64_t size,
                      gemmgen_range range, bool explain) {
  if (!kernel->wide_indices)
    range.max = gemmgen_min(range.max, MAX_NARROW_INDEX);
  if (size >= range.min && size <= range.max)
    return true;
  if (range.min == range.max)
    return REFUSE("needs %s = %" PRId64 ", not %" PRId64, name, range.min, size);
  return REFUSE("needs %s from %" PRId64 " to %" PRId64 ", not %" PRId64, name, range.min,
                range.max, size);
}

static bool fits_epilogue(const gemmgen_descriptor *kernel, const Summary *call, bool explain) {
  const gemmgen_epilogue *epilogue = &kernel->epilogue;
  if (epilogue->gated != call->gated)
    return REFUSE("%s", epilogue->gated ? "needs a gate among the steps"
                                        : "takes no gate among the steps");
  if (epilogue->from_call)
    return !call->has_expr ||
           REFUSE(
               "%s",
               "takes no expr step and no second output: those need a kernel from their own spec");
  if (epilogue->step_count != call->step_count)
    return REFUSE("needs step_count %d, not %d", epilogue->step_count, call->step_count);
  if (epilogue->input_count != call->input_count)
    return REFUSE("needs input_count %d, not %d", epilogue->input_count, call->input_count);
  for (int i = 0; i < epilogue->step_count; i++) {
    const gemmgen_compiled_step *wanted = &epilogue->steps[i];
    const gemmgen_step_args *given = &call->steps[i];
    const gemmgen_op_info *op = gemmgen_op_lookup(wanted->op);
    if (wanted->op != given->op)
      return REFUSE("needs steps[%d] to be %s, not %s", i, op->name,
                    gemmgen_op_lookup(given->op)->name);
    for (int p = 0; wanted->constant && p < op->param_count; p++)
      if (wanted->params[p] != given->params[p])
        return REFUSE("needs steps[%d].params[%d] = %.9g, not %.9g", i, p, wanted->params[p],
                      given->params[p]);
  }
  return true;
}

static bool fits_scales(const gemmgen_descriptor *kernel, const Summary *call, bool explain) {
  if (!kernel->scales)
    return !call->scales || REFUSE("%s", "takes neither FP8 nor scales");
  if (call->scales > kernel->scales)
    return REFUSE("takes scales no finer than '%s', not '%s'", gemmgen_scales_name(kernel->scales),
                  gemmgen_scales_name(call->scales));
  /* A warpgroup has one scale for each half of its columns. */
  return !call->gated || gemmgen_method_of(kernel).unit != GEMMGEN_UNIT_WGMMA ||
         call->b_scales != GEMMGEN_PER_BLOCK || call->out_columns % GEMMGEN_SCALE_BLOCK == 0 ||
         REFUSE("needs each half of a gated B to be whole scale blocks; n is %" PRId64,
                call->work.n);
}

/* Of the kernels that leave their types open, those with scales read quantised weights. */
static bool fits_quantised(const gemmgen_descriptor *kernel, const Summary *call, bool explain) {
  const bool packed = gemmgen_dtype_is(call->b.dtype, GEMMGEN_PACKED),
             by_fma = gemmgen_method_of(kernel).unit == GEMMGEN_UNIT_FMA;
  if (gemmgen_is_swapped(kernel) && gemmgen_dtype_is(call->d.dtype, GEMMGEN_FP8))
    return REFUSE("%s", "is swapped, and so writes no FP8");
  if (gemmgen_dtype_is(call->a.dtype, GEMMGEN_INTEGER))
    return kernel->a_dtype == GEMMGEN_ANY
               ? REFUSE("%s", "sums in FP32, which an A in i8 does not allow")
               : by_fma || call->k <= GEMMGEN_MOST_EXACT_K ||
                     REFUSE("sums in 32 bits, and so takes k up to %d", GEMMGEN_MOST_EXACT_K);
  if (!packed && !gemmgen_dtype_is(call->b.dtype, GEMMGEN_INTEGER))
    return true;
  if (kernel->b_dtype == GEMMGEN_ANY)
    return (kernel->version >= 2 && kernel->scales) ||
           REFUSE("takes no b.dtype %s", gemmgen_dtype_name(call->b.dtype));
  if (packed && 1 << call->span_shift < kernel->scale_span)
    return REFUSE("needs a b_spans.length of at least %d, not %d", kernel->scale_span,
                  1 << call->span_shift);
  return !packed || by_fma || !call->gated || call->out_columns % GEMMGEN_SPAN_COLUMNS == 0 ||
         REFUSE("needs each half of a packed and gated B to be a multiple of %d columns; n is "
                "%" PRId64,
                GEMMGEN_SPAN_COLUMNS, call->work.n);
}

static bool fits_groups(const gemmgen_descriptor *kernel, const Summary *call, bool explain) {
  if (call->gathers && !gemmgen_can_gather(kernel))
    return REFUSE("%s", "loads A by TMA, which cannot follow groups.gather");
  return gemmgen_takes_grouping(kernel, call->grouping) ||
         REFUSE("needs groups.grouping '%s', not '%s'",
                gemmgen_grouping_name(gemmgen_grouping_of(kernel)),
                gemmgen_grouping_name(call->grouping));
}

/* Along its groups, a spec's size only says what to expect. */
static bool fits_all_but_m(const gemmgen_descriptor *kernel, const Summary *call,
                           const gemmgen_gpu *gpu, bool explain) {
  return fits_groups(kernel, call, explain) &&
         fits_tensor(kernel, "a", &call->a, kernel->a_dtype, kernel->a_layout, explain) &&
         fits_tensor(kernel, "b", &call->b, kernel->b_dtype, kernel->b_layout, explain) &&
         fits_tensor(kernel, "d", &call->d, kernel->out_dtype, GEMMGEN_ANY, explain) &&
         fits_size(kernel, "n", call->work.n, kernel->n, explain) &&
         (call->grouping == GEMMGEN_GROUPED_K ||
          fits_size(kernel, "k", call->k, kernel->k, explain)) &&
         fits_epilogue(kernel, call, explain) && fits_scales(kernel, call, explain) &&
         fits_quantised(kernel, call, explain) && gemmgen_fits_gpu(kernel, gpu, explain);
}

bool gemmgen_fits_any_m(const gemmgen_descriptor *kernel, const Summary *call,
                        const gemmgen_gpu *gpu) {
  return kernel->m.min <= 1 && kernel->m.max == INT64_MAX && !gemmgen_uses_tma(kernel) &&
         kernel->min_split == 1 && fits_all_but_m(kernel, call, gpu, false);
}

bool gemmgen_takes(const gemmgen_descriptor *kernel, const Summary *call, const gemmgen_gpu *gpu,
                   bool explain) {
  if (!fits_all_but_m(kernel, call, gpu, explain) ||
      !(gemmgen_groups_rows(call->grouping) ||
        fits_size(kernel, "m", call->work.m, kernel->m, explain)))
    return false;
  const int64_t tiles = gemmgen_most_tiles(kernel->strips ? kernel->strips : kernel, call);
  if (gemmgen_is_swapped(kernel) && !call->grouping
          ? !gemmgen_can_number(kernel, &call->work, kernel->block_m)
          : !kernel->wide_indices &&
                tiles > MAX_NARROW_INDEX / kernel->max_split / GEMMGEN_MAX_CLUSTER)
    return REFUSE("cannot index %" PRId64 " tiles", tiles);
  /* A TMA box must start on a 16-byte boundary, and so must the second half of a gated B. */
  if (call->gated && gemmgen_loads_by_tma(kernel, 1) && !gemmgen_is_k_major(kernel, 1) &&
      call->out_columns * call->b.bytes % 16)
    return REFUSE("needs each half of a row of B to be a multiple of 16 bytes; n is %" PRId64,
                  call->work.n);
  const char *flaw = gemmgen_has_geometry(call)
                         ? gemmgen_geometry_flaw(kernel, &call->work, &call->geometry)
                         : NULL;
  return !flaw || REFUSE("%s", flaw);
}

static int most_slices(const gemmgen_descriptor *kernel, const Summary *call) {
  return call->flags & GEMMGEN_BATCH_INVARIANT ? kernel->min_split : kernel->max_split;
}

double gemmgen_least_fit_us(const gemmgen_descriptor *kernel, const Summary *call,
                            const gemmgen_gpu *gpu) {
  return gemmgen_has_geometry(call)
             ? 0
             : gemmgen_least_us(kernel, gpu, &call->work, most_slices(kernel, call));
}

static gemmgen_split settle_split(const gemmgen_descriptor *kernel, const Summary *call,
                                  const gemmgen_gpu *gpu, int reduce, double ceiling_us) {
  /* Every sound geometry has slices. */
  if (call->geometry.split_k <= 0)
    return gemmgen_best_split_under(kernel, gpu, &call->work, reduce, most_slices(kernel, call),
                                    ceiling_us);
  if (!gemmgen_is_swapped(kernel))
    return gemmgen_given_split(kernel, gpu, &call->work, reduce, call->geometry.split_k);
  gemmgen_split given = gemmgen_split_into(call->geometry.split_k);
  given.geometry = call->geometry;
  return gemmgen_predict(kernel, gpu, &call->work, given);
}

/* Blocks that start early pile up on the SMs that are free first. Where several share an SM's FMA
 * units, that costs a long product up to half of its time, and the early start gains a microsecond.
 */
static bool would_crowd(const gemmgen_descriptor *kernel, gemmgen_split split) {
  enum { LONG_US = 12 };
  return gemmgen_is_plain_simt(kernel) && kernel->costs.blocks_per_sm > 1 &&
         split.predicted_us > LONG_US;
}

bool gemmgen_fit(const gemmgen_descriptor *kernel, const Summary *call, const gemmgen_gpu *gpu,
                 bool hopper_code, Budget budget, bool explain, Fit *fit) {
  const size_t scratch_bytes = budget.scratch_bytes;
  const int in_cluster = hopper_code && gpu->arch == 90 ? GEMMGEN_REDUCE_IN_CLUSTER : 0;
  fit->split = settle_split(kernel, call, gpu, in_cluster | GEMMGEN_REDUCE_BY_LAUNCH, budget.us);
  if (!fit->split.slices)
    return REFUSE("%s", "adds up its slices of K in a cluster, which its code on this GPU cannot");
  const size_t wanted = gemmgen_scratch_needed(kernel, call, fit->split);
  if (wanted > scratch_bytes) {
    /* A narrower search may be luckier, but less scratch must never improve a rating. */
    const double unhindered_us = fit->split.predicted_us;
    fit->split = settle_split(kernel, call, gpu, in_cluster, budget.us);
    fit->split.predicted_us = gemmgen_larger(fit->split.predicted_us, unhindered_us);
  }
  fit->overlap =
      hopper_code && !(call->flags & GEMMGEN_NO_OVERLAP) && !would_crowd(kernel, fit->split);
  fit->scratch_bytes = gemmgen_scratch_needed(kernel, call, fit->split);
  if (!fit->split.slices || fit->scratch_bytes > scratch_bytes)
    return REFUSE("needs %zu bytes of scratch %s; scratch_bytes is %zu", wanted,
                  gemmgen_use_of_scratch(kernel, call, fit->split), scratch_bytes);
  return true;
}
