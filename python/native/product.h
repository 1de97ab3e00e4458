/* From PyTorch's tensors to a launch. */
#ifndef GEMMGEN_PYTHON_NATIVE_PRODUCT_H
#define GEMMGEN_PYTHON_NATIVE_PRODUCT_H

#include "python/native/call.h"

/* Some versions of PyTorch only print the warnings that C gives them. */
typedef void Warn(const char *message);
extern Warn *warn_in_python;

/* How to read a tensor, as bits. Its last dimension is the columns, and the rest are the rows. */
enum {
  BATCHED = 1,      /* It has three dimensions, of which the first is the batch. */
  TURNABLE = 2,     /* It may be column-major. */
  COLUMNS_FIRST = 4 /* Column-major is preferred, where a side of 1 makes both true. */
};

int64_t rows_of(const Tensor *tensor);
static inline int64_t columns_of(const Tensor *tensor) { return tensor->sizes[tensor->rank - 1]; }

enum { ANY = -1 };

/* A size may be ANY. An absent tensor passes. */
void expect_sizes(Call *call, const Tensor *tensor, int rank, const int64_t *sizes);

/* Of the tensor if it is contiguous, and else of a copy. */
const void *packed_data(Call *call, const Tensor *tensor);

/* Where it lies if its strides allow, and else a copy. The call must not have failed. */
gemmgen_tensor describe(Call *call, const Tensor *tensor, int how);

/* A column-major [N, K] is a row-major [K, N], and the other way round. */
static inline gemmgen_tensor transposed(gemmgen_tensor tensor) {
  tensor.layout = tensor.layout == GEMMGEN_ROW_MAJOR ? GEMMGEN_COL_MAJOR : GEMMGEN_ROW_MAJOR;
  return tensor;
}

/* The flags for a B that was described from this tensor. A copy of it is not constant. */
static inline uint64_t flags_for(uint64_t flags, gemmgen_tensor b, const Tensor *tensor) {
  return b.data == tensor->data ? flags : flags & ~(uint64_t)GEMMGEN_CONSTANT_WEIGHTS;
}

/* The call's device is the current one from the first of these to the second. */
typedef struct Turn {
  GuardHandle guard;
  gemmgen_stream stream;
} Turn;
Turn begin_turn(Call *call);
void end_turn(Call *call, Turn turn, gemmgen_status status);

/* After the call, PyTorch's allocator reuses it only for later work on this stream. */
void *new_memory(Call *call, size_t bytes);

/* On the current stream of the call's device, with scratch from PyTorch. `kernels` ends with NULL,
 * or is NULL for the library's own choice. */
void launch(Call *call, gemmgen_problem *problem, gemmgen_kernel *const *kernels);

#endif
