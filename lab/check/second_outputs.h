/* What the steps that save or sum must write: each is the D of an epilogue that ends there. */
#ifndef GEMMGEN_LAB_CHECK_SECOND_OUTPUTS_H
#define GEMMGEN_LAB_CHECK_SECOND_OUTPUTS_H

#include "lab/check/oracle.h"

/* For an oracle whose sums are worked out. False if the machine has no room. */
bool expect_second_outputs(Oracle *oracle);

#endif
