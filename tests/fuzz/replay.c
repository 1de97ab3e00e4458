/* Runs a fuzz target on files and on each of their prefixes, with no libFuzzer. */
#include "gen/base/files.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  for (int i = 1; i < argc; i++) {
    const Source *source = read_file(argv[i], 1 << 20, &diagnostics);
    for (size_t size = 0; source && size <= source->length; size++)
      LLVMFuzzerTestOneInput((const uint8_t *)source->text, size);
  }
  const int status = print_diagnostics(&diagnostics);
  arena_free(&arena);
  return status || argc < 2;
}
