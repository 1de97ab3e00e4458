#include "lab/check/host_compile.h"

#include "gen/base/embedded.h"
#include "gen/base/files.h"
#include "lab/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const EmbeddedFile embedded_twins[];

static const char *const flags[] = {
    "-std=c++17", "-shared", "-fPIC", "-w", "-fno-strict-aliasing", "-ffp-contract=off",
    "-fno-exceptions", "-O1",
#ifdef __SANITIZE_ADDRESS__
    /* Instrumented code takes far longer to optimise than that saves. */
    "-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
#endif
    NULL};

static const char *compiler(void) {
  const char *chosen = getenv("CXX");
  return chosen && *chosen ? chosen : "c++";
}

static Arena version_arena;
static const char *version;

static void ask_version(void) {
  const char *directory = make_temporary_directory(&version_arena), *output = NULL;
  if (!directory)
    return;
  if (run_program(&version_arena, directory, (const char *const[]){compiler(), "--version", NULL},
                  &output))
    version = output;
  remove_tree(directory);
}

const char *host_compiler_version(void) {
  static pthread_once_t asked = PTHREAD_ONCE_INIT;
  pthread_once(&asked, ask_version);
  return version;
}

static void write_text(const char *directory, const char *name, const char *text,
                       Diagnostics *diagnostics) {
  write_file(arena_printf(diagnostics->arena, "%s/%s", directory, name), text, strlen(text),
             diagnostics);
}

static Binary compile_in(Arena *arena, const char *directory, const char *source) {
  Diagnostics diagnostics = {.arena = arena};
  const char *headers = arena_printf(arena, "%s/gemmgen", directory),
             *object = arena_printf(arena, "%s/kernel.so", directory);
  for (const EmbeddedFile *header = embedded_headers; header->name; header++)
    write_text(headers, header->name, header->text, &diagnostics);
  write_text(headers, embedded_twins[0].name, embedded_twins[0].text, &diagnostics);
  write_text(directory, "kernel.cu", source, &diagnostics);
  const char *arguments[COUNT_OF(flags) + 8] = {compiler(),
                                                "-I",
                                                directory,
                                                "-o",
                                                object,
                                                "-xc++",
                                                arena_printf(arena, "%s/kernel.cu", directory)};
  memcpy(&arguments[7], flags, sizeof flags);
  Binary binary = {0};
  if (diagnostics.errors)
    return (Binary){.log = diagnostics_text(&diagnostics)};
  const Source *file = run_program(arena, directory, arguments, &binary.log)
                           ? read_file(object, MAX_OUTPUT_BYTES, &diagnostics)
                           : NULL;
  return file ? (Binary){file->text, file->length, binary.log} : binary;
}

Binary compile_for_model(Arena *arena, const char *source) {
  const char *key =
      cache_key(arena, arena_printf(arena, "%s%s", host_compiler_version(), embedded_twins[0].text),
                flags, source);
  Binary binary;
  if (cache_get(arena, key, &binary))
    return binary;
  const char *directory = make_temporary_directory(arena);
  if (!directory)
    return (Binary){.log = "cannot make a temporary folder; check TMPDIR"};
  binary = compile_in(arena, directory, source);
  remove_tree(directory);
  if (binary.data)
    cache_put(key, binary);
  return binary;
}

void *load_shared_object(Binary binary) {
  Arena arena = {0};
  const char *directory = make_temporary_directory(&arena);
  void *library = NULL;
  if (directory) {
    const char *path = arena_printf(&arena, "%s/kernel.so", directory);
    if (write_file(path, binary.data, binary.bytes, &(Diagnostics){.arena = &arena}))
      library = dlopen(path, RTLD_NOW);
    remove_tree(directory);
  }
  arena_free(&arena);
  return library;
}
