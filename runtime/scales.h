/* The scales of a call: checked, and put in the form that kernels read. */
#ifndef GEMMGEN_RUNTIME_SCALES_H
#define GEMMGEN_RUNTIME_SCALES_H

#include "runtime/call.h"

gemmgen_status gemmgen_read_scales(Call *call);

/* A scale for each row of A, or for each column of B, as an epilogue input. */
gemmgen_operand gemmgen_line_scales(const float *data, bool of_b, int64_t batch_stride);

gemmgen_status gemmgen_check_scales(const char *name, const gemmgen_scales *scales, bool accessed);

#endif
