/* The launch that rounds activations to INT8. */
#include "runtime/error.h"
#include "runtime/groups.h"
#include "runtime/launch.h"
#include "runtime/routing.h"
#include "runtime/scales.h"

#include <inttypes.h>

gemmgen_status gemmgen_quantise_rows(int64_t rows, int64_t columns, const gemmgen_tensor *from,
                                     const gemmgen_tensor *to, float *scales,
                                     gemmgen_stream stream) {
  enum { THREADS_FOR_A_ROW = 256 };
  if (!from || !to)
    return INVALID("%s is null", from ? "to" : "from");
  if (rows < 0 || columns < 1 || gemmgen_max(rows, columns) > MAX_GROUPED_SIZE)
    return INVALID("rows is %" PRId64 " and columns %" PRId64
                   "; they start at 0 and 1, and end at 2^30",
                   rows, columns);
  if (!rows)
    return GEMMGEN_OK;
  gemmgen_args args = {.m = rows, .n = columns, .b = gemmgen_line_scales(scales, false, 0)};
  const Extents extents = {rows, columns};
  TRY(gemmgen_read_narrow("from", from, extents, &args.a));
  if (to->dtype != GEMMGEN_I8 || to->layout != GEMMGEN_ROW_MAJOR)
    return INVALID("to must be row-major, in i8");
  TRY(gemmgen_read_tensor("to", to, extents, 1, true, &args.d));
  if (!scales || (uintptr_t)scales % sizeof *scales)
    return INVALID("scales is %p; it must point to a float for each row", (void *)scales);
  return gemmgen_run_alone(GEMMGEN_QUANTISE_ROWS, &args, rows * THREADS_FOR_A_ROW, 0, stream);
}
