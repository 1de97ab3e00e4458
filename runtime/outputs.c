#include "runtime/outputs.h"

#include "runtime/error.h"

gemmgen_status gemmgen_check_batches_apart(const char *name, const gemmgen_operand *output,
                                           Extents extents, int64_t batch) {
  const bool stacked = output->batch_stride >= (extents.rows - 1) * output->ld + extents.columns;
  const bool side_by_side = output->batch_stride >= extents.columns &&
                            output->ld >= (batch - 1) * output->batch_stride + extents.columns;
  return batch == 1 || stacked || side_by_side
             ? GEMMGEN_OK
             : INVALID("%s.batch_stride is %lld, so its batches overlap", name,
                       output->batch_stride);
}

gemmgen_status gemmgen_read_step_output(Call *call, const char *name, int step) {
  const gemmgen_problem *problem = &call->problem;
  const gemmgen_tensor *tensor = &problem->steps[step].input;
  const gemmgen_op_info *op = gemmgen_op_lookup(problem->steps[step].op);
  const bool in_f32 = op->output != GEMMGEN_MATRIX;
  const Extents extents = {op->output == GEMMGEN_PER_COLUMN ? 1 : problem->m,
                           gemmgen_columns_of(op->output, call->summary.out_columns)};
  gemmgen_operand *operand = &call->args.operands[step];
  if (tensor->layout != GEMMGEN_ROW_MAJOR)
    return INVALID("%s.layout is %d; what %s writes is row-major", name, tensor->layout, op->name);
  TRY(gemmgen_read_tensor(name, tensor, extents, problem->batch, !call->empty, operand));
  if (in_f32 ? tensor->dtype != GEMMGEN_F32 : !gemmgen_is_plain_float(tensor->dtype))
    return INVALID("%s.dtype is %s; %s writes %s", name, gemmgen_dtype_name(tensor->dtype),
                   op->name, in_f32 ? "f32" : "f32, f16 or bf16");
  if (call->empty && problem->batch && extents.rows && extents.columns)
    return INVALID("D is empty, so no kernel would run to write the zeros of %s", op->name);
  return call->empty ? GEMMGEN_OK
                     : gemmgen_check_batches_apart(name, operand, extents, problem->batch);
}

Extents gemmgen_partial_sums(const gemmgen_descriptor *kernel, const Summary *call, int step) {
  const Extents of_columns = {gemmgen_ceil_div(call->m, kernel->summed_rows), call->out_columns},
                of_rows = {gemmgen_ceil_div(call->out_columns, kernel->summed_columns), call->m};
  return call->steps[step].op == GEMMGEN_COLUMN_SUMS ? of_columns : of_rows;
}

Call gemmgen_call_for_sums(const gemmgen_descriptor *kernel, const Call *call, int step) {
  const gemmgen_step *given = &call->problem.steps[step];
  const Extents partials = gemmgen_partial_sums(kernel, &call->summary, step);
  Call sums = *call;
  sums.args.m = partials.rows;
  sums.args.n = partials.columns;
  sums.args.a = call->args.operands[step];
  sums.args.d.data = given->input.data;
  sums.args.d.ld = given->op == GEMMGEN_ROW_SUMS && given->input.ld ? given->input.ld : 1;
  sums.args.d.batch_stride = given->input.batch_stride;
  return sums;
}
