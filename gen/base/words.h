/* Numbers, sizes and types as people type them, in specs, lists of shapes and on the command line.
 */
#ifndef GEMMGEN_GEN_BASE_WORDS_H
#define GEMMGEN_GEN_BASE_WORDS_H

#include "gemmgen/descriptor.h"
#include "gen/base/arena.h"

/* Ignores case, and takes '-' and ' ' for '_'. */
bool same_word(const char *a, const char *b);

bool is_identifier(const char *text);

/* The index in `words`, which ends with NULL, or -1. */
int find_word(const char *word, const char *const *words);

/* Decimal, from 0 to 2^56. "4_096" and "4096.0" count. */
bool parse_count(const char *text, int64_t *value);

/* "128x256x64", also with 'X', '*', a multiplication sign or commas. Gives how many, or 0: also
 * where a comma is a thousands separator, as in "1,4,096" and "8x14,336". */
int parse_counts(const char *text, int64_t *values, int most);

/* Takes infinities in YAML's spelling too, but no NaN and nothing that overflows. */
bool parse_float(const char *text, float *value);

bool parse_dtype(const char *text, int *dtype); /* "any" gives GEMMGEN_ANY. */
bool parse_truth(const char *text, bool *truth);
bool parse_layout(const char *text, int *layout); /* Likewise. */
bool parse_scales(const char *text, int *kind);
bool parse_grouping(const char *text, int *grouping);
bool parse_compute(const char *text, int *compute);
int parse_op(const char *text); /* 0 if it is no step's name. */

const char *const *dtype_names(Arena *arena); /* Then "any", and NULL. */

/* What to write instead, if a word that was given as a type names a way to compute; else NULL. */
const char *compute_taken_for_dtype(Arena *arena, const char *text);

#endif
