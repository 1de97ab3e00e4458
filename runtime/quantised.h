/* The part of a call that comes with integers and packed weights. */
#ifndef GEMMGEN_RUNTIME_QUANTISED_H
#define GEMMGEN_RUNTIME_QUANTISED_H

#include "runtime/call.h"

gemmgen_status gemmgen_check_spans(const char *name, const gemmgen_spans *spans, int dtype,
                                   int64_t columns, bool accessed);

/* Once the tensors are read. */
gemmgen_status gemmgen_read_quantised(Call *call);

#endif
