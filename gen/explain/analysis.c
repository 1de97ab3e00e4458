#include "gen/explain/analysis.h"

#include "gen/explain/traffic.h"
#include "gen/search.h"

enum { MOST_BLOCKS_PER_SM = 16 };

static double math_peak(const Plan *plan, const Datasheet *sheet) {
  return on_tensor_cores(plan) ? peak_tflops(sheet, plan->spec.a_dtype, plan->spec.compute)
                               : sheet->fp32_tflops;
}

/* The clock that the cost model assumes under load, in proportion to this GPU's. */
static double cycles_per_us(const Datasheet *sheet) {
  return GEMMGEN_CYCLES_PER_US * boost_cycles_per_us(sheet) / boost_cycles_per_us(fitted_datasheet);
}

static double math_cycles(const Plan *plan, const gemmgen_descriptor *kernel,
                          const Datasheet *sheet) {
  /* The datasheet's tensor peak is for a lower clock than its FP32 peak. */
  const double per_cycle = math_peak(plan, sheet) * 1e6 / sheet->sms / boost_cycles_per_us(sheet) *
                           (on_tensor_cores(plan) && sheet->arch->capability == 90 ? 1.083 : 1);
  return 2.0 * kernel->block_m * kernel->block_n * kernel->block_k / per_cycle;
}

/* A descriptor's costs count an H100's cycles. Elsewhere the clock differs, and the math pipes may
 * be narrower. */
static gemmgen_descriptor costed_for(const Plan *plan, const Datasheet *sheet) {
  gemmgen_descriptor kernel = plan->descriptor;
  gemmgen_costs *costs = &kernel.costs;
  const double slowness = GEMMGEN_CYCLES_PER_US / cycles_per_us(sheet);
  costs->k_tile_cycles = (int)fmin(
      1e9, round(slowness * fmax(costs->k_tile_cycles, math_cycles(plan, &kernel, sheet))));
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

/* What the cost model allows for a repack, the range guard, a reduction and strips. */
static double other_launches_us(const Analysis *analysis, const gemmgen_gpu *gpu,
                                const gemmgen_workload *work, double a_bytes, double b_bytes) {
  const gemmgen_descriptor *kernel = &analysis->kernel;
  const gemmgen_split split = analysis->split;
  if (gemmgen_is_swapped(kernel))
    return gemmgen_copies_us(kernel, gpu, work, a_bytes, b_bytes) +
           (split.geometry.tail_tiles
                ? gemmgen_terms.swap_tail_us + gemmgen_terms.swap_tail_slice_us * split.slices
                : 0);
  const double outputs = (double)work->m * (double)work->n * (double)work->batch,
               outputs_per_sm = (double)analysis->waves *
                                (double)gemmgen_min(work->m, kernel->block_m) * kernel->block_n;
  return gemmgen_copies_us(kernel, gpu, work, a_bytes, b_bytes) +
         (split.reduce == GEMMGEN_REDUCE_BY_LAUNCH
              ? gemmgen_reduce_us(gpu, split, outputs, outputs_per_sm)
              : 0) +
         gemmgen_strip_us(gpu, work, work->m, work->n - split.tiled_n) +
         gemmgen_strip_us(gpu, work, work->m - split.tiled_m, split.tiled_n);
}

static void find_sm_load(Analysis *analysis, const gemmgen_workload *work) {
  const Plan *plan = analysis->plan;
  const gemmgen_descriptor *kernel = &analysis->kernel;
  const Datasheet *sheet = analysis->question.sheet;
  /* Only the tensor cores draw enough power to pull the clock down. */
  const double cycle_us =
      1.0 / sheet->sms /
      (on_tensor_cores(plan) ? cycles_per_us(sheet) : boost_cycles_per_us(sheet));
  const bool by_mma_sync = kernel->method.unit == GEMMGEN_UNIT_MMA_SYNC;
  const double math_slowness = by_mma_sync && sheet->arch->capability == 90 ? MMA_SYNC_CYCLES : 1;
  /* Unaligned rows land in small pieces, and tensor-core sums leave by way of shared memory. */
  const double unaligned_share =
      by_mma_sync *
      (double)(work->a_unaligned * kernel->block_m + work->b_unaligned * kernel->block_n) /
      (kernel->block_m + kernel->block_n);
  const double memory_cycles =
      analysis->k_tiles * analysis->tile_work.memory_cycles * (1 + 0.8 * unaligned_share) +
      on_tensor_cores(plan) * 2.7 * written_bytes(analysis) / 128;
  analysis->busy_us[UNIT_MATH] =
      analysis->k_tiles * math_cycles(plan, kernel, sheet) * math_slowness * cycle_us;
  analysis->busy_us[UNIT_ISSUE] =
      analysis->k_tiles * analysis->tile_work.instructions / SCHEDULERS * cycle_us;
  analysis->busy_us[UNIT_SHARED] = memory_cycles * cycle_us;
}

static void count_tiles(Analysis *analysis) {
  const gemmgen_descriptor *kernel = &analysis->kernel;
  const Question *question = &analysis->question;
  const gemmgen_split split = analysis->split;
  const gemmgen_tile_order *order = gemmgen_tile_order_of(kernel);
  analysis->blocks = order->count_items(gemmgen_tiling_of(kernel, split.tiled_m, split.tiled_n,
                                                          question->batch, split.slices)) *
                     kernel->cluster_m * kernel->cluster_n;
  analysis->k_tiles = (double)analysis->blocks / split.slices *
                      (double)gemmgen_ceil_div(question->k, kernel->block_k);
  analysis->waves =
      order->waves(analysis->blocks, (int64_t)question->sheet->sms * kernel->costs.blocks_per_sm)
          .count;
}

static void apply_geometry(Analysis *analysis, const gemmgen_gpu *gpu,
                           const gemmgen_workload *work) {
  const gemmgen_descriptor *kernel = &analysis->plan->descriptor;
  const gemmgen_geometry *geometry = &analysis->split.geometry;
  const gemmgen_task task = gemmgen_task_of(kernel, gpu, work, geometry->unswapped);
  const gemmgen_spread spread = gemmgen_spread_of(&task, geometry);
  analysis->kernel = gemmgen_as_launched(kernel, geometry);
  analysis->kernel.costs.blocks_per_sm = spread.per_sm;
  analysis->blocks = (int64_t)(spread.items.whole + spread.items.tail) * spread.size;
  analysis->k_tiles = spread.mean_depth * gpu->sm_count;
  analysis->waves = spread.waves;
  /* Each wgmma reads a slab, and its consumer's share of the rows. */
  const double slabs = GEMMGEN_SLAB * kernel->swap.consumers_m,
               share = (slabs + geometry->tile_rows) / (slabs + kernel->block_m);
  analysis->tile_work.bytes_read = (int)(share * (double)analysis->tile_work.bytes_read);
  analysis->tile_work.memory_cycles = (int)(share * analysis->tile_work.memory_cycles);
}

bool analyse(const Plan *plan, Question question, Analysis *analysis) {
  const Datasheet *sheet = question.sheet;
  question.dtype = known_dtype(plan->spec.a_dtype, question.dtype ? question.dtype : GEMMGEN_F32);
  question.out_dtype = known_dtype(
      plan->spec.out_dtype, question.out_dtype ? question.out_dtype : usual_output(question.dtype));
  question.steps = question.steps ? question.steps : &plan->spec.epilogue;
  *analysis = (Analysis){.plan = plan, .question = question, .tile_work = plan->work};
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

  analysis->kernel = kernel;
  if (gemmgen_is_swapped(&kernel))
    apply_geometry(analysis, &gpu, &work);
  else
    count_tiles(analysis);
  kernel = analysis->kernel;
  const int64_t places = (int64_t)sheet->sms * kernel.costs.blocks_per_sm;
  analysis->wave_use = (double)analysis->blocks / (double)(analysis->waves * places);
  analysis->tile_use = (double)split.tiled_m * (double)split.tiled_n * (double)question.k *
                       (double)question.batch / analysis->k_tiles / kernel.block_m /
                       kernel.block_n / kernel.block_k;
  analysis->operations =
      2.0 * (double)question.m * (double)question.n * (double)question.k * (double)question.batch;
  const gemmgen_operand_cost a = gemmgen_weigh_operand(&kernel, &gpu, &work, false),
                             b = gemmgen_weigh_operand(&kernel, &gpu, &work, true);
  find_traffic(analysis, &work, analysis->k_tiles * (a.l2_us + b.l2_us));
  find_sm_load(analysis, &work);
  analysis->compute_floor_us =
      analysis->operations / peak_tflops(sheet, question.dtype, plan->spec.compute) / 1e6;
  analysis->memory_floor_us = analysis->least_bytes / sheet->memory_gb_per_s / 1e3;

  /* The model's job is to rank kernels, and a floor would tie them. */
  analysis->predicted_us = fmax(split.predicted_us, analysis->least_bytes / gpu.dram_bytes_per_us);
  analysis->other_launches_share =
      other_launches_us(analysis, &gpu, &work, a.bytes, b.bytes) / split.predicted_us;
  return true;
}

Load load_over(const Analysis *analysis, double us) {
  /* Counters see the product's launch alone. No neighbour overlaps its start and end, and one
   * launch is too short to bring the GPU to its power limit. */
  const double alone_us = 0.93 * us * (1 - analysis->other_launches_share) + 4.1;
  Load load;
  for (Unit unit = 0; unit < UNIT_COUNT; unit++)
    load.busy[unit] = fmin(1, analysis->busy_us[unit] / alone_us);
  return load;
}
