#include "lab/bench/random_shapes.h"

#include <math.h>

static uint64_t draw(uint64_t *state) {
  *state = scramble(*state);
  return *state >> 11;
}

static int64_t draw_size(uint64_t *state, double least, double most) {
  return llround(least * pow(most / least, ldexp((double)draw(state), -53)));
}

static int draw_layout(uint64_t *state) {
  return draw(state) % 2 ? GEMMGEN_COL_MAJOR : GEMMGEN_ROW_MAJOR;
}

void add_random_shapes(Arena *arena, uint64_t seed, Shapes *shapes) {
  for (int i = 0; i < RANDOM_SHAPES; i++) {
    const bool aligned = i % 3 != 2;
    Shape shape = bare_shape(draw_size(&seed, 1, 16384), 0, 0);
    shape.suite = aligned ? "aligned" : "unaligned";
    shape.dtype = draw(&seed) % 2 ? GEMMGEN_F16 : GEMMGEN_BF16;
    shape.a_layout = draw_layout(&seed);
    shape.b_layout = draw_layout(&seed);
    do {
      shape.n = draw_size(&seed, 64, 32768);
      shape.k = draw_size(&seed, 64, 32768);
    } while (!aligned && shape.n % 8 == 0 && shape.k % 8 == 0);
    if (aligned) {
      shape.m = gemmgen_round_up(shape.m, shape.a_layout == GEMMGEN_COL_MAJOR ? 8 : 1);
      shape.n = gemmgen_round_up(shape.n, 8);
      shape.k = gemmgen_round_up(shape.k, 8);
    }
    PUSH(arena, shapes->items, shapes->count) = shape;
  }
}

void add_serving_shapes(Arena *arena, uint64_t seed, Shapes *shapes) {
  for (int i = 0; i < RANDOM_SHAPES; i++) {
    const int unit = i % 5 == 4 ? 16 : 128;
    Shape shape;
    do {
      shape = bare_shape(draw_size(&seed, 1, 8192), 0, 0);
      shape.n = unit * draw_size(&seed, 768.0 / unit, 57344.0 / unit);
      shape.k = unit * draw_size(&seed, 768.0 / unit, 28672.0 / unit);
    } while (2.0 * (double)(shape.m * shape.n * shape.k) > 3e12 ||
             (unit == 16 && (shape.n % 128 == 0 || shape.k % 128 == 0)));
    shape.suite = "serving";
    shape.dtype = draw(&seed) % 2 ? GEMMGEN_F16 : GEMMGEN_BF16;
    shape.a_layout = GEMMGEN_ROW_MAJOR;
    shape.b_layout = GEMMGEN_COL_MAJOR;
    PUSH(arena, shapes->items, shapes->count) = shape;
  }
}
