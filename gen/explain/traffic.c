#include "gen/explain/traffic.h"

#include "gemmgen/cost.h"
#include "gen/plan/family.h"

/* Of the product's launch, in bytes. */
typedef struct Traffic {
  double a, b;          /* Each once, as they are staged. */
  double tiles_from_l2; /* Of A and B, for all clusters. */
  double from_dram;     /* Of A and B. */
  double read_twice;    /* What of A and B more than one cluster needs. */
  double inputs;        /* C and the steps' matrices. */
  double written;
} Traffic;

static double d_bytes(const Analysis *analysis) {
  return analysis->c_bytes / (analysis->question.steps->gated ? 2 : 1);
}

/* Of D, what goes through scratch in slices. */
static double split_share(const Analysis *analysis) {
  const gemmgen_descriptor *kernel = &analysis->kernel;
  const int32_t tail = analysis->split.geometry.tail_tiles;
  return tail
             ? (double)tail / (double)gemmgen_ceil_div(analysis->question.n,
                                                       (int64_t)kernel->block_n * kernel->cluster_n)
             : analysis->split.reduce == GEMMGEN_REDUCE_BY_LAUNCH;
}

static double partial_sum_bytes(const Analysis *analysis) {
  const Question *question = &analysis->question;
  return 4.0 * (double)question->batch * (double)question->m * (double)question->n *
         analysis->split.slices * split_share(analysis);
}

double written_bytes(const Analysis *analysis) {
  return partial_sum_bytes(analysis) + (1 - split_share(analysis)) * d_bytes(analysis);
}

/* The share of a tile that has left L2 when it is wanted again, after this much other traffic. A
 * line may be kept twice, so about half of L2 counts. */
static double evicted(const Datasheet *sheet, double bytes_between) {
  return fmin(1, fmax(0, bytes_between / (sheet->l2_mb * 1e6 / 2) - 0.5));
}

/* A band of rows of tiles is swept along N. Each wave needs the band's A again, and each band B. */
static double operands_from_dram(const Analysis *analysis, const Traffic *traffic) {
  const gemmgen_descriptor *kernel = &analysis->kernel;
  const Question *question = &analysis->question;
  const double batch = (double)question->batch, waves = fmax(1, (double)analysis->waves / batch);
  const double tiles_m = (double)gemmgen_ceil_div(question->m, kernel->block_m);
  const double height = fmin(tiles_m, fmax(kernel->group_m * kernel->cluster_m, tiles_m / waves));
  const double bands = ceil(tiles_m / height), band_share = height / tiles_m;
  const double kept = traffic->a * band_share / batch,
               swept = (traffic->b + traffic->written * band_share) / batch;
  return traffic->a * (1 + fmax(0, waves * band_share - 1) *
                               evicted(question->sheet, kept + swept * bands / waves)) +
         traffic->b * (1 + (bands - 1) * evicted(question->sheet, kept + swept));
}

/* L2 is as busy as the busiest of three parts. */
static double l2_busy_us(const Analysis *analysis, const gemmgen_workload *work,
                         const Traffic *traffic, double requests_us) {
  const Datasheet *sheet = analysis->question.sheet;
  /* Half of all lines are at home in the other half of L2, and cross the link between the two. */
  const double rereads = traffic->from_dram / (traffic->a + traffic->b);
  const double link_us = (gemmgen_terms.link_read_share * (traffic->from_dram + traffic->inputs) +
                          gemmgen_terms.link_reread_share * traffic->read_twice * rereads +
                          gemmgen_terms.link_write_share * traffic->written) /
                         sheet->memory_gb_per_s / 1e3;
  const double bytes_per_us = GEMMGEN_L2_BYTES_PER_SM_US * sheet->sms;
  const double replies_us =
      gemmgen_terms.reply_request_share * requests_us +
      gemmgen_terms.reply_byte_share * (traffic->tiles_from_l2 + traffic->inputs) / bytes_per_us;
  const double lookups_us = gemmgen_terms.lookup_request_share * requests_us +
                            (work->d_unaligned ? gemmgen_terms.lookup_unaligned_write_share
                                               : gemmgen_terms.lookup_write_share) *
                                traffic->written / bytes_per_us;
  return fmax(link_us, fmax(replies_us, lookups_us));
}

static double input_bytes(const Analysis *analysis) {
  const Question *question = &analysis->question;
  double bytes = question->reads_c * analysis->c_bytes;
  for (int i = 0; i < question->steps->step_count; i++)
    if (gemmgen_op_lookup(question->steps->steps[i].op)->input == GEMMGEN_MATRIX)
      bytes += d_bytes(analysis);
  return bytes;
}

void find_traffic(Analysis *analysis, const gemmgen_workload *work, double requests_us) {
  const Plan *plan = analysis->plan;
  const gemmgen_descriptor *kernel = &analysis->kernel;
  const Question *question = &analysis->question;
  const double m = (double)question->m, n = (double)question->n, batch = (double)question->batch;
  const double depth = batch * (double)question->k;
  const double a = m * depth * gemmgen_dtype_bytes(question->dtype),
               b = n * depth *
                   (is_packed(kernel->b_dtype)
                        ? gemmgen_bytes_of_value(kernel, SIDE_B)
                        : gemmgen_dtype_bytes(known_dtype(kernel->b_dtype, question->dtype)));
  analysis->c_bytes = batch * m * n * gemmgen_dtype_bytes(question->out_dtype);

  const bool guarded = is_guarded(&plan->spec) && !splits_operands(&plan->spec);
  const double a_readers = ceil(n / kernel->block_n / kernel->cluster_n),
               b_readers = ceil(m / kernel->block_m / kernel->cluster_m);
  Traffic traffic = {.a = guarded ? a / 2 : a,
                     .b = guarded ? b / 2 : b,
                     .inputs = input_bytes(analysis),
                     .written = written_bytes(analysis)};
  traffic.tiles_from_l2 = traffic.a * a_readers + traffic.b * b_readers;
  traffic.read_twice = traffic.a * (a_readers > 1) + traffic.b * (b_readers > 1);
  traffic.from_dram = operands_from_dram(analysis, &traffic);

  const double copied = guarded                          ? 1.5 * (a + b)
                        : is_copied_along_k(&plan->spec) ? 2 * (a + b)
                        : gemmgen_find_launch(kernel, GEMMGEN_REPACK)
                            ? 2 * (gemmgen_is_repacked(kernel, work, 0) * a +
                                   gemmgen_is_repacked(kernel, work, 1) * b)
                            : 0;
  const double sums = 2 * partial_sum_bytes(analysis);
  const double outputs = d_bytes(analysis) + traffic.inputs;
  analysis->least_bytes = a + b + outputs;
  analysis->dram_bytes = traffic.from_dram + outputs + copied + sums;
  analysis->l2_bytes = traffic.tiles_from_l2 + outputs + copied + sums;
  analysis->shared_bytes = analysis->k_tiles * (double)analysis->tile_work.bytes_read;

  analysis->busy_us[UNIT_L2] = l2_busy_us(analysis, work, &traffic, requests_us);
  /* The last of what a launch writes is still in L2 when it ends. */
  const double written_back = fmax(0, traffic.written - question->sheet->l2_mb * 1e6 / 4);
  analysis->busy_us[UNIT_DRAM] =
      (traffic.from_dram + traffic.inputs + written_back) / question->sheet->memory_gb_per_s / 1e3;
}
