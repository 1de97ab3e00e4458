/* NVRTC and the cache, neither of which needs a GPU. */
#include "gen/base/files.h"
#include "gen/emit/emit.h"
#include "jit/jit.h"
#include "jit/parallel.h"
#include "tests/support.h"

#include <glob.h>
#include <stdatomic.h>
#include <stdlib.h>

static const char *const no_flags[] = {NULL};

static const char *use_cache(const char *name) {
  setenv("GEMMGEN_CACHE", temporary_path(name), 1);
  return temporary_path(name);
}

static const char *only_entry(const char *folder) {
  glob_t found;
  assert_int_equal(glob(arena_printf(&test_arena, "%s/*", folder), 0, NULL, &found), 0);
  assert_int_equal(found.gl_pathc, 1);
  return found.gl_pathv[0];
}

static const char *source_of(const char *yaml) {
  return emit_kernel(accepted(yaml), &(Diagnostics){.arena = &test_arena});
}

TEST(a_kernel_compiles_once_and_survives_a_damaged_entry) {
  const char *folder = use_cache("kernels"),
             *source = source_of("dtype: bf16\nschedule: cooperative\ntile: 128x256x64");
  const Binary first = compile_for_gpu(&test_arena, source, 90);
  assert_non_null(first.data);
  assert_memory_equal(first.data, "\177ELF", 4);
  const Resources resources = read_resources(first.log);
  assert_true(resources.registers == 168 && !resources.spilled_bytes && !resources.serialised);
  /* The log has ptxas's own timing in it, so an equal log means that it did not run again. */
  assert_string_equal(compile_for_gpu(&test_arena, source, 90).log, first.log);

  Diagnostics diagnostics = {.arena = &test_arena};
  const Source *entry = read_file(only_entry(folder), 1 << 26, &diagnostics);
  ((char *)entry->text)[entry->length - 100] ^= 1;
  for (int cut = 0; cut < 2; cut++) {
    write_file(only_entry(folder), entry->text, cut ? 10 : entry->length, &diagnostics);
    const Binary again = compile_for_gpu(&test_arena, source, 90);
    assert_int_equal(again.bytes, first.bytes);
    assert_memory_equal(again.data, first.data, first.bytes);
  }
}

TEST(the_key_covers_source_flags_and_compiler) {
  use_cache("keys");
  Binary binary;
  cache_put(cache_key(&test_arena, "1", no_flags, "a"), (Binary){"data", 4, "log"});
  assert_true(cache_get(&test_arena, cache_key(&test_arena, "1", no_flags, "a"), &binary));
  assert_false(cache_get(&test_arena, cache_key(&test_arena, "2", no_flags, "a"), &binary));
  assert_false(cache_get(&test_arena, cache_key(&test_arena, "1", no_flags, "b"), &binary));
  assert_false(cache_get(
      &test_arena, cache_key(&test_arena, "1", (const char *const[]){"-G", NULL}, "a"), &binary));
}

static void put_and_get(void *misses, int index) {
  Arena arena = {0};
  Binary binary;
  const size_t bytes = 100000 + (size_t)index;
  cache_put("shared", (Binary){arena_alloc(&arena, bytes), bytes, ""});
  *(atomic_int *)misses += !cache_get(&arena, "shared", &binary);
  arena_free(&arena);
}

TEST(a_reader_never_sees_half_an_entry) {
  const char *folder = use_cache("shared");
  atomic_int misses = 0;
  parallel_for(400, put_and_get, &misses);
  assert_int_equal(misses, 0);
  only_entry(folder);
}

TEST(errors_and_spills_are_reported_even_with_no_cache) {
  setenv("GEMMGEN_CACHE", "/dev/null/cache", 1);
  const Binary broken = compile_for_gpu(&test_arena, "int x = nothing;", 90);
  assert_null(broken.data);
  assert_contains(broken.log, "nothing");
  const char *starved = replace(
      source_of("dtype: f32\ncopy: convert\ntile: {block: 128x128x8, warp: 32x64, thread: 8x8}"),
      "(THREADS, 1)", "(THREADS, 8)");
  assert_true(read_resources(compile_for_gpu(&test_arena, starved, 90).log).spilled_bytes > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_kernel_compiles_once_and_survives_a_damaged_entry),
      cmocka_unit_test(the_key_covers_source_flags_and_compiler),
      cmocka_unit_test(a_reader_never_sees_half_an_entry),
      cmocka_unit_test(errors_and_spills_are_reported_even_with_no_cache)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
