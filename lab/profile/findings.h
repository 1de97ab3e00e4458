/* Measurements set against the analysis of the same kernels and problems. */
#ifndef GEMMGEN_LAB_PROFILE_FINDINGS_H
#define GEMMGEN_LAB_PROFILE_FINDINGS_H

#include "gen/explain/analysis.h"
#include "lab/bench/results.h"
#include "lab/profile/counters.h"

typedef struct Finding {
  Result result; /* With no error. */
  Analysis analysis;
  const Counters *counters; /* NULL if there is only the time. */
} Finding;

bool make_finding(const Result *result, const Plan *plan, const Datasheet *sheet, Finding *finding);

/* Gives each finding the next launch of its kernel. */
void match_launches(Finding *findings, int count, Launches launches);

/* Puts first those that lose the most time against their floor. */
void sort_findings(Finding *findings, int count);

const char *findings_text(Arena *arena, const Finding *findings, int count);
const char *findings_csv(Arena *arena, const Finding *findings, int count);

#endif
