/* The choices that this thread has made. A model repeats a few shapes, and weighing every kernel
 * would cost many times what the launch does. */
#ifndef GEMMGEN_RUNTIME_REMEMBERED_H
#define GEMMGEN_RUNTIME_REMEMBERED_H

#include "runtime/choose.h"

/* A choice holds only while the list of kernels has the same length. */
bool gemmgen_recall(const Question *question, size_t kernel_count, Selection *selection);
void gemmgen_remember(const Question *question, size_t kernel_count, const Selection *selection);

#endif
