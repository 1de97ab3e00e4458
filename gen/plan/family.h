/* What a family of kernels supplies, and helpers for its rules and options. */
#ifndef GEMMGEN_GEN_PLAN_FAMILY_H
#define GEMMGEN_GEN_PLAN_FAMILY_H

#include "gen/plan/launches.h"

/* How many of a key's values to offer: the default, the likely ones, or all that are worth timing.
 */
typedef enum Breadth { BREADTH_FIRST, BREADTH_LIKELY, BREADTH_TUNING } Breadth;

typedef struct Options {
  Setting items[192];
  int count;
} Options;

struct Family {
  const char *name, *template_name;
  unsigned keys; /* Bit `key` is set for each that applies. */
  ArchSet archs;
  unsigned computes; /* Bit i is set for each gemmgen_compute that it has besides the exact one. */
  unsigned computes_along_k;  /* Of those, where a launch first copies A and B along K. */
  unsigned computes_if_named; /* Where it needs scratch and another family does not. */
  bool takes_f32;
  bool takes_scales;       /* And FP8. */
  bool takes_quantised;    /* Weights that are widened, and INT8. */
  bool takes_any_operands; /* Mixed and call-time types and layouts, and 64-bit sizes. */
  bool takes_any_output;
  bool takes_groups;
  bool quantises_output;
  /* Offers at least one value, the default first. Keys before `key` are set; later ones may be. */
  void (*options)(const Spec *spec, Key key, Breadth breadth, ArchSet build, Options *options);
  void (*plan)(Plan *plan);
};

void offer(Options *options, int first, int second, int third);

/* Offers single numbers from a list that ends with 0. */
void offer_each(Options *options, const int *numbers);
#define OFFER(options, ...) offer_each(options, (const int[]){__VA_ARGS__, 0})

/* The size for which to choose tiles: the geometric middle of a range, and 4096 for "any". */
int64_t typical_size(gemmgen_range range);

/* Checks that `part`, of the tile `key`, divides `whole`, of the next larger tile. */
bool rule_divides(Plan *plan, Key key, char dimension, int part, int whole);
bool rule_multiple(Plan *plan, Key key, char dimension, int size, int unit, const char *reason);

#endif
