/* From tokens to rows in the order of their experts, and back. */
#ifndef GEMMGEN_RUNTIME_ROUTING_H
#define GEMMGEN_RUNTIME_ROUTING_H

#include "runtime/call.h"

gemmgen_status gemmgen_check_routing(const gemmgen_routing *routing);

/* A row-major matrix with 16 bits. */
gemmgen_status gemmgen_read_narrow(const char *name, const gemmgen_tensor *tensor, Extents extents,
                                   gemmgen_operand *operand);

/* These take a routing that was checked. */
gemmgen_status gemmgen_run_sort(const gemmgen_routing *routing, const gemmgen_sorted *sorted,
                                uint64_t flags, gemmgen_stream stream);
gemmgen_status gemmgen_run_combine(const gemmgen_routing *routing, const int32_t *row_of_slot,
                                   int64_t columns, gemmgen_operand rows, gemmgen_operand out,
                                   uint64_t flags, gemmgen_stream stream);

#endif
