#include "runtime/scratch.h"

#include "runtime/scales.h"

/* Whole cache lines, so that no TMA box row straddles two. */
enum { ALIGNMENT = 128 };

static const gemmgen_operand floats = {.dtype = GEMMGEN_F32, .bytes = 4, .column_step = 1};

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
  const int guarded =
      call->reads_product ? gemmgen_compute_lookup(kernel->compute)->guarded_dtype : 0;
  for (int side = 0; side < 2 && kernel->a_box.columns; side++) {
    gemmgen_operand like = side ? args->b : args->a;
    const int64_t lines = side ? args->n : args->m, batch = like.batch_stride ? args->batch : 1;
    if (guarded) {
      like.dtype = (unsigned char)guarded;
      like.bytes = 2;
      const gemmgen_operand scales = reserve(floats, (Extents){1, lines}, batch, base, &used);
      layout.line_scales[side] =
          gemmgen_line_scales((const float *)scales.data, side, scales.batch_stride);
    }
    if (guarded || !like.aligned)
      *(side ? &layout.b : &layout.a) = reserve(
          like, stored_extents(lines, args->k, like.column_major != side), batch, base, &used);
  }
  if (guarded)
    layout.guard_flags =
        (unsigned *)reserve(floats, (Extents){1, GEMMGEN_GUARD_FLAGS + 1}, 1, base, &used).data;
  if (split.reduce == GEMMGEN_REDUCE_BY_LAUNCH)
    layout.partials =
        reserve(floats, (Extents){args->m, args->n}, args->batch * split.slices, base, &used);
  layout.total_bytes = used ? used + ALIGNMENT : 0;
  return layout;
}
