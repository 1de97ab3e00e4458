/* Problems that nobody tuned for, drawn from a seed. */
#ifndef GEMMGEN_LAB_BENCH_RANDOM_SHAPES_H
#define GEMMGEN_LAB_BENCH_RANDOM_SHAPES_H

#include "lab/bench/shapes.h"

enum { RANDOM_SHAPES = 200 };

/* BF16 and FP16 in all layouts, with M from 1 to 16384 and N and K from 64 to 32768, log-uniform.
 * Every third is of the suite "unaligned": its N or K is no multiple of 8. In the rest, "aligned",
 * every stored row is a multiple of 8 long. */
void add_random_shapes(Arena *arena, uint64_t seed, Shapes *shapes);

/* The layers of a model in service: BF16 and FP16 with B stored [N, K], up to 3 TFLOP. M is from 1
 * to 8192, N from 768 to 57344 and K from 768 to 28672, log-uniform. N and K are multiples of 128,
 * or in every fifth only of 16. The suite is "serving". */
void add_serving_shapes(Arena *arena, uint64_t seed, Shapes *shapes);

#endif
