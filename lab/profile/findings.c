#include "lab/profile/findings.h"

#include "lab/csv.h"

#include <stdlib.h>

/* Beyond this, a predicted time counts as a disagreement. */
#define TOLERATED_ERROR 0.15

bool make_finding(const Result *result, const Plan *plan, const Datasheet *sheet,
                  Finding *finding) {
  const Case *test = &result->test;
  *finding = (Finding){.result = *result};
  const bool ok = analyse(plan,
                          (Question){sheet, test->m, test->n, test->k, test->batch, test->beta != 0,
                                     test->a_dtype, test->out_dtype, &test->epilogue},
                          &finding->analysis);
  finding->analysis.question.steps = NULL; /* The result may not outlive this call. */
  return ok;
}

void match_launches(Finding *findings, int count, Launches launches) {
  for (int i = 0, next = 0; i < count && next < launches.count; i++) {
    const char *entry =
        gemmgen_find_launch(&findings[i].analysis.plan->descriptor, GEMMGEN_PRODUCT)->entry;
    if (strcmp(launches.items[next].entry, entry) != 0)
      return; /* After one gap, a launch could be taken for another shape's. */
    findings[i].counters = &launches.items[next++];
  }
}

static double measured_us(const Finding *finding) { return finding->result.timings[OURS].us; }

static double floor_us(const Finding *finding) {
  return fmax(finding->analysis.compute_floor_us, finding->analysis.memory_floor_us);
}

static double lost_us(const Finding *finding) { return measured_us(finding) - floor_us(finding); }

static double prediction_error(const Finding *finding) {
  return finding->analysis.predicted_us / measured_us(finding) - 1;
}

static Load measured_load(const Finding *finding) {
  return finding->counters ? finding->counters->load
                           : load_over(&finding->analysis, measured_us(finding));
}

static Bound predicted_bound(const Finding *finding) {
  return bound_of(load_over(&finding->analysis, finding->analysis.predicted_us));
}

static int by_loss(const void *a, const void *b) {
  return (lost_us(a) < lost_us(b)) - (lost_us(a) > lost_us(b));
}

void sort_findings(Finding *findings, int count) {
  qsort(findings, (size_t)count, sizeof *findings, by_loss);
}

static void write_finding(Text *out, const Finding *finding) {
  const Load load = measured_load(finding);
  const Counters *counters = finding->counters;
  text_printf(out, "%-38s %9.1f %9.1f %9.1f %-23s %-8s",
              problem_label(out->arena, &finding->result.test), measured_us(finding),
              floor_us(finding), lost_us(finding), bound_names[bound_of(load)],
              counters ? "counters" : "timing");
  for (Unit unit = 0; unit < UNIT_COUNT; unit++)
    text_printf(out, " %6.0f", 100 * load.busy[unit]);
  text_printf(out, "  %s\n", finding->result.kernel);
  if (counters)
    text_printf(out,
                "    occupancy %.0f %%; conflicts %.0f %% of shared passes; waits most for %s; "
                "instructions: %.0f %% FMA pipe, %.0f %% integer, %.0f %% load and store\n",
                100 * counters->occupancy, 100 * counters->conflicts, counters->stall,
                100 * counters->fma, 100 * counters->integer, 100 * counters->load_store);
  if (predicted_bound(finding) != bound_of(load) ||
      fabs(prediction_error(finding)) > TOLERATED_ERROR)
    text_printf(out, "    DISAGREES: explain predicts %s and %.1f us (%+.0f %%)\n",
                bound_names[predicted_bound(finding)], finding->analysis.predicted_us,
                100 * prediction_error(finding));
}

const char *findings_text(Arena *arena, const Finding *findings, int count) {
  Text out = text_new(arena);
  text_printf(&out, "%-38s %9s %9s %9s %-23s %-8s", "problem", "us", "floor us", "lost us",
              "verdict", "from");
  for (Unit unit = 0; unit < UNIT_COUNT; unit++)
    text_printf(&out, " %6s", unit_keys[unit]);
  text_printf(&out, "  kernel\n");
  double *errors = NEW_ARRAY(arena, double, count);
  int counted = 0, agreed = 0;
  for (int i = 0; i < count; i++) {
    write_finding(&out, &findings[i]);
    errors[i] = fabs(prediction_error(&findings[i]));
    counted += findings[i].counters != NULL;
    agreed += findings[i].counters &&
              predicted_bound(&findings[i]) == bound_of(measured_load(&findings[i]));
  }
  if (count)
    text_printf(&out, "The predicted time is off by %.1f %% at the median of %d rows.\n",
                100 * median(errors, count), count);
  if (counted)
    text_printf(&out, "The predicted verdict is that of the counters in %d of %d rows.\n", agreed,
                counted);
  return out.data;
}

const char *findings_csv(Arena *arena, const Finding *findings, int count) {
  Text out = text_new(arena);
  text_printf(&out,
              "problem,kernel,us,floor_us,lost_us,predicted_us,verdict,predicted_verdict,from,");
  for (Unit unit = 0; unit < UNIT_COUNT; unit++)
    text_printf(&out, "%s,", unit_keys[unit]);
  text_printf(&out, "occupancy,conflicts,fma,integer,load_store,stall\n");
  for (const Finding *finding = findings; finding < findings + count; finding++) {
    const Load load = measured_load(finding);
    const Counters *counters = finding->counters;
    csv_write(&out, problem_label(arena, &finding->result.test), ',');
    text_printf(&out, "%s,%.5g,%.5g,%.5g,%.5g,%s,%s,%s,", finding->result.kernel,
                measured_us(finding), floor_us(finding), lost_us(finding),
                finding->analysis.predicted_us, bound_names[bound_of(load)],
                bound_names[predicted_bound(finding)], counters ? "counters" : "timing");
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
      text_printf(&out, "%.3f,", load.busy[unit]);
    if (counters)
      text_printf(&out, "%.3f,%.3f,%.3f,%.3f,%.3f,%s\n", counters->occupancy, counters->conflicts,
                  counters->fma, counters->integer, counters->load_store, counters->stall);
    else
      text_printf(&out, ",,,,,\n");
  }
  return out.data;
}
