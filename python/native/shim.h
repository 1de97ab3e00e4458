/* What the operators use of PyTorch's stable ABI, as of 2.9. Its own headers are C++ only, and
 * would make PyTorch a build dependency. */
#ifndef GEMMGEN_PYTHON_NATIVE_SHIM_H
#define GEMMGEN_PYTHON_NATIVE_SHIM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct AtenTensorOpaque *TensorHandle;
typedef struct CUDAGuardOpaque *GuardHandle;
typedef struct TorchLibraryOpaque *LibraryHandle;

/* The arguments lie on the stack in the schema's order, and the results go back from slot 0. */
typedef void BoxedKernel(uint64_t *stack, uint64_t input_count, uint64_t output_count);

/* Each is named without its prefix aoti_torch_. Those that can fail return 0 on success. */
#define CORE_FUNCTIONS(F)                                                                          \
  F(int32_t, library_init_impl, const char *, const char *, const char *, uint32_t,                \
    LibraryHandle *)                                                                               \
  F(int32_t, library_impl, LibraryHandle, const char *, BoxedKernel *)                             \
  F(int32_t, call_dispatcher, const char *, const char *, uint64_t *)                              \
  F(int32_t, get_dim, TensorHandle, int64_t *)                                                     \
  F(int32_t, get_sizes, TensorHandle, int64_t **)                                                  \
  F(int32_t, get_strides, TensorHandle, int64_t **)                                                \
  F(int32_t, get_data_ptr, TensorHandle, void **)                                                  \
  F(int32_t, get_dtype, TensorHandle, int32_t *)                                                   \
  F(int32_t, get_device_type, TensorHandle, int32_t *)                                             \
  F(int32_t, get_device_index, TensorHandle, int32_t *)                                            \
  F(int32_t, empty_strided, int64_t, const int64_t *, const int64_t *, int32_t, int32_t, int32_t,  \
    TensorHandle *)                                                                                \
  F(int32_t, _reinterpret_tensor, TensorHandle, int64_t, const int64_t *, const int64_t *,         \
    int64_t, TensorHandle *)                                                                       \
  F(int32_t, copy_, TensorHandle, TensorHandle, int32_t)                                           \
  F(int32_t, delete_tensor_object, TensorHandle)                                                   \
  F(int32_t, device_type_cuda, void)                                                               \
  F(int32_t, dtype_uint8, void)                                                                    \
  F(int32_t, dtype_int8, void)                                                                     \
  F(int32_t, dtype_int32, void)                                                                    \
  F(int32_t, dtype_int64, void)                                                                    \
  F(int32_t, dtype_float32, void)                                                                  \
  F(int32_t, dtype_float16, void)                                                                  \
  F(int32_t, dtype_bfloat16, void)                                                                 \
  F(int32_t, dtype_float8_e4m3fn, void)                                                            \
  F(int32_t, dtype_float8_e5m2, void)                                                              \
  F(void, check, bool, const char *, const char *, uint32_t, const char *)

#define CUDA_FUNCTIONS(F)                                                                          \
  F(int32_t, create_cuda_guard, int32_t, GuardHandle *)                                            \
  F(int32_t, delete_cuda_guard, GuardHandle)                                                       \
  F(int32_t, get_current_cuda_stream, int32_t, void **)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are a type and a name. */
#define SHIM_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);

typedef struct Shim {
  CORE_FUNCTIONS(SHIM_MEMBER)
  CUDA_FUNCTIONS(SHIM_MEMBER)
} Shim;

extern Shim torch;

/* Finds the functions in the PyTorch that the process has loaded. NULL, or what went wrong. */
const char *open_shim(bool with_cuda);

/* Frees the slot to which a present optional argument points. */
void free_slot(uint64_t *slot);

#endif
