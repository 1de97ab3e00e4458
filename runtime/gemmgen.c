/* The public calls that take a problem. */
#include "runtime/advice.h"
#include "runtime/error.h"
#include "runtime/launch.h"

typedef struct Request {
  Call call;
  const Device *device;
  Selection selection;
} Request;

/* Leaves the selection empty for a problem with no output, which needs no GPU. */
static gemmgen_status resolve(gemmgen_kernel *const *kernels, size_t count,
                              const gemmgen_problem *problem, bool any_scratch, Request *request) {
  Selection *selection = &request->selection;
  *selection = (Selection){.reason = "the problem has no output"};
  TRY(gemmgen_read_call(problem, &request->call));
  if (request->call.empty)
    return GEMMGEN_OK;
  TRY(gemmgen_current_device(&request->device));
  const Question question = {&request->call.summary, request->device,
                             any_scratch ? SIZE_MAX : request->call.problem.scratch_bytes};
  /* In batch-invariant mode, the layout must be what it is at every other M. */
  if (count == 0 && !(request->call.problem.flags & GEMMGEN_BATCH_INVARIANT) &&
      gemmgen_straighten_call(&request->call)) {
    if (gemmgen_choose(NULL, 0, &question, selection) == GEMMGEN_OK)
      return GEMMGEN_OK;
    TRY(gemmgen_read_call(problem, &request->call));
  }
  return gemmgen_choose(kernels, count, &question, selection);
}

gemmgen_status gemmgen_launch(gemmgen_kernel *kernel, const gemmgen_problem *problem,
                              gemmgen_stream stream) {
  Request request;
  TRY(resolve(&kernel, kernel != NULL, problem, false, &request));
  return request.selection.kernel
             ? gemmgen_run(&request.selection, &request.call, request.device, stream)
             : GEMMGEN_OK;
}

gemmgen_status gemmgen_gemm(const gemmgen_problem *problem, gemmgen_stream stream) {
  return gemmgen_launch(NULL, problem, stream);
}

gemmgen_status gemmgen_prepare(gemmgen_kernel *kernel, const gemmgen_problem *problem) {
  Request request;
  return resolve(&kernel, kernel != NULL, problem, false, &request);
}

gemmgen_status gemmgen_scratch_bytes(gemmgen_kernel *kernel, const gemmgen_problem *problem,
                                     size_t *bytes) {
  if (!bytes)
    return FAIL(GEMMGEN_INVALID_ARGUMENT, "bytes is null");
  Request request;
  TRY(resolve(&kernel, kernel != NULL, problem, true, &request));
  *bytes = request.selection.fit.scratch_bytes;
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_select(gemmgen_kernel *const *kernels, size_t count,
                              const gemmgen_problem *problem, gemmgen_kernel **fastest,
                              size_t *scratch_bytes) {
  if (!fastest || !scratch_bytes)
    return INVALID("%s is null", fastest ? "scratch_bytes" : "fastest");
  if (count < 1 || count > MAX_KERNELS)
    return INVALID("count is %zu; the range is 1 to %d", count, MAX_KERNELS);
  for (size_t i = 0; i < count; i++)
    if (!kernels || !kernels[i])
      return INVALID("kernels[%zu] is null", i);
  Request request;
  TRY(resolve(kernels, count, problem, true, &request));
  *fastest = request.selection.kernel ? request.selection.kernel : *kernels;
  *scratch_bytes = request.selection.fit.scratch_bytes;
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_query(gemmgen_kernel *kernel, const gemmgen_problem *problem,
                             gemmgen_choice *choice) {
  if (!choice)
    return FAIL(GEMMGEN_INVALID_ARGUMENT, "choice is null");
  if (choice->size < offsetof(gemmgen_choice, tiled_n) + sizeof choice->tiled_n)
    return FAIL(GEMMGEN_INVALID_ARGUMENT, "choice.size is %zu; set it to sizeof(gemmgen_choice)",
                choice->size);
  Request request;
  TRY(resolve(&kernel, kernel != NULL, problem, false, &request));
  choice->kernel = request.selection.kernel;
  choice->reason = request.selection.reason;
  choice->predicted_us = request.selection.fit.split.predicted_us;
  choice->split_k = request.selection.fit.split.slices;
  choice->tiled_m = request.selection.fit.split.tiled_m;
  choice->tiled_n = request.selection.fit.split.tiled_n;
  if (choice->size >= offsetof(gemmgen_choice, geometry) + sizeof choice->geometry)
    choice->geometry = request.selection.fit.split.geometry;
  if (choice->size >= offsetof(gemmgen_choice, scratch_bytes) + sizeof choice->scratch_bytes)
    choice->scratch_bytes = request.selection.fit.scratch_bytes;
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_describe_job(const gemmgen_kernel *kernel, const gemmgen_problem *problem,
                                    gemmgen_job *job) {
  if (!job)
    return INVALID("job is null");
  Call call;
  const Device *device = NULL;
  TRY(gemmgen_read_call(problem, &call));
  TRY(gemmgen_current_device(&device));
  if (!kernel)
    gemmgen_straighten_call(&call);
  const Question question = {&call.summary, device, 0};
  *job = gemmgen_job_of(&question, kernel);
  return GEMMGEN_OK;
}
