#include "gen/plan/banks.h"

#include "gemmgen/descriptor.h"

int lane_offset(const Access *access, int lane) {
  const Place place = pattern_at(&access->pattern, lane);
  return tile_offset(access->tile, place.row, place.column);
}

int lanes_served_together(const Access *access) {
  return (int)gemmgen_min(32, 128 / access->bytes);
}

/* Lanes that touch one word share it; different words in one bank take turns. */
static int passes_for(const Access *access, int first, int end) {
  int offsets[32], ways[32] = {0}, distinct = 0, worst = 1;
  for (int lane = first; lane < end; lane++) {
    const int offset = lane_offset(access, lane);
    int seen = 0;
    while (seen < distinct && offsets[seen] != offset)
      seen++;
    if (seen < distinct)
      continue;
    offsets[distinct++] = offset;
    ways[offset / 4 % 32]++;
    worst = (int)gemmgen_max(worst, ways[offset / 4 % 32]);
  }
  return worst;
}

int bank_conflict_ways(const Access *access) {
  const int lanes = lanes_served_together(access), size = pattern_size(&access->pattern);
  int worst = 1;
  for (int first = 0; first < size; first += lanes)
    worst =
        (int)gemmgen_max(worst, passes_for(access, first, (int)gemmgen_min(first + lanes, size)));
  return worst;
}

const char *conflicts_text(Arena *arena, const Access *accesses, int count) {
  Text text = text_new(arena);
  for (int i = 0; i < count; i++) {
    const int ways = bank_conflict_ways(&accesses[i]);
    if (ways > 1)
      text_printf(&text, "%s%d-way in %s", text.length ? ", " : "", ways, accesses[i].what);
  }
  return text.length ? text.data : "none";
}

static bool pairs_share(const Access *access, int distance) {
  for (int lane = 0; lane < 32; lane++)
    if (lane_offset(access, lane) != lane_offset(access, lane ^ distance))
      return false;
  return true;
}

int bank_passes(const Access *access) {
  int lanes = lanes_served_together(access), passes = 0;
  /* Twice as many go together if each lane shares its vector with the next, or the next but one. */
  if (lanes < 32 && (pairs_share(access, 1) || pairs_share(access, 2)))
    lanes *= 2;
  for (int first = 0; first < 32; first += lanes)
    passes += passes_for(access, first, first + lanes);
  return passes;
}
