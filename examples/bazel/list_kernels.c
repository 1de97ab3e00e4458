#include <gemmgen.h>
#include <stdio.h>

int main(void) {
  for (size_t i = 0; i < gemmgen_kernel_count(); i++)
    puts(gemmgen_kernel_name(gemmgen_kernel_at(i)));
}
