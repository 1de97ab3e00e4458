#ifndef GEMMGEN_RUNTIME_ERROR_H
#define GEMMGEN_RUNTIME_ERROR_H

#include "gemmgen.h"

enum { MAX_ERROR_BYTES = 2048 };

/* Sets this thread's gemmgen_last_error(). */
__attribute__((format(printf, 1, 2))) void gemmgen_set_error(const char *format, ...);

#define FAIL(status, ...) (gemmgen_set_error(__VA_ARGS__), (status))
#define INVALID(...) FAIL(GEMMGEN_INVALID_ARGUMENT, __VA_ARGS__)

#define TRY(call)                                                                                  \
  do {                                                                                             \
    const gemmgen_status status_ = (call);                                                         \
    if (status_ != GEMMGEN_OK)                                                                     \
      return status_;                                                                              \
  } while (0)

#endif
