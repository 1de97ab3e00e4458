#include "gen/plan/prove.h"

/* Each of these returns what is wrong, or NULL. */

static const char *check_owners(const Plan *plan, Arena *arena) {
  const int rows = plan->descriptor.block_m, columns = plan->descriptor.block_n;
  unsigned char *owners = arena_alloc(arena, (size_t)rows * (size_t)columns);
  for (int i = pattern_size(&plan->owners) - 1; i >= 0; i--) {
    const Place place = pattern_at(&plan->owners, i);
    if (place.row >= rows || place.column >= columns)
      return arena_printf(arena, "a thread owns (%d, %d), outside the tile", place.row,
                          place.column);
    if (owners[place.row * columns + place.column]++)
      return arena_printf(arena, "output (%d, %d) has two owners", place.row, place.column);
  }
  for (int i = 0; i < rows * columns; i++)
    if (!owners[i])
      return arena_printf(arena, "output (%d, %d) has no owner", i / columns, i % columns);
  return NULL;
}

static const char *check_bijection(SharedTile tile, Arena *arena) {
  const int words = tile.rows * tile.pitch / 4;
  unsigned char *used = arena_alloc(arena, (size_t)words);
  for (int row = 0; row < tile.rows; row++)
    for (int byte = 0; byte < tile.row_bytes; byte += 4) {
      const int word = tile_offset(tile, row, byte) / 4;
      if (word >= words || used[word]++)
        return arena_printf(arena, "the swizzle is no bijection at row %d, byte %d", row, byte);
    }
  return NULL;
}

static const char *check_vectors(const Access *access, Arena *arena) {
  for (int i = pattern_size(&access->pattern) - 1; i >= 0; i--) {
    const Place place = pattern_at(&access->pattern, i);
    const int first = tile_offset(access->tile, place.row, place.column), last = access->bytes - 1;
    if (place.row >= access->tile.rows || place.column + last >= access->tile.row_bytes ||
        first % access->bytes ||
        tile_offset(access->tile, place.row, place.column + last) != first + last)
      return arena_printf(
          arena, "the %d-byte vector at row %d, byte %d of the %s is not whole and aligned",
          access->bytes, place.row, place.column, access->what);
  }
  return NULL;
}

bool prove_plan(const Plan *plan, Diagnostics *diagnostics) {
  Arena scratch = {0};
  const char *flaw = check_owners(plan, &scratch);
  for (int i = 0; i < plan->access_count && !flaw; i++) {
    flaw = check_bijection(plan->accesses[i].tile, &scratch);
    if (!flaw)
      flaw = check_vectors(&plan->accesses[i], &scratch);
  }
  if (flaw)
    report(diagnostics, plan->spec.places->whole, "these tiles cannot be laid out: %s", flaw);
  arena_free(&scratch);
  return !flaw;
}
