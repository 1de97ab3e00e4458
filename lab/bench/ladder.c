#include "lab/bench/ladder.h"

#include <inttypes.h>
#include <stdlib.h>

static const char prefix[] = "ladder_";

static int by_name(const void *a, const void *b) {
  return strcmp(gemmgen_kernel_name(*(gemmgen_kernel *const *)a),
                gemmgen_kernel_name(*(gemmgen_kernel *const *)b));
}

Rungs find_rungs(Arena *arena) {
  Rungs rungs = {NEW_ARRAY(arena, gemmgen_kernel *, gemmgen_kernel_count()), 0};
  for (size_t i = 0; i < gemmgen_kernel_count(); i++)
    if (strncmp(gemmgen_kernel_name(gemmgen_kernel_at(i)), prefix, strlen(prefix)) == 0)
      rungs.items[rungs.count++] = gemmgen_kernel_at(i);
  qsort(rungs.items, (size_t)rungs.count, sizeof(gemmgen_kernel *), by_name);
  return rungs;
}

const char *ladder_text(Arena *arena, const Result *results, int count, const Datasheet *sheet) {
  Text out = text_new(arena);
  if (count)
    text_printf(&out, "\n%" PRId64 "x%" PRId64 "x%" PRId64 "\n%-20s %-5s %11s %8s %9s %11s %6s\n",
                results->test.m, results->test.n, results->test.k, "rung", "type", "us", "TFLOP/s",
                "of cuBLAS", "of its peak", "gain");
  for (const Result *rung = results; rung < results + count; rung++) {
    text_printf(&out, "%-20s %-5s ", rung->kernel + strlen(prefix),
                gemmgen_dtype_name(rung->test.a_dtype));
    if (rung->error) {
      text_printf(&out, "FAILED: %s\n", rung->error);
      continue;
    }
    const double peak = sheet ? peak_tflops(sheet, rung->test.a_dtype, rung->test.compute) : 0,
                 us = rung->timings[OURS].us;
    text_printf(&out, "%11.1f %8.2f %7.1f %% %11s %6s\n", us, tflops(rung),
                100 * rung->timings[OURS].ratio,
                peak > 0 ? arena_printf(arena, "%.1f %%", 100 * tflops(rung) / peak) : "unknown",
                rung > results && !rung[-1].error
                    ? arena_printf(arena, "%.2fx", rung[-1].timings[OURS].us / us)
                    : "");
  }
  return out.data;
}
