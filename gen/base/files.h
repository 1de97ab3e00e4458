/* Reading and writing whole files. */
#ifndef GEMMGEN_GEN_BASE_FILES_H
#define GEMMGEN_GEN_BASE_FILES_H

#include "gen/base/diagnostics.h"

/* Makes relative paths start where the user stands, which under `bazel run` they do not. */
void enter_user_directory(void);

/* A program's exit status: `status`, or 1 if its standard output could not all be written. */
int status_after_output(int status);

const Source *source_from_text(Arena *arena, const char *path, const char *text);
const Source *read_file(const char *path, size_t max_bytes, Diagnostics *diagnostics);

/* Makes the folders on the way. Readers see the old file or the whole new one. */
bool write_file(const char *path, const void *data, size_t length, Diagnostics *diagnostics);
bool make_directories(const char *path, Diagnostics *diagnostics);
bool make_parents(const char *path, Diagnostics *diagnostics);

/* What the environment's variable says, or else `name` in the user's cache. NULL if there is none.
 */
const char *path_in_cache(Arena *arena, const char *variable, const char *name);

/* A device or a pipe, such as /dev/stdout, which is written to and not replaced. */
bool is_stream(const char *path);

/* Checks, before long work, that write_file could then write to this path. */
bool check_writable(const char *path, Diagnostics *diagnostics);

#endif
