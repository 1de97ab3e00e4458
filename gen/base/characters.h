/* Characters that come with text pasted from a web page or a word processor, and that pass for a
 * plain one or for nothing at all. */
#ifndef GEMMGEN_GEN_BASE_CHARACTERS_H
#define GEMMGEN_GEN_BASE_CHARACTERS_H

#include <stdbool.h>

typedef struct Lookalike {
  const char *utf8, *name;
  bool blank;
} Lookalike;

/* The one with which the text starts, or NULL. */
const Lookalike *lookalike_at(const char *text);

#endif
