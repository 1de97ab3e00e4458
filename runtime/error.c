#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[MAX_ERROR_BYTES];

void gemmgen_set_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(last_error, sizeof last_error, format, arguments);
  va_end(arguments);
}

const char *gemmgen_last_error(void) { return last_error; }

const char *gemmgen_version(void) { return GEMMGEN_VERSION; }
