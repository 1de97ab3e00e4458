#include "tests/support.h"

#include "gen/base/files.h"

#include <stdlib.h>

Arena test_arena;

Plans try_spec(const char *yaml, const char **errors) {
  Diagnostics diagnostics = {.arena = &test_arena};
  Plans plans = {0};
  plan_source(source_from_text(&test_arena, "test.yaml", yaml), DEFAULT_ARCHS, &diagnostics,
              &plans);
  *errors = diagnostics_text(&diagnostics);
  return plans;
}

const Plan *accepted(const char *yaml) {
  const char *errors = NULL;
  const Plans plans = try_spec(yaml, &errors);
  assert_string_equal(errors, "");
  return plans.items;
}

const char *replace(const char *text, const char *from, const char *to) {
  assert_contains(text, from);
  Text out = text_new(&test_arena);
  for (const char *found = NULL; (found = strstr(text, from)); text = found + strlen(from))
    text_printf(&out, "%.*s%s", (int)(found - text), text, to);
  text_printf(&out, "%s", text);
  return out.data;
}

char *temporary_path(const char *name) {
  static const char *folder;
  if (!folder)
    folder = mkdtemp(arena_printf(&test_arena, "%s/test-XXXXXX",
                                  getenv("TEST_TMPDIR") ? getenv("TEST_TMPDIR") : "/tmp"));
  return arena_printf(&test_arena, "%s/%s", folder, name);
}

char *temporary_file(const char *name, const char *text) {
  char *path = temporary_path(name);
  assert_true(write_file(path, text, strlen(text), &(Diagnostics){.arena = &test_arena}));
  return path;
}

const char *file_text(const char *path) {
  const Source *source = read_file(path, 1 << 28, &(Diagnostics){.arena = &test_arena});
  return source ? source->text : "";
}
