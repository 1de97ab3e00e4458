/* Calls two exported files from C. usage: export_caller large|small M N K */
#include <stdio.h>
#include <stdlib.h>

#include "large.h"
#include "small.h"

int main(int argc, char **argv) {
  static _Alignas(16) char memory[16];
  const int is_large = argc > 1 && *argv[1] == 'l';
  const gemmgen_problem problem =
      gemmgen_make_problem(GEMMGEN_BF16, strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10),
                           strtol(argv[4], NULL, 10), memory, memory, memory);
  if ((is_large ? large_run : small_run)(&problem, NULL) == GEMMGEN_OK)
    return 0;
  puts((is_large ? large_last_error : small_last_error)());
  return 1;
}
