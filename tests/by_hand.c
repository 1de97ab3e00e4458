#include "tests/by_hand.h"

void fill(const Tensor *tensor, Formula formula, float constant) {
  Arena arena = {0};
  char *host = arena_alloc(&arena, tensor->bytes);
  View view = tensor->view;
  view.data = host + (view.data - tensor->memory);
  machine->copy(host, tensor->memory, tensor->bytes);
  for (int64_t i = 0; i < view.batches * view.rows * view.columns; i++) {
    const int64_t row = i / view.columns % view.rows, column = i % view.columns;
    encode_element(view.dtype, view_address(&view, i / view.columns / view.rows, row, column),
                   formula ? formula(row, column) : constant);
  }
  machine->copy(tensor->memory, host, tensor->bytes);
  arena_free(&arena);
}

Case packed(int dtype, int64_t m, int64_t n, int64_t k) {
  return (Case){.m = m,
                .n = n,
                .k = k,
                .batch = 1,
                .a_dtype = dtype,
                .b_dtype = dtype,
                .out_dtype = dtype,
                .input_dtype = dtype,
                .b_layout = GEMMGEN_COL_MAJOR,
                .alpha = 1,
                .strides = STRIDES_TIGHT};
}

Operands *operands_for(Case test) {
  Operands *operands = NEW(&test_arena, Operands);
  assert_true(make_operands(machine, &test, 1, operands));
  return operands;
}

Operands *all_ones(Case test) {
  Operands *operands = operands_for(test);
  for (int i = 0; i < TENSOR_COUNT; i++)
    if (i != TENSOR_D && operands->tensors[i].memory)
      fill(&operands->tensors[i], NULL, 1);
  return operands;
}

void give_scratch(gemmgen_kernel *kernel, gemmgen_problem *problem) {
  assert_int_equal(allocate_scratch(machine, kernel, problem), GEMMGEN_OK);
}

void launch_on(gemmgen_stream stream, gemmgen_kernel *kernel, const gemmgen_problem *problem) {
  if (gemmgen_launch(kernel, problem, stream) != GEMMGEN_OK)
    fail_msg("%s", gemmgen_last_error());
}

void run(gemmgen_kernel *kernel, Operands *operands) {
  give_scratch(kernel, &operands->problem);
  launch_on(machine->stream, kernel, &operands->problem);
  assert_null(machine->finish());
}

View on_host(const Tensor *tensor) {
  char *host = arena_alloc(&test_arena, tensor->bytes);
  machine->copy(host, tensor->memory, tensor->bytes);
  View view = tensor->view;
  view.data = host + (view.data - tensor->memory);
  return view;
}

void expect_all(const Operands *operands, float value, float tolerance) {
  const Tensor *d = &operands->tensors[TENSOR_D];
  const View view = on_host(d);
  for (int64_t i = 0; i < view.batches * view.rows * view.columns; i++) {
    char *address = view_address(&view, i / view.columns / view.rows, i / view.columns % view.rows,
                                 i % view.columns);
    if (!(fabsf(decode_element(view.dtype, address) - value) <= tolerance))
      fail_msg("output %lld is %g, not %g", (long long)i, decode_element(view.dtype, address),
               value);
    memset(address, 0xFF, (size_t)gemmgen_dtype_bytes(view.dtype));
  }
  const unsigned char *bytes = (const unsigned char *)view.data - (d->view.data - d->memory);
  for (size_t i = 0; i < d->bytes; i++)
    assert_int_equal(bytes[i], 0xFF);
}

void gives(gemmgen_kernel *kernel, Operands *operands, float value) {
  run(kernel, operands);
  expect_all(operands, value, 0);
}
