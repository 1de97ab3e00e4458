#include "gen/explain/report.h"
#include "gen/plan/banks.h"
#include "gen/plan/family.h"

static void write_string(Text *out, const char *text) {
  text_printf(out, "\"");
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    text_printf(out,
                *c == '\n'                ? "\\n"
                : *c < ' '                ? "\\u%04x"
                : *c == '"' || *c == '\\' ? "\\%c"
                                          : "%c",
                *c);
  text_printf(out, "\"");
}

static void string_field(Text *out, const char *name, const char *value) {
  text_printf(out, "    \"%s\": ", name);
  write_string(out, value);
  text_printf(out, ",\n");
}

static void write_numbers(Text *out, const Analysis *analysis) {
  const Plan *plan = analysis->plan;
  const Question *question = &analysis->question;
  const struct {
    const char *name;
    double value;
  } numbers[] = {
      {"m", (double)question->m},
      {"n", (double)question->n},
      {"k", (double)question->k},
      {"batch", (double)question->batch},
      {"operations", analysis->operations},
      {"least_bytes", analysis->least_bytes},
      {"least_bytes_with_c", analysis->least_bytes + (question->reads_c ? 0 : analysis->c_bytes)},
      {"dram_bytes", analysis->dram_bytes},
      {"l2_bytes", analysis->l2_bytes},
      {"shared_bytes_read", analysis->shared_bytes},
      {"intensity", analysis->operations / analysis->least_bytes},
      {"compute_floor_us", analysis->compute_floor_us},
      {"memory_floor_us", analysis->memory_floor_us},
      {"threads", plan->threads},
      {"most_registers", plan->registers},
      {"shared_bytes", plan->shared_bytes},
      {"blocks_per_sm", analysis->blocks_per_sm},
      {"occupancy", analysis->occupancy},
      {"a_sector_use", plan->work.sector_use[0]},
      {"b_sector_use", plan->work.sector_use[1]},
      {"split_k", analysis->split.slices},
      {"blocks", (double)analysis->blocks},
      {"waves", (double)analysis->waves},
      {"tile_waste", 1 - analysis->tile_use},
      {"wave_waste", 1 - analysis->wave_use},
      {"predicted_us", analysis->predicted_us},
      {"other_launches_share", analysis->other_launches_share}};
  for (int i = 0; i < COUNT_OF(numbers); i++)
    text_printf(out,
                numbers[i].value == floor(numbers[i].value) ? "    \"%s\": %.0f,\n"
                                                            : "    \"%s\": %.6g,\n",
                numbers[i].name, numbers[i].value);
}

void write_json(Text *out, const Analysis *analysis, const Advice *advice) {
  const Plan *plan = analysis->plan;
  const Load load = load_over(analysis, analysis->predicted_us);
  text_printf(out, "  {\n");
  string_field(out, "name", plan->spec.name);
  string_field(out, "family", plan->spec.family->name);
  string_field(out, "gpu", analysis->question.sheet->name);
  write_numbers(out, analysis);
  string_field(out, "occupancy_cap", analysis->occupancy_cap);
  text_printf(out, "    \"bank_conflict_ways\": {");
  for (int i = 0; i < plan->access_count; i++)
    text_printf(out, "%s\"%s\": %d", i ? ", " : "", plan->accesses[i].what,
                bank_conflict_ways(&plan->accesses[i]));
  text_printf(out, "},\n    \"busy\": {");
  for (Unit unit = 0; unit < UNIT_COUNT; unit++)
    text_printf(out, "%s\"%s\": %.4g", unit ? ", " : "", unit_keys[unit], load.busy[unit]);
  text_printf(out, "},\n");
  string_field(out, "verdict", bound_names[bound_of(load)]);
  string_field(out, "evidence", evidence_text(out->arena, analysis));
  text_printf(out, "    \"suggestions\": [");
  for (int i = 0; i < advice->count; i++) {
    const Change *change = &advice->changes[i];
    Spec changed = change->spec;
    changed.m = plan->spec.m;
    changed.n = plan->spec.n;
    changed.k = plan->spec.k;
    text_printf(out,
                "%s\n      {\"key\": \"%s\", \"predicted_us\": %.6g, \"change\": ", i ? "," : "",
                change->key, change->predicted_us);
    write_string(out, change->lines);
    text_printf(out, ", \"spec\": ");
    write_string(out, spec_text(out->arena, &changed));
    text_printf(out, "}");
  }
  text_printf(out, "]\n  }");
}
