#include "python/native/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static int32_t torch_dtype(int dtype) {
  switch (dtype) {
  case INT32:
    return torch.dtype_int32();
  case INT64:
    return torch.dtype_int64();
  case BYTES:
    return torch.dtype_uint8();
  case GEMMGEN_I8:
    return torch.dtype_int8();
  case GEMMGEN_F16:
    return torch.dtype_float16();
  case GEMMGEN_BF16:
    return torch.dtype_bfloat16();
  case GEMMGEN_E4M3:
    return torch.dtype_float8_e4m3fn();
  case GEMMGEN_E5M2:
    return torch.dtype_float8_e5m2();
  default:
    return torch.dtype_float32();
  }
}

static int dtype_from_torch(int32_t theirs) {
  for (int dtype = GEMMGEN_F32; dtype <= GEMMGEN_I32; dtype++)
    if (torch_dtype(dtype) == theirs)
      return dtype;
  return theirs == torch_dtype(BYTES) ? BYTES : theirs == torch_dtype(INT64) ? INT64 : 0;
}

void begin_call(Call *call, uint64_t *stack) {
  call->stack = stack;
  call->taken = call->owned_count = 0;
  call->device_type = call->device_index = -1;
  call->failure[0] = 0;
}

void fail(Call *call, const char *exception, const char *format, ...) {
  if (has_failed(call))
    return;
  const int length = snprintf(call->failure, sizeof call->failure, "%s: ", exception);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(call->failure + length, sizeof call->failure - (size_t)length, format, arguments);
  va_end(arguments);
}

void end_call(Call *call, const Tensor *results, int count) {
  for (int i = 0; i < call->owned_count; i++) {
    bool returned = false;
    for (int r = 0; r < count && !has_failed(call); r++)
      returned |= results[r].handle == call->owned[i];
    if (!returned)
      torch.delete_tensor_object(call->owned[i]);
  }
  torch.check(!has_failed(call), "gemmgen", __FILE__, __LINE__, call->failure);
  for (int r = 0; r < count; r++)
    call->stack[r] = (uintptr_t)results[r].handle;
}

static void *pointer_in(uint64_t slot) {
  void *pointer = NULL;
  memcpy(&pointer, &slot, sizeof pointer);
  return pointer;
}

void *take_pointer(Call *call) { return pointer_in(call->stack[call->taken++]); }

static Tensor own(Call *call, TensorHandle handle, const char *name) {
  call->owned[call->owned_count++] = handle;
  Tensor tensor = {.handle = handle, .name = name};
  int32_t dtype = 0, device_type = 0, device_index = 0;
  void *data = NULL;
  if (has_failed(call) || torch.get_dim(handle, &tensor.rank) ||
      torch.get_sizes(handle, &tensor.sizes) || torch.get_strides(handle, &tensor.strides) ||
      torch.get_data_ptr(handle, &data) || torch.get_dtype(handle, &dtype) ||
      torch.get_device_type(handle, &device_type) || torch.get_device_index(handle, &device_index))
    fail(call, "TypeError", "%s is no ordinary tensor", name);
  tensor.data = data;
  tensor.dtype = dtype_from_torch(dtype);
  if (call->owned_count == 1) {
    call->device_type = device_type;
    call->device_index = device_index;
  }
  if (device_type != call->device_type || device_index != call->device_index)
    fail(call, "ValueError", "%s is on another device than the first operand", name);
  if (!tensor.dtype)
    fail(call, "TypeError", "%s has a type that gemmgen does not take", name);
  if (tensor.rank > MAX_RANK)
    fail(call, "ValueError", "%s has more than %d dimensions", name, MAX_RANK);
  return has_failed(call) ? (Tensor){0} : tensor;
}

static Tensor own_optional(Call *call, const char *name) {
  uint64_t *slot = take_pointer(call);
  if (!slot)
    return (Tensor){0};
  const Tensor tensor = own(call, pointer_in(*slot), name);
  free_slot(slot);
  return tensor;
}

static Tensor of_kind(Call *call, Tensor tensor, bool integers) {
  if (!tensor.handle || (tensor.dtype == INT32 || tensor.dtype == INT64) == integers)
    return tensor;
  fail(call, "TypeError",
       integers ? "%s must hold integers" : "%s has a type that gemmgen does not take",
       tensor.name);
  return (Tensor){0};
}

Tensor take_tensor(Call *call, const char *name) {
  return of_kind(call, own(call, take_pointer(call), name), false);
}

Tensor take_optional(Call *call, const char *name) {
  return of_kind(call, own_optional(call, name), false);
}

Tensor take_indices(Call *call, const char *name) {
  return of_kind(call, own(call, take_pointer(call), name), true);
}

Tensor take_optional_indices(Call *call, const char *name) {
  return of_kind(call, own_optional(call, name), true);
}

int64_t take_integer(Call *call) { return (int64_t)call->stack[call->taken++]; }

double take_number(Call *call) {
  double number = 0;
  memcpy(&number, &call->stack[call->taken++], sizeof number);
  return number;
}

static void pack_strides(int64_t rank, const int64_t *sizes, int64_t *strides) {
  for (int64_t i = rank - 1, stride = 1; i >= 0; i--) {
    strides[i] = stride;
    stride *= sizes[i] ? sizes[i] : 1;
  }
}

Tensor new_tensor(Call *call, int dtype, int64_t rank, const int64_t *sizes) {
  if (has_failed(call))
    return (Tensor){0};
  int64_t strides[MAX_RANK];
  TensorHandle handle = NULL;
  pack_strides(rank, sizes, strides);
  if (torch.empty_strided(rank, sizes, strides, torch_dtype(dtype), call->device_type,
                          call->device_index, &handle) == 0)
    return own(call, handle, "a new tensor");
  fail(call, "OutOfMemoryError", "CUDA out of memory. PyTorch refused gemmgen a tensor");
  return (Tensor){0};
}

Tensor view(Call *call, const Tensor *of, int64_t offset, const int64_t *sizes,
            const int64_t *strides) {
  if (has_failed(call))
    return (Tensor){0};
  int64_t packed[MAX_RANK];
  TensorHandle handle = NULL;
  pack_strides(of->rank, sizes, packed);
  if (torch._reinterpret_tensor(of->handle, of->rank, sizes, strides ? strides : packed, offset,
                                &handle) == 0)
    return own(call, handle, of->name);
  fail(call, "GemmgenError", "PyTorch could not make a view");
  return (Tensor){0};
}

Tensor packed_copy(Call *call, const Tensor *tensor, bool batched) {
  Tensor source = *tensor;
  if (batched && tensor->sizes[0] > 1 && tensor->strides[0] == 0)
    source = view(call, tensor, 0, (const int64_t[]){1, tensor->sizes[1], tensor->sizes[2]},
                  tensor->strides);
  const Tensor copy = new_tensor(call, source.dtype, source.rank, source.sizes);
  if (copy.handle && torch.copy_(copy.handle, source.handle, true))
    fail(call, "GemmgenError", "PyTorch could not copy %s", tensor->name);
  return copy;
}

void multiply_in_place(Call *call, const Tensor *tensor, const Tensor *factor) {
  if (has_failed(call))
    return;
  /* The dispatcher takes over its arguments, so it gets the two newest views. */
  uint64_t stack[] = {(uintptr_t)view(call, tensor, 0, tensor->sizes, tensor->strides).handle,
                      (uintptr_t)view(call, factor, 0, factor->sizes, factor->strides).handle};
  if (has_failed(call))
    return;
  call->owned_count -= 2;
  if (torch.call_dispatcher("aten::mul_", "Tensor", stack))
    fail(call, "GemmgenError", "PyTorch could not multiply a gate");
  else
    own(call, pointer_in(stack[0]), tensor->name);
}
