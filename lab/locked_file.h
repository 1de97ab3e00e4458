/* A file that several processes change, one at a time: by appending, or by write_file. */
#ifndef GEMMGEN_LAB_LOCKED_FILE_H
#define GEMMGEN_LAB_LOCKED_FILE_H

#include "gen/base/diagnostics.h"

typedef struct LockedFile {
  const char *path;
  int descriptor; /* -1 while it is not locked. */
  size_t bytes;
} LockedFile;

/* Waits its turn. Makes an empty file if there is none. */
bool lock_file(const char *path, LockedFile *file, Diagnostics *diagnostics);
void unlock_file(LockedFile *file);

/* Whether the file starts with `top` and ends with a line break. */
bool holds_whole_lines_after(const LockedFile *file, Text top);

/* Appends all of the text or none of it. */
bool append_whole(const LockedFile *file, Text text, Diagnostics *diagnostics);

#endif
