#include "gen/search.h"

#include <math.h>
#include <string.h>

const gemmgen_gpu reference_gpu = {90, 132, 227 * 1024, 3.08e6, {0}};

static void walk(Spec *spec, Key key, const Search *search) {
  if (key == KEY_COUNT) {
    Plan plan;
    make_plan(spec, search->archs, NULL, &plan);
    search->visit(&plan, search->context);
    return;
  }
  if (setting(spec, key) || !(spec->family->keys >> key & 1)) {
    walk(spec, key + 1, search);
    return;
  }
  Options offered;
  offered.count = 0;
  const Options *options =
      search->lists && search->lists[key].count ? &search->lists[key] : &offered;
  if (options == &offered)
    spec->family->options(spec, key, search->breadth, spec->archs ? spec->archs : search->archs,
                          &offered);
  for (int i = 0; i < (search->breadth == BREADTH_FIRST ? 1 : options->count); i++) {
    spec->settings[key] = options->items[i];
    walk(spec, key + 1, search);
  }
  spec->settings[key] = (Setting){{0}};
}

static bool takes_lists(const Family *family, const Options *lists) {
  for (Key key = 0; lists && key < KEY_COUNT; key++)
    if (lists[key].count && !(family->keys >> key & 1))
      return false;
  return true;
}

void search_plans(const Spec *spec, const Search *search) {
  Spec trial = *spec;
  bool any_takes = false;
  for (int i = 0; families[i]; i++) {
    trial.family = families[i];
    if ((spec->family ? spec->family == families[i]
                      : !(families[i]->computes_if_named >> spec->compute & 1) &&
                            family_takes(&trial, search->archs, NULL)) &&
        takes_lists(families[i], search->lists)) {
      any_takes = true;
      walk(&trial, 0, search);
    }
  }
  /* With no family that fits, the broken plans of all show which comes closest. */
  for (int i = 0; !any_takes && !spec->family && families[i]; i++) {
    trial.family = families[i];
    if (!(families[i]->computes_if_named >> spec->compute & 1) &&
        takes_lists(families[i], search->lists))
      walk(&trial, 0, search);
  }
}

gemmgen_workload packed_workload(const Spec *spec, Product product) {
  const int a_bytes = gemmgen_dtype_bytes(product.dtype),
            b_bytes = gemmgen_dtype_bytes(known_dtype(spec->b_dtype, product.dtype));
  /* A single row's length addresses nothing. */
  const int64_t a_row = !a_is_k_major(spec) ? product.m * a_bytes
                        : product.m > 1     ? product.k * a_bytes
                                            : 0,
                b_row = (b_is_k_major(spec) ? gemmgen_stored_length(spec->b_dtype, product.k)
                                            : product.n) *
                        b_bytes,
                d_row = product.n / (product.steps->gated ? 2 : 1) *
                        gemmgen_dtype_bytes(product.out_dtype);
  int curved_steps = 0;
  for (int i = 0; i < product.steps->step_count; i++)
    curved_steps += gemmgen_is_curved(product.steps->steps[i].op);
  return (gemmgen_workload){.m = product.m,
                            .n = product.n,
                            .k = product.k,
                            .batch = product.batch,
                            .a_unaligned = a_row % 16,
                            .b_unaligned = b_row % 16,
                            .step_count = product.steps->step_count + product.reads_c,
                            .steps_in_place = may_run_in_place(product.steps) && !product.reads_c,
                            .d_unaligned = product.m > 1 && d_row % 16,
                            .a_skew = gemmgen_skew((uint64_t)a_row),
                            .b_skew = gemmgen_skew((uint64_t)b_row),
                            .out_bytes = gemmgen_dtype_bytes(product.out_dtype),
                            .matrix_inputs =
                                product.reads_c + count_inputs(product.steps, GEMMGEN_MATRIX),
                            .narrow = {a_bytes == 2, b_bytes == 2},
                            .has_vector = count_inputs(product.steps, GEMMGEN_PER_COLUMN) > 0,
                            .reads_c = product.reads_c,
                            .curved_steps = curved_steps,
                            .steps_take_turns = steps_take_turns(product.steps),
                            .across_k = {!a_is_k_major(spec), !b_is_k_major(spec)}};
}

/* A range holds sizes of every alignment, and the aligned ones matter most. */
static int64_t size_to_weigh(gemmgen_range range) {
  const int64_t most = 1 << 24; /* Beyond this the order of the candidates no longer changes. */
  const int64_t size = gemmgen_min(typical_size(range), most);
  return range.min == range.max || size < 64 ? size : size / 64 * 64;
}

static double us_at(const Plan *plan, const gemmgen_gpu *gpu, int64_t m, int64_t batch) {
  const Spec *spec = &plan->spec;
  batch = batch == 1 ? usual_batch(spec->grouping) : batch;
  const gemmgen_workload work = packed_workload(
      spec, (Product){m, size_to_weigh(spec->n), size_to_weigh(spec->k), batch, spec->a_dtype,
                      known_dtype(spec->out_dtype, spec->a_dtype), false, &spec->epilogue});
  return gemmgen_best_split(&plan->descriptor, gpu, &work,
                            GEMMGEN_REDUCE_IN_CLUSTER | GEMMGEN_REDUCE_BY_LAUNCH, INT32_MAX)
      .predicted_us;
}

double predicted_us(const Plan *plan, const gemmgen_gpu *gpu, int64_t batch) {
  return us_at(plan, gpu, size_to_weigh(plan->spec.m), batch);
}

/* The geometric mean over sizes that are spread evenly on a logarithmic scale. */
static double us_across_m(const Plan *plan) {
  enum { SAMPLES = 6, USUAL_MOST = 8192 };
  const gemmgen_range m = plan->spec.m;
  const double least = fmin(fmax((double)m.min, 1), 1 << 22),
               most =
                   m.max == INT64_MAX ? fmax(USUAL_MOST, 4 * least) : fmin((double)m.max, 1 << 24);
  const double first = fmin(most, fmax(least, 16)); /* Fewer rows take hardly less time. */
  double log_sum = 0;
  for (int i = 0; i < SAMPLES; i++) {
    const int64_t rows = llround(first * pow(most / first, i / (SAMPLES - 1.0)));
    log_sum += log(us_at(plan, &reference_gpu, rows < 64 ? rows : rows / 64 * 64, 1));
  }
  return exp(log_sum / SAMPLES);
}

typedef struct Best {
  Spec spec;
  int broken_rules;
  double us;
  bool across_m;
} Best;

static void keep_best(const Plan *plan, void *context) {
  Best *best = context;
  const double us = plan->broken_rules ? INFINITY
                    : best->across_m   ? us_across_m(plan)
                                       : predicted_us(plan, &reference_gpu, 1);
  if (plan->broken_rules < best->broken_rules ||
      (plan->broken_rules == best->broken_rules && us < best->us))
    *best = (Best){plan->spec, plan->broken_rules, us, best->across_m};
}

static Best find_best(const Spec *spec, ArchSet build, Breadth breadth) {
  /* Only a swapped kernel can be good at every M, and not with block scales, which cost it more the
   * taller it is. Any other is made for a typical M. */
  const bool across_m =
      spec->m.min != spec->m.max &&
      (spec->m.max != INT64_MAX || (takes_swap(spec) && spec->scales != GEMMGEN_PER_BLOCK &&
                                    !has_second_output(spec) && leaves_method_open(spec)));
  Best best = {*spec, INT32_MAX, INFINITY, across_m};
  search_plans(spec, &(Search){build, breadth, NULL, keep_best, &best});
  return best;
}

Spec complete_spec(const Spec *spec, ArchSet build) {
  return find_best(spec, build, BREADTH_LIKELY).spec;
}

enum { SUGGESTIONS = 3, TILE_NUMBERS = 9 };

typedef struct Suggestion {
  Setting tiles[3];
  double distance;
} Suggestion;

typedef struct Neighbourhood {
  ArchSet archs;
  Suggestion nearest[SUGGESTIONS];
  int count;
} Neighbourhood;

static void consider(Neighbourhood *near, const Spec *spec, double distance) {
  if ((near->count == SUGGESTIONS && distance >= near->nearest[SUGGESTIONS - 1].distance) ||
      find_best(spec, near->archs, BREADTH_FIRST).broken_rules)
    return;
  Suggestion suggestion = {.distance = distance};
  memcpy(suggestion.tiles, &spec->settings[KEY_BLOCK], sizeof suggestion.tiles);
  int place = near->count < SUGGESTIONS ? near->count++ : SUGGESTIONS - 1;
  for (; place > 0 && near->nearest[place - 1].distance > distance; place--)
    near->nearest[place] = near->nearest[place - 1];
  near->nearest[place] = suggestion;
}

/* Changes `changes` more of the tiles' numbers, from number `first` on. */
static void vary(Neighbourhood *near, Spec *spec, int first, int changes, double distance) {
  if (changes == 0) {
    consider(near, spec, distance);
    return;
  }
  for (int i = first; i < TILE_NUMBERS; i++) {
    int *number = &spec->settings[KEY_BLOCK + i / 3].v[i % 3];
    const int given = *number;
    Options others;
    others.count = 0;
    offer(&others, given, 0, 0);
    for (int unit = 8; given && unit <= 64; unit *= 2) {
      offer(&others, given / unit * unit, 0, 0);
      offer(&others, (int)gemmgen_round_up(given, unit), 0, 0);
    }
    OFFER(&others, given * 2, given / 2, given / 4);
    for (int j = 1; j < others.count; j++) {
      *number = others.items[j].v[0];
      if (*number >= 1 && *number <= keys[KEY_BLOCK + i / 3].largest)
        vary(near, spec, i + 1, changes - 1, distance + fabs(log2((double)*number / given)));
    }
    *number = given;
  }
}

void suggest_tiles(const Spec *spec, ArchSet build, Diagnostics *diagnostics) {
  Spec trial = *spec;
  if (!setting(spec, KEY_BLOCK) && !setting(spec, KEY_WARP) && !setting(spec, KEY_THREAD))
    return;
  Neighbourhood near = {.archs = build};
  for (int changes = 1; changes <= 3 && !near.count; changes++)
    vary(&near, &trial, 0, changes, 0);
  if (!near.count) {
    memset(&trial.settings[KEY_BLOCK], 0, sizeof near.nearest[0].tiles);
    const Best best = find_best(&trial, build, BREADTH_LIKELY);
    memcpy(near.nearest[0].tiles, &best.spec.settings[KEY_BLOCK], sizeof near.nearest[0].tiles);
    near.count = !best.broken_rules;
  }
  if (near.count)
    add_note(diagnostics, "the nearest tiles that pass every rule:");
  for (int i = 0; i < near.count; i++) {
    Text line = text_new(diagnostics->arena);
    for (Key key = KEY_BLOCK; key <= KEY_THREAD; key++)
      if (near.nearest[i].tiles[key - KEY_BLOCK].v[0])
        text_printf(
            &line, "%s%s: %s", line.length ? ", " : "", keys[key].name,
            setting_text(diagnostics->arena, key, near.nearest[i].tiles[key - KEY_BLOCK], true));
    add_note(diagnostics, "  tile: {%s}", line.data);
  }
}
