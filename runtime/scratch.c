#include "runtime/scratch.h"

/* Whole cache lines, so that no TMA box row straddles two. */
enum { ALIGNMENT = 128 };

static gemmgen_operand reserve(gemmgen_operand like, Extents extents, int64_t batch, char *base,
                               size_t *used) {
  like.ld = gemmgen_round_up(extents.columns, ALIGNMENT / like.bytes);
  like.batch_stride = batch > 1 ? extents.rows * like.ld : 0;
  like.aligned = true;
  like.data = base ? base + *used : NULL;
  *used += (size_t)(batch * extents.rows * like.ld * like.bytes);
  return like;
}

ScratchLayout gemmgen_lay_out_scratch(const gemmgen_descriptor *kernel, const Call *call,
                                      gemmgen_split split, void *scratch) {
  const gemmgen_args *args = &call->args;
  char *base = scratch ? (char *)scratch + (-(uintptr_t)scratch % ALIGNMENT) : NULL;
  ScratchLayout layout = {0};
  size_t used = 0;
  if (kernel->a_box.columns && !args->a.aligned)
    layout.a = reserve(args->a, stored_extents(args->m, args->k, args->a.column_major),
                       args->a.batch_stride ? args->batch : 1, base, &used);
  if (kernel->b_box.columns && !args->b.aligned)
    layout.b = reserve(args->b, stored_extents(args->k, args->n, args->b.column_major),
                       args->b.batch_stride ? args->batch : 1, base, &used);
  if (split.reduce == GEMMGEN_REDUCE_BY_LAUNCH)
    layout.partials = reserve((gemmgen_operand){.dtype = GEMMGEN_F32, .bytes = 4, .column_step = 1},
                              (Extents){args->m, args->n}, args->batch * split.slices, base, &used);
  layout.total_bytes = used ? used + ALIGNMENT : 0;
  return layout;
}
