#include "gen/explain/analysis.h"

#include "gen/search.h"

enum { MOST_BLOCKS_PER_SM = 16 };

static int known(int dtype, int from_call) { return dtype == GEMMGEN_ANY ? from_call : dtype; }

static double math_peak(const Plan *plan, const Datasheet *sheet) {
  return plan->tensor_cores ? peak_tflops(sheet, plan->spec.a_dtype, plan->spec.compute)
                            : sheet->fp32_tflops;
}

/* The clock that the cost model assumes under load, in proportion to this GPU's. */
static double cycles_per_us(const Datasheet *sheet) {
  return GEMMGEN_CYCLES_PER_US * boost_cycles_per_us(sheet) / boost_cycles_per_us(fitted_datasheet);
}

static double math_cycles(const Plan *plan, const Datasheet *sheet) {
  const gemmgen_descriptor *kernel = &plan->descriptor;
  /* The datasheet's tensor peak is for a lower clock than its FP32 peak. */
  const double per_cycle = math_peak(plan, sheet) * 1e6 / sheet->sms / boost_cycles_per_us(sheet) *
                           (plan->tensor_cores && sheet->arch->capability == 90 ? 1.083 : 1);
  return 2.0 * kernel->block_m * kernel->block_n * kernel->block_k / per_cycle;
}

/* A descriptor's costs count an H100's cycles. Elsewhere the clock differs, and the math pipes may
 * be narrower. */
static gemmgen_descriptor costed_for(const Plan *plan, const Datasheet *sheet) {
  gemmgen_descriptor kernel = plan->descriptor;
  gemmgen_costs *costs = &kernel.costs;
  const double slowness = GEMMGEN_CYCLES_PER_US / cycles_per_us(sheet);
  costs->k_tile_cycles =
      (int)fmin(1e9, round(slowness * fmax(costs->k_tile_cycles, math_cycles(plan, sheet))));
  costs->chain_cycles = (int)fmin(1e9, round(slowness * costs->chain_cycles));
  return kernel;
}

static void find_occupancy(Analysis *analysis) {
  const Plan *plan = analysis->plan;
  const Arch *arch = analysis->question.sheet->arch;
  /* The most that ptxas may give a thread at entry. */
  const int registers = register_budget(plan->threads, plan->descriptor.costs.blocks_per_sm);
  int by_registers = 1;
  while (by_registers < MOST_BLOCKS_PER_SM &&
         register_budget(plan->threads, by_registers + 1) >= registers)
    by_registers++;
  const struct {
    const char *name;
    int blocks;
  } caps[] = {{"shared memory", (arch->shared_bytes + 1024) / (plan->shared_bytes + 1024)},
              {"threads", arch->threads / plan->threads},
              {"registers", by_registers}};
  analysis->blocks_per_sm = INT32_MAX;
  for (int i = 0; i < COUNT_OF(caps); i++)
    if (caps[i].blocks < analysis->blocks_per_sm) {
      analysis->blocks_per_sm = caps[i].blocks;
      analysis->occupancy_cap = caps[i].name;
    }
  analysis->occupancy = (double)analysis->blocks_per_sm * plan->threads / arch->threads;
}

/* Where A and B do not fit in L2 together, each wave reads its own rows and columns afresh. */
static double operands_from_dram(const Analysis *analysis, double a_bytes, double b_bytes) {
  const gemmgen_descriptor *kernel = &analysis->plan->descriptor;
  const Question *question = &analysis->question;
  const double batch = (double)question->batch, waves = (double)analysis->waves / batch;
  if ((a_bytes + b_bytes) / batch <= question->sheet->l2_mb * 1e6 || waves <= 1)
    return a_bytes + b_bytes;
  const double tiles_m = (double)gemmgen_ceil_div(question->m, kernel->block_m),
               tiles_n = (double)gemmgen_ceil_div(question->n, kernel->block_n),
               tiles = tiles_m * tiles_n / waves;
  const double down = fmin(tiles_m, fmax(kernel->group_m * kernel->cluster_m, tiles / tiles_n));
  const bool a_stays = a_bytes / batch * down / tiles_m <= question->sheet->l2_mb * 1e6 / 2;
  return a_bytes * (a_stays ? 1 : fmax(1, waves * down / tiles_m)) + b_bytes * ceil(tiles_m / down);
}

static void find_traffic(Analysis *analysis, const gemmgen_workload *work, double block_k_tiles) {
  const Plan *plan = analysis->plan;
  const gemmgen_descriptor *kernel = &plan->descriptor;
  const Question *question = &analysis->question;
  const double m = (double)question->m, n = (double)question->n, batch = (double)question->batch;
  const double depth = batch * (double)question->k * gemmgen_dtype_bytes(question->dtype);
  const double a = m * depth, b = n * depth;
  analysis->c_bytes = batch * m * n * gemmgen_dtype_bytes(question->out_dtype);
  const double d = analysis->c_bytes / (question->steps->gated ? 2 : 1);
  double outputs = d + question->reads_c * analysis->c_bytes;
  for (int i = 0; i < question->steps->step_count; i++)
    outputs += gemmgen_op_lookup(question->steps->steps[i].op)->input == GEMMGEN_MATRIX ? d : 0;
  analysis->least_bytes = a + b + outputs;
  const double through_scratch =
      (is_guarded(&plan->spec) ? a + b
       : kernel->a_box.columns ? 2 * (work->a_unaligned * a + work->b_unaligned * b)
                               : 0) +
      (analysis->split.reduce == GEMMGEN_REDUCE_BY_LAUNCH
           ? 8 * batch * m * n * analysis->split.slices
           : 0);
  analysis->dram_bytes = operands_from_dram(analysis, a, b) + outputs + through_scratch;
  analysis->l2_bytes = (a * ceil(n / kernel->block_n / kernel->cluster_n) +
                        b * ceil(m / kernel->block_m / kernel->cluster_m)) /
                           (is_guarded(&plan->spec) ? 2 : 1) +
                       outputs + through_scratch;
  analysis->shared_bytes = block_k_tiles * (double)plan->work.bytes_read;
}

bool analyse(const Plan *plan, Question question, Analysis *analysis) {
  const Datasheet *sheet = question.sheet;
  question.dtype = known(plan->spec.a_dtype, question.dtype ? question.dtype : GEMMGEN_F32);
  question.out_dtype = known(
      plan->spec.out_dtype, question.out_dtype ? question.out_dtype : usual_output(question.dtype));
  question.steps = question.steps ? question.steps : &plan->spec.epilogue;
  *analysis = (Analysis){.plan = plan, .question = question};
  find_occupancy(analysis);
  gemmgen_descriptor kernel = costed_for(plan, sheet);
  kernel.costs.blocks_per_sm =
      (int)gemmgen_max(1, gemmgen_min(kernel.costs.blocks_per_sm, analysis->blocks_per_sm));
  const gemmgen_gpu gpu = gpu_of(sheet);
  const gemmgen_workload work = packed_workload(
      &plan->spec, (Product){question.m, question.n, question.k, question.batch, question.dtype,
                             question.out_dtype, question.reads_c, question.steps});
  const gemmgen_split split = analysis->split = gemmgen_best_split(
      &kernel, &gpu, &work,
      GEMMGEN_REDUCE_BY_LAUNCH | (gpu.arch == 90 ? GEMMGEN_REDUCE_IN_CLUSTER : 0), INT32_MAX);
  if (!split.slices)
    return false;

  const double tiles = (double)gemmgen_cluster_tiles(&kernel, split.tiled_m, split.tiled_n) *
                       kernel.cluster_m * kernel.cluster_n * (double)question.batch;
  const double block_k_tiles = tiles * (double)gemmgen_ceil_div(question.k, kernel.block_k);
  const int64_t places = (int64_t)sheet->sms * kernel.costs.blocks_per_sm;
  analysis->blocks = (int64_t)tiles * split.slices;
  analysis->waves = gemmgen_ceil_div(analysis->blocks, places);
  analysis->wave_use = (double)analysis->blocks / (double)(analysis->waves * places);
  analysis->tile_use = (double)split.tiled_m * (double)split.tiled_n * (double)question.k *
                       (double)question.batch / block_k_tiles / kernel.block_m / kernel.block_n /
                       kernel.block_k;
  analysis->operations =
      2.0 * (double)question.m * (double)question.n * (double)question.k * (double)question.batch;
  find_traffic(analysis, &work, block_k_tiles);
  analysis->compute_floor_us =
      analysis->operations / peak_tflops(sheet, question.dtype, plan->spec.compute) / 1e6;
  analysis->memory_floor_us = analysis->least_bytes / sheet->memory_gb_per_s / 1e3;

  /* The model's job is to rank kernels, and a floor would tie them. */
  analysis->predicted_us = fmax(split.predicted_us, analysis->least_bytes / gpu.dram_bytes_per_us);

  /* Only the tensor cores draw enough power to pull the clock down. */
  const double us_per_cycle =
      block_k_tiles / sheet->sms /
      (plan->tensor_cores ? cycles_per_us(sheet) : boost_cycles_per_us(sheet));
  analysis->busy_us[UNIT_MATH] = math_cycles(plan, sheet) * us_per_cycle;
  analysis->busy_us[UNIT_ISSUE] = (double)plan->work.instructions / SCHEDULERS * us_per_cycle;
  analysis->busy_us[UNIT_SHARED] = plan->work.memory_cycles * us_per_cycle;
  analysis->busy_us[UNIT_L2] = analysis->l2_bytes / GEMMGEN_L2_BYTES_PER_SM_US / sheet->sms;
  analysis->busy_us[UNIT_DRAM] = analysis->dram_bytes / sheet->memory_gb_per_s / 1e3;
  return true;
}

Load load_over(const Analysis *analysis, double us) {
  /* Counters see a launch alone, whose start and end no neighbour overlaps. */
  const double alone_us = us + 2.5;
  Load load;
  for (Unit unit = 0; unit < UNIT_COUNT; unit++)
    load.busy[unit] = fmin(1, analysis->busy_us[unit] / alone_us);
  return load;
}
