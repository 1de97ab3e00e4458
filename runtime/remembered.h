/* The choices that this thread has made. A model repeats a few shapes, and weighing every kernel
 * would cost many times what the launch does. */
#ifndef GEMMGEN_RUNTIME_REMEMBERED_H
#define GEMMGEN_RUNTIME_REMEMBERED_H

#include "runtime/choose.h"

/* The kernels that were weighed: so many of the list, or those whose serial numbers give this hash.
 */
typedef struct Field {
  size_t count;
  uint64_t serials;
  size_t advisor;
} Field;

bool gemmgen_recall(const Question *question, Field field, Selection *selection);
void gemmgen_remember(const Question *question, Field field, const Selection *selection);

#endif
