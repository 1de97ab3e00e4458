/* What the simt family's files share. */
#ifndef GEMMGEN_GEN_FAMILIES_SIMT_SIMT_H
#define GEMMGEN_GEN_FAMILIES_SIMT_SIMT_H

#include "gen/plan/family.h"

enum { MAX_UNROLLED_FMAS = 4096 };

/* One side, M or N, of the way from a warp tile to a thread's outputs. */
typedef struct Side {
  int warps, lanes;
  int strip, strips;         /* Adjacent outputs; and such strips in a thread's half of a gate. */
  int strip_step, lane_step; /* To a thread's next strip, and to the next lane's first. */
} Side;

typedef struct Simt {
  Side m, n;
  Digit lanes[3]; /* From a lane's number to its first output. */
  int halves, sums, loaders, copy_threads;
  bool staged, interleaved;
  bool a_by_k; /* A is stored with a row for each k, as B is. */
  SharedTile a, b;
  PanelCopy a_copy, b_copy;
} Simt;

/* The most words, of so many adjacent ones, that each access can move. */
static inline int widest_vector(int words) { return words % 4 == 0 ? 4 : words % 2 == 0 ? 2 : 1; }

/* Whether the operands can be copied as they are, with no conversion. */
static inline bool is_plain_f32(const Spec *spec) {
  return spec->a_dtype == GEMMGEN_F32 && spec->b_dtype == GEMMGEN_F32 &&
         spec->a_layout != GEMMGEN_ANY && spec->b_layout != GEMMGEN_ANY;
}

/* The key is left out unless a spec sets it. */
static inline bool splits_k(const Spec *spec) {
  return setting(spec, KEY_SPLIT_K) && setting(spec, KEY_SPLIT_K) != 1;
}

/* Reports every broken rule. False if the plan cannot go on. */
bool check_simt(Plan *plan);

/* Sets the plan's accesses, work and costs. */
void weigh_simt(Plan *plan, const Simt *simt);

void simt_options(const Spec *spec, Key key, Breadth breadth, ArchSet build, Options *options);

#endif
