/* `variants` is a mapping from keys to lists of values, which gives every combination; or a list of
 * mappings, each laid over the spec. An item of the list may have `variants` of its own. */
#include "gen/spec/variants.h"

#include <ctype.h>
#include <string.h>

enum { MAX_SUFFIX = 128 };

typedef struct Expansion {
  Diagnostics *diagnostics;
  Variants variants;
} Expansion;

/* A copy of `map` with `entry` in it. Two mappings under one key are merged, one level deep. */
static const Node *with_entry(Arena *arena, const Node *map, Entry entry) {
  const Node *old = find_value(map, entry.key->text);
  if (old && old->kind == NODE_MAP && entry.value->kind == NODE_MAP) {
    Node *merged = NEW(arena, Node);
    *merged = *entry.value;
    merged->entries = NEW_ARRAY(arena, Entry, old->count + entry.value->count);
    merged->count = 0;
    for (int i = 0; i < old->count; i++)
      if (!find_entry(entry.value, old->entries[i].key->text))
        merged->entries[merged->count++] = old->entries[i];
    for (int i = 0; i < entry.value->count; i++)
      merged->entries[merged->count++] = entry.value->entries[i];
    entry.value = merged;
  }
  Node *copy = NEW(arena, Node);
  *copy = *map;
  copy->entries = NEW_ARRAY(arena, Entry, map->count + 1);
  copy->count = 0;
  for (int i = 0; i < map->count; i++)
    if (strcmp(map->entries[i].key->text, entry.key->text) != 0)
      copy->entries[copy->count++] = map->entries[i];
  copy->entries[copy->count++] = entry;
  return copy;
}

/* Spells a value with the letters and digits in it: [128, 64] as 128x64, {a: row, b: col} as
 * row_col. */
static void spell(Text *suffix, const Node *value) {
  for (const char *c = value->text; *c && suffix->length < MAX_SUFFIX; c++)
    text_printf(suffix, "%c", isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
  for (int i = 0; i < value->count && suffix->length < MAX_SUFFIX; i++) {
    const Node *item = value->entries[i].value;
    if (i)
      text_printf(suffix,
                  value->kind == NODE_LIST && isdigit((unsigned char)*item->text) ? "x" : "_");
    spell(suffix, item);
  }
}

static const char *extend(Arena *arena, const char *suffix, const Node *value) {
  Text text = text_new(arena);
  text_printf(&text, "%s_", suffix);
  spell(&text, value);
  return text.data;
}

static bool add(Expansion *expansion, Variant variant, Location at) {
  if (expansion->variants.count == MAX_VARIANTS)
    return report(expansion->diagnostics, at,
                  "these variants make more than the limit of %d kernels", MAX_VARIANTS);
  PUSH(expansion->diagnostics->arena, expansion->variants.items, expansion->variants.count) =
      variant;
  return true;
}

static bool combine(Expansion *expansion, Variant base, const Node *axes, int axis) {
  Arena *arena = expansion->diagnostics->arena;
  if (axis == axes->count)
    return add(expansion, base, axes->at);
  const Entry entry = axes->entries[axis];
  if (strcmp(entry.key->text, "variants") == 0 || strcmp(entry.key->text, "name") == 0)
    return report(expansion->diagnostics, entry.key->at,
                  "'%s' cannot be varied here; make 'variants' a list", entry.key->text);
  if (entry.value->kind != NODE_LIST || entry.value->count == 0)
    return report(expansion->diagnostics, entry.value->at,
                  "a key under 'variants' takes a list of values, such as [bf16, f16]");
  for (int i = 0; i < entry.value->count; i++) {
    const Node *value = entry.value->entries[i].value;
    const Variant next = {with_entry(arena, base.root, (Entry){entry.key, value}),
                          extend(arena, base.suffix, value)};
    if (!combine(expansion, next, axes, axis + 1))
      return false;
  }
  return true;
}

static bool expand(Expansion *expansion, Variant base, const Node *variants) {
  enum { MAX_KEYS = 20 }; /* More than a spec has, and few enough to bound the copying. */
  Arena *arena = expansion->diagnostics->arena;
  if (!variants)
    return add(expansion, base, base.root->at);
  if (variants->count == 0 || (variants->kind == NODE_MAP && variants->count > MAX_KEYS))
    return report(expansion->diagnostics, variants->at,
                  "'variants' takes a mapping of spec keys to lists, or a list of mappings");
  if (variants->kind == NODE_MAP)
    return combine(expansion, base, variants, 0);
  for (int i = 0; i < variants->count; i++) {
    const Node *item = variants->entries[i].value;
    if (item->kind != NODE_MAP || item->count > MAX_KEYS)
      return report(expansion->diagnostics, item->at,
                    "an item of 'variants' is a mapping of the spec keys that it changes");
    const Node *name = find_value(item, "name");
    Variant next = {base.root, name ? extend(arena, base.suffix, name) : base.suffix};
    for (int j = 0; j < item->count; j++) {
      const Entry entry = item->entries[j];
      if (strcmp(entry.key->text, "name") == 0 || strcmp(entry.key->text, "variants") == 0)
        continue;
      next.root = with_entry(arena, next.root, entry);
      if (!name)
        next.suffix = extend(arena, next.suffix, entry.value);
    }
    if (!expand(expansion, next, find_value(item, "variants")))
      return false;
  }
  return true;
}

Variants expand_variants(const Node *root, Diagnostics *diagnostics) {
  Expansion expansion = {.diagnostics = diagnostics};
  if (!expand(&expansion, (Variant){root, ""}, find_value(root, "variants")))
    expansion.variants.count = 0;
  return expansion.variants;
}
