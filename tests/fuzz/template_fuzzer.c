/* Any bytes as a template: no crash, and either output or an error. */
#include "gen/template/template.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  const EmbeddedFile files[] = {
      {"main", arena_copy(&arena, (const char *)data, size)}, {"part", "${n}\n"}, {NULL, NULL}};
  Collection *values = new_collection(&arena), *list = set_list(values, "list");
  set_number(values, "n", 7);
  set_text(values, "word", "text");
  set_number(set_record(list, NULL), "x", 1);
  set_text(set_record(values, "record"), "name", "a");
  if ((render_template(files, "main", values, &diagnostics) == NULL) != (diagnostics.errors > 0))
    abort();
  diagnostics_text(&diagnostics);
  arena_free(&arena);
  return 0;
}
