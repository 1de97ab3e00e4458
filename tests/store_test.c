/* The store's file, and how the library follows it. The driver only records. */
#include "gemmgen_store.h"
#include "gen/emit/emit.h"
#include "jit/store/database.h"
#include "jit/timer.h"
#include "jit/toolkit.h"
#include "tests/recorder.h"
#include "tests/support.h"

#include <dlfcn.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The library would never choose it for these problems. */
static const char slow_kernel[] = "general_64x64_bf16_row_col";

static int warnings;
static const char *last_warning;

static void hear(const char *message) {
  warnings++;
  last_warning = arena_printf(&test_arena, "%s", message);
}

static gemmgen_problem layer(int64_t m, int64_t n) { return problem_of(GEMMGEN_BF16, m, n, 4096); }

static StoreEntry entry_for(gemmgen_problem problem, const char *kernel, double us) {
  gemmgen_job job;
  device = HOPPER;
  assert_int_equal(gemmgen_describe_job(NULL, &problem, &job), GEMMGEN_OK);
  return (StoreEntry){key_of(&test_arena, &job), problem.m, kernel, "", us, 100, {0}};
}

static bool write_to(const char *path, const StoreEntry *entries, int count) {
  Diagnostics diagnostics = {.arena = &test_arena};
  Database database;
  const bool ok = open_database(path, true, &database, &diagnostics) &&
                  write_entries(&database, entries, count, false, &diagnostics);
  close_database(&database);
  return ok;
}

static const char *store_with(const char *name, StoreEntry entry) {
  assert_true(write_to(temporary_path(name), &entry, 1));
  return temporary_path(name);
}

static Entries entries_of(const char *path) {
  Diagnostics diagnostics = {.arena = &test_arena};
  Database database;
  Entries entries = {0};
  assert_true(open_database(path, false, &database, &diagnostics));
  assert_true(read_entries(&database, &entries, &diagnostics));
  close_database(&database);
  return entries;
}

static void run_sql(const char *path, const char *sql) {
  sqlite3 *handle = NULL;
  sqlite3_open(path, &handle);
  assert_int_equal(sqlite3_exec(handle, sql, NULL, NULL, NULL), SQLITE_OK);
  sqlite3_close(handle);
}

static void open_quietly(const char *path) {
  warnings = 0;
  assert_null(gemmgen_store_open(path, hear));
}

static bool takes_slow_kernel(gemmgen_problem problem) {
  return strcmp(chosen(HOPPER, &problem)->name, slow_kernel) == 0;
}

TEST(the_choice_follows_an_open_store_within_the_bucket) {
  const char *path = store_with("follows", entry_for(layer(2000, 4096), slow_kernel, 50));
  assert_false(takes_slow_kernel(layer(2000, 4096)));
  open_quietly(path);
  assert_true(takes_slow_kernel(layer(2000, 4096)));
  assert_true(takes_slow_kernel(layer(1985, 4096)) && takes_slow_kernel(layer(2048, 4096)));
  assert_false(takes_slow_kernel(layer(1984, 4096)) || takes_slow_kernel(layer(2049, 4096)));
  assert_false(takes_slow_kernel(layer(2000, 4160)));
  gemmgen_problem other = layer(2000, 4096);
  other.steps = &(gemmgen_step){.op = GEMMGEN_RELU};
  other.step_count = 1;
  assert_false(takes_slow_kernel(other));
  gemmgen_store_close();
  assert_false(takes_slow_kernel(layer(2000, 4096)));
  assert_int_equal(warnings, 0);
}

TEST(a_compiled_kernel_comes_back_with_no_compiler_and_outlasts_the_store) {
  const Plan *plan = accepted("{name: mine, dtype: bf16, family: mma, tile: 64x64x32}");
  const char *source = emit_kernel(plan, &(Diagnostics){.arena = &test_arena});
  const gemmgen_problem problem = layer(2000, 4096);
  StoreEntry entry = entry_for(problem, "mine", 50);
  entry.code = (Code){plan->descriptor.spec, hash_of_source(&test_arena, source), "image", 5};
  open_quietly(store_with("compiled", entry));
  gemmgen_kernel *kernel = choice_for(HOPPER, &problem).kernel;
  gemmgen_store_close();
  assert_string_equal(gemmgen_kernel_name(kernel), "mine");
  launch_count = 0;
  assert_int_equal(gemmgen_launch(kernel, &problem, NULL), GEMMGEN_OK);
  assert_null(dlopen(arena_printf(&test_arena, "libnvrtc.so.%d", toolkit_major()),
                     RTLD_LAZY | RTLD_NOLOAD));
}

TEST(batch_invariance_and_other_gpus_pass_it_by) {
  gemmgen_problem problem = layer(2000, 4096);
  open_quietly(store_with("invariant", entry_for(problem, slow_kernel, 50)));
  assert_string_not_equal(chosen(AMPERE, &problem)->name, slow_kernel);
  problem.flags = GEMMGEN_BATCH_INVARIANT;
  assert_false(takes_slow_kernel(problem));
  assert_int_equal(warnings, 0);
}

TEST(a_geometry_serves_its_whole_bucket) {
  for (int64_t m = 8; m < 1500; m += m < 64 ? 24 : 200) {
    gemmgen_store_close();
    gemmgen_problem problem = layer(m, 6144);
    problem.scratch = memory;
    problem.scratch_bytes = (size_t)1 << 30;
    gemmgen_choice measured = {.size = sizeof measured};
    assert_int_equal(
        gemmgen_query(gemmgen_kernel_find("swapped_256x128_bf16_row_col"), &problem, &measured),
        GEMMGEN_OK);
    StoreEntry entry = entry_for(problem, gemmgen_kernel_name(measured.kernel), 50);
    entry.geometry = stored_geometry(&test_arena, &measured.geometry);
    open_quietly(store_with("geometries", entry));
    const gemmgen_choice same = choice_for(HOPPER, &problem);
    assert_memory_equal(&same.geometry, &measured.geometry, sizeof same.geometry);
    for (problem.m = entry.key.bucket; problem.m && bucket_of(problem.m) == entry.key.bucket;
         problem.m--)
      assert_contains(choice_for(HOPPER, &problem).reason, "the store");
    assert_int_equal(warnings, 0);
  }
}

TEST(a_damaged_or_stale_entry_is_a_miss_with_one_warning) {
  const StoreEntry sound = entry_for(layer(2000, 4096), slow_kernel, 50);
  const Code other_version = {accepted("dtype: bf16")->descriptor.spec, 1, "image", 5};
  struct {
    StoreEntry entry;
    const char *damage, *reason;
  } cases[] = {{sound, "UPDATE entries SET kernel = 'train_bf16'", "it is damaged"},
               {sound, "UPDATE entries SET us = NULL", "it is damaged"},
               {sound, "UPDATE kernels SET image = x'00'", "it is damaged"},
               {sound, "DROP TABLE kernels", "it is damaged"},
               {sound, "", "another version"},
               {sound, "", "has no kernel gone"},
               {sound, "", "f16"},
               {sound, "", "it is damaged"}};
  cases[2].entry.code = cases[3].entry.code = cases[4].entry.code = other_version;
  cases[5].entry.kernel = "gone";
  cases[6].entry.kernel = "general_64x64_f16_row_col";
  cases[7].entry.geometry = "colour=3";
  gemmgen_store_close();
  const gemmgen_problem problem = layer(2000, 4096), neighbour = layer(1999, 4096);
  const gemmgen_descriptor *untuned = chosen(HOPPER, &problem);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *path = store_with(arena_printf(&test_arena, "damaged%d", i), cases[i].entry);
    run_sql(path, cases[i].damage);
    open_quietly(path);
    assert_ptr_equal(chosen(HOPPER, &problem), untuned);
    assert_int_equal(run(HOPPER, &neighbour), GEMMGEN_OK);
    assert_int_equal(warnings, 1);
    assert_contains(last_warning, cases[i].reason);
  }
}

TEST(other_files_are_refused_and_left_alone) {
  const StoreEntry entry = entry_for(layer(2000, 4096), slow_kernel, 50);
  const char *notes = temporary_file("notes", "Some notes, and no database at all.\n"),
             *foreign = temporary_path("foreign"), *newer = store_with("newer", entry);
  run_sql(foreign, "CREATE TABLE mine (x)");
  run_sql(newer, "PRAGMA user_version = 2");
  open_quietly(store_with("stays", entry));
  assert_contains(gemmgen_store_open(notes, hear), "not a database");
  assert_contains(gemmgen_store_open(foreign, hear), "no store of kernels");
  assert_contains(gemmgen_store_open(newer, hear), "format version 2");
  assert_contains(gemmgen_store_open(temporary_path("missing"), hear), "No such file");
  assert_contains(gemmgen_store_open(temporary_path(""), hear), "it is no file");
  assert_true(takes_slow_kernel(layer(2000, 4096)));
  assert_false(write_to(notes, &entry, 1) || write_to(foreign, &entry, 1) ||
               write_to(newer, &entry, 1));
  assert_contains(file_text(notes), "Some notes");
}

TEST(a_merge_keeps_the_larger_gain_and_is_whole_or_nothing) {
  const char *to = store_with("to", entry_for(layer(8, 1024), "middling", 80));
  const char *from[] = {store_with("a", entry_for(layer(7, 1024), "best", 70)),
                        store_with("b", entry_for(layer(8, 1024), "worst", 90)),
                        temporary_path("absent")};
  store_with("b", entry_for(layer(8, 2048), "other", 90));
  assert_contains(gemmgen_store_merge(from, 3, to, hear), "absent");
  assert_string_equal(entries_of(to).items->kernel, "middling");
  assert_null(gemmgen_store_merge(from, 2, to, hear));
  const Entries merged = entries_of(to);
  assert_int_equal(merged.count, 2);
  assert_string_equal(merged.items->kernel, "best");
}

TEST(text_stays_text) {
  static const char text[] = "'); DROP TABLE entries; -- \"%s\" ?1 \xC3\xA9";
  StoreEntry entry = entry_for(layer(8, 1024), text, 50);
  entry.key.what = entry.key.gpu = entry.geometry = text;
  entry.code = (Code){text, 7, "a\0b", 3};
  const Entries read = entries_of(store_with("file:it's ?mode=ro%20.sqlite", entry));
  assert_int_equal(read.count, 1);
  assert_string_equal(read.items->key.what, text);
  assert_string_equal(read.items->code.spec, text);
  assert_memory_equal(read.items->code.image, "a\0b", 3);
}

TEST(a_call_does_not_wait_for_a_writer) {
  const char *path = store_with("busy", entry_for(layer(2000, 4096), slow_kernel, 50));
  open_quietly(path);
  sqlite3 *writer = NULL;
  sqlite3_open(path, &writer);
  assert_int_equal(sqlite3_exec(writer, "BEGIN EXCLUSIVE", NULL, NULL, NULL), SQLITE_OK);
  const double began = wall_seconds();
  assert_false(takes_slow_kernel(layer(2000, 4096)));
  assert_true(wall_seconds() - began < 5);
  sqlite3_close(writer);
  assert_true(takes_slow_kernel(layer(2000, 4096)));
  assert_int_equal(warnings, 0);
}

TEST(killed_writers_lose_nothing_that_was_committed) {
  enum { WRITERS = 16, EACH = 12, KILLED_EVERY = 2 };
  static char image[200000];
  const char *path = temporary_path("shared");
  volatile int *committed =
      mmap(NULL, WRITERS * sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  StoreEntry entry = entry_for(layer(8, 1024), "kernel", 50);
  pid_t writers[WRITERS];
  gemmgen_store_close();
  for (int i = 0; i < WRITERS; i++) {
    if ((writers[i] = fork()) != 0)
      continue;
    entry.key.n = i;
    for (entry.key.k = 0; entry.key.k < EACH || i % KILLED_EVERY == 0; entry.key.k++) {
      entry.code = (Code){"spec", entry.key.k * WRITERS + i, image, sizeof image};
      if (!write_to(path, &entry, 1))
        _exit(1);
      committed[i]++;
    }
    _exit(0);
  }
  /* Whichever has just committed is likely to be inside its next transaction. */
  for (int left = WRITERS / KILLED_EVERY, turn = 0; left; turn++) {
    const int i = turn * KILLED_EVERY % WRITERS;
    usleep(300);
    if (writers[i] && (committed[i] > 1 || turn > 200000)) {
      kill(writers[i], SIGKILL);
      waitpid(writers[i], NULL, 0);
      writers[i] = 0;
      left--;
    }
  }
  for (int i = 0, status = 0; i < WRITERS; i++)
    assert_true(!writers[i] || (waitpid(writers[i], &status, 0) > 0 && status == 0));
  const Entries entries = entries_of(path);
  int found[WRITERS] = {0};
  for (int i = 0; i < entries.count; i++)
    found[entries.items[i].key.n] += entries.items[i].key.k < committed[entries.items[i].key.n];
  assert_int_equal(entries.damaged, 0);
  for (int i = 0; i < WRITERS; i++) {
    assert_true(committed[i] > 1);
    assert_int_equal(found[i], committed[i]);
  }
}

static const char *store_of_size(int count) {
  StoreEntry *entries = NEW_ARRAY(&test_arena, StoreEntry, count);
  const StoreEntry entry = entry_for(layer(2000, 64), slow_kernel, 50);
  for (int i = 0; i < count; i++) {
    entries[i] = entry;
    entries[i].key.n = 64 + 8 * i;
  }
  const char *path = temporary_path(arena_printf(&test_arena, "size%d", count));
  assert_true(write_to(path, entries, count));
  return path;
}

static double seconds_to_open_and_ask(const char *path, int count) {
  const double began = wall_seconds();
  open_quietly(path);
  for (int i = 0; i < 100; i++)
    assert_true(takes_slow_kernel(layer(2000, 64 + 8 * (int64_t)(count / 100 * i))));
  return wall_seconds() - began;
}

TEST(a_large_store_is_as_quick) {
  const char *small = store_of_size(10000), *large = store_of_size(100000);
  double small_seconds = INFINITY, large_seconds = INFINITY;
  for (int round = 0; round < 20; round++) {
    small_seconds = fmin(small_seconds, seconds_to_open_and_ask(small, 10000));
    large_seconds = fmin(large_seconds, seconds_to_open_and_ask(large, 100000));
  }
  printf("to open and ask 100 times: %.2f ms with 10,000 entries, %.2f with 100,000\n",
         1e3 * small_seconds, 1e3 * large_seconds);
  assert_true(large_seconds < 2 * small_seconds);
}

int main(void) {
  use_recorder();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_choice_follows_an_open_store_within_the_bucket),
      cmocka_unit_test(a_compiled_kernel_comes_back_with_no_compiler_and_outlasts_the_store),
      cmocka_unit_test(batch_invariance_and_other_gpus_pass_it_by),
      cmocka_unit_test(a_geometry_serves_its_whole_bucket),
      cmocka_unit_test(a_damaged_or_stale_entry_is_a_miss_with_one_warning),
      cmocka_unit_test(other_files_are_refused_and_left_alone),
      cmocka_unit_test(a_merge_keeps_the_larger_gain_and_is_whole_or_nothing),
      cmocka_unit_test(text_stays_text),
      cmocka_unit_test(a_call_does_not_wait_for_a_writer),
      cmocka_unit_test(killed_writers_lose_nothing_that_was_committed),
      cmocka_unit_test(a_large_store_is_as_quick)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
