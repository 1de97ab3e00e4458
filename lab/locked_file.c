#include "lab/locked_file.h"

#include "gen/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse(LockedFile *file, const char *reason, Diagnostics *diagnostics) {
  unlock_file(file);
  return report(diagnostics, (Location){0}, "cannot lock %s for writing: %s", file->path, reason);
}

/* A cluster's file system may be mounted without locks, and a lone writer needs none. */
static bool wait_for_lock(const LockedFile *file) {
  static bool warned;
  if (flock(file->descriptor, LOCK_EX) == 0)
    return true;
  if (errno != ENOSYS && errno != ENOLCK)
    return false;
  if (!warned)
    warn((Location){0}, "the file system of %s has no locks; let one process at a time write to it",
         file->path);
  warned = true;
  return true;
}

bool lock_file(const char *path, LockedFile *file, Diagnostics *diagnostics) {
  *file = (LockedFile){path, -1, 0};
  if (is_stream(path))
    return refuse(file, "it is no regular file", diagnostics);
  if (!make_parents(path, diagnostics))
    return false;
  for (;;) {
    struct stat held, named;
    file->descriptor = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file->descriptor < 0 || !wait_for_lock(file) || fstat(file->descriptor, &held) != 0)
      return refuse(file, strerror(errno), diagnostics);
    file->bytes = (size_t)held.st_size;
    /* The process before this one may have put a new file in its place. */
    if (stat(path, &named) == 0 && named.st_dev == held.st_dev && named.st_ino == held.st_ino)
      return true;
    unlock_file(file);
  }
}

void unlock_file(LockedFile *file) {
  if (file->descriptor >= 0)
    close(file->descriptor);
  file->descriptor = -1;
}

bool holds_whole_lines_after(const LockedFile *file, Text top) {
  char *start = arena_alloc(top.arena, top.length), last = 0;
  return pread(file->descriptor, start, top.length, 0) == (ssize_t)top.length &&
         memcmp(start, top.data, top.length) == 0 &&
         pread(file->descriptor, &last, 1, (off_t)file->bytes - 1) == 1 && last == '\n';
}

bool append_whole(const LockedFile *file, Text text, Diagnostics *diagnostics) {
  errno = ENOSPC; /* A short write sets none. */
  if (write(file->descriptor, text.data, text.length) == (ssize_t)text.length &&
      fdatasync(file->descriptor) == 0)
    return true;
  report(diagnostics, (Location){0}, "cannot append to %s: %s", file->path, strerror(errno));
  if (ftruncate(file->descriptor, (off_t)file->bytes) != 0)
    add_note(diagnostics, "a part of the row may be left at its end");
  return false;
}
