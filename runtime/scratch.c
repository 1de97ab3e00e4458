#include "runtime/scratch.h"

/* Whole cache lines, so that no TMA box row straddles two. */
enum { ALIGNMENT = 128 };

gemmgen_operand gemmgen_reserve(Scratch *scratch, gemmgen_operand like, Extents extents,
                                int64_t batch) {
  char *memory = scratch->memory;
  like.ld = gemmgen_round_up(extents.columns, ALIGNMENT / like.bytes);
  like.batch_stride = batch > 1 ? extents.rows * like.ld : 0;
  like.aligned = true;
  like.data = memory ? memory + (-(uintptr_t)memory % ALIGNMENT) + scratch->used : NULL;
  scratch->used += (size_t)(batch * extents.rows * like.ld * like.bytes);
  return like;
}

size_t gemmgen_scratch_size(const Scratch *scratch) {
  return scratch->used ? scratch->used + ALIGNMENT : 0;
}
