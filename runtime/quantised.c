#include "runtime/quantised.h"

#include "runtime/error.h"

#include <inttypes.h>

enum { WHOLE_COLUMN_SHIFT = 30 };

#define MAX_SPAN_STRIDE ((int64_t)1 << 40)

gemmgen_status gemmgen_check_spans(const char *name, const gemmgen_spans *spans, int dtype,
                                   int64_t columns, bool accessed) {
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(dtype);
  if (info->kind != GEMMGEN_PACKED)
    return spans->scales || spans->zero_points
               ? INVALID("%s is set, but weights in %s are not packed", name, info->name)
               : GEMMGEN_OK;
  if ((accessed && !spans->scales) ||
      ((uintptr_t)spans->scales | (uintptr_t)spans->zero_points) % 16)
    return INVALID("%s.scales is %p and its zero_points %p; %s needs scales, and both aligned to "
                   "16 bytes",
                   name, spans->scales, (const void *)spans->zero_points, info->name);
  if (spans->zero_points && !info->packing.zero_point_bytes)
    return INVALID("%s.zero_points is set, but %s has none", name, info->name);
  const int64_t length = spans->length;
  if (info->packing.only_span && length != info->packing.only_span)
    return INVALID("%s.length is %" PRId64 "; that of %s is %d", name, length, info->name,
                   info->packing.only_span);
  if (length && (length < GEMMGEN_PACKED_BLOCK || length > 1 << WHOLE_COLUMN_SHIFT ||
                 (length & (length - 1))))
    return INVALID("%s.length is %" PRId64
                   "; it must be a power of two from 32, or 0 for a whole column",
                   name, length);
  if ((spans->ld && spans->ld < columns) || spans->ld > MAX_SPAN_STRIDE / 256 ||
      spans->batch_stride < 0 || spans->batch_stride > MAX_SPAN_STRIDE ||
      (spans->ld | spans->batch_stride) % GEMMGEN_SPAN_COLUMNS)
    return INVALID("%s.ld is %" PRId64 " and its batch_stride %" PRId64
                   "; they must be multiples of 16 up to 2^32 and 2^40, and a row has %" PRId64
                   " scales",
                   name, spans->ld, spans->batch_stride, columns);
  return GEMMGEN_OK;
}

static gemmgen_status check_bare_sums(const gemmgen_problem *problem) {
  if (problem->alpha != 1 || problem->beta != 0 || problem->device_alpha || problem->device_beta ||
      problem->step_count || problem->a_scales.kind || problem->b_scales.kind || problem->d_scale)
    return INVALID("d.dtype is i32, which takes the bare sums: alpha 1, beta 0, and neither steps "
                   "nor scales");
  if (problem->k > GEMMGEN_MOST_EXACT_K)
    return INVALID("k is %" PRId64 ", but beyond %d the sums may not fit a d in i32", problem->k,
                   GEMMGEN_MOST_EXACT_K);
  return GEMMGEN_OK;
}

static gemmgen_status read_packed(Call *call) {
  const gemmgen_problem *problem = &call->problem;
  const gemmgen_spans *spans = &problem->b_spans;
  if (problem->groups.grouping == GEMMGEN_GROUPED_K)
    return INVALID("b is packed, but groups of 'k' would cut across its blocks");
  if (problem->k > 1 << WHOLE_COLUMN_SHIFT)
    return INVALID("k is %" PRId64 "; with a packed b the limit is 2^30", problem->k);
  call->summary.span_shift =
      spans->length ? __builtin_ctzll((uint64_t)spans->length) : WHOLE_COLUMN_SHIFT;
  if (call->summary.reads_product)
    call->args.spans = (gemmgen_spans_args){
        spans->scales, spans->zero_points,
        spans->ld ? spans->ld : gemmgen_round_up(problem->n, GEMMGEN_SPAN_COLUMNS),
        spans->batch_stride, call->summary.span_shift};
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_read_quantised(Call *call) {
  const gemmgen_problem *problem = &call->problem;
  const int a = problem->a.dtype, b = problem->b.dtype, d = problem->d.dtype;
  const char *flaw = gemmgen_flaw_of_types(a, b, d);
  if (flaw)
    return INVALID("a.dtype is %s, b.dtype %s and d.dtype %s, but %s", gemmgen_dtype_name(a),
                   gemmgen_dtype_name(b), gemmgen_dtype_name(d), flaw);
  TRY(gemmgen_check_spans("b_spans", &problem->b_spans, b, problem->n,
                          call->summary.reads_product));
  return gemmgen_dtype_is(d, GEMMGEN_INTEGER_SUM) ? check_bare_sums(problem)
         : gemmgen_dtype_is(b, GEMMGEN_PACKED)    ? read_packed(call)
                                                  : GEMMGEN_OK;
}
