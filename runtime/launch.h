/* The one launcher: turns a descriptor and a call into launches. */
#ifndef GEMMGEN_RUNTIME_LAUNCH_H
#define GEMMGEN_RUNTIME_LAUNCH_H

#include "runtime/choose.h"

gemmgen_status gemmgen_run(const Selection *selection, Call *call, const Device *device,
                           gemmgen_stream stream);

#endif
