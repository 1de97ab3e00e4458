/* The store's search, for the process that gemmgen/_searcher.py runs. */
#include "lab/search/search.h"

#include "gen/base/files.h"
#include "jit/store/database.h"

#include <string.h>

/* `what` and `sizes` (M, N, K and the batch) are as a key has them. A `copy` is a second store that
 * gets the entry. `*text`, for gemmgen_free_text, is the find as JSON, or why there is none. */
GEMMGEN_API bool gemmgen_search(const char *what, const int64_t *sizes, uint32_t traits,
                                uint64_t flags, double seconds, bool again, const char *store,
                                const char *copy, char **text);

bool gemmgen_search(const char *what, const int64_t *sizes, uint32_t traits, uint64_t flags,
                    double seconds, bool again, const char *store, const char *copy, char **text) {
  Arena arena = {0};
  Diagnostics diagnostics = {.arena = &arena};
  const Specs specs = read_specs(source_from_text(&arena, "the problem", what), &diagnostics);
  Text found = text_new(&arena);
  Database database = {0};
  Find find;
  if (specs.count) {
    specs.items->n = (gemmgen_range){sizes[1], sizes[1]};
    specs.items->k = (gemmgen_range){sizes[2], sizes[2]};
  }
  const bool ok = specs.count &&
                  search_for_store(&(Quest){specs.items, sizes[0], sizes[3], traits, flags, seconds,
                                            store, again},
                                   &find, &diagnostics) &&
                  (!copy || (open_database(copy, true, &database, &diagnostics) &&
                             write_entries(&database, &find.entry, 1, false, &diagnostics)));
  close_database(&database);
  if (ok) {
    Json json = json_begin(&found, 0);
    describe_entry(&json, &find.entry);
    json_integer(&json, "timed", find.timed);
    json_text(&json, "flaw", find.flaw ? find.flaw : "");
    json_end(&json);
  }
  *text = strdup(ok ? found.data : diagnostics.items[0].message);
  arena_free(&arena);
  return ok;
}
