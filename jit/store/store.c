/* The public calls, and the open store as the library's advisor. */
#include "gemmgen_store.h"
#include "jit/store/database.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A problem keeps its first answer until the next opening, whatever is written meanwhile. */
typedef struct Answer {
  const char *key;
  gemmgen_advice advice;
} Answer;

static struct OpenStore {
  Database database;
  gemmgen_store_warning *listener;
  bool has_warned;
  void *answers; /* A tree of tsearch. */
  Arena arena;
} store;
static pthread_mutex_t using_store = PTHREAD_MUTEX_INITIALIZER;

static void tell(gemmgen_store_warning *listener, const char *message) {
  if (listener)
    listener(message);
  else
    fprintf(stderr, "gemmgen: %s\n", message);
}

static void warn_once(const char *reason) {
  Arena arena = {0};
  pthread_mutex_lock(&using_store);
  gemmgen_store_warning *listener = store.listener;
  const char *message =
      store.has_warned || !store.database.path
          ? NULL
          : arena_printf(&arena,
                         "an entry of the store %s is left aside, as %s; tuning again replaces it",
                         store.database.path, reason);
  store.has_warned = true;
  pthread_mutex_unlock(&using_store);
  if (message) /* Not under the lock, as the callback may wait for one of its own. */
    tell(listener, message);
  arena_free(&arena);
}

static gemmgen_advice look_up(const gemmgen_job *job, const StoreKey *key,
                              Diagnostics *diagnostics) {
  StoreEntry entry;
  const Found found = find_in_store(&store.database, key, diagnostics->arena, &entry);
  gemmgen_advice advice = {.ask_again = found == FOUND_BUSY};
  if (found == FOUND_SOUND && read_geometry(entry.geometry, &advice.geometry)) {
    advice.kernel = kernel_of(&entry, &job->gpu, diagnostics);
    advice.m = entry.m;
  } else if (found == FOUND_SOUND || found == FOUND_DAMAGED) {
    report(diagnostics, (Location){0}, "it is damaged");
  }
  return advice;
}

static int by_key(const void *a, const void *b) {
  return strcmp(((const Answer *)a)->key, ((const Answer *)b)->key);
}

static gemmgen_advice advise(const gemmgen_job *job) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  const StoreKey key = key_of(&arena, job);
  Answer answer = {.key = key_text(&arena, &key)};
  pthread_mutex_lock(&using_store);
  Answer *const *known = tfind(&answer, &store.answers, by_key);
  answer.advice = known ? (*known)->advice : look_up(job, &key, &diagnostics);
  if (!known && !answer.advice.ask_again) {
    Answer *kept = NEW(&store.arena, Answer);
    *kept = (Answer){arena_printf(&store.arena, "%s", answer.key), answer.advice};
    tsearch(kept, &store.answers, by_key);
  }
  pthread_mutex_unlock(&using_store);
  if (diagnostics.count)
    warn_once(diagnostics.items[0].message);
  arena_free(&arena);
  return answer.advice;
}

static void leave_in_arena(void *answer) { (void)answer; }

static void replace_store(Database database, gemmgen_store_warning *listener) {
  static const gemmgen_advisor advisor = {advise, warn_once};
  pthread_mutex_lock(&using_store);
  tdestroy(store.answers, leave_in_arena);
  arena_free(&store.arena);
  close_database(&store.database);
  store = (struct OpenStore){.database = database, .listener = listener};
  gemmgen_use_advisor(database.handle ? &advisor : NULL);
  pthread_mutex_unlock(&using_store);
}

/* Frees the arena. */
static const char *outcome_of(Diagnostics *diagnostics) {
  static _Thread_local char message[1024];
  const bool failed = diagnostics->count > 0;
  if (failed)
    snprintf(message, sizeof message, "%s", diagnostics->items[0].message);
  arena_free(diagnostics->arena);
  return failed ? message : NULL;
}

const char *gemmgen_store_open(const char *path, gemmgen_store_warning *listener) {
  Diagnostics diagnostics = {.arena = &(Arena){0}};
  Database database;
  if (open_database(path, false, &database, &diagnostics)) {
    never_wait(&database);
    replace_store(database, listener);
  } else {
    close_database(&database);
  }
  return outcome_of(&diagnostics);
}

void gemmgen_store_close(void) { replace_store((Database){0}, NULL); }

static bool add_entries(const char *path, Entries *entries, gemmgen_store_warning *listener,
                        Diagnostics *diagnostics) {
  Database database;
  entries->damaged = 0;
  const bool ok = open_database(path, false, &database, diagnostics) &&
                  read_entries(&database, entries, diagnostics);
  if (ok && entries->damaged)
    tell(listener,
         arena_printf(diagnostics->arena, "damaged entries of the store %s are left out: %d",
                      database.path, entries->damaged));
  close_database(&database);
  return ok;
}

const char *gemmgen_store_list(const char *path, void (*visit)(const char *json, void *context),
                               void *context, gemmgen_store_warning *listener) {
  Diagnostics diagnostics = {.arena = &(Arena){0}};
  Entries entries = {0};
  const bool ok = add_entries(path, &entries, listener, &diagnostics);
  for (int i = 0; ok && i < entries.count; i++) {
    Text text = text_new(diagnostics.arena);
    Json json = json_begin(&text, 0);
    describe_entry(&json, &entries.items[i]);
    json_end(&json);
    visit(text.data, context);
  }
  return outcome_of(&diagnostics);
}

const char *gemmgen_store_merge(const char *const *from, size_t count, const char *to,
                                gemmgen_store_warning *listener) {
  Diagnostics diagnostics = {.arena = &(Arena){0}};
  Entries entries = {0};
  Database database = {0};
  bool ok = true;
  for (size_t i = 0; i < count && ok; i++)
    ok = add_entries(from[i], &entries, listener, &diagnostics);
  if (ok && open_database(to, true, &database, &diagnostics))
    write_entries(&database, entries.items, entries.count, true, &diagnostics);
  close_database(&database);
  return outcome_of(&diagnostics);
}
