/* A spec with every derived number worked out, and the helpers with which families work them out.
 */
#ifndef GEMMGEN_GEN_PLAN_PLAN_H
#define GEMMGEN_GEN_PLAN_PLAN_H

#include "gen/plan/layout.h"
#include "gen/plan/operands.h"

enum { MAX_ACCESSES = 4 };

/* How long an mma.sync holds a Hopper SM's tensor cores. wgmma does as much in one cycle. */
#define MMA_SYNC_CYCLES 1.5

/* What one block does for one K tile, besides multiplying. */
typedef struct TileWork {
  int instructions;     /* Of all its warps, the multiplying ones too. */
  int memory_cycles;    /* Of the one pipe that serves shared memory and L1. */
  int64_t bytes_read;   /* From shared memory or L1, counted for each lane or tensor core. */
  double sector_use[2]; /* Of the 32-byte sectors that a load of A, or of B, fetches. */
} TileWork;

typedef struct Plan {
  Spec spec;         /* With its family and all of that family's keys set. */
  const Spec *given; /* As it was written, in the plans of a file. */
  ArchSet archs;
  gemmgen_descriptor descriptor;
  int threads, shared_bytes;
  int registers; /* The most that a multiplying thread may use. */
  int sums;      /* That it holds. */
  Operand operands[SIDES];
  TileWork work;

  const char *template_name; /* The family's, unless its plan names another. */
  const struct Plan *strips; /* Of the kernel for the edges, if they are not masked. */

  Pattern owners; /* Every sum of the block tile, by the thread and register that hold it. */
  Access accesses[MAX_ACCESSES];
  int access_count;

  int broken_rules;
  /* All null while the plan is only being weighed. */
  Diagnostics *diagnostics;
  Collection *values, *regions;
} Plan;

/* Checks a complete spec against every rule. With `diagnostics`, also reports what is broken and
 * collects the template's values. */
bool make_plan(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics, Plan *plan);

/* Of the plan's rules, those that no setting can mend. */
bool family_takes(const Spec *spec, ArchSet build_archs, Diagnostics *diagnostics);

/* Counts a broken rule unless `holds`, and returns `holds`. */
PRINTF_LIKE(4) bool rule(Plan *plan, bool holds, Key key, const char *format, ...);

/* Adds a line to the banner's map of shared memory, and returns the region's offset. */
PRINTF_LIKE(4) int add_region(Plan *plan, int bytes, int alignment, const char *format, ...);

void plan_split_k(Plan *plan);

/* Makes room for `copies` of the tile's FP32 sums over the ring, which must be the only region so
 * far. */
void plan_shared_sums(Plan *plan, int copies, int padding);

/* Checks shared memory against the architectures, and settles how many blocks share an SM. */
void plan_residency(Plan *plan, int registers_wanted, int most_blocks_per_sm);

/* Whether the least sizes that the spec takes can be indexed with 32 bits. */
bool has_narrow_sizes(const Spec *spec);

/* What ptxas may give each thread of `blocks` resident blocks. */
int register_budget(int threads, int blocks);

static inline bool on_tensor_cores(const Plan *plan) {
  return plan->descriptor.method.unit != GEMMGEN_UNIT_FMA;
}

static inline int setting(const Spec *spec, Key key) { return spec->settings[key].v[0]; }

#endif
