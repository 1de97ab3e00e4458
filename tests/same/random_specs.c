#include "tests/same/random_specs.h"

#include <stdlib.h>
#include <string.h>

static unsigned short state[3];

void seed_specs(uint64_t seed) {
  for (int i = 0; i < COUNT_OF(state); i++)
    state[i] = (unsigned short)(seed >> 16 * i);
}

static int below(int limit) { return (int)(nrand48(state) % limit); }

#define ONE_OF(Type, ...)                                                                          \
  ((const Type[]){__VA_ARGS__}[below((int)(sizeof((const Type[]){__VA_ARGS__}) / sizeof(Type)))])
#define NUMBER(...) ONE_OF(int, __VA_ARGS__)
#define WORD(...) ONE_OF(char *const, __VA_ARGS__)
#define SOMETIMES(one_in, out, ...)                                                                \
  do {                                                                                             \
    if (below(one_in) == 0)                                                                        \
      text_printf(out, __VA_ARGS__);                                                               \
  } while (0)

/* Mostly sound, and now and then a little off. */
static int side(int part, int count) {
  return part * count + (below(25) ? 0 : NUMBER(1, 4, 8, 16));
}

static void draw_wgmma(Text *out) {
  const int m = NUMBER(64, 64, 128), n = below(2) ? 8 * (1 + below(32)) : NUMBER(64, 128, 256);
  const bool pingpong = below(3) == 0;
  text_printf(out, "tile: {block: [%d, %d, %d], warp: [%d, %d]}\nschedule: %s\n",
              side(m, pingpong ? 1 : NUMBER(1, 2, 2, 3, 4)),
              side(n, pingpong ? 1 : NUMBER(1, 1, 2)), side(16, NUMBER(1, 2, 3, 4, 4, 8, 8)), m, n,
              pingpong ? "pingpong" : "cooperative");
  text_printf(out, "cluster: %s\n",
              WORD("1x1", "1x1", "2x1", "1x2", "2x2", "4x1", "1x4", "3x1", "2x4"));
  SOMETIMES(3, out, "edges: %s\n", WORD("mask", "split", "auto"));
  SOMETIMES(2, out, "group: %d\n", NUMBER(1, 2, 3, 16));
}

static void draw_swapped(Text *out) {
  const int m = 8 * (1 + below(20));
  const bool pingpong = below(4) == 0;
  text_printf(out, "swap: %s\ntile: {block: [%d, %d, %d]}\nschedule: %s\n", WORD("true", "auto"),
              side(m, 1), side(64, NUMBER(1, 2, 2, 3, 4, 5)), side(64, NUMBER(1, 1, 2)),
              pingpong ? "pingpong" : "cooperative");
  SOMETIMES(2, out, "min_rows: %d\n", m - 8 * below(3));
  SOMETIMES(2, out, "cluster: %s\n", WORD("1x1", "2x1", "1x3", "2x2", "5x1", "1x8", "auto"));
  SOMETIMES(6, out, "unaligned: %s\n", WORD("words", "words", "repack"));
  SOMETIMES(2, out, "group: %s\n", WORD("1", "3", "auto"));
}

static void draw_decode(Text *out) {
  const int m = NUMBER(8, 16, 24, 32), n = NUMBER(16, 32, 48), k = NUMBER(32, 64, 96, 128);
  text_printf(out, "tile: {block: [%d, %d, %d], warp: [%d, %d, %d]}\n", side(m, NUMBER(1, 1, 2)),
              side(n, NUMBER(1, 2, 3, 4)), side(k, NUMBER(1, 2, 3, 4)), m, n, k);
}

static void draw_simt(Text *out) {
  const int m = NUMBER(1, 2, 3, 4, 6, 8), n = NUMBER(1, 2, 4, 5, 8), lanes = 1 << below(6);
  text_printf(out, "tile: {block: [%d, %d, %d], warp: [%d, %d], thread: [%d, %d]}\n",
              side(m * lanes, NUMBER(1, 2, 3, 4)), side(n * 32 / lanes, NUMBER(1, 2, 4)),
              NUMBER(1, 4, 7, 8, 16), m * lanes, side(n, 32 / lanes), m, n);
  SOMETIMES(2, out, "mapping: %s\n", WORD("down", "across", "strips", "zigzag"));
  SOMETIMES(6, out, "staging: none\n");
  SOMETIMES(2, out, "copy: %s\n", WORD("convert", "registers", "registers", "async"));
  SOMETIMES(2, out, "vectors: %s\n", WORD("none", "shared", "all"));
  SOMETIMES(3, out, "loaders: %d\n", below(4));
  SOMETIMES(3, out, "fragments: %d\n", 1 + below(2));
  SOMETIMES(3, out, "unroll: %d\n", NUMBER(1, 2, 4));
}

static void draw_mma(Text *out) {
  const int m = NUMBER(16, 32, 48, 64), n = NUMBER(16, 32, 48, 64);
  text_printf(out, "tile: {block: [%d, %d, %d], warp: [%d, %d]}\n", side(m, NUMBER(1, 2, 3)),
              side(n, NUMBER(1, 2, 4)), side(16, NUMBER(1, 2, 2, 4, 6)), m, n);
  SOMETIMES(2, out, "group: %d\n", NUMBER(1, 2, 3, 16));
}

static void draw_types(Text *out, const char *family) {
  const bool simt = strcmp(family, "simt") == 0, mma = strcmp(family, "mma") == 0;
  const char *type =
      WORD("bf16", "f16", "f32", simt ? "f32" : "bf16", simt ? "f32" : "e4m3", "e5m2", "any");
  const bool fp8 = *type == 'e';
  text_printf(out, "dtype: {a: %s, b: %s, out: %s}\n", type, fp8 ? WORD("e4m3", "e5m2") : type,
              WORD("bf16", "f16", "f32", "any", fp8 ? "e4m3" : "f32"));
  if (strcmp(type, "f32") == 0 && (mma || strcmp(family, "wgmma") == 0))
    text_printf(out, "compute: %s\n",
                mma ? "tf32" : WORD("guarded_f16", "guarded_bf16", "split_f16", "tf32"));
  else if (fp8)
    SOMETIMES(5, out, "compute: fast_fp8\n");
  SOMETIMES(fp8 ? 1 : 6, out, "scales: %s\n", WORD("tensor", "line", "block"));
  if (!fp8 || below(8) == 0)
    text_printf(out, "layout: {a: %s, b: %s}\n", WORD("row", "col"), WORD("row", "col"));
}

static void draw_quantised(Text *out) {
  const char *weights = WORD("int4", "int4", "mxfp4", "e4m3", "i8");
  const bool integers = strcmp(weights, "i8") == 0 && below(3);
  text_printf(out, "dtype: {a: %s, b: %s, out: %s}\n", integers ? "i8" : WORD("bf16", "f16"),
              weights, WORD("bf16", "f16", "any", integers ? "i32" : "f32"));
  if (strcmp(weights, "int4") == 0)
    SOMETIMES(2, out, "scale_span: %d\n", NUMBER(32, 64));
  else
    SOMETIMES(2, out, "scales: line\n");
}

/* Few of the other draws have the tiles that FP8 needs in wgmma. */
static void draw_promoted(Text *out, bool swapped) {
  const char *types = WORD("e4m3", "{a: e5m2, b: e4m3}", "{a: e4m3, out: f16}");
  text_printf(out, "dtype: %s\nscales: %s\n", types, WORD("line", "block", "block"));
  const int m = swapped ? 8 * (1 + below(16)) : NUMBER(64, 128);
  text_printf(out, "swap: %s\ntile: [%d, %d, 128]\n", swapped ? "true" : "false", m,
              swapped ? NUMBER(64, 128, 192, 256) : 32 * (1 + below(8)));
  SOMETIMES(3, out, "schedule: pingpong\n");
  text_printf(out, "epilogue: %s\n",
              WORD("any", "any_gated", "[bias, silu, quantise]", "[swiglu, quantise]",
                   "[residual, quantise]"));
}

const char *draw_spec(Arena *arena, int index, bool quantised) {
  Text out = text_new(arena);
  static const struct {
    const char *name;
    void (*draw)(Text *);
  } kinds[] = {{"wgmma", draw_wgmma},
               {"decode", draw_decode},
               {"simt", draw_simt},
               {"mma", draw_mma},
               {"wgmma", draw_swapped}};
  const int family = index % COUNT_OF(kinds);
  text_printf(&out, "family: %s\n", kinds[family].name);
  SOMETIMES(8, &out, "version: 1\nname: drawn_%d\ndispatch: %s\ntuned_on: a GPU\n", index,
            WORD("true", "false"));
  SOMETIMES(8, &out, "arch: %s\n", WORD("sm_90a", "[sm_80, sm_90a]"));
  SOMETIMES(12, &out, "variants: {stages: [%d, 3]}\n", 4 + below(2));
  if (!quantised && strcmp(kinds[family].name, "wgmma") == 0 && below(8) == 0) {
    draw_promoted(&out, kinds[family].draw == draw_swapped);
    return out.data;
  }
  if (quantised)
    draw_quantised(&out);
  else
    draw_types(&out, kinds[family].name);
  if (below(8))
    kinds[family].draw(&out);
  SOMETIMES(2, &out, "swizzle: %s\n", WORD("none", "pad", "xor32", "xor64", "xor128"));
  SOMETIMES(2, &out, "stages: %d\n", 1 + below(6));
  SOMETIMES(2, &out, "split_k: %s\nreduce: %s\n", WORD("1", "2", "3", "4", "8", "11", "auto"),
            WORD("auto", "auto", "cluster", "launch"));
  SOMETIMES(5, &out, "shape: {m: %s, n: %d, k: %s}\n", WORD("1", "3..200", "any"),
            16 * (1 + below(20)), WORD("any", "1", "192", "333"));
  text_printf(
      &out, "epilogue: %s\n",
      WORD("[]", "any", "any_gated", "[bias, {leaky_relu: 0.5}, clamp]",
           "[{scale: row}, residual, gelu_tanh, {scale: column}]", "[bias, swiglu, residual]",
           "[save, {expr: 'x * silu_slope(x)'}, column_sums, {row_sums: 'abs(x)'}]",
           "[{gate_expr: 'x * sigmoid(1.702 * x) * (up + 1)'}, {scale: 0.5}]",
           "[bias, silu, quantise]", "[swiglu, quantise]", "[{save: 'tanh_slope(x)'}, geglu, save]",
           "[{expr: 'max(x, g) / (1 + abs(t)) - sqrt(abs(m))'}, tanh]\ninputs: {g: column, "
           "t: scalar, m: matrix}"));
  return out.data;
}
