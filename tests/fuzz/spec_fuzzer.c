/* Any bytes as a spec: no crash, and what is accepted can be emitted and read back. */
#include "gen/emit/emit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena}, later = {.arena = &arena};
  const Source source = {"fuzz.yaml", arena_copy(&arena, (const char *)data, size), size};
  Plans plans = {0};
  plan_source(&source, DEFAULT_ARCHS, &diagnostics, &plans);
  diagnostics_text(&diagnostics);
  if (plans.count) {
    const Plan *again = plan_from_descriptor(&plans.items->descriptor, &later);
    if (!again || strcmp(again->descriptor.spec, plans.items->descriptor.spec) != 0 ||
        !emit_kernel(plans.items, &later) || !emit_registry(plans, &later)) {
      print_diagnostics(&later);
      abort();
    }
  }
  arena_free(&arena);
  return 0;
}
