#include "python/native/shim.h"

#include <dlfcn.h>
#include <stddef.h>

Shim torch;

/* Early versions leave a slot to C++'s operator delete. */
void operator_delete(void *memory) __asm__("_ZdlPv");
static int32_t (*delete_stable_ivalue)(uint64_t *slot);

void free_slot(uint64_t *slot) {
  if (delete_stable_ivalue)
    delete_stable_ivalue(slot);
  else
    operator_delete(slot);
}

#define RESOLVE(result, name, ...)                                                                 \
  if (!(*(void **)&torch.name = dlsym(library, "aoti_torch_" #name)))                              \
    return dlerror();

/* PyTorch's libraries are not in the global scope, so each is asked by name. */
const char *open_shim(bool with_cuda) {
  void *library = dlopen("libtorch_cpu.so", RTLD_NOW | RTLD_NOLOAD);
  if (!library)
    return "libtorch_cpu.so is not loaded";
  CORE_FUNCTIONS(RESOLVE)
  *(void **)&delete_stable_ivalue = dlsym(library, "torch_delete_stable_ivalue");
  if (!with_cuda)
    return NULL;
  library = dlopen("libtorch_cuda.so", RTLD_NOW | RTLD_NOLOAD);
  if (!library)
    return "libtorch_cuda.so is not loaded";
  CUDA_FUNCTIONS(RESOLVE)
  return NULL;
}
