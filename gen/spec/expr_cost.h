/* What an expression costs a kernel. */
#ifndef GEMMGEN_GEN_SPEC_EXPR_COST_H
#define GEMMGEN_GEN_SPEC_EXPR_COST_H

#include "gemmgen/descriptor.h"

/* About how many instructions one value takes, for a step whose `expr` has been checked. */
int expr_instructions(const gemmgen_compiled_step *step, const gemmgen_epilogue *epilogue);

#endif
