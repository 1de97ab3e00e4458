/* The launches that round activations to 8 bits. */
#include "runtime/quantise_rows.h"
#include "runtime/error.h"
#include "runtime/groups.h"
#include "runtime/launch.h"
#include "runtime/routing.h"
#include "runtime/scales.h"

#include <inttypes.h>

/* Fills in all of `args` but its B, which is for the scales. With no rows, nothing is read. */
static gemmgen_status read_request(Extents extents, const gemmgen_tensor *from,
                                   const gemmgen_tensor *to, int dtype, const float *scales,
                                   gemmgen_args *args) {
  if (!from || !to)
    return INVALID("%s is null", from ? "to" : "from");
  if (extents.rows < 0 || extents.columns < 1 ||
      gemmgen_max(extents.rows, extents.columns) > MAX_GROUPED_SIZE)
    return INVALID("rows is %" PRId64 " and columns %" PRId64
                   "; they start at 0 and 1, and end at 2^30",
                   extents.rows, extents.columns);
  *args = (gemmgen_args){.m = extents.rows, .n = extents.columns};
  if (!extents.rows)
    return GEMMGEN_OK;
  TRY(gemmgen_read_narrow("from", from, extents, &args->a));
  if (to->dtype != dtype || to->layout != GEMMGEN_ROW_MAJOR)
    return INVALID("to must be row-major, in %s", gemmgen_dtype_name(dtype));
  TRY(gemmgen_read_tensor("to", to, extents, 1, true, &args->d));
  if (!scales || (uintptr_t)scales % sizeof *scales)
    return INVALID("scales is %p; it must point to floats", (const void *)scales);
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_quantise_rows(int64_t rows, int64_t columns, const gemmgen_tensor *from,
                                     const gemmgen_tensor *to, float *scales,
                                     gemmgen_stream stream) {
  enum { THREADS_FOR_A_ROW = 256 };
  gemmgen_args args;
  TRY(read_request((Extents){rows, columns}, from, to, GEMMGEN_I8, scales, &args));
  args.b = gemmgen_line_scales(scales, false, 0);
  return rows ? gemmgen_run_alone(GEMMGEN_QUANTISE_ROWS, &args, rows * THREADS_FOR_A_ROW, 0, stream)
              : GEMMGEN_OK;
}

gemmgen_status gemmgen_run_quantising(const gemmgen_args *args, uint64_t flags,
                                      gemmgen_stream stream) {
  enum { VALUES_FOR_A_THREAD = 16 };
  const int64_t values = args->m * gemmgen_round_up(args->n, GEMMGEN_SCALE_BLOCK);
  return gemmgen_run_alone(GEMMGEN_QUANTISE_BLOCKS, args, values / VALUES_FOR_A_THREAD, flags,
                           stream);
}

gemmgen_status gemmgen_quantise_blocks(int64_t rows, int64_t columns, const gemmgen_tensor *from,
                                       const gemmgen_tensor *to, float *scales,
                                       gemmgen_stream stream) {
  gemmgen_args args;
  TRY(read_request((Extents){rows, columns}, from, to, GEMMGEN_E4M3, scales, &args));
  if (!rows)
    return GEMMGEN_OK;
  if (columns % 16 || !args.d.aligned)
    return INVALID("columns is %" PRId64
                   " and to.ld %lld; they and to.data must be multiples of 16",
                   columns, args.d.ld);
  args.b = (gemmgen_operand){.data = scales, .ld = rows};
  return gemmgen_run_quantising(&args, 0, stream);
}
