#include "gen/explain/report.h"
#include "gen/plan/banks.h"
#include "gen/plan/family.h"

#include <inttypes.h>
#include <string.h>

static const char *scaled(Arena *arena, double value, const char *const *units) {
  for (; value >= 999.5 && units[1]; units++)
    value /= 1000;
  return arena_printf(arena, value >= 999.5 ? "%.0f %s" : "%.3g %s", value, *units);
}

#define BYTES(value) scaled(arena, value, (const char *const[]){"B", "kB", "MB", "GB", "TB", NULL})
#define TIME(us) scaled(arena, us, (const char *const[]){"us", "ms", "s", NULL})

const char *geometry_text(Arena *arena, const gemmgen_descriptor *kernel,
                          const gemmgen_geometry *geometry) {
  Text text = text_new(arena);
  text_printf(&text, "%d x %dx%d tiles of %dx%d, %d stages", geometry->clusters,
              geometry->cluster_m, geometry->cluster_n, geometry->tile_rows, kernel->block_n,
              geometry->stages);
  if (geometry->unswapped)
    text_printf(&text, ", unswapped");
  if (geometry->placed)
    text_printf(&text, ", placed");
  if (geometry->split_k > 1)
    text_printf(&text, ", K in %d", geometry->split_k);
  if (geometry->tail_tiles)
    text_printf(&text, " for a tail of %d", geometry->tail_tiles);
  return text.data;
}

const char *evidence_text(Arena *arena, const Analysis *analysis) {
  const Load load = load_over(analysis, analysis->predicted_us);
  const Unit unit = busiest_unit(load);
  const gemmgen_descriptor *kernel = &analysis->plan->descriptor;
  const char *busiest = arena_printf(arena, "the busiest unit, %s, works for %.0f %% of the time",
                                     unit_names[unit], 100 * load.busy[unit]);
  if (bound_of(load) != LATENCY_BOUND)
    return unit == UNIT_MATH ? busiest
                             : arena_printf(arena, "%s, and the math pipes for %.0f %%", busiest,
                                            100 * load.busy[UNIT_MATH]);
  const char *cause = analysis->blocks < analysis->question.sheet->sms * 3 / 4
                          ? arena_printf(arena, "only %" PRId64 " blocks are there for %d SMs",
                                         analysis->blocks, analysis->question.sheet->sms)
                      : analysis->predicted_us < 8
                          ? "starting and ending take much of so short a kernel's time"
                      : analysis->wave_use < 0.7 ? "the last wave leaves many SMs idle"
                      : analysis->question.k <= 4L * kernel->block_k
                          ? "with so few K tiles, the first load and the epilogue stand exposed"
                          : "too few loads are in flight to hide their latency";
  return arena_printf(arena, "%s; %s", busiest, cause);
}

static void write_work(Text *out, const Analysis *analysis) {
  Arena *arena = out->arena;
  const Question *question = &analysis->question;
  const double peak = analysis->operations / analysis->compute_floor_us / 1e6;
  text_printf(out, "Work\n  operations       %s\n",
              scaled(arena, analysis->operations,
                     (const char *const[]){"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", NULL}));
  text_printf(out, "  least traffic    %s", BYTES(analysis->least_bytes));
  if (question->reads_c)
    text_printf(out, ", with C read\n");
  else
    text_printf(out, " (%s with C read)\n", BYTES(analysis->least_bytes + analysis->c_bytes));
  text_printf(out, "  intensity        %.1f FLOP/B; the GPU's peaks balance at %.1f\n",
              analysis->operations / analysis->least_bytes,
              peak * 1e3 / question->sheet->memory_gb_per_s);
  text_printf(out, "  compute floor    %s at %g TFLOP/s\n", TIME(analysis->compute_floor_us), peak);
  text_printf(out, "  memory floor     %s at %g GB/s\n", TIME(analysis->memory_floor_us),
              question->sheet->memory_gb_per_s);
  const struct {
    const char *name;
    double bytes;
  } levels[] = {{"DRAM", analysis->dram_bytes},
                {"L2", analysis->l2_bytes},
                {"shared and L1", analysis->shared_bytes}};
  text_printf(out, "Planned traffic\n");
  for (int i = 0; i < COUNT_OF(levels); i++)
    text_printf(out, "  %-16s %s: %.1f times the least, %.1f FLOP/B\n", levels[i].name,
                BYTES(levels[i].bytes), levels[i].bytes / analysis->least_bytes,
                analysis->operations / levels[i].bytes);
}

static void write_kernel(Text *out, const Analysis *analysis) {
  const Plan *plan = analysis->plan;
  text_printf(out, "Kernel\n  block            %s, %d threads\n",
              setting_text(out->arena, KEY_BLOCK, plan->spec.settings[KEY_BLOCK], false),
              plan->threads);
  if (gemmgen_is_swapped(&plan->descriptor))
    text_printf(out, "  at this shape    %s\n",
                geometry_text(out->arena, &plan->descriptor, &analysis->split.geometry));
  text_printf(out, "  registers        at most %d a thread, %d of them for sums", plan->registers,
              plan->sums);
  text_printf(out, " ('gemmlab inspect' has the count)\n  shared memory    %d bytes\n",
              plan->shared_bytes);
  text_printf(out, "  occupancy        %.0f %%: %d block%s an SM, capped by %s\n",
              100 * analysis->occupancy, analysis->blocks_per_sm,
              analysis->blocks_per_sm == 1 ? "" : "s", analysis->occupancy_cap);
  text_printf(
      out,
      "  coalescing       loads use %.0f %% (A) and %.0f %% (B) of the sectors that they fetch\n",
      100 * plan->work.sector_use[0], 100 * plan->work.sector_use[1]);
  text_printf(out, "  bank conflicts   %s\n",
              conflicts_text(out->arena, plan->accesses, plan->access_count));
  text_printf(out, "  partial tiles    %.1f %% of the products are wasted\n",
              100 * (1 - analysis->tile_use));
  text_printf(out,
              "  waves            %" PRId64 " for %" PRId64
              " blocks, with %.1f %% of the places empty",
              analysis->waves, analysis->blocks, 100 * (1 - analysis->wave_use));
  if (analysis->split.slices > 1)
    text_printf(out, "; K is in %d slices", analysis->split.slices);
  text_printf(out, "\n");
}

static void write_advice(Text *out, const Analysis *analysis, const Advice *advice) {
  Arena *arena = out->arena;
  text_printf(out, advice->count ? "Most worth changing\n"
                                 : "The model expects no gain from changing one key.\n");
  for (const Change *change = advice->changes; change < advice->changes + advice->count; change++) {
    text_printf(out, "  %s: %.2f times as fast (%s)%s\n", change->key,
                analysis->predicted_us / change->predicted_us, TIME(change->predicted_us),
                change->spec.family != analysis->plan->spec.family
                    ? ", without the old family's keys"
                    : "");
    for (const char *line = change->lines; *line; line = strchr(line, '\n') + 1)
      text_printf(out, "      %.*s\n", (int)strcspn(line, "\n"), line);
  }
}

void write_report(Text *out, const Analysis *analysis, const Advice *advice) {
  Arena *arena = out->arena;
  const Question *question = &analysis->question;
  const Load load = load_over(analysis, analysis->predicted_us);
  text_printf(out, "%s (%s): %" PRId64 "x%" PRId64 "x%" PRId64 " %s", analysis->plan->spec.name,
              analysis->plan->spec.family->name, question->m, question->n, question->k,
              gemmgen_dtype_name(question->dtype));
  if (widens_weights(&analysis->plan->spec))
    text_printf(out, " by %s", gemmgen_dtype_name(analysis->plan->spec.b_dtype));
  if (question->batch > 1)
    text_printf(out,
                analysis->plan->spec.grouping ? ", in each of %" PRId64 " groups,"
                                              : ", batch %" PRId64 ",",
                question->batch);
  text_printf(out, " on %s\n", question->sheet->name);
  write_work(out, analysis);
  write_kernel(out, analysis);
  text_printf(
      out,
      "Prediction%s\n  time             %s: %.3g TFLOP/s, %.1f times the floor\n  busy            ",
      question->sheet == fitted_datasheet ? "" : " (fitted to an H100, and scaled)",
      TIME(analysis->predicted_us), analysis->operations / analysis->predicted_us / 1e6,
      analysis->predicted_us / fmax(analysis->compute_floor_us, analysis->memory_floor_us));
  for (Unit unit = 0; unit < UNIT_COUNT; unit++)
    text_printf(out, "%s %s %.0f %%", unit ? "," : "", unit_keys[unit], 100 * load.busy[unit]);
  text_printf(out, "\nVerdict: %s\n  %s\n", bound_names[bound_of(load)],
              evidence_text(arena, analysis));
  if (analysis->other_launches_share >= 0.05)
    text_printf(out,
                "  that is for the product's launch; copies of the operands, a reduction or strips "
                "take %.0f %% of the call\n",
                100 * analysis->other_launches_share);
  write_advice(out, analysis, advice);
}
