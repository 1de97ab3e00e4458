/* libgemmgen_store: kernels that were measured to be fastest, kept in an SQLite file.
 *
 * A store holds machine code, so trust it as you would a library. A null path means $GEMMGEN_STORE,
 * or else store.sqlite in the user's cache. Each call returns NULL, or a message that is valid
 * until the thread's next call. */
#ifndef GEMMGEN_STORE_H
#define GEMMGEN_STORE_H

#include "gemmgen.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Hears of entries that are damaged or stale. Null stands for printing to stderr. */
typedef void gemmgen_store_warning(const char *message);

/* From now on the library's choice looks in this store first, in place of any that was open. There
 * is at most one warning until the next opening. The default store need not exist. */
GEMMGEN_API const char *gemmgen_store_open(const char *path, gemmgen_store_warning *listener);

/* Its kernels stay loaded, as graphs may hold them. */
GEMMGEN_API void gemmgen_store_close(void);

/* Calls `visit` with each sound entry, as a JSON object. */
GEMMGEN_API const char *gemmgen_store_list(const char *path,
                                           void (*visit)(const char *json, void *context),
                                           void *context, gemmgen_store_warning *listener);

/* Adds the sound entries of the stores `from` to `to`: all of them, or after an error none. Of two
 * for one problem, the one that gained more stays. */
GEMMGEN_API const char *gemmgen_store_merge(const char *const *from, size_t count, const char *to,
                                            gemmgen_store_warning *listener);

#ifdef __cplusplus
}
#endif
#endif
