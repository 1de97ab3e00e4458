#include "lab/check/operands.h"

enum { GUARD_BYTES = 256 };

typedef struct Request {
  const char *name;
  int dtype, layout;
  int64_t rows, columns; /* 0 where one value serves them all. */
  bool shared;           /* By all batches. */
  unsigned offset_bit;
} Request;

void fill_view(const Machine *machine, View view, Data data, uint64_t seed) {
  machine->run(JOB_FILL, &(Job){.d = view, .data = data, .seed = seed},
               view.batches * view.rows * view.columns);
}

static int64_t padded(int64_t length, Strides strides, int bytes) {
  const int64_t aligned = gemmgen_round_up(length, 16 / bytes);
  return strides == STRIDES_TIGHT  ? length
         : strides == STRIDES_ODD  ? (length + 2) | 1
         : strides == STRIDES_WIDE ? aligned + gemmgen_max(24, 48 / bytes)
                                   : aligned;
}

static bool make_tensor(Operands *operands, int index, Request request, uint64_t seed) {
  const Case *test = &operands->test;
  const int bytes = gemmgen_dtype_bytes(request.dtype);
  const int64_t rows = gemmgen_max(request.rows, 1), columns = gemmgen_max(request.columns, 1),
                batches = request.shared ? 1 : test->batch;
  const int64_t lines = request.layout ? columns : rows, length = request.layout ? rows : columns;
  const bool is_scale = index >= TENSOR_A_SCALES && index <= TENSOR_D_SCALE;
  /* cuBLAS wants the rows of block scales padded. */
  const Strides strides =
      is_scale && test->strides == STRIDES_TIGHT ? STRIDES_ALIGNED : test->strides;
  const int64_t ld = request.columns ? padded(length, strides, bytes) : 1;
  if ((double)batches * (double)lines * (double)ld > 1e12)
    return false;
  const int64_t batch_stride = batches > 1 ? padded(lines * ld, test->strides, bytes) : 0;
  const int64_t offset = test->offsets & request.offset_bit ? bytes : 0;
  const int64_t trailing_guard =
      test->strides == STRIDES_TIGHT && index != TENSOR_D ? 0 : GUARD_BYTES;

  Tensor *tensor = &operands->tensors[index];
  tensor->name = request.name;
  tensor->seed = seed * TENSOR_COUNT + (uint64_t)index;
  tensor->bytes =
      (size_t)(GUARD_BYTES + offset +
               ((batches - 1) * batch_stride + (lines - 1) * ld + length) * bytes + trailing_guard);
  tensor->memory = operands->machine->allocate(tensor->bytes);
  if (!tensor->memory)
    return false;
  char *data = tensor->memory + GUARD_BYTES + offset;
  tensor->view = (View){data,
                        request.dtype,
                        batches,
                        rows,
                        columns,
                        batch_stride,
                        !request.rows    ? 0
                        : request.layout ? 1
                                         : ld,
                        !request.columns ? 0
                        : request.layout ? ld
                                         : 1};
  tensor->given = (gemmgen_tensor){data, request.dtype, request.layout, ld, batch_stride};
  tensor->region = (ModelRegion){request.name,
                                 data,
                                 length * bytes,
                                 lines,
                                 ld * bytes,
                                 batches,
                                 batch_stride * bytes,
                                 index == TENSOR_D,
                                 index == TENSOR_B && (test->flags & GEMMGEN_CONSTANT_WEIGHTS)};
  if (!request.columns) { /* Adjacent values, which may be read together. */
    tensor->region.row_bytes = tensor->region.row_pitch = lines * bytes;
    tensor->region.rows = 1;
  }
  /* What the contract says is not read stays NaN, and off limits to the model. */
  const bool unread =
      index <= TENSOR_B ? test->alpha == 0 || test->k == 0 : index == TENSOR_C && test->beta == 0;
  if (unread)
    tensor->region = (ModelRegion){0};
  else if (index != TENSOR_D)
    fill_view(operands->machine, tensor->view, is_scale ? DATA_SCALES : test->data, tensor->seed);
  return true;
}

static bool make_input(Operands *operands, int index, const char *name, int extent, int64_t columns,
                       uint64_t seed) {
  const Case *test = &operands->test;
  return make_tensor(operands, index,
                     (Request){name, test->input_dtype, GEMMGEN_ROW_MAJOR,
                               extent == GEMMGEN_PER_ROW || extent == GEMMGEN_MATRIX ? test->m : 0,
                               extent >= GEMMGEN_PER_COLUMN ? columns : 0, test->shared_weights,
                               OFFSET_INPUTS},
                     seed);
}

/* Block scales lie as cuBLAS takes them, or with wide and odd strides the other way round. */
static bool make_scales(Operands *operands, int index, int kind, int64_t lines, uint64_t seed) {
  const Case *test = &operands->test;
  const bool by_blocks = kind == GEMMGEN_PER_BLOCK, of_a = index == TENSOR_A_SCALES;
  const Request request = {index == TENSOR_D_SCALE ? "the scale of D"
                           : of_a                  ? "the scales of A"
                                                   : "the scales of B",
                           GEMMGEN_F32,
                           by_blocks && of_a == (test->strides <= STRIDES_TIGHT),
                           kind == GEMMGEN_PER_TENSOR ? 0
                           : by_blocks && !of_a       ? gemmgen_ceil_div(lines, 128)
                                                      : lines,
                           by_blocks ? gemmgen_max(1, gemmgen_ceil_div(test->k, 128)) : 0,
                           kind == GEMMGEN_PER_TENSOR || (!of_a && test->shared_weights),
                           OFFSET_INPUTS};
  return !kind || make_tensor(operands, index, request, seed);
}

static gemmgen_scales given_scales(const Tensor *tensor, int kind) {
  const View *view = &tensor->view;
  const bool by_blocks = kind == GEMMGEN_PER_BLOCK;
  return (gemmgen_scales){(const float *)view->data, kind, by_blocks * view->row_stride,
                          by_blocks * view->column_stride, view->batch_stride};
}

static bool make_epilogue_inputs(Operands *operands, uint64_t seed) {
  const Case *test = &operands->test;
  int64_t columns = test->n;
  for (int i = 0; i < test->epilogue.step_count; i++) {
    const gemmgen_compiled_step *step = &test->epilogue.steps[i];
    const gemmgen_op_info *op = gemmgen_op_lookup(step->op);
    columns /= op->gate ? 2 : 1;
    if (op->input && !make_input(operands, TENSOR_STEPS + i, op->name, op->input, columns, seed))
      return false;
    operands->steps[i] = (gemmgen_step){
        step->op, {step->params[0], step->params[1], 0}, operands->tensors[TENSOR_STEPS + i].given};
  }
  for (int i = 0; i < test->epilogue.input_count; i++) {
    const gemmgen_named_input *input = &test->epilogue.inputs[i];
    if (!make_input(operands, TENSOR_INPUTS + i, input->name, input->extent,
                    input->after_gate ? out_columns(test) : test->n, seed))
      return false;
    operands->inputs[i] = operands->tensors[TENSOR_INPUTS + i].given;
  }
  return true;
}

bool make_operands(const Machine *machine, const Case *test, uint64_t seed, Operands *operands) {
  *operands = (Operands){.machine = machine, .test = *test};
  const Tensor *tensors = operands->tensors;
  const Request c = {"C",
                     test->in_place ? test->out_dtype : test->input_dtype,
                     GEMMGEN_ROW_MAJOR,
                     test->m,
                     test->n,
                     false,
                     OFFSET_INPUTS};
  if (!make_tensor(operands, TENSOR_A,
                   (Request){"A", test->a_dtype, test->a_layout, test->m, test->k, false, OFFSET_A},
                   seed) ||
      !make_tensor(operands, TENSOR_B,
                   (Request){"B", test->b_dtype, test->b_layout, test->k, test->n,
                             test->shared_weights, OFFSET_B},
                   seed) ||
      ((test->beta != 0 || test->device_scalars) && !make_tensor(operands, TENSOR_C, c, seed)) ||
      !make_tensor(operands, TENSOR_D,
                   (Request){"D", test->out_dtype, GEMMGEN_ROW_MAJOR, test->m, out_columns(test),
                             false, OFFSET_D},
                   seed) ||
      !make_scales(operands, TENSOR_A_SCALES, test->a_scales, test->m, seed) ||
      !make_scales(operands, TENSOR_B_SCALES, test->b_scales, test->n, seed) ||
      !make_scales(operands, TENSOR_D_SCALE, test->d_scale ? GEMMGEN_PER_TENSOR : 0, 1, seed) ||
      !make_epilogue_inputs(operands, seed))
    return false;
  operands->problem =
      (gemmgen_problem){.size = sizeof(gemmgen_problem),
                        .m = test->m,
                        .n = test->n,
                        .k = test->k,
                        .batch = test->batch,
                        .a = tensors[TENSOR_A].given,
                        .b = tensors[TENSOR_B].given,
                        .c = tensors[test->in_place ? TENSOR_D : TENSOR_C].given,
                        .d = tensors[TENSOR_D].given,
                        .alpha = test->alpha,
                        .beta = test->beta,
                        .steps = operands->steps,
                        .inputs = operands->inputs,
                        .step_count = test->epilogue.step_count,
                        .input_count = test->epilogue.input_count,
                        .flags = test->flags | gemmgen_compute_lookup(test->compute)->flag};
  operands->problem.a_scales = given_scales(&tensors[TENSOR_A_SCALES], test->a_scales);
  operands->problem.b_scales = given_scales(&tensors[TENSOR_B_SCALES], test->b_scales);
  operands->problem.d_scale = tensors[TENSOR_D_SCALE].given.data;
  if (test->k == 0)
    operands->problem.a.data = operands->problem.b.data = NULL;
  if (test->device_scalars) {
    operands->scalars = machine->allocate(2 * sizeof(float));
    if (!operands->scalars)
      return false;
    machine->copy(operands->scalars, (const float[]){test->alpha, test->beta}, 2 * sizeof(float));
    operands->problem.device_alpha = operands->scalars;
    operands->problem.device_beta = operands->scalars + 1;
    operands->problem.alpha = operands->problem.beta = NAN;
  }
  return true;
}

void release_operands(Operands *operands) {
  for (int i = 0; i < TENSOR_COUNT; i++)
    if (operands->tensors[i].memory)
      operands->machine->release(operands->tensors[i].memory);
  if (operands->scalars)
    operands->machine->release(operands->scalars);
  *operands = (Operands){0};
}
