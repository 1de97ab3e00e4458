/* What the tests have in common. */
#ifndef GEMMGEN_TESTS_SUPPORT_H
#define GEMMGEN_TESTS_SUPPORT_H

#include "gen/generate.h"

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                                                \
  do {                                                                                             \
    const char *text_ = (text);                                                                    \
    if (!text_ || !strstr(text_, part))                                                            \
      fail_msg("expected '%s' in: %s", part, text_ ? text_ : "(null)");                            \
  } while (0)

/* Lives as long as the test program. */
extern Arena test_arena;

/* Plans a spec's text as the file "test.yaml". `errors` gets the report, which is empty if none. */
Plans try_spec(const char *yaml, const char **errors);

/* The first plan of a spec that must be accepted. */
const Plan *accepted(const char *yaml);

/* `text` with each `from` replaced; there must be one. */
const char *replace(const char *text, const char *from, const char *to);

/* A path in the test's own folder, and a file written there. */
char *temporary_path(const char *name);
char *temporary_file(const char *name, const char *text);
const char *file_text(const char *path);

#endif
