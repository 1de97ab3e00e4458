#include "lab/check/operands.h"

#include "gen/spec/spec.h"

enum { GUARD_BYTES = 256 };

typedef struct Request {
  const char *name;
  int dtype, layout;
  int64_t rows, columns; /* 0 where one value serves them all. */
  bool shared;           /* By all batches. */
  unsigned offset_bit;
} Request;

void fill_view(const Machine *machine, View view, Data data, uint64_t seed) {
  const int64_t count = view.batches * view.rows * view.columns;
  if (count)
    machine->run(JOB_FILL, &(Job){.d = view, .data = data, .seed = seed}, count);
}

View part_of_view(View view, int64_t batch, Span rows, Span columns) {
  view.data = view.data ? view_address(&view, batch, rows.start, columns.start) : NULL;
  view.batches = 1;
  view.rows = rows.end - rows.start;
  view.columns = columns.end - columns.start;
  return view;
}

static int64_t padded(int64_t length, Strides strides, int bytes) {
  const int64_t aligned = gemmgen_round_up(length, 16 / bytes);
  return strides == STRIDES_TIGHT  ? length
         : strides == STRIDES_ODD  ? (length + 2) | 1
         : strides == STRIDES_WIDE ? aligned + gemmgen_max(24, 48 / bytes)
                                   : aligned;
}

static Data data_for(const Case *test, int index) {
  if (index == TENSOR_SPAN_SCALES)
    return test->b_dtype == GEMMGEN_MXFP4 ? DATA_EXPONENTS
           : test->data == DATA_INTEGERS  ? DATA_SCALES
                                          : DATA_NORMAL;
  return index == TENSOR_ZERO_POINTS                           ? DATA_ZERO_POINTS
         : index >= TENSOR_A_SCALES && index <= TENSOR_D_SCALE ? DATA_SCALES
                                                               : test->data;
}

static bool is_written(const Case *test, int index) {
  const int step = index - TENSOR_STEPS;
  return index == TENSOR_D || (step >= 0 && step < test->epilogue.step_count &&
                               writes_output(test->epilogue.steps[step].op));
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
  const bool in_chunks = is_packed(request.dtype) || index >= TENSOR_SPAN_SCALES;
  const int64_t ld = in_chunks         ? length + (strides >= STRIDES_WIDE ? 48 : 0)
                     : request.columns ? padded(length, strides, bytes)
                                       : 1;
  if ((double)batches * (double)lines * (double)ld > 1e12)
    return false;
  const int64_t batch_stride = batches == 1 ? 0
                               : in_chunks  ? lines * ld
                                            : padded(lines * ld, test->strides, bytes);
  const int64_t offset = !(test->offsets & request.offset_bit) ? 0 : in_chunks ? 16 : bytes;
  const int64_t trailing_guard =
      test->strides == STRIDES_TIGHT && !is_written(test, index) ? 0 : GUARD_BYTES;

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
  tensor->region =
      (ModelRegion){request.name,
                    data,
                    length * bytes,
                    lines,
                    ld * bytes,
                    batches,
                    batch_stride * bytes,
                    is_written(test, index),
                    (index == TENSOR_B || in_chunks) && (test->flags & GEMMGEN_CONSTANT_WEIGHTS)};
  if (!request.columns) { /* Adjacent values, which may be read together. */
    tensor->region.row_bytes = tensor->region.row_pitch = lines * bytes;
    tensor->region.rows = 1;
  }
  /* What the contract says is not read stays NaN, and off limits to the model. */
  const bool unread = index <= TENSOR_B || in_chunks ? test->alpha == 0 || test->k == 0
                                                     : index == TENSOR_C && test->beta == 0;
  if (unread)
    tensor->region = (ModelRegion){0};
  else if (!is_written(test, index))
    fill_view(operands->machine, tensor->view, data_for(test, index), tensor->seed);
  return true;
}

static bool shares_rows(const Case *test) { return test->grouping == GEMMGEN_GROUPED_ROWS; }
static bool shares_k(const Case *test) { return test->grouping == GEMMGEN_GROUPED_K; }

static bool make_input(Operands *operands, int index, const char *name, int extent, int64_t columns,
                       uint64_t seed) {
  const Case *test = &operands->test;
  const bool by_row = extent == GEMMGEN_PER_ROW || extent == GEMMGEN_MATRIX;
  return make_tensor(
      operands, index,
      (Request){name, test->input_dtype, GEMMGEN_ROW_MAJOR, by_row ? all_rows(test) : 0,
                extent >= GEMMGEN_PER_COLUMN ? columns : 0,
                test->shared_weights || (by_row && shares_rows(test)), OFFSET_INPUTS},
      seed);
}

static bool make_output(Operands *operands, int step, int64_t columns, uint64_t seed) {
  const Case *test = &operands->test;
  const int op = test->epilogue.steps[step].op;
  return make_tensor(
      operands, TENSOR_STEPS + step,
      (Request){gemmgen_op_lookup(op)->name, op == GEMMGEN_SAVE ? test->input_dtype : GEMMGEN_F32,
                GEMMGEN_ROW_MAJOR, op == GEMMGEN_COLUMN_SUMS ? 0 : test->m,
                op == GEMMGEN_ROW_SUMS ? 0
                                       : gemmgen_columns_of(gemmgen_op_lookup(op)->output, columns),
                false, OFFSET_INPUTS},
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
                           kind == GEMMGEN_PER_TENSOR ||
                               (of_a ? shares_rows(test) : test->shared_weights),
                           OFFSET_INPUTS};
  return !kind || make_tensor(operands, index, request, seed);
}

static gemmgen_scales given_scales(const Tensor *tensor, int kind) {
  const View *view = &tensor->view;
  const bool by_blocks = kind == GEMMGEN_PER_BLOCK;
  return (gemmgen_scales){(const float *)view->data, kind, by_blocks * view->row_stride,
                          by_blocks * view->column_stride, view->batch_stride};
}

static bool make_spans(Operands *operands, uint64_t seed) {
  const Case *test = &operands->test;
  Request request = {"the scales of B's spans",
                     test->b_dtype == GEMMGEN_MXFP4 ? GEMMGEN_I8 : test->a_dtype,
                     GEMMGEN_ROW_MAJOR,
                     test->span && test->k ? gemmgen_ceil_div(test->k, test->span) : 1,
                     gemmgen_round_up(test->n, GEMMGEN_SPAN_COLUMNS),
                     test->shared_weights,
                     OFFSET_B};
  if (!make_tensor(operands, TENSOR_SPAN_SCALES, request, seed))
    return false;
  request.name = "the zero points";
  request.dtype = GEMMGEN_I8;
  if (test->zero_points && !make_tensor(operands, TENSOR_ZERO_POINTS, request, seed))
    return false;
  const Tensor *scales = &operands->tensors[TENSOR_SPAN_SCALES];
  for (int64_t batch = 0; batch < scales->view.batches; batch++)
    fill_view(operands->machine,
              part_of_view(scales->view, batch, (Span){0, request.rows},
                           (Span){test->n, request.columns}),
              DATA_NAN, 0);
  operands->problem.b_spans =
      (gemmgen_spans){scales->given.data, operands->tensors[TENSOR_ZERO_POINTS].given.data,
                      test->span, scales->given.ld, scales->given.batch_stride};
  return true;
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
    if (op->output && !make_output(operands, i, columns, seed))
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

static const int32_t *make_integers(Operands *operands, int index, const char *name,
                                    const int32_t *values, int64_t count) {
  if (!make_tensor(operands, index,
                   (Request){name, GEMMGEN_F32, GEMMGEN_ROW_MAJOR, count, 0, true, 0}, 0))
    return NULL;
  char *data = operands->tensors[index].view.data;
  operands->machine->copy(data, values, (size_t)count * sizeof *values);
  return (const int32_t *)data;
}

/* What belongs to no group must reach no output. */
static void spoil_what_is_unused(const Operands *operands) {
  const Case *test = &operands->test;
  const View a = operands->tensors[TENSOR_A].view,
             b = operands->tensors[is_packed(test->b_dtype) ? TENSOR_SPAN_SCALES : TENSOR_B].view;
  const Span *spans = operands->groups.spans, rest = spans[test->batch],
             all_k = {0, all_of_k(test)}, all_n = {0, test->n};
  if (shares_k(test)) {
    fill_view(operands->machine, part_of_view(a, 0, (Span){0, test->m}, rest), DATA_NAN, 0);
    fill_view(operands->machine, part_of_view(b, 0, rest, all_n), DATA_NAN, 0);
    return;
  }
  if (shares_rows(test) && !test->gathers)
    fill_view(operands->machine, part_of_view(a, 0, rest, all_k), DATA_NAN, 0);
  for (int64_t i = 0; i < test->batch; i++) {
    if (!shares_rows(test))
      fill_view(operands->machine, part_of_view(a, i, (Span){spans[i].end, test->m}, all_k),
                DATA_NAN, 0);
    if (spans[i].start == spans[i].end && !test->shared_weights)
      fill_view(operands->machine, part_of_view(b, i, (Span){0, b.rows}, all_n), DATA_NAN, 0);
  }
}

static bool make_groups(Operands *operands, uint64_t seed) {
  const Case *test = &operands->test;
  gemmgen_groups *given = &operands->problem.groups;
  operands->groups = draw_groups(&operands->arena, test, seed);
  *given = (gemmgen_groups){test->grouping, .zero_rest = test->zero_rest};
  given->ends =
      make_integers(operands, TENSOR_ENDS, "the ends", operands->groups.ends, test->batch);
  if (test->gathers) {
    given->gather = make_integers(operands, TENSOR_GATHER, "the gathered rows",
                                  operands->groups.gather, all_rows(test));
    given->gather_rows = rows_of_a(test);
  }
  spoil_what_is_unused(operands);
  return given->ends && (given->gather || !test->gathers);
}

bool make_operands(const Machine *machine, const Case *test, uint64_t seed, Operands *operands) {
  *operands = (Operands){.machine = machine, .test = *test};
  const Tensor *tensors = operands->tensors;
  const Request c = {"C",
                     test->in_place ? test->out_dtype : test->input_dtype,
                     GEMMGEN_ROW_MAJOR,
                     all_rows(test),
                     test->n,
                     shares_rows(test),
                     OFFSET_INPUTS};
  if (!make_tensor(operands, TENSOR_A,
                   (Request){"A", test->a_dtype, test->a_layout, rows_of_a(test), all_of_k(test),
                             shares_rows(test) || shares_k(test), OFFSET_A},
                   seed) ||
      !make_tensor(operands, TENSOR_B,
                   (Request){"B", test->b_dtype, test->b_layout,
                             gemmgen_stored_length(test->b_dtype, gemmgen_max(1, all_of_k(test))),
                             test->n, test->shared_weights || shares_k(test), OFFSET_B},
                   seed) ||
      ((test->beta != 0 || test->device_scalars) && !make_tensor(operands, TENSOR_C, c, seed)) ||
      !make_tensor(operands, TENSOR_D,
                   (Request){"D", test->out_dtype, GEMMGEN_ROW_MAJOR, all_rows(test),
                             out_columns(test), shares_rows(test), OFFSET_D},
                   seed) ||
      !make_scales(operands, TENSOR_A_SCALES, test->a_scales, rows_of_a(test), seed) ||
      !make_scales(operands, TENSOR_B_SCALES, test->b_scales, test->n, seed) ||
      !make_scales(operands, TENSOR_D_SCALE, test->d_scale ? GEMMGEN_PER_TENSOR : 0, 1, seed) ||
      !make_epilogue_inputs(operands, seed))
    return false;
  operands->problem =
      (gemmgen_problem){.size = sizeof(gemmgen_problem),
                        .m = all_rows(test),
                        .n = test->n,
                        .k = all_of_k(test),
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
  if (is_packed(test->b_dtype) && !make_spans(operands, seed))
    return false;
  return !test->grouping || make_groups(operands, seed);
}

void release_operands(Operands *operands) {
  for (int i = 0; i < TENSOR_COUNT; i++)
    if (operands->tensors[i].memory)
      operands->machine->release(operands->tensors[i].memory);
  if (operands->scalars)
    operands->machine->release(operands->scalars);
  arena_free(&operands->arena);
  *operands = (Operands){0};
}
