#include "runtime/routing.h"

#include "runtime/error.h"
#include "runtime/groups.h"
#include "runtime/launch.h"

#include <inttypes.h>

enum { MOST_EXPERTS = 1 << 16, THREADS_FOR_AN_EXPERT = 1024 };

static gemmgen_status read_weights(const gemmgen_routing *routing, gemmgen_operand *weights) {
  if (!routing->weights.data)
    return GEMMGEN_OK;
  TRY(gemmgen_read_tensor("routing.weights", &routing->weights,
                          (Extents){routing->tokens, routing->top_k}, 1, true, weights));
  if (weights->column_major || gemmgen_dtype_is(weights->dtype, GEMMGEN_FP8))
    return INVALID("routing.weights must be row-major, in f32, f16 or bf16");
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_check_routing(const gemmgen_routing *routing) {
  if (!routing)
    return INVALID("routing is null");
  if (routing->experts < 1 || routing->experts > MOST_EXPERTS)
    return INVALID("routing.experts is %" PRId64 "; the range is 1 to %d", routing->experts,
                   MOST_EXPERTS);
  if (routing->tokens < 0 || routing->top_k < 1 ||
      gemmgen_max(routing->tokens, 1) > MAX_GROUPED_SIZE / 2 / routing->top_k)
    return INVALID("routing.tokens is %" PRId64 " and routing.top_k %" PRId64
                   "; they must be at least 0 and 1, and their product at most 2^29",
                   routing->tokens, routing->top_k);
  if (routing->index_bytes != 4 && routing->index_bytes != 8)
    return INVALID("routing.index_bytes is %d; it must be 4 or 8", routing->index_bytes);
  if (routing->tokens &&
      (!routing->index || (uintptr_t)routing->index % (unsigned)routing->index_bytes))
    return INVALID("routing.index is %p; it must point to %d-byte integers", routing->index,
                   routing->index_bytes);
  gemmgen_operand weights;
  return read_weights(routing, &weights);
}

gemmgen_status gemmgen_read_narrow(const char *name, const gemmgen_tensor *tensor, Extents extents,
                                   gemmgen_operand *operand) {
  if (!tensor)
    return INVALID("%s is null", name);
  TRY(gemmgen_read_tensor(name, tensor, extents, 1, extents.rows && extents.columns, operand));
  if (operand->column_major || !gemmgen_dtype_is(operand->dtype, GEMMGEN_NARROW_FLOAT))
    return INVALID("%s is %s with the layout '%s'; it must be row-major, in bf16 or f16", name,
                   gemmgen_dtype_name(operand->dtype), gemmgen_layout_name(operand->column_major));
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_run_sort(const gemmgen_routing *routing, const gemmgen_sorted *sorted,
                                uint64_t flags, gemmgen_stream stream) {
  const gemmgen_args args = {.m = routing->tokens,
                             .batch = routing->experts,
                             .layer = {.index = routing->index,
                                       .index_bytes = routing->index_bytes,
                                       .top_k = (int)routing->top_k,
                                       .ends = sorted->ends,
                                       .token_of_row = sorted->token_of_row,
                                       .row_of_slot = sorted->row_of_slot}};
  return gemmgen_run_alone(GEMMGEN_SORT, &args, (routing->experts + 1) * THREADS_FOR_AN_EXPERT,
                           flags, stream);
}

gemmgen_status gemmgen_run_combine(const gemmgen_routing *routing, const int32_t *row_of_slot,
                                   int64_t columns, gemmgen_operand rows, gemmgen_operand out,
                                   uint64_t flags, gemmgen_stream stream) {
  gemmgen_args args = {.m = routing->tokens,
                       .n = columns,
                       .a = rows,
                       .d = out,
                       .layer = {.top_k = (int)routing->top_k, .row_of_slot = (int *)row_of_slot}};
  TRY(read_weights(routing, &args.b));
  return gemmgen_run_alone(GEMMGEN_COMBINE, &args, routing->tokens * gemmgen_ceil_div(columns, 8),
                           flags, stream);
}

static gemmgen_status check_integers(const char *name, const int32_t *data, bool accessed) {
  if (accessed && (!data || (uintptr_t)data % sizeof *data))
    return INVALID("%s is %p; it must point to int32_t values", name, (const void *)data);
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_sort_by_expert(const gemmgen_routing *routing, const gemmgen_sorted *sorted,
                                      gemmgen_stream stream) {
  TRY(gemmgen_check_routing(routing));
  if (!sorted)
    return INVALID("sorted is null");
  TRY(check_integers("sorted.ends", sorted->ends, true));
  TRY(check_integers("sorted.token_of_row", sorted->token_of_row, routing->tokens));
  TRY(check_integers("sorted.row_of_slot", sorted->row_of_slot, routing->tokens));
  return gemmgen_run_sort(routing, sorted, 0, stream);
}

gemmgen_status gemmgen_combine(const gemmgen_routing *routing, const int32_t *row_of_slot,
                               int64_t columns, const gemmgen_tensor *rows,
                               const gemmgen_tensor *out, gemmgen_stream stream) {
  gemmgen_operand from, to;
  TRY(gemmgen_check_routing(routing));
  if (columns < 0 || columns > MAX_GROUPED_SIZE)
    return INVALID("columns is %" PRId64 "; the range is 0 to 2^30", columns);
  TRY(check_integers("row_of_slot", row_of_slot, routing->tokens));
  TRY(gemmgen_read_narrow("rows", rows, (Extents){routing->tokens * routing->top_k, columns},
                          &from));
  TRY(gemmgen_read_narrow("out", out, (Extents){routing->tokens, columns}, &to));
  return gemmgen_run_combine(routing, row_of_slot, columns, from, to, 0, stream);
}
