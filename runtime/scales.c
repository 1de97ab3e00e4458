#include "runtime/scales.h"

#include "runtime/error.h"

#include <inttypes.h>

#define MAX_STRIDE ((int64_t)1 << 32)

gemmgen_operand gemmgen_line_scales(const float *data, bool of_b, int64_t batch_stride) {
  return (gemmgen_operand){.data = data,
                           .ld = !of_b,
                           .batch_stride = batch_stride,
                           .dtype = GEMMGEN_F32,
                           .bytes = sizeof(float),
                           .column_step = of_b,
                           .aligned = of_b && (uintptr_t)data % 16 == 0 && batch_stride % 4 == 0};
}

gemmgen_status gemmgen_check_scales(const char *name, const gemmgen_scales *scales, bool accessed) {
  if (scales->kind < GEMMGEN_UNSCALED || scales->kind > GEMMGEN_PER_BLOCK)
    return INVALID("%s.kind is %d, which is no gemmgen_scale_kind", name, scales->kind);
  if (!scales->kind && scales->data)
    return INVALID("%s.data is set, but its kind is GEMMGEN_UNSCALED", name);
  if (scales->kind && accessed && (!scales->data || (uintptr_t)scales->data % sizeof(float)))
    return INVALID("%s.data is %p; it must point to floats", name, (const void *)scales->data);
  const struct {
    const char *name;
    int64_t value;
    int least_kind;
  } strides[] = {{"line_stride", scales->line_stride, GEMMGEN_PER_BLOCK},
                 {"k_stride", scales->k_stride, GEMMGEN_PER_BLOCK},
                 {"batch_stride", scales->batch_stride, GEMMGEN_PER_LINE}};
  for (size_t i = 0; i < sizeof strides / sizeof *strides; i++) {
    if (strides[i].value < 0 || strides[i].value > MAX_STRIDE)
      return INVALID("%s.%s is %" PRId64 "; the range is 0 to 2^32", name, strides[i].name,
                     strides[i].value);
    if (strides[i].value && scales->kind < strides[i].least_kind)
      return INVALID("%s.%s is %" PRId64 ", but '%s' scales have no such stride", name,
                     strides[i].name, strides[i].value, gemmgen_scales_name(scales->kind));
  }
  return GEMMGEN_OK;
}

static void place_scales(Call *call, int side, const gemmgen_scales *given) {
  gemmgen_scale_args *scales = &call->args.scales[side];
  const bool packed = !given->line_stride && !given->k_stride;
  if (given->kind == GEMMGEN_PER_TENSOR)
    scales->tensor = given->data;
  else if (given->kind == GEMMGEN_PER_LINE)
    scales->lines = gemmgen_line_scales(given->data, side, given->batch_stride);
  else if (given->kind == GEMMGEN_PER_BLOCK)
    scales->blocks = (gemmgen_block_scales){
        given->data,
        packed ? gemmgen_ceil_div(call->args.k, GEMMGEN_SCALE_BLOCK) : given->line_stride,
        packed ? 1 : given->k_stride, given->batch_stride};
}

gemmgen_status gemmgen_read_scales(Call *call) {
  const gemmgen_problem *problem = &call->problem;
  for (int side = 0; side < 2; side++) {
    const gemmgen_scales *scales = side ? &problem->b_scales : &problem->a_scales;
    TRY(gemmgen_check_scales(side ? "b_scales" : "a_scales", scales, call->summary.reads_product));
    call->summary.scales = (int)gemmgen_max(call->summary.scales, scales->kind);
    if (call->summary.reads_product)
      place_scales(call, side, scales);
  }
  if ((uintptr_t)problem->d_scale % sizeof(float))
    return INVALID("d_scale (%p) is not aligned to a float", (const void *)problem->d_scale);
  call->args.d_scale = problem->d_scale;
  if (problem->d_scale || gemmgen_comes_with_scales(problem->a.dtype) ||
      gemmgen_comes_with_scales(problem->b.dtype) || gemmgen_comes_with_scales(problem->d.dtype))
    call->summary.scales = (int)gemmgen_max(call->summary.scales, GEMMGEN_PER_TENSOR);
  return GEMMGEN_OK;
}
