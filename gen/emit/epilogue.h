/* What templates are told of an epilogue's steps and types. */
#ifndef GEMMGEN_GEN_EMIT_EPILOGUE_H
#define GEMMGEN_GEN_EMIT_EPILOGUE_H

#include "gemmgen/steps.h"
#include "gen/base/diagnostics.h"
#include "gen/template/value.h"

void set_epilogue(Collection *values, const gemmgen_epilogue *epilogue, Diagnostics *diagnostics);

/* `from_call` is the text for a type that is left open. */
void set_type(Collection *values, const char *name, int dtype, const char *from_call);

#endif
