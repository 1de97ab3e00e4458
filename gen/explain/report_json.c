#include "gen/base/json.h"
#include "gen/explain/report.h"
#include "gen/plan/banks.h"
#include "gen/plan/family.h"

static void write_numbers(Json *json, const Analysis *analysis) {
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
    json_number(json, numbers[i].name, numbers[i].value, 6);
}

static void write_suggestions(Json *json, const Spec *spec, const Advice *advice) {
  Json suggestions = json_array(json, "suggestions", json->indent + 2);
  for (int i = 0; i < advice->count; i++) {
    const Change *change = &advice->changes[i];
    Spec changed = change->spec;
    changed.m = spec->m;
    changed.n = spec->n;
    changed.k = spec->k;
    Json suggestion = json_object(&suggestions, NULL);
    json_text(&suggestion, "key", change->key);
    json_number(&suggestion, "predicted_us", change->predicted_us, 6);
    json_text(&suggestion, "change", change->lines);
    json_text(&suggestion, "spec", spec_text(json->out->arena, &changed));
    json_end(&suggestion);
  }
  json_end(&suggestions);
}

void write_json(Text *out, const Analysis *analysis, const Advice *advice) {
  const Plan *plan = analysis->plan;
  const Load load = load_over(analysis, analysis->predicted_us);
  text_printf(out, "  ");
  Json json = json_begin(out, 4);
  json_text(&json, "name", plan->spec.name);
  json_text(&json, "family", plan->spec.family->name);
  json_text(&json, "gpu", analysis->question.sheet->name);
  write_numbers(&json, analysis);
  json_text(&json, "occupancy_cap", analysis->occupancy_cap);
  Json ways = json_object(&json, "bank_conflict_ways");
  for (int i = 0; i < plan->access_count; i++)
    json_integer(&ways, plan->accesses[i].what, bank_conflict_ways(&plan->accesses[i]));
  json_end(&ways);
  Json busy = json_object(&json, "busy");
  for (Unit unit = 0; unit < UNIT_COUNT; unit++)
    json_number(&busy, unit_keys[unit], load.busy[unit], 4);
  json_end(&busy);
  json_text(&json, "verdict", bound_names[bound_of(load)]);
  json_text(&json, "evidence", evidence_text(out->arena, analysis));
  write_suggestions(&json, &plan->spec, advice);
  json_end(&json);
}
