#include "gen/explain/advice.h"

#include "gen/search.h"

#include <string.h>

/* A smaller gain is within the model's error. */
#define LEAST_GAIN 1.03

typedef struct Adviser {
  Arena *arena;
  const Analysis *present;
  Spec spec; /* The present one, with the question's shape. */
  ArchSet archs;
  Change best; /* For the key in hand. */
} Adviser;

static bool is_tile(Key key) { return keys[key].under_tile; }

static bool differs(const Spec *a, const Spec *b, Key key) {
  return memcmp(&a->settings[key], &b->settings[key], sizeof(Setting)) != 0;
}

static const char *lines_for(Arena *arena, const Spec *from, const Spec *to) {
  Text lines = text_new(arena), tile = text_new(arena);
  bool tile_differs = false;
  for (Key key = KEY_BLOCK; is_tile(key); key++) {
    tile_differs |= differs(from, to, key);
    if (setting(to, key))
      text_printf(&tile, "%s%s: %s", tile.length ? ", " : "", keys[key].name,
                  setting_text(arena, key, to->settings[key], true));
  }
  if (from->family != to->family)
    text_printf(&lines, "family: %s\n", to->family->name);
  if (tile_differs)
    text_printf(&lines, "tile: {%s}\n", tile.data);
  for (Key key = 0; key < KEY_COUNT; key++)
    if (!is_tile(key) && setting(to, key) && differs(from, to, key))
      text_printf(&lines, "%s: %s\n", keys[key].name,
                  setting_text(arena, key, to->settings[key], true));
  return lines.data;
}

/* Returns whether the spec is sound. */
static bool weigh(Adviser *adviser, const Spec *trial) {
  const Spec complete = complete_spec(trial, adviser->archs);
  Plan plan;
  Analysis analysis;
  if (!make_plan(&complete, adviser->archs, NULL, &plan) ||
      !analyse(&plan, adviser->present->question, &analysis))
    return false;
  if (analysis.predicted_us < adviser->best.predicted_us) {
    adviser->best.spec = complete;
    adviser->best.predicted_us = analysis.predicted_us;
  }
  return true;
}

/* Tries the change alone, and if that breaks a rule, with what follows from it derived afresh. */
static void try_change(Adviser *adviser, Key key, Setting value) {
  static const Key followers[] = {KEY_UNROLL, KEY_STAGES,  KEY_SWIZZLE, KEY_FRAGMENTS,
                                  KEY_REDUCE, KEY_VECTORS, KEY_CLUSTER, KEY_WARP};
  Spec trial = adviser->spec;
  trial.settings[key] = value;
  for (Key smaller = key + 1; is_tile(key) && is_tile(smaller); smaller++)
    trial.settings[smaller] = (Setting){{0}};
  /* These two only restate the tiles, unless the user means something by them. */
  if (key == KEY_BLOCK && setting(&trial, KEY_UNROLL) == adviser->spec.settings[KEY_BLOCK].v[2])
    trial.settings[KEY_UNROLL] = (Setting){{0}};
  if (key == KEY_MAPPING && weigh(adviser, &trial))
    trial.settings[KEY_WARP] = (Setting){{0}};
  for (int i = 0; !weigh(adviser, &trial) && i < COUNT_OF(followers); i++)
    if (followers[i] > key)
      trial.settings[followers[i]] = (Setting){{0}};
}

static void try_key(Adviser *adviser, Key key) {
  Options options;
  options.count = 0;
  Spec open = adviser->spec;
  for (Key cleared = key; cleared == key || (is_tile(key) && is_tile(cleared)); cleared++)
    open.settings[cleared] = (Setting){{0}};
  open.family->options(&open, key, BREADTH_TUNING, adviser->archs, &options);
  for (int word = 0; keys[key].words && keys[key].words[word]; word++)
    offer(&options, word + 1, 0, 0);
  for (int i = 0; i < options.count; i++)
    try_change(adviser, key, options.items[i]);
}

/* Only if one beats the best that the present family can do. */
static void try_other_families(Adviser *adviser) {
  Spec trial = adviser->spec;
  memset(trial.settings, 0, sizeof trial.settings);
  weigh(adviser, &trial);
  const Change own = adviser->best;
  for (int i = 0; families[i]; i++) {
    trial.family = families[i];
    if (families[i] != adviser->spec.family && family_takes(&trial, adviser->archs, NULL))
      weigh(adviser, &trial);
  }
  if (adviser->best.predicted_us * LEAST_GAIN > own.predicted_us)
    adviser->best.predicted_us = INFINITY;
}

static void keep_best(Adviser *adviser, const char *key, Advice *advice) {
  Change change = adviser->best;
  adviser->best.predicted_us = INFINITY;
  if (!change.spec.family || change.predicted_us * LEAST_GAIN > adviser->present->predicted_us)
    return;
  change.key = key;
  change.lines = lines_for(adviser->arena, &adviser->spec, &change.spec);
  int place = advice->count < MOST_CHANGES ? advice->count++ : MOST_CHANGES;
  for (; place > 0 && advice->changes[place - 1].predicted_us > change.predicted_us; place--)
    if (place < MOST_CHANGES)
      advice->changes[place] = advice->changes[place - 1];
  if (place < MOST_CHANGES)
    advice->changes[place] = change;
}

Advice advise(Arena *arena, const Analysis *analysis) {
  const Question *question = &analysis->question;
  Adviser adviser = {arena,
                     analysis,
                     analysis->plan->spec,
                     arch_for_capability(question->sheet->arch->capability),
                     {.predicted_us = INFINITY}};
  adviser.spec.archs = 0;
  adviser.spec.m = (gemmgen_range){question->m, question->m};
  adviser.spec.n = (gemmgen_range){question->n, question->n};
  adviser.spec.k = (gemmgen_range){question->k, question->k};
  Advice advice = {0};
  for (Key key = 0; key < KEY_COUNT; key++) {
    if (adviser.spec.family->keys >> key & 1)
      try_key(&adviser, key);
    if (!is_tile(key) || key == KEY_THREAD)
      keep_best(&adviser, is_tile(key) ? "tile" : keys[key].name, &advice);
  }
  try_other_families(&adviser);
  keep_best(&adviser, "family", &advice);
  return advice;
}
