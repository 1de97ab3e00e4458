#include "python/native/operators.h"

#include <string.h>

const char *gemmgen_implement_operators(const char *key, Warn *warn) {
  static const struct {
    const char *name;
    BoxedKernel *kernel;
  } operators[] = {{"_gemm", gemm_operator},
                   {"_linear", linear_operator},
                   {"_stacked", stacked_operator},
                   {"_split", stacked_operator},
                   {"_grouped", grouped_operator},
                   {"_sort", sort_operator},
                   {"_combine", combine_operator},
                   {"_experts", experts_operator},
                   {"_quantised_linear", quantised_linear_operator},
                   {"_quantise_rows", quantise_rows_operator},
                   {"_quantise_blocks", quantise_blocks_operator}};
  const char *problem = open_shim(strcmp(key, "CUDA") == 0);
  if (problem)
    return problem;
  warn_in_python = warn;
  LibraryHandle library = NULL; /* Deleting it would take the operators away. */
  bool failed = torch.library_init_impl("gemmgen", key, __FILE__, __LINE__, &library);
  for (size_t i = 0; i < sizeof operators / sizeof *operators && !failed; i++)
    failed = torch.library_impl(library, operators[i].name, operators[i].kernel);
  return failed ? "PyTorch refused the operators" : NULL;
}
