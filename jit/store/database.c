/* The file has a rollback journal, not a write-ahead log. So at rest it is whole by itself, and it
 * works on a network's or a read-only file system. */
#include "jit/store/database.h"

#include "gen/base/files.h"
#include "gen/base/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { APPLICATION_ID = 0x4747534B, PATIENCE_MS = 60000 };

static const char schema[] =
    "CREATE TABLE kernels (digest INTEGER PRIMARY KEY, spec TEXT NOT NULL,"
    " source_hash INTEGER NOT NULL, image BLOB NOT NULL);"
    "CREATE TABLE entries (gpu TEXT, what TEXT, traits INTEGER, n INTEGER, k INTEGER,"
    " batch INTEGER, bucket INTEGER, m INTEGER, kernel TEXT, geometry TEXT, us REAL,"
    " untuned_us REAL, digest INTEGER, checksum INTEGER,"
    " PRIMARY KEY (n, k, bucket, batch, traits, what, gpu)) WITHOUT ROWID;";

#define SELECT_ENTRIES                                                                             \
  "SELECT gpu, what, traits, n, k, batch, bucket, m, kernel, geometry, us, untuned_us, digest,"    \
  " checksum FROM entries"

static bool fail(const Database *database, Diagnostics *diagnostics) {
  return report(diagnostics, (Location){0}, "cannot use the store %s: %s", database->path,
                sqlite3_errmsg(database->handle));
}

static bool run(const Database *database, const char *sql) {
  return sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK;
}

/* Null after an error. SQLite then answers every use of it with an error too. */
static sqlite3_stmt *prepare(const Database *database, const char *sql) {
  sqlite3_stmt *statement = NULL;
  sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL);
  return statement;
}

static bool check_format(const Database *database, bool *is_empty, Diagnostics *diagnostics) {
  sqlite3_stmt *query = prepare(database, "SELECT *, (SELECT count(*) FROM sqlite_master)"
                                          " FROM pragma_application_id, pragma_user_version");
  const bool read = (query && sqlite3_step(query) == SQLITE_ROW) || fail(database, diagnostics);
  const int id = sqlite3_column_int(query, 0), version = sqlite3_column_int(query, 1);
  const char *path = database->path;
  *is_empty = !id && !version && !sqlite3_column_int(query, 2);
  sqlite3_finalize(query);
  if (!read || *is_empty)
    return read;
  if (id != APPLICATION_ID)
    return report(diagnostics, (Location){0}, "%s is a database, but no store of kernels", path);
  return version == STORE_VERSION ||
         report(
             diagnostics, (Location){0},
             "the store %s has the format version %d, and this gemmgen knows %d; upgrade gemmgen",
             path, version, STORE_VERSION);
}

static bool end_transaction(const Database *database, bool ok, Diagnostics *diagnostics) {
  ok = ok && (run(database, "COMMIT") || fail(database, diagnostics));
  if (!ok)
    run(database, "ROLLBACK");
  return ok;
}

/* Setting the version is a write, so a store that cannot be written is refused before a search. */
static bool prepare_to_write(const Database *database, Diagnostics *diagnostics) {
  bool is_empty = false;
  if (!run(database, "BEGIN IMMEDIATE"))
    return fail(database, diagnostics);
  const char *marks =
      arena_printf(diagnostics->arena, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                   APPLICATION_ID, STORE_VERSION);
  return end_transaction(database,
                         check_format(database, &is_empty, diagnostics) &&
                             (((!is_empty || run(database, schema)) && run(database, marks)) ||
                              fail(database, diagnostics)),
                         diagnostics);
}

bool open_database(const char *given, bool for_writing, Database *database,
                   Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  const char *path = given ? given : path_in_cache(arena, "GEMMGEN_STORE", "store.sqlite");
  *database = (Database){NULL, path ? strdup(path) : NULL};
  if (!path || !*path || !database->path)
    return report(diagnostics, (Location){0},
                  "the store has no path; give one, or set GEMMGEN_STORE");
  struct stat status;
  const int missing = stat(path, &status) ? errno : 0;
  if (!for_writing && !given && missing == ENOENT)
    return true;
  if (missing ? !for_writing : !S_ISREG(status.st_mode))
    return report(diagnostics, (Location){0}, "cannot use the store %s: %s", path,
                  missing ? strerror(missing) : "it is no file");
  if (for_writing && !make_parents(path, diagnostics))
    return false;
  /* A reader too must be able to undo what a killed writer began. SQLite gives some names, such as
   * ":memory:", a meaning of its own. */
  if (sqlite3_open_v2(*path == '/' ? path : arena_printf(arena, "./%s", path), &database->handle,
                      SQLITE_OPEN_READWRITE | (for_writing ? SQLITE_OPEN_CREATE : 0), NULL))
    return fail(database, diagnostics);
  sqlite3_busy_timeout(database->handle, PATIENCE_MS);
  if (for_writing)
    return prepare_to_write(database, diagnostics);
  bool is_empty = false;
  const bool ok = check_format(database, &is_empty, diagnostics);
  if (is_empty) {
    sqlite3_close(database->handle);
    database->handle = NULL;
  }
  return ok;
}

void close_database(Database *database) {
  sqlite3_close(database->handle);
  free(database->path);
  *database = (Database){0};
}

void never_wait(const Database *database) {
  if (database->handle)
    sqlite3_busy_timeout(database->handle, 0);
}

static int64_t checksum_of(Arena *arena, const StoreEntry *entry, int64_t digest) {
  const char *text =
      arena_printf(arena, "%s\n%" PRId64 "\n%s\n%s\n%" PRId64, key_text(arena, &entry->key),
                   entry->m, entry->kernel, entry->geometry, digest);
  return (int64_t)fnv1a(text, strlen(text));
}

static const char *text_in(sqlite3_stmt *row, int column, Arena *arena) {
  const unsigned char *text = sqlite3_column_text(row, column);
  return arena_printf(arena, "%s", text ? (const char *)text : "");
}

static bool read_code(const Database *database, int64_t digest, Arena *arena, Code *code) {
  sqlite3_stmt *row =
      prepare(database, "SELECT spec, source_hash, image FROM kernels WHERE digest = ?");
  sqlite3_bind_int64(row, 1, digest);
  const void *image = row && sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_blob(row, 2) : NULL;
  if (image) {
    const size_t bytes = (size_t)sqlite3_column_bytes(row, 2);
    *code = (Code){text_in(row, 0, arena), sqlite3_column_int64(row, 1),
                   arena_copy(arena, image, bytes), bytes};
  }
  sqlite3_finalize(row);
  Arena passing = {0};
  const bool sound = digest_of(&passing, code) == digest;
  arena_free(&passing);
  return sound;
}

/* Returns the digest of its code, which it does not read; or false if the row is damaged. */
static bool read_row(sqlite3_stmt *row, Arena *arena, StoreEntry *entry, int64_t *digest) {
#define NUMBER(column) sqlite3_column_int64(row, column)
  *entry = (StoreEntry){.key = {text_in(row, 0, arena), text_in(row, 1, arena), NUMBER(2),
                                NUMBER(3), NUMBER(4), NUMBER(5), NUMBER(6)},
                        .m = NUMBER(7),
                        .kernel = text_in(row, 8, arena),
                        .geometry = text_in(row, 9, arena),
                        .us = sqlite3_column_double(row, 10),
                        .untuned_us = sqlite3_column_double(row, 11)};
  *digest = NUMBER(12);
  return checksum_of(arena, entry, *digest) == NUMBER(13) && entry->m > 0 && entry->us > 0 &&
         isfinite(entry->us + entry->untuned_us);
}

static void bind_key(sqlite3_stmt *statement, const StoreKey *key) {
  const int64_t numbers[] = {key->traits, key->n, key->k, key->batch, key->bucket};
  sqlite3_bind_text(statement, 1, key->gpu, -1, SQLITE_STATIC);
  sqlite3_bind_text(statement, 2, key->what, -1, SQLITE_STATIC);
  for (int i = 0; i < COUNT_OF(numbers); i++)
    sqlite3_bind_int64(statement, 3 + i, numbers[i]);
}

Found find_in_store(const Database *database, const StoreKey *key, Arena *arena,
                    StoreEntry *entry) {
  if (!database->handle)
    return FOUND_NOTHING;
  sqlite3_stmt *row =
      prepare(database, SELECT_ENTRIES
              " WHERE (gpu, what, traits, n, k, batch, bucket) = (?, ?, ?, ?, ?, ?, ?)");
  if (row)
    bind_key(row, key);
  const int result = row ? sqlite3_step(row) : sqlite3_errcode(database->handle);
  int64_t digest = 0;
  const bool sound = result == SQLITE_ROW && read_row(row, arena, entry, &digest) &&
                     (!digest || read_code(database, digest, arena, &entry->code));
  sqlite3_finalize(row);
  return sound                   ? FOUND_SOUND
         : result == SQLITE_DONE ? FOUND_NOTHING
         : result == SQLITE_BUSY ? FOUND_BUSY
                                 : FOUND_DAMAGED;
}

typedef struct KnownCode {
  int64_t digest;
  Code code;
  bool sound;
} KnownCode;

bool read_entries(const Database *database, Entries *entries, Diagnostics *diagnostics) {
  if (!database->handle)
    return true;
  Arena *arena = diagnostics->arena;
  KnownCode *codes = NULL; /* Many entries share few kernels. */
  int code_count = 0, result = 0;
  sqlite3_stmt *row = prepare(database, SELECT_ENTRIES);
  while (row && (result = sqlite3_step(row)) == SQLITE_ROW) {
    StoreEntry entry;
    int64_t digest = 0;
    bool sound = read_row(row, arena, &entry, &digest);
    if (sound && digest) {
      int i = 0;
      while (i < code_count && codes[i].digest != digest)
        i++;
      if (i == code_count) {
        PUSH(arena, codes, code_count) = (KnownCode){.digest = digest};
        codes[i].sound = read_code(database, digest, arena, &codes[i].code);
      }
      entry.code = codes[i].code;
      sound = codes[i].sound;
    }
    if (sound)
      PUSH(arena, entries->items, entries->count) = entry;
    entries->damaged += !sound;
  }
  const bool ok = result == SQLITE_DONE || fail(database, diagnostics);
  sqlite3_finalize(row);
  return ok;
}

static bool finish(sqlite3_stmt *statement) {
  const bool done = sqlite3_step(statement) == SQLITE_DONE;
  return sqlite3_finalize(statement) == SQLITE_OK && done;
}

static bool write_code(const Database *database, const Code *code, int64_t digest) {
  sqlite3_stmt *row = prepare(database, "INSERT OR REPLACE INTO kernels VALUES (?, ?, ?, ?)");
  sqlite3_bind_int64(row, 1, digest);
  sqlite3_bind_text(row, 2, code->spec, -1, SQLITE_STATIC);
  sqlite3_bind_int64(row, 3, code->source_hash);
  sqlite3_bind_blob64(row, 4, code->image, code->image_bytes, SQLITE_STATIC);
  return row && finish(row);
}

static bool write_entry(const Database *database, const StoreEntry *entry, bool keeps_better) {
  Arena arena = {0};
  StoreEntry present;
  const bool stays = keeps_better &&
                     find_in_store(database, &entry->key, &arena, &present) == FOUND_SOUND &&
                     present.untuned_us / present.us >= entry->untuned_us / entry->us;
  const int64_t digest = digest_of(&arena, &entry->code),
                checksum = checksum_of(&arena, entry, digest);
  arena_free(&arena);
  if (stays || (digest && !write_code(database, &entry->code, digest)))
    return stays;
  sqlite3_stmt *row = prepare(
      database, "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  bind_key(row, &entry->key);
  sqlite3_bind_int64(row, 8, entry->m);
  sqlite3_bind_text(row, 9, entry->kernel, -1, SQLITE_STATIC);
  sqlite3_bind_text(row, 10, entry->geometry, -1, SQLITE_STATIC);
  sqlite3_bind_double(row, 11, entry->us);
  sqlite3_bind_double(row, 12, entry->untuned_us);
  sqlite3_bind_int64(row, 13, digest);
  sqlite3_bind_int64(row, 14, checksum);
  return row && finish(row);
}

bool write_entries(const Database *database, const StoreEntry *entries, int count,
                   bool keeps_better, Diagnostics *diagnostics) {
  bool ok = run(database, "BEGIN IMMEDIATE");
  for (int i = 0; i < count && ok; i++)
    ok = write_entry(database, &entries[i], keeps_better);
  return end_transaction(database, ok || fail(database, diagnostics), diagnostics);
}
