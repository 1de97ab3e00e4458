#include "jit/jit.h"

#include "gen/base/embedded.h"
#include "jit/toolkit.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* clang-format off */
#define NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcCreateProgram) \
  X(nvrtcCompileProgram) X(nvrtcDestroyProgram) \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
  X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) \
  X(nvrtcGetErrorString)
/* clang-format on */

static struct {
  NVRTC_FUNCTIONS(TOOLKIT_MEMBER)
  char version[64]; /* Empty if the library could not be loaded. */
  bool has_cache;
} nvrtc;

static void load_nvrtc(void) {
  void *library = open_toolkit_library("nvrtc");
  int major = 0, minor = 0, missing = 0;
#define BIND(function) missing += !TOOLKIT_BIND(library, nvrtc, function);
  NVRTC_FUNCTIONS(BIND)
  if (missing || nvrtc.nvrtcVersion(&major, &minor) != NVRTC_SUCCESS)
    return;
  nvrtc.has_cache = major * 100 + minor >= 1209;

  /* NVRTC looks for this only on the loader's path, unless it is loaded already. */
  char builtins[64];
  snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%d.%d", major, minor);
  open_toolkit_file(builtins);
  /* The API has no patch level, but the library's size tells its builds apart. */
  Dl_info where;
  struct stat status = {0};
  if (dladdr(dlsym(library, "nvrtcVersion"), &where))
    stat(where.dli_fname, &status);
  snprintf(nvrtc.version, sizeof nvrtc.version, "NVRTC %d.%d, %lld bytes", major, minor,
           (long long)status.st_size);
}

static Binary run_nvrtc(Arena *arena, const char *source, const char *const *flags,
                        int flag_count) {
  const char **names = NULL, **texts = NULL;
  int name_count = 0, text_count = 0;
  for (const EmbeddedFile *header = embedded_headers; header->name; header++) {
    PUSH(arena, names, name_count) = arena_printf(arena, "gemmgen/%s", header->name);
    PUSH(arena, texts, text_count) = header->text;
  }
  nvrtcProgram program = NULL;
  nvrtcResult result =
      nvrtc.nvrtcCreateProgram(&program, source, "kernel.cu", name_count, texts, names);
  if (result != NVRTC_SUCCESS)
    return (Binary){.log = nvrtc.nvrtcGetErrorString(result)};
  result = nvrtc.nvrtcCompileProgram(program, flag_count, flags);
  size_t log_bytes = 0;
  nvrtc.nvrtcGetProgramLogSize(program, &log_bytes);
  char *log = arena_alloc(arena, log_bytes + 1);
  nvrtc.nvrtcGetProgramLog(program, log);
  Binary binary = {.log = *log ? log : nvrtc.nvrtcGetErrorString(result)};
  if (result == NVRTC_SUCCESS && nvrtc.nvrtcGetCUBINSize(program, &binary.bytes) == NVRTC_SUCCESS) {
    char *cubin = arena_alloc(arena, binary.bytes);
    binary.data = nvrtc.nvrtcGetCUBIN(program, cubin) == NVRTC_SUCCESS ? cubin : NULL;
  }
  nvrtc.nvrtcDestroyProgram(&program);
  return binary;
}

Binary compile_for_gpu(Arena *arena, const char *source, int capability) {
  static pthread_once_t loaded = PTHREAD_ONCE_INIT;
  pthread_once(&loaded, load_nvrtc);
  if (!*nvrtc.version)
    return (Binary){.log = "cannot load libnvrtc; install the CUDA toolkit, or set CUDA_HOME"};
  /* NVRTC's own cache would start the driver, and on a hit would lose what ptxas said. */
  const char *const flags[] = {
      arena_printf(arena, "-arch=sm_%d%s", capability, capability == 90 ? "a" : ""),
      "-std=c++17",
      "-default-device",
      "-diag-suppress=177",
      "--ptxas-options=-v",
      nvrtc.has_cache ? "-no-cache" : NULL,
      NULL};
  const char *key = cache_key(arena, nvrtc.version, flags, source);
  Binary binary;
  if (cache_get(arena, key, &binary))
    return binary;
  binary = run_nvrtc(arena, source, flags, COUNT_OF(flags) - 1 - !nvrtc.has_cache);
  if (binary.data)
    cache_put(key, binary);
  return binary;
}

Resources read_resources(const char *log) {
  Resources resources = {.serialised = strstr(log, "(C75") != NULL};
  const char *entry = strstr(log, "_gemm' for");
  if (entry && entry - log > 7 && strncmp(entry - 7, "_strips", 7) == 0 &&
      strstr(entry + 1, "_gemm' for"))
    entry = strstr(entry + 1, "_gemm' for");
  const char *used = entry ? strstr(entry, "Used ") : NULL;
  if (used)
    resources.registers = (int)strtol(used + strlen("Used "), NULL, 10);
  for (const char *end = strstr(log, " bytes stack frame"); end;
       end = strstr(end + 1, " bytes stack frame")) {
    const char *number = end;
    while (number > log && number[-1] >= '0' && number[-1] <= '9')
      number--;
    resources.spilled_bytes += (int)strtol(number, NULL, 10);
  }
  return resources;
}
