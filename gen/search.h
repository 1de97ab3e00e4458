/* Walks the kernels that a spec leaves open. Deriving defaults and tuning are both this walk. */
#ifndef GEMMGEN_GEN_SEARCH_H
#define GEMMGEN_GEN_SEARCH_H

#include "gemmgen/cost.h"
#include "gen/families/table.h"

typedef struct Search {
  ArchSet archs;
  Breadth breadth;
  const Options *lists; /* Optional, by key: values to try in place of the family's. */
  /* Sees every complete plan, sound or not. */
  void (*visit)(const Plan *plan, void *context);
  void *context;
} Search;

void search_plans(const Spec *spec, const Search *search);

/* The cost model's time for the spec's typical shape. */
double predicted_us(const Plan *plan, const gemmgen_gpu *gpu, int64_t batch);

/* The GPU for which defaults are derived. */
extern const gemmgen_gpu reference_gpu;

/* Fills in what the spec leaves out. If no choice is sound, gives the least broken one. */
Spec complete_spec(const Spec *spec, ArchSet build);

/* Adds the nearest tiles that pass every rule under the last error. */
void suggest_tiles(const Spec *spec, ArchSet build, Diagnostics *diagnostics);

typedef struct Product {
  int64_t m, n, k, batch;
  int dtype, out_dtype;
  bool reads_c;
  const gemmgen_epilogue *steps;
} Product;

/* For tightly packed operands in the spec's layouts. */
gemmgen_workload packed_workload(const Spec *spec, Product product);

#endif
