#include "python/native/product.h"

#include "python/native/recording.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

Warn *warn_in_python;

int64_t rows_of(const Tensor *tensor) {
  int64_t rows = 1;
  for (int64_t i = 0; i < tensor->rank - 1; i++)
    rows *= tensor->sizes[i];
  return rows;
}

void expect_sizes(Call *call, const Tensor *tensor, int rank, const int64_t *sizes) {
  bool fits = !tensor->handle || tensor->rank == rank;
  for (int i = 0; fits && tensor->handle && i < rank; i++)
    fits = sizes[i] == ANY || sizes[i] == tensor->sizes[i];
  if (!fits)
    fail(call, "ValueError", "%s has a shape that does not fit the other arguments", tensor->name);
}

const void *packed_data(Call *call, const Tensor *tensor) {
  bool packed = true;
  for (int64_t i = tensor->rank - 1, stride = 1; i >= 0; stride *= tensor->sizes[i--])
    packed &= tensor->sizes[i] == 1 || tensor->strides[i] == stride;
  return packed ? tensor->data : packed_copy(call, tensor, false).data;
}

typedef struct Side {
  int64_t size, stride;
} Side;

/* False if no one stride walks the rows. */
static bool merge_rows(const Tensor *tensor, int64_t first, Side *rows) {
  *rows = (Side){1, 0};
  for (int64_t i = tensor->rank - 2; i >= first; i--) {
    if (rows->size == 1)
      rows->stride = tensor->strides[i];
    else if (tensor->sizes[i] != 1 && tensor->strides[i] != rows->size * rows->stride)
      return false;
    rows->size *= tensor->sizes[i];
  }
  return true;
}

static bool lies_in_lines(Side lines, Side along, int64_t *ld) {
  *ld = lines.size > 1 ? lines.stride : along.size;
  return (along.size <= 1 || along.stride == 1) && *ld >= along.size;
}

gemmgen_tensor describe(Call *call, const Tensor *tensor, int how) {
  const bool batched = how & BATCHED;
  const Side columns = {columns_of(tensor), tensor->strides[tensor->rank - 1]};
  gemmgen_tensor result = {tensor->data, tensor->dtype, 0, 0, batched ? tensor->strides[0] : 0};
  Side rows;
  if (merge_rows(tensor, batched, &rows))
    for (int turn = 0; turn < (how & TURNABLE ? 2 : 1); turn++) {
      const bool by_columns = turn != ((how & COLUMNS_FIRST) != 0);
      result.layout = by_columns ? GEMMGEN_COL_MAJOR : GEMMGEN_ROW_MAJOR;
      if (by_columns ? lies_in_lines(columns, rows, &result.ld)
                     : lies_in_lines(rows, columns, &result.ld))
        return result;
    }
  const Tensor copy = packed_copy(call, tensor, batched);
  return (gemmgen_tensor){copy.data, copy.dtype, GEMMGEN_ROW_MAJOR, 0,
                          copy.handle && batched && copy.sizes[0] > 1 ? copy.strides[0] : 0};
}

/* Once for each cause. The library's reasons are constant strings. */
static void warn_if_scalar(const char *reason) {
  enum { CAUSES = 8 };
  static const char sign[] = "only the scalar kernel";
  static _Atomic(const char *) told[CAUSES];
  if (strncmp(reason, sign, sizeof sign - 1) != 0)
    return;
  for (int i = 0; i < CAUSES; i++) {
    const char *earlier = NULL;
    if (atomic_compare_exchange_strong(&told[i], &earlier, reason))
      break;
    if (earlier == reason)
      return;
  }
  char message[400];
  snprintf(message, sizeof message, "gemmgen: %s%s", reason,
           strstr(reason, "GEMMGEN_ALLOW_TF32") ? ". Pass compute=\"tf32\", or 16-bit operands"
           : strstr(reason, "batch-invariant")  ? ". Pass batch_invariant=False"
                                                : "");
  warn_in_python(message);
}

/* One question gives both the scratch and the reason. */
static gemmgen_status ask_library(gemmgen_problem problem, size_t *scratch_bytes) {
  gemmgen_choice choice = {.size = sizeof choice};
  problem.scratch = &choice; /* A query does not touch it. */
  problem.scratch_bytes = SIZE_MAX / 2;
  const gemmgen_status status = gemmgen_query(NULL, &problem, &choice);
  if (status == GEMMGEN_OK)
    warn_if_scalar(choice.reason);
  *scratch_bytes = choice.scratch_bytes;
  return status;
}

static gemmgen_status launch_on(Call *call, gemmgen_problem *problem,
                                gemmgen_kernel *const *kernels, gemmgen_stream stream) {
  gemmgen_kernel *kernel = NULL;
  size_t count = 0, bytes = 0;
  while (kernels && kernels[count])
    count++;
  const gemmgen_status status = count ? gemmgen_select(kernels, count, problem, &kernel, &bytes)
                                      : ask_library(*problem, &bytes);
  if (status != GEMMGEN_OK)
    return status;
  if (bytes) {
    problem->scratch = new_memory(call, bytes);
    problem->scratch_bytes = bytes;
  }
  if (has_failed(call))
    return GEMMGEN_OK;
  if (!problem->groups.grouping) /* The store takes no groups. */
    record(problem, kernel, kernels);
  return gemmgen_launch(kernel, problem, stream);
}

Turn begin_turn(Call *call) {
  Turn turn = {0};
  void *stream = NULL;
  if (!has_failed(call) && call->device_type == torch.device_type_cuda() &&
      (torch.create_cuda_guard(call->device_index, &turn.guard) ||
       torch.get_current_cuda_stream(call->device_index, &stream)))
    fail(call, "GemmgenError", "PyTorch cannot use the GPU %d", call->device_index);
  turn.stream = stream;
  return turn;
}

void end_turn(Call *call, Turn turn, gemmgen_status status) {
  if (status != GEMMGEN_OK)
    fail(call, "GemmgenError", "%s", gemmgen_last_error());
  if (turn.guard)
    torch.delete_cuda_guard(turn.guard);
}

void *new_memory(Call *call, size_t bytes) {
  return new_tensor(call, GEMMGEN_F32, 1, (const int64_t[]){(int64_t)(bytes + 3) / 4}).data;
}

void launch(Call *call, gemmgen_problem *problem, gemmgen_kernel *const *kernels) {
  const Turn turn = begin_turn(call);
  end_turn(call, turn,
           has_failed(call) ? GEMMGEN_OK : launch_on(call, problem, kernels, turn.stream));
}
