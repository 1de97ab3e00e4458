/* The search for one problem's entry in the store. It needs no cuBLAS, so the Python package has it
 * too. It starts threads and may meet a kernel that hangs, so it belongs in a process of its own.
 */
#ifndef GEMMGEN_LAB_SEARCH_SEARCH_H
#define GEMMGEN_LAB_SEARCH_SEARCH_H

#include "jit/store/entry.h"

typedef struct Quest {
  const Spec
      *spec; /* What to compute, with one N and one K. Any other keys bind what is compiled. */
  int64_t m, batch;
  uint32_t traits;
  uint64_t flags; /* To time with. */
  double seconds;
  const char *store; /* Null for the default one. */
  bool again;        /* Searches even if the store has a sound entry. */
} Quest;

typedef struct Find {
  StoreEntry entry;
  int timed;        /* 0 if the store had it. */
  const char *flaw; /* Of a candidate that was wrong. */
} Find;

/* Writes the entry to the store too. */
bool search_for_store(const Quest *quest, Find *find, Diagnostics *diagnostics);

#endif
