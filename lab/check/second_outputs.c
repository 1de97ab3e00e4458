#include "lab/check/second_outputs.h"

#include "gen/spec/spec.h"

#include <stdlib.h>

static Job *add_output(Oracle *oracle, int step, Job job) {
  job.bounds = oracle->operands->machine->allocate(2 * (size_t)window_size(&job) * sizeof(float));
  if (!job.bounds)
    return NULL;
  SecondOutput *output = &oracle->outputs[oracle->output_count++];
  *output = (SecondOutput){&oracle->operands->tensors[TENSOR_STEPS + step], job};
  return &output->job;
}

static Job ending_at(const Oracle *oracle, int step) {
  Job job = oracle->job;
  job.step_count = step + 1;
  job.gate_step = (int)gemmgen_min(job.gate_step, step + 1);
  job.d_scale.view.data = NULL;
  if (oracle->operands->test.epilogue.steps[step].expr)
    job.steps[step] = (ReferenceStep){.op = GEMMGEN_EXPR, .expr = job.steps[step].expr};
  return job;
}

static bool expect_saved(Oracle *oracle, int step) {
  const int halves = step < oracle->job.gate_step ? oracle->job.halves : 1;
  for (int half = 0; half < halves; half++) {
    Job job = ending_at(oracle, step);
    job.d = oracle->operands->tensors[TENSOR_STEPS + step].view;
    job.d.columns /= halves;
    job.d.data = view_address(&job.d, 0, 0, half * job.d.columns);
    job.only_half = halves > 1 ? 1 + half : 0;
    const Job *added = add_output(oracle, step, job);
    if (!added)
      return false;
    oracle->operands->machine->run(JOB_EXPECT, added, window_size(added));
  }
  return true;
}

/* The bounds of a sum of `count` values, whose own bounds lie `stride` pairs apart. */
static void add_bounds(const float *first, int64_t count, int64_t stride, float total[2]) {
  double low = 0, high = 0, magnitude = 0;
  for (const float *pair = first; pair < first + 2 * count * stride; pair += 2 * stride) {
    if (pair[0] == -INFINITY && pair[1] == INFINITY) {
      total[0] = pair[0];
      total[1] = pair[1];
      return;
    }
    low += pair[0];
    high += pair[1];
    magnitude += fmaxf(fabsf(pair[0]), fabsf(pair[1]));
  }
  const double error = isfinite(magnitude) ? sum_error(count) * magnitude : 0;
  total[0] = (float)(low - error);
  total[1] = (float)(high + error);
}

static bool expect_summed(Oracle *oracle, int step) {
  const Machine *machine = oracle->operands->machine;
  const bool of_columns = oracle->job.steps[step].op == GEMMGEN_COLUMN_SUMS;
  Job terms = ending_at(oracle, step), sums = terms;
  sums.d = oracle->operands->tensors[TENSOR_STEPS + step].view;
  sums.window = (Window){0, sums.d.rows, 0, sums.d.columns};
  const int64_t rows = terms.d.rows, columns = terms.d.columns, lines = of_columns ? columns : rows;
  const size_t term_bytes = 2 * (size_t)window_size(&terms) * sizeof(float),
               sum_bytes = 2 * (size_t)window_size(&sums) * sizeof(float);
  terms.d.dtype = GEMMGEN_F32;
  terms.bounds = machine->allocate(term_bytes);
  float *bounds = malloc(term_bytes), *totals = malloc(sum_bytes);
  const Job *added = terms.bounds && bounds && totals ? add_output(oracle, step, sums) : NULL;
  if (added) {
    machine->run(JOB_EXPECT, &terms, window_size(&terms));
    machine->copy(bounds, terms.bounds, term_bytes);
    for (int64_t i = 0; i < window_size(&sums); i++)
      add_bounds(bounds + 2 * (i / lines * rows * columns + i % lines * (of_columns ? 1 : columns)),
                 of_columns ? rows : columns, of_columns ? columns : 1, totals + 2 * i);
    machine->copy(added->bounds, totals, sum_bytes);
  }
  if (terms.bounds)
    machine->release(terms.bounds);
  free(bounds);
  free(totals);
  return added;
}

/* From the bounds of `count` values to those of their scale, and of themselves once divided by it.
 */
static void quantise_bounds(int dtype, float *pairs, int64_t count, float scale[2]) {
  const double largest = format_of(dtype).largest, least_scale = 1e-30, slack = 1 + 0x1p-21;
  double least = 0, most = 0;
  bool has_nan = false;
  for (const float *pair = pairs; pair < pairs + 2 * count; pair += 2) {
    has_nan |= isnan(pair[0]);
    least = fmax(least, fmaxf(pair[0], -pair[1]));
    most = fmax(most, fmaxf(-pair[0], pair[1]));
  }
  const double low = fmax(least / largest, least_scale) / slack,
               high = fmax(most / largest, least_scale) * slack;
  /* A value with no bounds may be NaN. */
  scale[0] = has_nan ? NAN : isinf(most) ? -INFINITY : (float)low;
  scale[1] = has_nan ? NAN : (float)high;
  for (float *pair = pairs; pair < pairs + 2 * count; pair += 2) {
    const bool is_finite = !has_nan && isfinite(most);
    pair[0] = is_finite ? round_to(dtype, fmin(pair[0] / low, pair[0] / high)) : scale[0];
    pair[1] = is_finite ? round_to(dtype, fmax(pair[1] / low, pair[1] / high)) : scale[1];
  }
}

static bool expect_quantised(Oracle *oracle, int step) {
  const Machine *machine = oracle->operands->machine;
  Job values = oracle->job, scales = values;
  values.d.dtype = GEMMGEN_F32;
  scales.d = oracle->operands->tensors[TENSOR_STEPS + step].view;
  scales.window.column /= GEMMGEN_SCALE_BLOCK;
  const int64_t columns = values.window.columns,
                runs = scales.window.columns = gemmgen_columns_of(GEMMGEN_PER_RUN, columns);
  const size_t value_bytes = 2 * (size_t)window_size(&values) * sizeof(float),
               scale_bytes = 2 * (size_t)window_size(&scales) * sizeof(float);
  float *of_values = malloc(value_bytes), *of_scales = malloc(scale_bytes);
  const Job *added = of_values && of_scales ? add_output(oracle, step, scales) : NULL;
  if (added) {
    machine->run(JOB_EXPECT, &values, window_size(&values));
    machine->copy(of_values, values.bounds, value_bytes);
    for (int64_t i = 0; i < window_size(&scales); i++) {
      const int64_t first = i % runs * GEMMGEN_SCALE_BLOCK;
      quantise_bounds(oracle->job.d.dtype, of_values + 2 * (i / runs * columns + first),
                      gemmgen_min(GEMMGEN_SCALE_BLOCK, columns - first), of_scales + 2 * i);
    }
    machine->copy(values.bounds, of_values, value_bytes);
    machine->copy(added->bounds, of_scales, scale_bytes);
  }
  free(of_values);
  free(of_scales);
  return added;
}

bool expect_second_outputs(Oracle *oracle) {
  const Job *job = &oracle->job;
  if (!has_step(&oracle->operands->test.epilogue, writes_output))
    return true;
  oracle->outputs = calloc(2 * (size_t)job->step_count, sizeof *oracle->outputs);
  bool has_room = oracle->outputs;
  /* The model runs only some tiles of a large problem, and a sum needs them all. */
  const bool whole = job->window.rows == job->d.rows && job->window.columns == job->d.columns;
  for (int i = 0; i < job->step_count && has_room; i++)
    if (job->steps[i].op == GEMMGEN_SAVE)
      has_room = expect_saved(oracle, i);
    else if (gemmgen_is_sum(job->steps[i].op) && whole)
      has_room = expect_summed(oracle, i);
    else if (job->steps[i].op == GEMMGEN_QUANTISE)
      has_room = expect_quantised(oracle, i);
  return has_room;
}
