/* Shared-memory layouts and who touches what, as data that can be enumerated. */
#ifndef GEMMGEN_GEN_PLAN_LAYOUT_H
#define GEMMGEN_GEN_PLAN_LAYOUT_H

#include "gen/template/value.h"

#include <stdbool.h>

/* The numbers of SharedLayout in gemmgen/layout.cuh. */
typedef struct SharedTile {
  int rows, row_bytes, pitch, mask, shift;
} SharedTile;

/* An XOR swizzle spans its named width, or the whole row where that is shorter. */
SharedTile shared_tile(int rows, int row_bytes, int swizzle);
bool swizzle_fits(int row_bytes, int swizzle);
int tile_offset(SharedTile tile, int row, int byte);
int tile_bytes(SharedTile tile); /* Rounded up, so that the next tile starts in bank 0. */
void set_tile(Collection *values, const char *name, SharedTile tile);

/* One digit of a mixed-radix index: each of its `count` values moves by these steps. */
typedef struct Digit {
  int count, row_step, column_step;
} Digit;

enum { MAX_DIGITS = 10 };

/* The first digit runs fastest. A count of 0 ends the list. */
typedef struct Pattern {
  Digit digits[MAX_DIGITS];
} Pattern;

typedef struct Place {
  int row, column;
} Place;

int pattern_size(const Pattern *pattern);
Place pattern_at(const Pattern *pattern, int index);

/* A kind of access to shared memory. Each 32 indices of the pattern are the lanes of one
 * instruction, and its columns are bytes. */
typedef struct Access {
  const char *what;
  SharedTile tile;
  int bytes;
  Pattern pattern;
} Access;

/* The share of the 32-byte sectors fetched that a load of so many adjacent bytes uses. */
double sector_use(int adjacent_bytes);

/* The numbers of PanelCopy in gemmgen/panel_copy.cuh. A line is a row of the operand as stored. */
typedef struct PanelCopy {
  int lines, runs; /* Of one half of a gated tile, or else of the whole tile. */
  int halves, element_bytes;
  int width;  /* Elements in a run. */
  int across; /* Threads side by side on a line. */
  int rounds; /* Runs that a thread moves for a stage. */
  bool k_major, transposes;
  /* A thread takes several runs from each of few lines, as each line needs an address. */
  bool keeps_to_lines;
} PanelCopy;

/* Works out `lines`, `runs`, `across` and `rounds` from the rest. */
PanelCopy share_out_copy(PanelCopy copy, int extent, int block_k, int threads);
Access copy_access(const char *what, PanelCopy copy, SharedTile tile);
void set_copy(Collection *values, const char *name, PanelCopy copy);

/* Over how many steps of the math a K tile's asynchronous copies are spread. With more, ptxas pulls
 * the loads of later steps forward and runs out of registers. */
enum { COPY_PARTS = 2 };

/* Lists the places (i, j) of an outer product, row by row or else column by column, turning at each
 * end. Each product then shares an operand with the one before, and reads one register fewer. */
void set_serpentine(Collection *values, const char *name, int rows, int columns, bool by_columns);

#endif
