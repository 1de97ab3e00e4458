/* Prints what gemmlab reads from a list of shapes, which it would need a GPU to show. */
#include "lab/bench/shapes.h"

#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv) {
  static Arena arena;
  Diagnostics diagnostics = {.arena = &arena};
  Shapes shapes = {0};
  for (int i = 1; i < argc; i++)
    add_shapes_file(argv[i], &shapes, &diagnostics);
  for (const Shape *shape = shapes.items; shape < shapes.items + shapes.count; shape++)
    printf("%" PRId64 "x%" PRId64 "x%" PRId64 "\n", shape->m, shape->n, shape->k);
  return print_diagnostics(&diagnostics);
}
