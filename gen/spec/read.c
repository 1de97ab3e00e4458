#include "gen/base/words.h"
#include "gen/spec/spec.h"
#include "gen/spec/variants.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

typedef struct Reader {
  Diagnostics *diagnostics;
  Spec *spec;
  SpecPlaces *places;
} Reader;

Spec with_free_shape(Spec spec) {
  spec.m = spec.n = spec.k = ANY_SIZE;
  return spec;
}

static const char *shown(const Reader *reader, const Node *node) {
  return node->kind == NODE_SCALAR ? printable(reader->diagnostics->arena, node->text)
         : node->kind == NODE_LIST ? "[...]"
                                   : "{...}";
}

static bool check_keys(Reader *reader, const Node *map, const char *const *known) {
  bool all_known = true;
  for (int i = 0; i < map->count; i++) {
    const Node *key = map->entries[i].key;
    const int found = find_word(key->text, known);
    if (found >= 0 && strcmp(key->text, known[found]) == 0)
      continue;
    const int setting = find_key(key->text);
    if (setting >= 0)
      report(reader->diagnostics, key->at, "'%s' belongs %s", key->text,
             keys[setting].under_tile ? "under 'tile'" : "at the top level");
    else
      report_unknown(reader->diagnostics, key->at, "key", key->text, known);
    all_known = false;
  }
  return all_known;
}

static const char *joined(const Reader *reader, const Node *node) {
  return joined_text(reader->diagnostics->arena, node);
}

static bool read_dtype_word(Reader *reader, const Node *node, int *dtype) {
  if (!node || parse_dtype(node->text, dtype))
    return true;
  const char *remedy = compute_taken_for_dtype(reader->diagnostics->arena, node->text);
  return remedy ? report(reader->diagnostics, node->at, "%s", remedy)
                : report_unknown(reader->diagnostics, node->at, "dtype", shown(reader, node),
                                 dtype_names(reader->diagnostics->arena));
}

static bool read_dtype(Reader *reader, const Node *node) {
  Spec *spec = reader->spec;
  reader->places->dtype = node->at;
  const bool is_map = node->kind == NODE_MAP;
  const Node *a = is_map ? find_value(node, "a") : node;
  if (is_map && !check_keys(reader, node, (const char *const[]){"a", "b", "out", NULL}))
    return false;
  if (!a)
    return report(reader->diagnostics, node->at,
                  "'dtype' needs the type of 'a'; 'b' and 'out' default to it");
  bool ok = read_dtype_word(reader, a, &spec->a_dtype);
  spec->b_dtype = spec->a_dtype;
  spec->out_dtype = usual_output(spec->a_dtype);
  ok &= read_dtype_word(reader, find_value(node, "b"), &spec->b_dtype);
  ok &= read_dtype_word(reader, find_value(node, "out"), &spec->out_dtype);
  spec->scale_span = usual_span(spec->b_dtype);
  const char *flaw =
      ok ? gemmgen_flaw_of_types(spec->a_dtype, spec->b_dtype, spec->out_dtype) : NULL;
  return flaw ? report(reader->diagnostics, node->at, "A is %s, B %s and the output %s, but %s",
                       gemmgen_dtype_name(spec->a_dtype), gemmgen_dtype_name(spec->b_dtype),
                       gemmgen_dtype_name(spec->out_dtype), flaw)
              : ok;
}

static bool read_scale_span(Reader *reader, const Node *node) {
  Spec *spec = reader->spec;
  int64_t span = 0;
  reader->places->scale_span = node->at;
  if (!is_packed(spec->b_dtype))
    return report(reader->diagnostics, node->at,
                  "'scale_span' is for packed weights, as with 'dtype: {a: bf16, b: int4}'");
  if (!parse_count(node->text, &span) || (span != 32 && span != 64 && span != 128))
    return report(reader->diagnostics, node->at,
                  "'scale_span' takes 32, 64 or 128, not '%s'; a kernel also takes longer spans",
                  shown(reader, node));
  spec->scale_span = (int)span;
  const int only = gemmgen_dtype_lookup(spec->b_dtype)->packing.only_span;
  return !only || span == only ||
         report(reader->diagnostics, node->at, "the spans of %s are %d long",
                gemmgen_dtype_name(spec->b_dtype), only);
}

static bool read_compute(Reader *reader, const Node *node) {
  const char *known[8] = {0};
  for (int i = 0; gemmgen_compute_lookup(i); i++)
    known[i] = gemmgen_compute_lookup(i)->name;
  reader->places->compute = node->at;
  return parse_compute(node->text, &reader->spec->compute) ||
         report_unknown(reader->diagnostics, node->at, "way to compute", shown(reader, node),
                        known);
}

static bool read_scales(Reader *reader, const Node *node) {
  reader->places->scales = node->at;
  if (!parse_scales(node->text, &reader->spec->scales))
    return report_unknown(reader->diagnostics, node->at, "kind of scales", shown(reader, node),
                          (const char *const[]){"none", "tensor", "line", "block", NULL});
  return reader->spec->scales || !needs_scales(reader->spec) ||
         report(reader->diagnostics, node->at,
                "an 8-bit kernel takes at least 'tensor' scales; a call may leave them out");
}

static bool read_grouped(Reader *reader, const Node *node) {
  const char *known[GEMMGEN_GROUPED_K + 2] = {0};
  for (int i = 0; gemmgen_grouping_name(i); i++)
    known[i] = gemmgen_grouping_name(i);
  reader->places->grouped = node->at;
  return parse_grouping(node->text, &reader->spec->grouping) ||
         report_unknown(reader->diagnostics, node->at, "kind of groups", shown(reader, node),
                        known);
}

static bool read_layout_word(Reader *reader, const Node *node, int *layout) {
  return !node || parse_layout(node->text, layout) ||
         report_unknown(reader->diagnostics, node->at, "layout", shown(reader, node),
                        (const char *const[]){"row", "col", "any", NULL});
}

static bool read_layout(Reader *reader, const Node *node) {
  reader->places->layout = node->at;
  if (same_word(node->text, "any")) {
    reader->spec->a_layout = reader->spec->b_layout = GEMMGEN_ANY;
    return true;
  }
  if (node->kind != NODE_MAP)
    return report(reader->diagnostics, node->at,
                  "'layout' takes {a: row|col, b: row|col} or 'any', not '%s'",
                  shown(reader, node));
  bool ok = check_keys(reader, node, (const char *const[]){"a", "b", NULL});
  ok &= read_layout_word(reader, find_value(node, "a"), &reader->spec->a_layout);
  ok &= read_layout_word(reader, find_value(node, "b"), &reader->spec->b_layout);
  return ok;
}

static bool read_range(Reader *reader, const Node *node, gemmgen_range *range) {
  if (!node || same_word(node->text, "any"))
    return true;
  const char *dots = strstr(node->text, "..");
  const char *low =
      dots ? arena_copy(reader->diagnostics->arena, node->text, (size_t)(dots - node->text))
           : node->text;
  *range = (gemmgen_range){1, INT64_MAX};
  if (!((dots && !*low) || parse_count(low, &range->min)) ||
      (dots && dots[2] && !parse_count(dots + 2, &range->max)))
    return report(reader->diagnostics, node->at,
                  "a size is a whole number, a range such as 512..4096, or 'any'; not '%s'",
                  shown(reader, node));
  if (!dots)
    range->max = range->min;
  if (range->min > range->max || range->max == 0)
    return report(reader->diagnostics, node->at, "'%s' holds no size above 0", shown(reader, node));
  return true;
}

static bool read_shape(Reader *reader, const Node *node) {
  Spec *spec = reader->spec;
  reader->places->shape = node->at;
  if (node->kind == NODE_MAP) {
    bool ok = check_keys(reader, node, (const char *const[]){"m", "n", "k", NULL});
    ok &= read_range(reader, find_value(node, "m"), &spec->m);
    ok &= read_range(reader, find_value(node, "n"), &spec->n);
    ok &= read_range(reader, find_value(node, "k"), &spec->k);
    return ok;
  }
  int64_t sizes[3];
  if (parse_counts(joined(reader, node), sizes, 3) != 3 || !sizes[0] || !sizes[1] || !sizes[2])
    return report(reader->diagnostics, node->at,
                  "'shape' takes {m: M, n: N, k: K} or MxNxK, with sizes above 0 and no thousands "
                  "separators; not '%s'",
                  printable(reader->diagnostics->arena, joined(reader, node)));
  spec->m = (gemmgen_range){sizes[0], sizes[0]};
  spec->n = (gemmgen_range){sizes[1], sizes[1]};
  spec->k = (gemmgen_range){sizes[2], sizes[2]};
  return true;
}

static bool read_settings(Reader *reader, const Node *map, bool under_tile) {
  bool ok = true;
  for (Key key = 0; key < KEY_COUNT; key++) {
    const Node *node = keys[key].under_tile == under_tile ? find_value(map, keys[key].name) : NULL;
    if (!node)
      continue;
    reader->places->settings[key] = node->at;
    ok &= parse_setting(key, joined(reader, node), node->at, &reader->spec->settings[key],
                        reader->diagnostics);
  }
  return ok;
}

static bool read_tile(Reader *reader, const Node *node) {
  if (node->kind != NODE_MAP) {
    reader->places->settings[KEY_BLOCK] = node->at;
    return parse_setting(KEY_BLOCK, joined(reader, node), node->at,
                         &reader->spec->settings[KEY_BLOCK], reader->diagnostics);
  }
  check_keys(reader, node, (const char *const[]){"block", "warp", "thread", NULL});
  return read_settings(reader, node, true);
}

static bool read_family(Reader *reader, const Node *node) {
  reader->places->family = node->at;
  reader->spec->family = read_family_name(shown(reader, node), node->at, reader->diagnostics);
  return reader->spec->family != NULL;
}

static bool read_arch(Reader *reader, const Node *node) {
  reader->places->arch = node->at;
  reader->spec->archs = parse_archs(joined(reader, node));
  const char *known[ARCH_COUNT + 1] = {0};
  for (int i = 0; i < ARCH_COUNT; i++)
    known[i] = archs[i].name;
  return reader->spec->archs ||
         report_unknown(reader->diagnostics, node->at, "arch", joined(reader, node), known);
}

static bool read_version(Reader *reader, const Node *node) {
  int64_t version = 0;
  if (!parse_count(node->text, &version) || version != SPEC_VERSION)
    return report(reader->diagnostics, node->at, "this gemmgen reads specs of version %d, not '%s'",
                  SPEC_VERSION, shown(reader, node));
  return true;
}

static bool read_dispatch(Reader *reader, const Node *node) {
  return parse_truth(node->text, &reader->spec->dispatch) ||
         report(reader->diagnostics, node->at, "'dispatch' takes true or false, not '%s'",
                shown(reader, node));
}

static bool read_tuned_on(Reader *reader, const Node *node) {
  reader->spec->tuned_on = node->text;
  return node->kind == NODE_SCALAR ||
         report(reader->diagnostics, node->at, "'tuned_on' takes the name of a GPU");
}

const char *name_from_path(Arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  const char *file = slash ? slash + 1 : path;
  const char *dot = strrchr(file, '.');
  char *name = arena_printf(arena, "%s%.*s", isalpha((unsigned char)*file) ? "" : "gemm_",
                            dot ? (int)(dot - file) : (int)strlen(file), file);
  for (char *c = name; *c; c++)
    if (!isalnum((unsigned char)*c))
      *c = '_';
  return name;
}

static bool read_name(Reader *reader, const Node *root, const char *suffix) {
  Arena *arena = reader->diagnostics->arena;
  const Node *node = find_value(root, "name");
  reader->places->name = node ? node->at : root->at;
  if (node && !is_identifier(node->text))
    return report(reader->diagnostics, node->at,
                  "a name is a letter followed by letters, digits and '_'; not '%s'",
                  shown(reader, node));
  const char *name =
      arena_printf(arena, "%.*s%s", MAX_NAME_LENGTH + 1,
                   node ? node->text : name_from_path(arena, root->at.source->path), suffix);
  reader->spec->name = name;
  if (strlen(name) > MAX_NAME_LENGTH)
    return report(reader->diagnostics, reader->places->name,
                  "the kernel's name '%s' is longer than the limit of %d characters",
                  printable(arena, name), MAX_NAME_LENGTH);
  return true;
}

static const struct {
  const char *key;
  bool (*read)(Reader *, const Node *); /* NULL for a key that is read elsewhere. */
} top_level[] = {
    {"version", read_version},
    {"name", NULL},
    {"arch", read_arch},
    {"family", read_family},
    {"dtype", read_dtype},
    {"layout", read_layout},
    {"shape", read_shape},
    {"tile", read_tile},
    {"epilogue", NULL},
    {"inputs", NULL},
    {"dispatch", read_dispatch},
    {"tuned_on", read_tuned_on},
    {"variants", NULL},
    {"compute", read_compute},
    {"scales", read_scales},
    {"grouped", read_grouped},
    {"scale_span", read_scale_span},
};

static bool read_variant(Reader *reader, Variant variant) {
  const Node *root = variant.root;
  const char *known[COUNT_OF(top_level) + KEY_COUNT + 1] = {0};
  int count = 0;
  for (; count < COUNT_OF(top_level); count++)
    known[count] = top_level[count].key;
  for (Key key = 0; key < KEY_COUNT; key++)
    if (!keys[key].under_tile)
      known[count++] = keys[key].name;
  check_keys(reader, root, known);

  bool ok = read_name(reader, root, variant.suffix);
  for (int i = 0; i < COUNT_OF(top_level); i++) {
    const Node *node = find_value(root, top_level[i].key);
    if (node && top_level[i].read)
      ok &= top_level[i].read(reader, node);
  }
  /* The usual product along K is a gradient of weights, whose operands both have a row for each k.
   */
  if (reader->spec->grouping == GEMMGEN_GROUPED_K && !find_value(root, "layout")) {
    reader->spec->a_layout = GEMMGEN_COL_MAJOR;
    reader->spec->b_layout = GEMMGEN_ROW_MAJOR;
  }
  ok &= read_settings(reader, root, false);
  const Node *epilogue = find_value(root, "epilogue");
  if (epilogue)
    reader->places->epilogue = epilogue->at;
  /* The tiles can still be checked when the epilogue is wrong. */
  if (!read_epilogue(epilogue, find_value(root, "inputs"), &reader->spec->epilogue,
                     reader->diagnostics))
    reader->spec->epilogue = (gemmgen_epilogue){0};
  const Node *dtype = find_value(root, "dtype");
  if (!dtype)
    return report(reader->diagnostics, root->at, "the spec needs a 'dtype', such as 'dtype: bf16'");
  if (quantises_output(&reader->spec->epilogue) && !find_value(dtype, "out"))
    reader->spec->out_dtype = GEMMGEN_E4M3;
  if (needs_scales(reader->spec) && !reader->spec->scales)
    reader->spec->scales = GEMMGEN_PER_TENSOR;
  return ok;
}

Specs read_specs(const Source *source, Diagnostics *diagnostics) {
  Specs specs = {0};
  const Node *root = parse_yaml(source, (YamlKind){"spec", "dtype: bf16"}, diagnostics);
  if (!root)
    return specs;
  const Variants variants = expand_variants(root, diagnostics);
  for (int i = 0; i < variants.count; i++) {
    SpecPlaces *places = NEW(diagnostics->arena, SpecPlaces);
    places->whole = root->at;
    Spec spec =
        with_free_shape((Spec){.b_layout = GEMMGEN_COL_MAJOR, .dispatch = true, .places = places});
    if (read_variant(&(Reader){diagnostics, &spec, places}, variants.items[i]))
      PUSH(diagnostics->arena, specs.items, specs.count) = spec;
  }
  return specs;
}
