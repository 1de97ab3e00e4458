/* The steps that write a second output: the value itself, its sums, or its scales. */
#ifndef GEMMGEN_RUNTIME_OUTPUTS_H
#define GEMMGEN_RUNTIME_OUTPUTS_H

#include "runtime/call.h"

/* D, or a saved value, whose batches must not overlap. */
gemmgen_status gemmgen_check_batches_apart(const char *name, const gemmgen_operand *output,
                                           Extents extents, int64_t batch);

/* Checks the tensor of a step that has an output, and makes it that step's operand. */
gemmgen_status gemmgen_read_step_output(Call *call, const char *name, int step);

/* Of what the product leaves in scratch for such a step. Each column adds up to one of its sums. */
Extents gemmgen_partial_sums(const gemmgen_descriptor *kernel, const Summary *call, int step);

/* The call as the launch that finishes the step's sums is to see it. */
Call gemmgen_call_for_sums(const gemmgen_descriptor *kernel, const Call *call, int step);

#endif
