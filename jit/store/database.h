/* The store's file. docs/store.md gives its format. */
#ifndef GEMMGEN_JIT_STORE_DATABASE_H
#define GEMMGEN_JIT_STORE_DATABASE_H

#include "jit/store/entry.h"

enum { STORE_VERSION = 1 };

typedef struct Database {
  struct sqlite3 *handle;
  char *path;
} Database;

/* With a null path, the default store; that alone may be missing when it is only read, and then has
 * no handle. close_database is due either way. */
bool open_database(const char *path, bool for_writing, Database *database,
                   Diagnostics *diagnostics);
void close_database(Database *database);

/* From now on, a look-up gives up at once if a writer holds the file. */
void never_wait(const Database *database);

typedef enum Found { FOUND_NOTHING, FOUND_SOUND, FOUND_DAMAGED, FOUND_BUSY } Found;

Found find_in_store(const Database *database, const StoreKey *key, Arena *arena, StoreEntry *entry);

typedef struct Entries {
  StoreEntry *items;
  int count, damaged;
} Entries;

/* Adds the sound ones. */
bool read_entries(const Database *database, Entries *entries, Diagnostics *diagnostics);

/* Writes all or none. With `keeps_better`, a sound entry that gained at least as much stays. */
bool write_entries(const Database *database, const StoreEntry *entries, int count,
                   bool keeps_better, Diagnostics *diagnostics);

#endif
