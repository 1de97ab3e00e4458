/* Embedded sources pasted into one text, each file once, in place of its first #include. */
#ifndef GEMMGEN_GEN_EMIT_AMALGAM_H
#define GEMMGEN_GEN_EMIT_AMALGAM_H

#include "gen/base/arena.h"

typedef struct Amalgam {
  Text text;
  Text system_includes; /* Taken out, since the text may go into a namespace. */
  const char **pasted;
  int pasted_count;
} Amalgam;

/* Appends C or CUDA source. C linkage is dropped, and with it the clash between two such texts. */
void paste_source(Amalgam *amalgam, const char *source);

/* Appends an embedded file, by its name without folders, unless it is there already. */
void paste_file(Amalgam *amalgam, const char *name);

const char *embedded_text(const char *name);

/* Returns the text so far, and starts afresh without forgetting what was pasted. */
const char *take_text(Amalgam *amalgam);

#endif
