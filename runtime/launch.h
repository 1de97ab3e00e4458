/* The one launcher: turns a descriptor and a call into launches. */
#ifndef GEMMGEN_RUNTIME_LAUNCH_H
#define GEMMGEN_RUNTIME_LAUNCH_H

#include "runtime/choose.h"

gemmgen_status gemmgen_run(const Selection *selection, Call *call, const Device *device,
                           gemmgen_stream stream);

/* One launch of the first listed kernel that has the role, with work for so many threads. */
gemmgen_status gemmgen_run_alone(gemmgen_role role, const gemmgen_args *args, int64_t threads,
                                 uint64_t flags, gemmgen_stream stream);

#endif
