/* One call of an operator: its arguments, the tensors that it owns, and its first failure.
 *
 * PyTorch hears of a failure by an exception, which frees nothing in C. So after a failure the
 * functions here do nothing, and end_call frees all and only then raises it. */
#ifndef GEMMGEN_PYTHON_NATIVE_CALL_H
#define GEMMGEN_PYTHON_NATIVE_CALL_H

#include "gemmgen.h"
#include "python/native/shim.h"

/* _gemm owns the most: 19 arguments, a view and a copy of each, its output and its scratch. */
enum { MAX_RANK = 32, MAX_OWNED = 3 * 19 + 2 };

/* Beside the values of gemmgen_dtype. */
enum { INT32 = GEMMGEN_I32, INT64 = -1, BYTES = -2 };

typedef struct Tensor {
  TensorHandle handle; /* NULL for None, and after a failure. */
  const char *name;
  char *data;
  int dtype; /* A gemmgen_dtype. */
  int64_t rank;
  int64_t *sizes, *strides;
} Tensor;

typedef struct Call {
  uint64_t *stack;
  int taken, owned_count;
  TensorHandle owned[MAX_OWNED];
  int32_t device_type, device_index; /* Of the first tensor. */
  char failure[1200];
} Call;

void begin_call(Call *call, uint64_t *stack);

/* Hands the results to PyTorch, or raises the failure. */
void end_call(Call *call, const Tensor *results, int count);

/* `exception` names the Python class that the package raises for it. */
__attribute__((format(printf, 3, 4))) void fail(Call *call, const char *exception,
                                                const char *format, ...);
static inline bool has_failed(const Call *call) { return call->failure[0] != 0; }

/* The next argument. */
Tensor take_tensor(Call *call, const char *name);
Tensor take_optional(Call *call, const char *name);
Tensor take_indices(Call *call, const char *name);
Tensor take_optional_indices(Call *call, const char *name);
int64_t take_integer(Call *call);
double take_number(Call *call);
void *take_pointer(Call *call);

/* These last until the call ends. A view's strides are packed if none are given. */
Tensor new_tensor(Call *call, int dtype, int64_t rank, const int64_t *sizes);
Tensor view(Call *call, const Tensor *of, int64_t offset, const int64_t *sizes,
            const int64_t *strides);

/* A packed copy. A batch that is broadcast stays one matrix, of size 1. */
Tensor packed_copy(Call *call, const Tensor *tensor, bool batched);

void multiply_in_place(Call *call, const Tensor *tensor, const Tensor *factor);

#endif
