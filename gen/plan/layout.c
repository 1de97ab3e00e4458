#include "gen/plan/layout.h"

#include "gemmgen/descriptor.h"
#include "gen/spec/settings.h"

bool swizzle_fits(int row_bytes, int swizzle) {
  return swizzle < SWIZZLE_XOR32 || row_bytes % swizzle_bytes(swizzle) == 0 ||
         (row_bytes & (row_bytes - 1)) == 0;
}

SharedTile shared_tile(int rows, int row_bytes, int swizzle) {
  const int span = (int)gemmgen_min(swizzle_bytes(swizzle), gemmgen_max(row_bytes, 16));
  /* Rows that share a 128-byte line are in different banks already, and share a key. */
  const int shift = row_bytes == 32 ? 2 : row_bytes == 64 ? 1 : 0;
  return (SharedTile){rows, row_bytes, row_bytes + (swizzle == SWIZZLE_PAD ? 16 : 0), span / 16 - 1,
                      shift};
}

int tile_offset(SharedTile tile, int row, int byte) {
  return row * tile.pitch + (byte ^ ((row >> tile.shift & tile.mask) << 4));
}

int tile_bytes(SharedTile tile) {
  return (int)gemmgen_round_up((int64_t)tile.rows * tile.pitch, 128);
}

void set_tile(Collection *values, const char *name, SharedTile tile) {
  Collection *record = set_record(values, name);
  set_number(record, "pitch", tile.pitch);
  set_number(record, "mask", tile.mask);
  set_number(record, "shift", tile.shift);
}

int pattern_size(const Pattern *pattern) {
  int size = 1;
  for (int i = 0; i < MAX_DIGITS && pattern->digits[i].count; i++)
    size *= pattern->digits[i].count;
  return size;
}

Place pattern_at(const Pattern *pattern, int index) {
  Place place = {0, 0};
  for (int i = 0; i < MAX_DIGITS && pattern->digits[i].count; i++) {
    const Digit digit = pattern->digits[i];
    place.row += index % digit.count * digit.row_step;
    place.column += index % digit.count * digit.column_step;
    index /= digit.count;
  }
  return place;
}

double sector_use(int adjacent_bytes) {
  return (double)adjacent_bytes / (double)gemmgen_round_up(adjacent_bytes, 32);
}

PanelCopy share_out_copy(PanelCopy copy, int extent, int block_k, int threads) {
  const int half = extent / copy.halves;
  copy.lines = copy.k_major ? half : block_k;
  copy.runs = (int)gemmgen_max(1, (copy.k_major ? block_k : half) / copy.width);
  /* A transposing warp takes one 32-byte sector of each line: with more, its stores would meet in
   * the banks. */
  copy.across =
      (int)gemmgen_min(copy.runs, copy.transposes       ? 8 / copy.width
                                  : copy.keeps_to_lines ? gemmgen_max(32, threads / copy.lines)
                                                        : threads);
  while (copy.runs % copy.across)
    copy.across--;
  copy.rounds = copy.halves * copy.runs / copy.across *
                (int)gemmgen_ceil_div(copy.lines, threads / copy.across);
  return copy;
}

Access copy_access(const char *what, PanelCopy copy, SharedTile tile) {
  const int bytes = copy.element_bytes, run_bytes = copy.width * bytes,
            passes = copy.runs / copy.across;
  if (copy.transposes)
    return (Access){what,
                    tile,
                    bytes,
                    {{{copy.across, copy.width, 0},
                      {copy.lines, 0, bytes},
                      {passes, copy.across * copy.width, 0},
                      {copy.width, 1, 0}}}};
  return (Access){
      what,
      tile,
      run_bytes,
      {{{copy.across, 0, run_bytes}, {copy.lines, 1, 0}, {passes, 0, copy.across * run_bytes}}}};
}

void set_copy(Collection *values, const char *name, PanelCopy copy) {
  Collection *record = set_record(values, name);
  set_text(record, "major", copy.k_major ? "K_MAJOR" : "MN_MAJOR");
  set_text(record, "placing", copy.transposes ? "TRANSPOSED" : "AS_STORED");
  set_number(record, "width", copy.width);
  set_number(record, "across", copy.across);
}

void set_serpentine(Collection *values, const char *name, int rows, int columns, bool by_columns) {
  Collection *places = set_list(values, name);
  const int length = by_columns ? rows : columns;
  for (int index = 0; places && index < rows * columns; index++) {
    const int line = index / length,
              along = line % 2 ? length - 1 - index % length : index % length;
    Collection *place = set_record(places, NULL);
    set_number(place, "i", by_columns ? along : line);
    set_number(place, "j", by_columns ? line : along);
  }
}
