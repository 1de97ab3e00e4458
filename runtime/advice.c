#include "runtime/advice.h"

#include "gemmgen/geometry_rules.h"
#include "runtime/error.h"

#include <string.h>

static _Atomic(const gemmgen_advisor *) current_advisor;
static atomic_size_t advisor_serial;

void gemmgen_use_advisor(const gemmgen_advisor *advisor) {
  current_advisor = advisor;
  advisor_serial++;
}

size_t gemmgen_advisor_serial(void) { return advisor_serial; }

gemmgen_job gemmgen_job_of(const Question *question, const gemmgen_kernel *named) {
  const Summary *call = question->call;
  const gemmgen_workload *work = &call->work;
  gemmgen_job job;
  memset(&job, 0, sizeof job);
  job.gpu = question->device->gpu;
  job.m = work->m;
  job.n = work->n;
  job.k = work->k;
  job.batch = work->batch;
  job.a_dtype = call->a.dtype;
  job.b_dtype = call->b.dtype;
  job.out_dtype = call->d.dtype;
  job.a_layout = call->a.column_major;
  job.b_layout = call->b.column_major;
  job.scales = call->scales;
  job.scale_span =
      call->span_shift ? (int32_t)gemmgen_min(GEMMGEN_USUAL_SPAN, 1 << call->span_shift) : 0;
  job.traits = (uint32_t)(call->flags & GEMMGEN_ALLOW_ANY) |
               work->a_unaligned * GEMMGEN_A_UNALIGNED | work->b_unaligned * GEMMGEN_B_UNALIGNED |
               work->d_unaligned * GEMMGEN_D_UNALIGNED | work->reads_c * GEMMGEN_READS_C;
  if (named && call->has_expr) {
    job.epilogue = named->descriptor->epilogue;
    return job;
  }
  job.epilogue.gated = call->gated;
  job.epilogue.step_count = call->step_count;
  for (int i = 0; i < call->step_count; i++)
    job.epilogue.steps[i].op = call->steps[i].op;
  return job;
}

/* For an M near the measured one: as many tiles, of another height. */
static gemmgen_geometry stretched(const gemmgen_advice *advice, const gemmgen_workload *work) {
  const gemmgen_descriptor *kernel = advice->kernel->descriptor;
  gemmgen_geometry geometry = advice->geometry;
  if (work->m == advice->m || !gemmgen_is_swapped(kernel) ||
      gemmgen_flaw_by_spec(kernel, &geometry))
    return geometry;
  if (!geometry.unswapped) {
    const int64_t tiles =
        geometry.cluster_m *
        gemmgen_ceil_div(advice->m, (int64_t)geometry.tile_rows * geometry.cluster_m);
    geometry.tile_rows = (int32_t)gemmgen_max(
        kernel->swap.min_rows,
        gemmgen_round_up(gemmgen_ceil_div(work->m, tiles), GEMMGEN_GROUP_ROWS));
  }
  const gemmgen_workload seen = gemmgen_as_seen(work, geometry.unswapped);
  const gemmgen_items items = gemmgen_items_of(kernel, &seen, &geometry);
  geometry.clusters = (int32_t)gemmgen_min(geometry.clusters, items.whole + items.tail);
  while (kernel->swap.free_stages && geometry.stages > 2 &&
         gemmgen_geometry_flaw(kernel, work, &geometry))
    geometry.stages--;
  return geometry;
}

Advised gemmgen_take_advice(const Question *question, const gemmgen_kernel *named,
                            Selection *selection) {
  const gemmgen_advisor *advisor = current_advisor;
  Summary call = *question->call;
  /* Advice differs from one M to the next, and batch invariance must not rest on it. */
  if (!advisor || call.flags & GEMMGEN_BATCH_INVARIANT || gemmgen_has_geometry(&call))
    return ADVISED_NOTHING;
  const gemmgen_job job = gemmgen_job_of(question, named);
  const gemmgen_advice advice = advisor->advise(&job);
  if (!advice.kernel)
    return advice.ask_again ? ADVISED_NOT_YET : ADVISED_NOTHING;
  const gemmgen_descriptor *kernel = advice.kernel->descriptor;
  call.geometry = stretched(&advice, &call.work);
  if (call.work.m != advice.m && !gemmgen_takes(kernel, &call, &job.gpu, false))
    return ADVISED_NOTHING;
  const Question with_geometry = {&call, question->device, SIZE_MAX};
  if (!gemmgen_computes_as_allowed(kernel, &call)) {
    advisor->refused("it rounds more than the call allows");
    return ADVISED_NOTHING;
  }
  if (gemmgen_fit_named(advice.kernel, &with_geometry, selection) != GEMMGEN_OK) {
    advisor->refused(gemmgen_last_error());
    return ADVISED_NOTHING;
  }
  selection->reason = "the store has it as the fastest that was measured";
  return selection->fit.scratch_bytes <= question->scratch_bytes ? ADVISED_A_KERNEL
                                                                 : ADVISED_NOTHING;
}
