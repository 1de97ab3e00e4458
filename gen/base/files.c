#include "gen/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void enter_user_directory(void) {
  const char *directory = getenv("BUILD_WORKING_DIRECTORY");
  if (directory && chdir(directory) != 0) {
    fprintf(stderr, "error: cannot enter %s: %s\n", directory, strerror(errno));
    exit(1);
  }
}

int status_after_output(int status) {
  errno = 0;
  if (fflush(stdout) == 0 && !ferror(stdout))
    return status;
  fprintf(stderr, "error: cannot write to standard output%s%s\n", errno ? ": " : "",
          errno ? strerror(errno) : "");
  return status ? status : 1;
}

const Source *source_from_text(Arena *arena, const char *path, const char *text) {
  Source *source = NEW(arena, Source);
  *source = (Source){path, text, strlen(text)};
  return source;
}

static bool fail(Diagnostics *diagnostics, const char *path, const char *action, int error) {
  return report(diagnostics, (Location){source_from_text(diagnostics->arena, path, ""), 0, 0},
                "cannot %s: %s", action, strerror(error));
}

const Source *read_file(const char *path, size_t max_bytes, Diagnostics *diagnostics) {
  FILE *file = fopen(path, "rbe");
  if (!file) {
    fail(diagnostics, path, "read", errno);
    return NULL;
  }
  Text text = text_new(diagnostics->arena);
  char buffer[1 << 14];
  for (size_t got = 1; got && text.length <= max_bytes;) {
    got = fread(buffer, 1, sizeof buffer, file);
    text_append(&text, buffer, got);
  }
  const int error = ferror(file) ? errno : 0;
  fclose(file);
  Source *source = NEW(diagnostics->arena, Source);
  *source = (Source){path, text.data, text.length};
  if (error)
    fail(diagnostics, path, "read", error);
  else if (text.length > max_bytes)
    report(diagnostics, (Location){source, 0, 0}, "the file is larger than the limit of %zu bytes",
           max_bytes);
  else
    return source;
  return NULL;
}

bool make_parents(const char *path, Diagnostics *diagnostics) {
  char *prefix = arena_printf(diagnostics->arena, "%s", path);
  for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    if (*prefix && mkdir(prefix, 0777) != 0 && errno != EEXIST)
      return fail(diagnostics, prefix, "make this folder", errno);
    *slash = '/';
  }
  return true;
}

bool make_directories(const char *path, Diagnostics *diagnostics) {
  return make_parents(arena_printf(diagnostics->arena, "%s/", path), diagnostics);
}

static FILE *open_beside(const char *path, const char **temporary, Diagnostics *diagnostics) {
  static atomic_uint serial;
  if (!make_parents(path, diagnostics))
    return NULL;
  FILE *file = NULL;
  do { /* Other hosts may share the folder, and a process id with this one. */
    *temporary = arena_printf(diagnostics->arena, "%s.%d-%u.tmp", path, getpid(), serial++);
    file = fopen(*temporary, "wbxe");
  } while (!file && errno == EEXIST);
  if (!file)
    fail(diagnostics, path, "write", errno);
  return file;
}

bool is_stream(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode));
}

static int write_and_close(FILE *file, const void *data, size_t length) {
  const int error = fwrite(data, 1, length, file) == length ? 0 : errno;
  return fclose(file) != 0 && !error ? errno : error;
}

bool write_file(const char *path, const void *data, size_t length, Diagnostics *diagnostics) {
  if (is_stream(path)) {
    FILE *stream = fopen(path, "abe");
    const int error = stream ? write_and_close(stream, data, length) : errno;
    return !error || fail(diagnostics, path, "write", error);
  }
  char *resolved = realpath(path, NULL); /* A link stays a link. */
  const char *target = resolved ? arena_printf(diagnostics->arena, "%s", resolved) : path;
  free(resolved);
  const char *temporary = NULL;
  FILE *file = open_beside(target, &temporary, diagnostics);
  if (!file)
    return false;
  struct stat old;
  if (stat(target, &old) == 0) /* Others may share it. */
    fchmod(fileno(file), old.st_mode & 0777);
  int error = write_and_close(file, data, length);
  if (!error && rename(temporary, target) != 0)
    error = errno;
  if (error)
    unlink(temporary);
  return !error || fail(diagnostics, path, "write", error);
}

bool check_writable(const char *path, Diagnostics *diagnostics) {
  struct stat status;
  if (is_stream(path))
    return true;
  if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
    return fail(diagnostics, path, "write", EISDIR);
  const char *temporary = NULL;
  FILE *file = open_beside(path, &temporary, diagnostics);
  if (!file)
    return false;
  fclose(file);
  unlink(temporary);
  return true;
}

static const char *set_variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

const char *path_in_cache(Arena *arena, const char *variable, const char *name) {
  const char *own = set_variable(variable), *xdg = set_variable("XDG_CACHE_HOME"),
             *home = set_variable("HOME");
  return own    ? own
         : xdg  ? arena_printf(arena, "%s/gemmgen/%s", xdg, name)
         : home ? arena_printf(arena, "%s/.cache/gemmgen/%s", home, name)
                : NULL;
}
