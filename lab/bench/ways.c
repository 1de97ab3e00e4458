#include "lab/bench/ways.h"

#include "gemmgen/cost.h"

void for_each_way(const gemmgen_descriptor *kernel, const gemmgen_gpu *gpu,
                  const gemmgen_workload *work,
                  void (*visit)(const gemmgen_geometry *geometry, void *context), void *context) {
  if (gemmgen_is_swapped(kernel)) {
    gemmgen_search_geometries(
        kernel, gpu, work,
        &(gemmgen_geometry_search){
            .reduce = kernel->reduce, .max_slices = INT32_MAX, .visit = visit, .context = context});
    return;
  }
  const int64_t most = gemmgen_min(kernel->max_split, gemmgen_ceil_div(work->k, kernel->block_k));
  for (int32_t slices = kernel->min_split; kernel->max_split > kernel->min_split && slices <= most;
       slices += slices < GEMMGEN_MAX_CLUSTER ? 1 : slices / 2)
    visit(&(gemmgen_geometry){.split_k = slices}, context);
}
