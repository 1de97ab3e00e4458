#include "lab/check/groups.h"

static int64_t draw_below(uint64_t *state, int64_t end) {
  *state = scramble(*state);
  return (int64_t)(*state >> 11) % gemmgen_max(1, end);
}

static int32_t draw_wildly(uint64_t *state, int64_t limit) {
  const int64_t kind = draw_below(state, 12);
  return (int32_t)(kind == 0 ? INT32_MIN
                             : draw_below(state, limit + limit / 2 + 2) - limit / 4 - 1);
}

static int64_t draw_group(const Case *test, int64_t group, int64_t mean, uint64_t *state) {
  static const int around_128[] = {0, 1, 127, 128, 129, 0};
  switch (test->sizes) {
  case SIZES_DRAWN:
    /* Among very many groups, most are empty. */
    return draw_below(state, 4 + test->batch / 16) > 2 ? 0 : 1 + draw_below(state, 2 * mean);
  case SIZES_ALL_IN_ONE:
    return group == test->batch / 2 ? mean * test->batch : 0;
  case SIZES_AROUND_128:
    return around_128[group % COUNT_OF(around_128)];
  default:
    return mean;
  }
}

Groups draw_groups(Arena *arena, const Case *test, uint64_t seed) {
  const bool masked = test->grouping == GEMMGEN_GROUPED_MASKED;
  const int64_t mean = test->grouping == GEMMGEN_GROUPED_K ? test->k : test->m,
                limit = masked ? mean : mean * test->batch;
  const Groups groups = {NEW_ARRAY(arena, int32_t, test->batch),
                         test->gathers ? NEW_ARRAY(arena, int32_t, limit) : NULL,
                         NEW_ARRAY(arena, Span, test->batch + 1)};
  const bool by_routing = test->sizes == SIZES_NEAR_MEAN && !masked,
             wild = test->sizes == SIZES_OUT_OF_RANGE;
  for (int64_t i = 0; by_routing && i < limit; i++)
    groups.ends[draw_below(&seed, test->batch)]++;
  int64_t start = 0;
  for (int64_t i = 0; i < test->batch; i++) {
    const int64_t size = by_routing ? groups.ends[i] : draw_group(test, i, mean, &seed);
    groups.ends[i] = !wild                  ? (int32_t)gemmgen_min(limit, start + size)
                     : i == test->batch - 1 ? INT32_MAX
                                            : draw_wildly(&seed, limit);
    groups.spans[i] = (Span){start, gemmgen_max(start, gemmgen_min(limit, groups.ends[i]))};
    start = masked ? 0 : groups.spans[i].end;
  }
  groups.spans[test->batch] = (Span){masked ? limit : start, limit};
  for (int64_t i = 0; groups.gather && i < limit; i++)
    groups.gather[i] =
        wild ? draw_wildly(&seed, rows_of_a(test)) : (int32_t)draw_below(&seed, rows_of_a(test));
  return groups;
}
