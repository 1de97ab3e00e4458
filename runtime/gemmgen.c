/* The public calls that take a problem. */
#include "runtime/error.h"
#include "runtime/launch.h"

typedef struct Request {
  Call call;
  const Device *device;
  Selection selection;
} Request;

/* Leaves the selection empty for a problem with no output, which needs no GPU. */
static gemmgen_status resolve(gemmgen_kernel *kernel, const gemmgen_problem *problem,
                              bool any_scratch, Request *request) {
  request->selection = (Selection){.reason = "the problem has no output"};
  TRY(gemmgen_read_call(problem, &request->call));
  if (request->call.empty)
    return GEMMGEN_OK;
  TRY(gemmgen_current_device(&request->device));
  const size_t scratch_bytes = any_scratch ? SIZE_MAX : request->call.problem.scratch_bytes;
  return kernel
             ? gemmgen_choose_named(kernel, &request->call, request->device, scratch_bytes,
                                    &request->selection)
             : gemmgen_choose(&request->call, request->device, scratch_bytes, &request->selection);
}

gemmgen_status gemmgen_launch(gemmgen_kernel *kernel, const gemmgen_problem *problem,
                              gemmgen_stream stream) {
  Request request;
  TRY(resolve(kernel, problem, false, &request));
  return request.selection.kernel
             ? gemmgen_run(&request.selection, &request.call, request.device, stream)
             : GEMMGEN_OK;
}

gemmgen_status gemmgen_gemm(const gemmgen_problem *problem, gemmgen_stream stream) {
  return gemmgen_launch(NULL, problem, stream);
}

gemmgen_status gemmgen_prepare(gemmgen_kernel *kernel, const gemmgen_problem *problem) {
  Request request;
  return resolve(kernel, problem, false, &request);
}

gemmgen_status gemmgen_scratch_bytes(gemmgen_kernel *kernel, const gemmgen_problem *problem,
                                     size_t *bytes) {
  if (!bytes)
    return FAIL(GEMMGEN_INVALID_ARGUMENT, "bytes is null");
  Request request;
  TRY(resolve(kernel, problem, true, &request));
  *bytes = request.selection.fit.scratch_bytes;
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
  TRY(resolve(kernel, problem, false, &request));
  choice->kernel = request.selection.kernel;
  choice->reason = request.selection.reason;
  choice->predicted_us = request.selection.fit.split.predicted_us;
  choice->split_k = request.selection.fit.split.slices;
  choice->tiled_m = request.selection.fit.split.tiled_m;
  choice->tiled_n = request.selection.fit.split.tiled_n;
  return GEMMGEN_OK;
}
