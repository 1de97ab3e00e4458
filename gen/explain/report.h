/* An analysis, written out. */
#ifndef GEMMGEN_GEN_EXPLAIN_REPORT_H
#define GEMMGEN_GEN_EXPLAIN_REPORT_H

#include "gen/explain/advice.h"

void write_report(Text *out, const Analysis *analysis, const Advice *advice);

/* One object, in base units: bytes, operations and microseconds. */
void write_json(Text *out, const Analysis *analysis, const Advice *advice);

/* Who holds each sum, and the bank at which each lane of each shared access starts. */
void draw_plan(Text *out, const Plan *plan);

/* Why the verdict is what it is, as one sentence. */
const char *evidence_text(Arena *arena, const Analysis *analysis);

const char *geometry_text(Arena *arena, const gemmgen_descriptor *kernel,
                          const gemmgen_geometry *geometry);

#endif
