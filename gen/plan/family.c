#include "gen/plan/family.h"

#include <math.h>
#include <string.h>

void offer(Options *options, int first, int second, int third) {
  const Setting value = {{first, second, third}};
  for (int i = 0; i < options->count; i++)
    if (memcmp(&options->items[i], &value, sizeof value) == 0)
      return;
  if (options->count < COUNT_OF(options->items))
    options->items[options->count++] = value;
}

void offer_each(Options *options, const int *numbers) {
  for (; *numbers; numbers++)
    offer(options, *numbers, 0, 0);
}

int64_t typical_size(gemmgen_range range) {
  if (range.max == INT64_MAX)
    return gemmgen_max(range.min, 4096);
  if (range.min == range.max || range.max <= 64)
    return range.max;
  const int64_t middle =
      gemmgen_round_up((int64_t)sqrt((double)gemmgen_max(range.min, 1) * (double)range.max), 64);
  return gemmgen_max(range.min, gemmgen_min(range.max, middle));
}

bool rule_divides(Plan *plan, Key key, char dimension, int part, int whole) {
  return rule(plan, whole % part == 0, key,
              "the %s tile's %c of %d does not divide the %s tile's %d, so %d would be left out",
              keys[key].name, dimension, part, keys[key - 1].name, whole, whole % part);
}

bool rule_multiple(Plan *plan, Key key, char dimension, int size, int unit, const char *reason) {
  return rule(plan, size % unit == 0, key, "the %s tile's %c of %d is no multiple of %d, %s",
              keys[key].name, dimension, size, unit, reason);
}
