/* usage: print_spec SEED */
#include "tests/same/random_specs.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  const int seed = (int)strtol(argv[1], NULL, 10);
  Arena arena = {0};
  seed_specs(0x9E3779B97F4A7C15U * (uint64_t)seed);
  fputs(draw_spec(&arena, seed, false), stdout);
  arena_free(&arena);
  return 0;
}
