#include "runtime/groups.h"

#include "runtime/error.h"

#include <inttypes.h>

static gemmgen_status check_gather(const gemmgen_problem *problem) {
  const gemmgen_groups *groups = &problem->groups;
  if (groups->grouping != GEMMGEN_GROUPED_ROWS)
    return INVALID("groups.gather is set, but only GEMMGEN_GROUPED_ROWS gathers");
  if ((uintptr_t)groups->gather % sizeof(int32_t))
    return INVALID("groups.gather (%p) is not aligned to an int32_t", (const void *)groups->gather);
  if (groups->gather_rows < (problem->m > 0) || groups->gather_rows > MAX_GROUPED_SIZE)
    return INVALID("groups.gather_rows is %" PRId64 "; the range is 1 to 2^30",
                   groups->gather_rows);
  if (problem->a.layout != GEMMGEN_ROW_MAJOR)
    return INVALID("a.layout is %d, but groups.gather needs a row-major A", problem->a.layout);
  if (problem->a_scales.kind == GEMMGEN_PER_LINE)
    return INVALID("a_scales.kind is GEMMGEN_PER_LINE, which cannot follow groups.gather; gather "
                   "those scales, and give them to a scale_rows step");
  return GEMMGEN_OK;
}

static gemmgen_status check_shared(const char *name, int64_t batch_stride,
                                   const gemmgen_problem *problem) {
  if (batch_stride && problem->batch > 1)
    return INVALID("%s.batch_stride is %" PRId64 ", but groups of '%s' share %s, so it must be 0",
                   name, batch_stride, gemmgen_grouping_name(problem->groups.grouping), name);
  return GEMMGEN_OK;
}

static gemmgen_status check_form(const gemmgen_problem *problem) {
  const gemmgen_groups *groups = &problem->groups;
  const bool of_rows = groups->grouping == GEMMGEN_GROUPED_ROWS;
  if (groups->zero_rest &&
      (groups->zero_rest != 1 || !of_rows || problem->step_count || problem->beta != 0 ||
       problem->device_beta || problem->b_scales.kind > GEMMGEN_PER_TENSOR ||
       problem->a_scales.kind > GEMMGEN_PER_TENSOR))
    return INVALID("groups.zero_rest is %d; it may be 1 only for GEMMGEN_GROUPED_ROWS with no "
                   "steps, no C, and no scales but per tensor",
                   groups->zero_rest);
  if (groups->grouping == GEMMGEN_GROUPED_MASKED)
    return GEMMGEN_OK;
  if (!of_rows &&
      (problem->a_scales.kind == GEMMGEN_PER_BLOCK || problem->b_scales.kind == GEMMGEN_PER_BLOCK))
    return INVALID(
        "a_scales or b_scales is GEMMGEN_PER_BLOCK, but groups of 'k' cut across blocks");
  TRY(check_shared("a", problem->a.batch_stride, problem));
  return of_rows ? check_shared("d", problem->d.batch_stride, problem)
                 : check_shared("b", problem->b.batch_stride, problem);
}

gemmgen_status gemmgen_read_groups(Call *call) {
  const gemmgen_problem *problem = &call->problem;
  const gemmgen_groups *groups = &problem->groups;
  Summary *summary = &call->summary;
  summary->a_rows = groups->gather ? groups->gather_rows : problem->m;
  if (!gemmgen_grouping_name(groups->grouping))
    return INVALID("groups.grouping is %d, which is no gemmgen_grouping", groups->grouping);
  if (!groups->grouping)
    return groups->ends || groups->gather || groups->zero_rest
               ? INVALID("groups has fields set, but groups.grouping is GEMMGEN_UNGROUPED")
               : GEMMGEN_OK;
  if (!call->empty && (!groups->ends || (uintptr_t)groups->ends % sizeof(int32_t)))
    return INVALID("groups.ends is %p; it must point to an int32_t for each group",
                   (const void *)groups->ends);
  if (groups->expected < 0)
    return INVALID("groups.expected is %" PRId64 "; it cannot be negative", groups->expected);
  const double rows = groups->grouping == GEMMGEN_GROUPED_ROWS
                          ? (double)problem->m + (double)problem->batch
                          : (double)problem->m * (double)problem->batch;
  if (rows > (double)MAX_GROUPED_SIZE || gemmgen_max(problem->n, problem->k) > MAX_GROUPED_SIZE)
    return INVALID("with groups, n, k and the rows of all of D may each be at most 2^30; m is "
                   "%" PRId64 ", n %" PRId64 ", k %" PRId64 " and batch %" PRId64,
                   problem->m, problem->n, problem->k, problem->batch);
  if (groups->gather)
    TRY(check_gather(problem));
  TRY(check_form(problem));
  summary->grouping = groups->grouping;
  summary->gathers = groups->gather != NULL;
  summary->zero_rest = groups->zero_rest;
  call->args.groups =
      (gemmgen_groups_args){groups->ends, groups->gather, (int)summary->a_rows,
                            groups->grouping == GEMMGEN_GROUPED_MASKED, groups->zero_rest};
  return GEMMGEN_OK;
}

int64_t gemmgen_most_tiles(const gemmgen_descriptor *kernel, const Summary *call) {
  const int64_t height = call->grouping && gemmgen_is_swapped(kernel)
                             ? kernel->swap.min_rows
                             : (int64_t)kernel->block_m * kernel->cluster_m,
                tiles_n = gemmgen_tiling_of(kernel, 1, call->work.n, 1, 1).tiles_n;
  if (call->grouping != GEMMGEN_GROUPED_ROWS)
    return gemmgen_ceil_div(call->m, height) * tiles_n * call->batch;
  /* Each run's last tile may hold a single row. */
  const int64_t runs = gemmgen_min(call->batch + call->zero_rest, call->m);
  return (runs + (call->m - runs) / height) * tiles_n;
}
