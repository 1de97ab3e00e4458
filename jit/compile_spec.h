/* A spec's text to kernels, for language bindings. */
#ifndef GEMMGEN_JIT_COMPILE_SPEC_H
#define GEMMGEN_JIT_COMPILE_SPEC_H

#include "gemmgen.h"

/* Compiles every variant for `arch`, such as "sm_90a", or with NULL for the current GPU. `path`
 * names the spec in messages. The kernels last until the process ends.
 *
 * `*text` is to be freed with gemmgen_free_text. After a failure it says why. Otherwise it is JSON:
 * for each kernel its handle, name, types, steps, named inputs, spec and source. */
GEMMGEN_API gemmgen_status gemmgen_compile_spec(const char *path, const char *yaml,
                                                const char *arch, char **text);

/* The same for a spec that says only what to compute. It gets the kernels of plan_like_library,
 * each of which is compiled when a call first chooses it. */
GEMMGEN_API gemmgen_status gemmgen_compile_fusion(const char *path, const char *yaml,
                                                  const char *arch, char **text);
GEMMGEN_API void gemmgen_free_text(char *text);

/* The major version of the NVRTC that those load: that of the toolkit of the build. */
GEMMGEN_API int gemmgen_nvrtc_major(void);

#endif
