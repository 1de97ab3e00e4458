/* The bytes that a plan moves at each level of memory, and how long they keep L2 and DRAM busy. */
#ifndef GEMMGEN_GEN_EXPLAIN_TRAFFIC_H
#define GEMMGEN_GEN_EXPLAIN_TRAFFIC_H

#include "gen/explain/analysis.h"

/* Needs the analysis's split, waves and K tiles. `requests_us` is what the cost model charges L2
 * for all loads of A and B. */
void find_traffic(Analysis *analysis, const gemmgen_workload *work, double requests_us);

/* What the product's launch writes: D, or its slices' FP32 sums. */
double written_bytes(const Analysis *analysis);

#endif
