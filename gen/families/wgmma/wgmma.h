/* What the wgmma family's files share. */
#ifndef GEMMGEN_GEN_FAMILIES_WGMMA_WGMMA_H
#define GEMMGEN_GEN_FAMILIES_WGMMA_WGMMA_H

#include "gemmgen/cost.h"
#include "gen/plan/family.h"

static inline bool is_pingpong(const Spec *spec) {
  return setting(spec, KEY_SCHEDULE) == SCHEDULE_PINGPONG;
}
static inline int halves(const Spec *spec) { return spec->epilogue.gated ? 2 : 1; }

/* Whether each K tile is summed apart and then added in FP32. */
static inline bool promotes(const Spec *spec) {
  return spec->scales == GEMMGEN_PER_BLOCK || splits_operands(spec) ||
         (multiplies(spec, GEMMGEN_FP8) && spec->compute != GEMMGEN_FAST_FP8);
}

static inline bool copies_words(const Spec *spec) {
  return setting(spec, KEY_UNALIGNED) == UNALIGNED_WORDS;
}

/* A whole warpgroup, where one warp would do for TMA. */
static inline bool has_copying_producer(const Spec *spec) {
  return copies_words(spec) ||
         (is_swapped(spec) && (spec->grouping || spec->scales == GEMMGEN_PER_BLOCK));
}

static inline bool can_reverse_swap(const Spec *spec) {
  return a_is_k_major(spec) == b_is_k_major(spec) && !spec->epilogue.gated && !spec->grouping &&
         !widens_weights(spec) && !has_second_output(spec) && !promotes(spec);
}

enum { BARRIER_BYTES = 8, MAX_CONSUMERS = 4, QUADS_IN_A_WARP = 8 };
enum { USUAL_PRODUCER_REGISTERS = 40, FEWEST_PRODUCER_REGISTERS = 24 };

/* Registers of a consumer besides its sums and the epilogue's patches. */
enum { FEWEST_SPARE_REGISTERS = 32, USUAL_SPARE_REGISTERS = 48 };

/* For each slab: two sets of widened weights, the stored ones, and their scales. */
static inline int widening_registers(const Spec *spec) {
  return widens_weights(spec) * spec->settings[KEY_WARP].v[1] / GEMMGEN_SLAB * 24;
}

/* The N of the instructions that sum a K tile apart. The widest would leave no room for the sums.
 */
static inline int part_n_of(const Spec *spec) {
  const int width = spec->settings[KEY_WARP].v[!is_swapped(spec)];
  return width == GEMMGEN_MAX_BOX && !is_swapped(spec) ? width / 2 : width;
}

static inline int part_registers(const Spec *spec) { return promotes(spec) * part_n_of(spec) / 2; }

/* The most columns of an unswapped warp tile that always lie in one block of B's scales. */
static inline int run_n_of(const Spec *spec) {
  const int columns = spec->settings[KEY_WARP].v[1] / halves(spec) | GEMMGEN_SCALE_BLOCK;
  return columns & -columns;
}

/* For the block scales of a K tile, and of those that are on their way. */
static inline int scale_registers(const Spec *spec) {
  const int rows = setting(spec, KEY_WARP), runs = spec->settings[KEY_WARP].v[1] / run_n_of(spec);
  return spec->scales != GEMMGEN_PER_BLOCK ? 0
         : is_swapped(spec)                ? rows / 4
                                           : rows / 32 * (2 + runs) + 3;
}

static inline int patch_registers(const Spec *spec, int patch_n) {
  return patch_n / 2 * (1 + halves(spec) + spec->epilogue.input_count + takes_line_scales(spec));
}

static inline int barrier_bytes(int stages) { return (2 * stages + 2) * BARRIER_BYTES; }

/* Reports every broken rule. False if the plan cannot go on. */
bool check_wgmma(Plan *plan);

bool check_swapped(Plan *plan);

/* Settles the threads. Returns the registers that the producer keeps, or 0 if it gives none up. */
int plan_registers(Plan *plan, int consumers, int sums, int wanted);

void plan_swapped(Plan *plan);
void plan_tma_ring(Plan *plan, int most_unrolled_boxes);
void plan_staging(Plan *plan, int consumers, int sums);

void wgmma_options(const Spec *spec, Key key, Breadth breadth, ArchSet build, Options *options);
void swapped_options(const Spec *spec, Key key, Breadth breadth, Options *options);

#endif
