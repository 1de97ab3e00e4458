/* The launch that rounds rows to FP8 with block scales. */
#ifndef GEMMGEN_RUNTIME_QUANTISE_ROWS_H
#define GEMMGEN_RUNTIME_QUANTISE_ROWS_H

#include "runtime/call.h"

/* Rounds the m rows and n columns of A into D, and writes their scales to B. */
gemmgen_status gemmgen_run_quantising(const gemmgen_args *args, uint64_t flags,
                                      gemmgen_stream stream);

#endif
