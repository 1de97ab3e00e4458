#include "lab/check/oracle.h"

#include "gen/spec/spec.h"
#include "lab/check/second_outputs.h"

#include <inttypes.h>
#include <stdlib.h>

/* Rounding to nearest errs like a random walk, and the tensor cores' truncation like a drift of an
 * ulp of the running sum for every 16 products. On zero-mean data both stay well under this, and
 * one dropped K tile stays well above it. */
double sum_error(int64_t k) { return (sqrt((double)k) + 4) / (1 << 23); }

/* Of one product, when both its factors are rounded first. */
static double rounding_error(int compute) {
  const gemmgen_compute_info *info = gemmgen_compute_lookup(compute);
  /* A split also drops the product of the low halves. */
  return info->digits ? ldexp(2 + info->splits, -info->digits) + ldexp(1, -2 * info->digits) : 0;
}

/* Hopper cuts FP8 products off 13 bits below the largest term of their sum. With promotion that
 * starts afresh every 128 values of k, so the errors add up as a random walk. */
static double fp8_error(const Case *test, int64_t k) {
  if (!is_fp8(test->a_dtype) || !is_fp8(test->b_dtype))
    return 0;
  return test->compute == GEMMGEN_FAST_FP8 ? 0x1p-8 : 0x1p-9 * sqrt(128 / fmax(128, (double)k));
}

static double inexact_error(const Case *test, int64_t k) {
  return sum_error(k) + rounding_error(test->compute) + fp8_error(test, k);
}

Window whole_output(const Case *test) { return (Window){0, all_rows(test), 0, out_columns(test)}; }

static void describe_steps(Oracle *oracle) {
  const Operands *operands = oracle->operands;
  const gemmgen_epilogue *epilogue = &operands->test.epilogue;
  Job *job = &oracle->job;
  job->step_count = job->gate_step = epilogue->step_count;
  for (int i = 0; i < epilogue->step_count; i++) {
    const gemmgen_compiled_step *step = &epilogue->steps[i];
    job->steps[i] = (ReferenceStep){step->op,
                                    {step->params[0], step->params[1]},
                                    operands->tensors[TENSOR_STEPS + i].view,
                                    &oracle->exprs[i]};
    if (gemmgen_op_lookup(step->op)->gate)
      job->gate_step = i;
    if (step->expr) {
      Arena arena = {0};
      Expr expr = {0};
      parse_expr(step->expr, step->op, epilogue, (Location){0}, &expr,
                 &(Diagnostics){.arena = &arena});
      operands->machine->copy(&oracle->exprs[i], &expr, sizeof expr);
      arena_free(&arena);
    }
  }
  for (int i = 0; i < epilogue->input_count; i++)
    job->inputs[i] = operands->tensors[TENSOR_INPUTS + i].view;
}

static void move_to_group(View *view, int64_t group) {
  *view = part_of_view(*view, group, (Span){0, view->rows}, (Span){0, view->columns});
}

/* Each group is a problem of its own. Bounds that no group sets stay NaN, as those outputs must. */
static void expect_of_group(const Oracle *oracle, int64_t group) {
  const Operands *operands = oracle->operands;
  const Case *test = &operands->test;
  const Span span = operands->groups.spans[group];
  Job job = oracle->job;
  View *const views[] = {&job.a,
                         &job.b,
                         &job.c,
                         &job.d,
                         &job.a_scales.view,
                         &job.b_scales.view,
                         &job.spans.scales,
                         &job.spans.zero_points};
  for (int i = 0; i < COUNT_OF(views); i++)
    move_to_group(views[i], group);
  for (int i = 0; i < job.step_count; i++)
    move_to_group(&job.steps[i].input, group);
  for (int i = 0; i < GEMMGEN_MAX_INPUTS; i++)
    move_to_group(&job.inputs[i], group);
  job.gather = operands->problem.groups.gather;
  job.alpha = group < test->batch ? job.alpha : 0;
  if (test->grouping == GEMMGEN_GROUPED_K) {
    job.a = part_of_view(job.a, 0, (Span){0, test->m}, span);
    job.b = part_of_view(job.b, 0, span, (Span){0, test->n});
    if (job.sum_error > 0)
      job.sum_error = inexact_error(test, span.end - span.start);
  } else {
    job.window.row = span.start;
    job.window.rows = span.end - span.start;
  }
  job.bounds += 2 * job.window.columns *
                (job.window.row + (test->grouping == GEMMGEN_GROUPED_ROWS ? 0 : group * test->m));
  if (window_size(&job) && job.alpha != 0)
    operands->machine->run(JOB_PRODUCT, &job, window_size(&job) * job.halves);
  if (window_size(&job))
    operands->machine->run(JOB_EXPECT, &job, window_size(&job));
}

bool make_oracle(const Operands *operands, Window window, Oracle *oracle) {
  const Machine *machine = operands->machine;
  const Case *test = &operands->test;
  const Tensor *tensors = operands->tensors;
  /* Sums of integers up to 3 are exact in FP32 while they stay under 2^24 of their least step.
   * Block scales spread the steps 256-fold. Packed weights reach 15, and their scales vary 16-fold.
   */
  const bool by_blocks = test->a_scales == GEMMGEN_PER_BLOCK || test->b_scales == GEMMGEN_PER_BLOCK;
  const bool exact =
      test->data == DATA_INTEGERS &&
      (by_blocks ? 256 : 1) * (is_packed(test->b_dtype) ? 45 * 16 : 9) * all_of_k(test) < 1 << 24;
  *oracle = (Oracle){
      .operands = operands,
      .job = {
          .a = tensors[TENSOR_A].view,
          .b = tensors[TENSOR_B].view,
          .c = tensors[TENSOR_C].view,
          .d = tensors[TENSOR_D].view,
          .a_scales = {tensors[TENSOR_A_SCALES].view, 0},
          .b_scales = {tensors[TENSOR_B_SCALES].view, test->b_scales == GEMMGEN_PER_BLOCK ? 7 : 0},
          .d_scale = {tensors[TENSOR_D_SCALE].view, 0},
          .spans = {tensors[TENSOR_SPAN_SCALES].view, tensors[TENSOR_ZERO_POINTS].view, test->span},
          .window = window,
          .halves = test->epilogue.gated ? 2 : 1,
          .sum_error = exact ? 0 : inexact_error(test, test->k),
          .alpha = test->k ? test->alpha : 0,
          .beta = test->beta}};
  Job *job = &oracle->job;
  const size_t outputs = (size_t)window_size(job), sums = outputs * (size_t)job->halves;
  job->sums = machine->allocate(sums * sizeof *job->sums);
  job->magnitudes = machine->allocate(sums * sizeof *job->magnitudes);
  job->bounds = machine->allocate(2 * outputs * sizeof *job->bounds);
  job->tally = machine->allocate(sizeof *job->tally);
  oracle->exprs = machine->allocate(GEMMGEN_MAX_STEPS * sizeof *oracle->exprs);
  if (!job->sums || !job->magnitudes || !job->bounds || !job->tally || !oracle->exprs)
    return false;
  describe_steps(oracle);
  if (test->grouping) {
    for (int64_t group = 0; group < test->batch + test->zero_rest; group++)
      expect_of_group(oracle, group);
    return true;
  }
  if (job->alpha != 0)
    machine->run(JOB_PRODUCT, job, (int64_t)sums);
  expect_from_sums(oracle, NULL);
  return expect_second_outputs(oracle);
}

void release_oracle(Oracle *oracle) {
  void *const allocations[] = {oracle->job.sums, oracle->job.magnitudes, oracle->job.bounds,
                               oracle->job.tally, oracle->exprs};
  for (int i = 0; i < COUNT_OF(allocations); i++)
    if (allocations[i])
      oracle->operands->machine->release(allocations[i]);
  for (int i = 0; i < oracle->output_count; i++)
    oracle->operands->machine->release(oracle->outputs[i].job.bounds);
  free(oracle->outputs);
  *oracle = (Oracle){0};
}

void expect_from_sums(Oracle *oracle, const float *sums) {
  oracle->job.rival = sums;
  oracle->operands->machine->run(JOB_EXPECT, &oracle->job, window_size(&oracle->job));
}

static const char *run_tally(const Machine *machine, JobKind kind, const Job *job, int64_t count,
                             Tally *tally) {
  *tally = (Tally){.first_wrong = UINT64_MAX};
  machine->copy(job->tally, tally, sizeof *tally);
  machine->run(kind, job, count);
  machine->copy(tally, job->tally, sizeof *tally);
  return machine->finish();
}

static const char *check_tensor(const Machine *machine, const char *name, const Job *job,
                                Arena *arena, uint64_t *fingerprint) {
  Tally tally;
  const char *error = run_tally(machine, JOB_COMPARE, job, window_size(job), &tally);
  *fingerprint += tally.fingerprint;
  if (error || !tally.wrong)
    return error;
  const int64_t index = (int64_t)tally.first_wrong, line = index / job->window.columns;
  const int64_t batch = line / job->window.rows, row = job->window.row + line % job->window.rows,
                column = job->window.column + index % job->window.columns;
  float bounds[2], element = 0;
  machine->copy(bounds, job->bounds + 2 * index, sizeof bounds);
  machine->copy(&element, view_address(&job->d, batch, row, column),
                (size_t)gemmgen_dtype_bytes(job->d.dtype));
  if (job->d.dtype == GEMMGEN_I32) {
    int32_t got = 0;
    memcpy(&got, &element, sizeof got);
    return arena_printf(
        arena, "%llu sums are wrong; D[%" PRId64 "][%" PRId64 ", %" PRId64 "] is %d, not %.0f",
        tally.wrong, batch, row, column, got, (double)bounds[0] + bounds[1]);
  }
  return arena_printf(arena,
                      "%llu of %" PRId64 " outputs are wrong; %s[%" PRId64 "][%" PRId64 ", %" PRId64
                      "] is %.9g, but %s allows %.9g to %.9g",
                      tally.wrong, window_size(job), name, batch, row, column,
                      decode_element(job->d.dtype, &element), job->rival ? "cuBLAS" : "FP64",
                      bounds[0], bounds[1]);
}

const char *check_window(const Oracle *oracle, Arena *arena, uint64_t *fingerprint) {
  const Machine *machine = oracle->operands->machine;
  const char *failure = check_tensor(machine, "D", &oracle->job, arena, fingerprint);
  for (int i = 0; i < oracle->output_count && !failure; i++)
    failure = check_tensor(machine, oracle->outputs[i].tensor->name, &oracle->outputs[i].job, arena,
                           fingerprint);
  return failure;
}

static const char *check_around(const Oracle *oracle, const Tensor *tensor, Arena *arena) {
  Tally tally;
  const char *error = run_tally(oracle->operands->machine, JOB_SWEEP,
                                &(Job){.d.data = tensor->memory, .tally = oracle->job.tally},
                                (int64_t)tensor->bytes / 2, &tally);
  return error || !tally.stray ? error
                               : arena_printf(arena, "%llu bytes outside %s were written",
                                              2 * tally.stray, tensor->name);
}

const char *check_surroundings(const Oracle *oracle, Arena *arena) {
  const char *failure = check_around(oracle, &oracle->operands->tensors[TENSOR_D], arena);
  for (int i = 0; i < oracle->output_count && !failure; i++)
    failure = check_around(oracle, oracle->outputs[i].tensor, arena);
  return failure;
}
