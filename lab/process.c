#include "lab/process.h"

#include "gen/base/files.h"

#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

char *make_temporary_directory(Arena *arena) {
  const char *base = getenv("TMPDIR");
  return mkdtemp(arena_printf(arena, "%s/gemmgen-XXXXXX", base && *base ? base : "/tmp"));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

void remove_tree(const char *directory) { nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

bool run_program(Arena *arena, const char *directory, const char *const *arguments,
                 const char **output) {
  const char *log = arena_printf(arena, "%s/log", directory);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  int status = -1;
  if (posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ) == 0)
    waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&actions);
  const Source *text = read_file(log, MAX_OUTPUT_BYTES, &(Diagnostics){.arena = arena});
  *output = text ? text->text : "";
  return status == 0;
}

const char *find_toolkit_program(Arena *arena, const char *name) {
  const char *home = getenv("CUDA_HOME"), *path = getenv("PATH");
  char *folders = arena_printf(arena, "%s%s:%s:/usr/local/cuda/bin", home ? home : "",
                               home ? "/bin" : "", path ? path : "");
  for (const char *folder = NULL; (folder = strsep(&folders, ":")) != NULL;) {
    const char *program = arena_printf(arena, "%s/%s", folder, name);
    if (*folder && access(program, X_OK) == 0)
      return program;
  }
  return NULL;
}
