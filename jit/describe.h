/* What a language binding needs to know of a kernel. */
#ifndef GEMMGEN_JIT_DESCRIBE_H
#define GEMMGEN_JIT_DESCRIBE_H

#include "gemmgen.h"
#include "gen/base/arena.h"

/* Appends one JSON object. */
void describe_in_json(Text *out, const gemmgen_kernel *kernel, const char *source);

#endif
