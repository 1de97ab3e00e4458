#include "runtime/call.h"

#include "runtime/error.h"
#include "runtime/groups.h"
#include "runtime/outputs.h"
#include "runtime/quantised.h"
#include "runtime/scales.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(GEMMGEN_ARG_STEPS == GEMMGEN_MAX_STEPS && GEMMGEN_ARG_INPUTS == GEMMGEN_MAX_INPUTS,
               "the kernel's parameter must hold what a problem can");

/* Far above any memory, and low enough that sums of byte offsets cannot overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 56)

/* The end of the first released gemmgen_problem. Fields added after it default to zero. */
#define FIRST_PROBLEM_SIZE (offsetof(gemmgen_problem, scratch_bytes) + sizeof(size_t))

static const uint64_t known_flags =
    GEMMGEN_CONSTANT_WEIGHTS | GEMMGEN_BATCH_INVARIANT | GEMMGEN_NO_OVERLAP | GEMMGEN_ALLOW_TF32 |
    GEMMGEN_ALLOW_GUARDED_F16 | GEMMGEN_ALLOW_GUARDED_BF16 | GEMMGEN_ALLOW_FAST_FP8 |
    GEMMGEN_MAY_SUBSTITUTE | GEMMGEN_ALLOW_SPLIT_F16;

static const char *const step_input_names[GEMMGEN_MAX_STEPS] = {
    "steps[0].input", "steps[1].input", "steps[2].input", "steps[3].input",
    "steps[4].input", "steps[5].input", "steps[6].input", "steps[7].input"};

static bool too_large(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) || product > MAX_ELEMENTS;
}

gemmgen_status gemmgen_copy_sized(const char *name, const char *type, const void *from,
                                  size_t least, void *to, size_t known) {
  if (!from)
    return INVALID("%s is null", name);
  const size_t size = *(const size_t *)from;
  if (size < least || size > 4096)
    return INVALID("%s.size is %zu; set it to sizeof(%s)", name, size, type);
  for (size_t i = known; i < size; i++)
    if (((const unsigned char *)from)[i])
      return INVALID("%s.size is %zu and byte %zu is set, but version " GEMMGEN_VERSION
                     " of the library knows only %zu bytes",
                     name, size, i, known);
  memcpy(to, from, size < known ? size : known);
  return GEMMGEN_OK;
}

static uint64_t address_bits(const gemmgen_operand *operand) {
  return (uintptr_t)operand->data |
         (uint64_t)((operand->ld | operand->batch_stride) * operand->bytes);
}

static bool is_aligned(const gemmgen_operand *operand) { return address_bits(operand) % 16 == 0; }

gemmgen_status gemmgen_read_tensor(const char *name, const gemmgen_tensor *tensor, Extents logical,
                                   int64_t batch, bool accessed, gemmgen_operand *operand) {
  const gemmgen_dtype_info *dtype = gemmgen_dtype_lookup(tensor->dtype);
  if (!dtype)
    return INVALID("%s.dtype is %d, which is no gemmgen_dtype", name, tensor->dtype);
  if (tensor->layout != GEMMGEN_ROW_MAJOR && tensor->layout != GEMMGEN_COL_MAJOR)
    return INVALID("%s.layout is %d, which is no gemmgen_layout", name, tensor->layout);
  const bool packed = dtype->kind == GEMMGEN_PACKED;
  if (packed && tensor->layout != GEMMGEN_COL_MAJOR)
    return INVALID("%s.dtype is %s, which is only for weights that are column-major", name,
                   dtype->name);
  const Extents stored = stored_extents(gemmgen_stored_length(tensor->dtype, logical.rows),
                                        logical.columns, tensor->layout);
  const int64_t ld = tensor->ld ? tensor->ld : stored.columns;
  const int64_t batch_stride = batch > 1 ? tensor->batch_stride : 0;
  *operand = (gemmgen_operand){.dtype = (unsigned char)tensor->dtype,
                               .bytes = (unsigned char)dtype->bytes,
                               .column_major = (unsigned char)tensor->layout,
                               .column_step = 1,
                               .aligned = true};
  if (!accessed)
    return GEMMGEN_OK;
  if (!tensor->data)
    return INVALID("%s.data is null", name);
  if ((uintptr_t)tensor->data % (unsigned)dtype->bytes)
    return INVALID("%s.data is %p, which is not aligned to its %d-byte elements", name,
                   tensor->data, dtype->bytes);
  if (ld < stored.columns)
    return INVALID("%s.ld is %" PRId64 ", less than the %" PRId64 " elements of one %s", name, ld,
                   stored.columns, tensor->layout ? "column" : "row");
  if (batch_stride < 0)
    return INVALID("%s.batch_stride is %" PRId64 "; it cannot be negative", name, batch_stride);
  if (too_large(stored.rows, ld) || too_large(batch, batch_stride))
    return INVALID("%s spans more than 2^56 elements: ld is %" PRId64 ", batch_stride is %" PRId64,
                   name, ld, batch_stride);
  operand->data = tensor->data;
  /* A single row's ld addresses nothing, so it need not spoil the alignment. */
  operand->ld = stored.rows > 1 ? ld : gemmgen_round_up(ld, 16 / dtype->bytes);
  operand->batch_stride = batch_stride;
  operand->aligned = is_aligned(operand);
  if (packed && !operand->aligned)
    return INVALID("%s is packed, so its data (%p), ld and batch_stride must be multiples of 16",
                   name, tensor->data);
  return GEMMGEN_OK;
}

static gemmgen_status require_row_major(const char *name, const gemmgen_tensor *tensor) {
  if (tensor->layout != GEMMGEN_ROW_MAJOR)
    return INVALID("%s.layout is %d; only a and b may be other than row-major", name,
                   tensor->layout);
  return GEMMGEN_OK;
}

/* Vectors and scalars become matrices with strides of 0, so that kernels read all alike. */
static gemmgen_status read_input(Call *call, const char *name, const gemmgen_tensor *tensor,
                                 int extent, int64_t columns, int slot) {
  const bool by_row = extent == GEMMGEN_PER_ROW || extent == GEMMGEN_MATRIX;
  const bool by_column = extent == GEMMGEN_PER_COLUMN || extent == GEMMGEN_MATRIX;
  gemmgen_operand *operand = &call->args.operands[slot];
  const Extents extents = {by_row ? call->problem.m : 1, by_column ? columns : 1};
  TRY(require_row_major(name, tensor));
  TRY(gemmgen_read_tensor(name, tensor, extents, call->problem.batch, !call->empty, operand));
  if (!gemmgen_is_plain_float(operand->dtype))
    return INVALID("%s.dtype is %s; only a, b and d may be FP8 or integers", name,
                   gemmgen_dtype_name(tensor->dtype));
  if (!by_row)
    operand->ld = 0;
  if (!by_column) {
    operand->column_step = 0;
    operand->aligned = false;
  }
  call->args.operand_mask |= 1U << slot;
  return GEMMGEN_OK;
}

static gemmgen_status read_steps(Call *call) {
  const gemmgen_problem *problem = &call->problem;
  if (problem->step_count < 0 || problem->step_count > GEMMGEN_MAX_STEPS)
    return INVALID("step_count is %d; the range is 0 to %d", problem->step_count,
                   GEMMGEN_MAX_STEPS);
  if (problem->input_count < 0 || problem->input_count > GEMMGEN_MAX_INPUTS)
    return INVALID("input_count is %d; the range is 0 to %d", problem->input_count,
                   GEMMGEN_MAX_INPUTS);
  if (problem->step_count && !problem->steps)
    return INVALID("steps is null, but step_count is %d", problem->step_count);
  if (problem->input_count && !problem->inputs)
    return INVALID("inputs is null, but input_count is %d", problem->input_count);
  call->args.step_count = call->args.gate_step = problem->step_count;
  call->args.vector_step = -1;
  call->summary.out_columns = problem->n;
  for (int i = 0; i < problem->step_count; i++) {
    const gemmgen_step *step = &problem->steps[i];
    const gemmgen_op_info *op = gemmgen_op_lookup(step->op);
    if (!op)
      return INVALID("steps[%d].op is %d, which is no gemmgen_op", i, step->op);
    if (step->op == GEMMGEN_CLAMP && !(step->params[0] <= step->params[1]))
      return INVALID("steps[%d] clamps to [%g, %g], which is empty", i, step->params[0],
                     step->params[1]);
    if (op->gate) {
      if (call->summary.gated)
        return INVALID("steps[%d] is a second gate (%s); an epilogue takes one", i, op->name);
      if (problem->n % 2)
        return INVALID("n is %" PRId64 ", but %s pairs the two halves of N", problem->n, op->name);
      call->summary.gated = true;
      call->args.gate_step = i;
      call->summary.out_columns = problem->n / 2;
    }
    if (op->input == GEMMGEN_PER_COLUMN && call->args.vector_step < 0)
      call->args.vector_step = i;
    call->summary.has_expr |= gemmgen_needs_own_kernel(step->op);
    call->args.steps[i] = (gemmgen_step_args){step->op, {step->params[0], step->params[1]}};
    if (op->input)
      TRY(read_input(call, step_input_names[i], &step->input, op->input, call->summary.out_columns,
                     i));
    if (op->output)
      TRY(gemmgen_read_step_output(call, step_input_names[i], i));
  }
  if (problem->input_count && !call->summary.has_expr)
    return INVALID("input_count is %d, but no step is an expr", problem->input_count);
  return GEMMGEN_OK;
}

static bool steps_run_in_place(const gemmgen_args *args) {
  int ops[GEMMGEN_MAX_STEPS] = {0};
  for (int i = 0; i < args->step_count; i++) {
    ops[i] = args->steps[i].op;
    if (gemmgen_op_lookup(ops[i])->input == GEMMGEN_MATRIX &&
        (!gemmgen_dtype_is(args->operands[i].dtype, GEMMGEN_NARROW_FLOAT) ||
         !args->operands[i].aligned))
      return false;
  }
  return gemmgen_run_in_place(ops, args->step_count);
}

static bool steps_take_turns(const gemmgen_args *args) {
  int ops[GEMMGEN_MAX_STEPS] = {0};
  for (int i = 0; i < args->step_count; i++) {
    ops[i] = args->steps[i].op;
    if (ops[i] == GEMMGEN_RESIDUAL && !gemmgen_is_read_like_a(args, i))
      return false;
  }
  return gemmgen_take_turns(ops, args->step_count);
}

static gemmgen_status read_output(Call *call) {
  const gemmgen_problem *problem = &call->problem;
  const gemmgen_operand *d = &call->args.d;
  TRY(require_row_major("d", &problem->d));
  TRY(gemmgen_read_tensor("d", &problem->d, (Extents){problem->m, call->summary.out_columns},
                          problem->batch, !call->empty, &call->args.d));
  if (call->empty || problem->groups.grouping == GEMMGEN_GROUPED_ROWS)
    return GEMMGEN_OK;
  return gemmgen_check_batches_apart("d", d, (Extents){problem->m, call->summary.out_columns},
                                     problem->batch);
}

static gemmgen_status check_scalars(const gemmgen_problem *problem) {
  const struct {
    const char *name;
    int64_t value;
  } sizes[] = {{"m", problem->m}, {"n", problem->n}, {"k", problem->k}, {"batch", problem->batch}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
    if (sizes[i].value < 0 || sizes[i].value > MAX_ELEMENTS)
      return INVALID("%s is %" PRId64 "; the range is 0 to 2^56", sizes[i].name, sizes[i].value);
  if (problem->flags & ~known_flags)
    return INVALID("flags is 0x%" PRIx64 ", which has unknown bits", problem->flags);
  if (problem->scratch_bytes && !problem->scratch)
    return INVALID("scratch is null, but scratch_bytes is %zu", problem->scratch_bytes);
  if (((uintptr_t)problem->device_alpha | (uintptr_t)problem->device_beta) % sizeof(float))
    return INVALID("device_alpha (%p) or device_beta (%p) is not aligned to a float",
                   (const void *)problem->device_alpha, (const void *)problem->device_beta);
  return GEMMGEN_OK;
}

/* These two go field by field, as copying a struct may copy its padding. */
static void summarise_operand(const gemmgen_operand *from, gemmgen_operand *to) {
  to->ld = from->ld;
  to->batch_stride = from->batch_stride;
  to->dtype = from->dtype;
  to->bytes = from->bytes;
  to->column_major = from->column_major;
  to->column_step = from->column_step;
  to->aligned = from->aligned;
}

static void summarise(Call *call) {
  const gemmgen_args *args = &call->args;
  const bool reads_c = args->operand_mask >> GEMMGEN_ARG_C != 0;
  Summary *summary = &call->summary;
  gemmgen_workload *work = &summary->work;
  work->m = args->m;
  work->n = args->n;
  work->k = summary->reads_product ? args->k : 0;
  work->batch = args->batch;
  work->a_unaligned = !args->a.aligned;
  work->b_unaligned = !args->b.aligned;
  work->d_unaligned = !args->d.aligned;
  work->step_count = args->step_count + reads_c;
  work->steps_in_place = args->steps_in_place && !reads_c;
  work->a_skew = gemmgen_skew(address_bits(&args->a));
  work->b_skew = gemmgen_skew(address_bits(&args->b));
  work->out_bytes = args->d.bytes;
  work->narrow[0] = summary->reads_product && gemmgen_dtype_is(args->a.dtype, GEMMGEN_NARROW_FLOAT);
  work->narrow[1] = summary->reads_product && gemmgen_dtype_is(args->b.dtype, GEMMGEN_NARROW_FLOAT);
  work->across_k[0] = args->a.column_major;
  work->across_k[1] = !args->b.column_major;
  work->has_vector = args->vector_step >= 0;
  work->matrix_inputs = reads_c;
  work->reads_c = reads_c;
  work->steps_take_turns = steps_take_turns(args);
  work->curved_steps = 0;
  for (int i = 0; i < args->step_count; i++) {
    work->matrix_inputs += gemmgen_op_lookup(args->steps[i].op)->input == GEMMGEN_MATRIX;
    work->curved_steps += gemmgen_is_curved(args->steps[i].op);
  }
  summary->geometry = call->problem.geometry;
  gemmgen_make_typical(work, summary->grouping, call->problem.groups.expected);
  summary->m = args->m;
  summary->k = args->k;
  summary->batch = args->batch;
  summarise_operand(&args->a, &summary->a);
  summarise_operand(&args->b, &summary->b);
  summarise_operand(&args->d, &summary->d);
  summary->flags = call->problem.flags;
  memcpy(summary->steps, args->steps, sizeof summary->steps);
  summary->step_count = args->step_count;
  summary->input_count = call->problem.input_count;
  summary->b_scales = call->problem.b_scales.kind;
}

gemmgen_status gemmgen_read_call(const gemmgen_problem *given, Call *call) {
  memset(call, 0, sizeof *call);
  TRY(gemmgen_copy_sized("problem", "gemmgen_problem", given, FIRST_PROBLEM_SIZE, &call->problem,
                         sizeof call->problem));
  const gemmgen_problem *problem = &call->problem;
  TRY(check_scalars(problem));
  call->empty = !problem->m || !problem->n || !problem->batch;
  call->summary.reads_product =
      !call->empty && problem->k && (problem->device_alpha || problem->alpha != 0);

  TRY(gemmgen_read_groups(call));

  gemmgen_args *args = &call->args;
  args->m = problem->m;
  args->n = problem->n;
  args->k = problem->k;
  args->batch = problem->batch;
  /* Kernels skip the product when alpha is 0, which then serves for an empty K too. */
  args->alpha = call->summary.reads_product ? problem->alpha : 0;
  args->device_alpha = call->summary.reads_product ? problem->device_alpha : NULL;
  args->beta = problem->beta;
  args->device_beta = problem->device_beta;
  TRY(gemmgen_read_tensor("a", &problem->a, (Extents){call->summary.a_rows, problem->k},
                          problem->batch, call->summary.reads_product, &args->a));
  TRY(gemmgen_read_tensor("b", &problem->b, (Extents){problem->k, problem->n}, problem->batch,
                          call->summary.reads_product, &args->b));
  if (problem->device_beta || problem->beta != 0)
    TRY(read_input(call, "c", &problem->c, GEMMGEN_MATRIX, problem->n, GEMMGEN_ARG_C));
  TRY(read_steps(call));
  TRY(read_output(call));
  TRY(gemmgen_read_scales(call));
  TRY(gemmgen_read_quantised(call));
  args->steps_in_place = !call->problem.input_count && steps_run_in_place(args);
  summarise(call);
  return GEMMGEN_OK;
}

static bool straighten(gemmgen_operand *operand, int64_t lines, int64_t k, bool k_major) {
  if (lines != 1 || operand->ld != 1 || k_major)
    return false;
  operand->column_major ^= 1;
  operand->ld = gemmgen_round_up(k, 16 / operand->bytes);
  operand->aligned = is_aligned(operand);
  return true;
}

bool gemmgen_straighten_call(Call *call) {
  gemmgen_args *args = &call->args;
  if (call->summary.grouping)
    return false;
  const bool of_a = straighten(&args->a, args->m, args->k, !args->a.column_major),
             of_b = straighten(&args->b, args->n, args->k, args->b.column_major);
  if (of_a || of_b)
    summarise(call);
  return of_a || of_b;
}

gemmgen_status gemmgen_read_named_inputs(Call *call, const gemmgen_epilogue *epilogue) {
  for (int i = 0; i < epilogue->input_count; i++) {
    const gemmgen_named_input *input = &epilogue->inputs[i];
    TRY(read_input(call, input->name, &call->problem.inputs[i], input->extent,
                   input->after_gate ? call->summary.out_columns : call->problem.n,
                   GEMMGEN_ARG_STEPS + i));
  }
  return GEMMGEN_OK;
}
