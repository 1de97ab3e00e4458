/* Compiles kernels in the background, while the caller times others. All last until the process
 * ends, so that later problems need not wait for them. For one calling thread. */
#ifndef GEMMGEN_LAB_SEARCH_FORGE_H
#define GEMMGEN_LAB_SEARCH_FORGE_H

#include "jit/store/entry.h"

#include <stdatomic.h>

typedef struct Forged {
  atomic_bool done;       /* What follows may be read once it is. */
  gemmgen_kernel *kernel; /* Null if it did not compile. */
  bool slowed;            /* By spills. */
  const char *error;
  Code code;
  bool checked; /* The caller's. */

  struct Forged *next;
  int capability;
  Arena arena;
} Forged;

Forged *forge(const Plan *plan, int capability);

/* Gives the forge's threads a moment. */
void wait_for_forge(void);

#endif
