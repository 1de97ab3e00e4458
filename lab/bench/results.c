#include "lab/bench/results.h"

#include "gen/explain/report.h"
#include "lab/bench/shapes.h"
#include "lab/bench/workbench.h"
#include "lab/csv.h"

#include <inttypes.h>
#include <stdio.h>

double tflops(const Result *result) {
  return operations(&result->test) / result->timings[OURS].us / 1e6;
}
static double gigabytes_per_second(const Result *result) {
  return least_bytes(&result->test) / result->timings[OURS].us / 1e3;
}

void print_heading(const Datasheet *sheet) {
  printf("ratio = cuBLAS's time / ours; noise = cuBLAS against itself; host = a call's cost, "
         "ours/cublasGemmEx's\n");
  if (sheet)
    printf("peak = the larger share of the datasheet's %g (tensor) or %g (fp32) TFLOP/s and %g "
           "GB/s (memory)\n",
           sheet->tensor_tflops, sheet->fp32_tflops, sheet->memory_gb_per_s);
  printf("%-44s %9s %9s %6s %6s %8s %6s %-11s %-9s %s\n", "problem", "ours us", "cuBLAS us",
         "ratio", "noise", "TFLOP/s", "GB/s", "peak", "host us", "kernel");
}

static const char *peak_text(Arena *arena, const Result *result, const Datasheet *sheet) {
  if (!sheet)
    return "unknown";
  const bool fp32 = result->test.a_dtype == GEMMGEN_F32 && !result->test.compute;
  const double compute =
                   tflops(result) / peak_tflops(sheet, result->test.a_dtype, result->test.compute),
               memory = gigabytes_per_second(result) / sheet->memory_gb_per_s;
  return arena_printf(arena, "%2.0f%% %s", 100 * fmax(compute, memory),
                      memory > compute ? "memory"
                      : fp32           ? "fp32"
                                       : "tensor");
}

const char *problem_label(Arena *arena, const Case *test) {
  Text label = text_new(arena);
  text_printf(&label, "%" PRId64 "x%" PRId64 "x%" PRId64 " %s", test->m, test->n, test->k,
              gemmgen_dtype_name(test->a_dtype));
  if (gemmgen_widens_weights(test->a_dtype, test->b_dtype))
    text_printf(&label, "*%s", gemmgen_dtype_name(test->b_dtype));
  if (test->out_dtype != test->a_dtype)
    text_printf(&label, ">%s", gemmgen_dtype_name(test->out_dtype));
  text_printf(&label, " %s,%s", gemmgen_layout_name(test->a_layout),
              gemmgen_layout_name(test->b_layout));
  if (test->b_scales)
    text_printf(&label, " %s", gemmgen_scales_name(test->b_scales));
  if (test->compute)
    text_printf(&label, " %s", gemmgen_compute_lookup(test->compute)->name);
  if (test->batch > 1)
    text_printf(&label, test->grouping ? " in %" PRId64 " groups" : " batch %" PRId64, test->batch);
  if (test->beta != 0)
    text_printf(&label, " beta %g", test->beta);
  if (test->epilogue.step_count)
    text_printf(&label, " %s", steps_text(arena, &test->epilogue));
  return label.data;
}

void print_result(Arena *arena, const Result *result, const Datasheet *sheet) {
  const Timing *timings = result->timings;
  const char *label = problem_label(arena, &result->test);
  if (result->error) {
    printf("%-44s FAILED %s: %s\n", label, result->kernel, result->error);
    return;
  }
  printf("%-44s %9.2f %9.2f %6.3f %6.3f %8.1f %6.0f %-11s %4.1f/%-4.1f %s", label, timings[OURS].us,
         timings[RIVAL].us, timings[OURS].ratio, timings[RIVAL_AGAIN].ratio, tflops(result),
         gigabytes_per_second(result), peak_text(arena, result, sheet), result->host_us,
         result->cublas_host_us, result->kernel);
  if (result->geometry_text)
    printf(", %s", result->geometry_text);
  else if (result->split_k > 1)
    printf(", K in %" PRId64, result->split_k);
  if (timings[CONSTANT_WEIGHTS].us > 0)
    printf("; constant weights %.2f us, %.3f", timings[CONSTANT_WEIGHTS].us,
           timings[CONSTANT_WEIGHTS].ratio);
  if (timings[BATCH_INVARIANT].us > 0)
    printf("; invariant %.2f us, %.3f", timings[BATCH_INVARIANT].us,
           timings[BATCH_INVARIANT].ratio);
  if (timings[TUNED].us > 0)
    printf("; tuned %.2f us, %.3f", timings[TUNED].us, timings[TUNED].ratio);
  if (timings[READ_ONLY].us > 0)
    printf("; only reading %.2f us", timings[READ_ONLY].us);
  printf("\n");
}

static void print_summary(const Result *results, int count, const char *suite, Contender contender,
                          gemmgen_range m, const char *mode) {
  double log_sum = 0, lowest = INFINITY;
  int timed = 0, failed = 0;
  for (int i = 0; i < count; i++) {
    const Timing timing = results[i].timings[contender];
    if (strcmp(results[i].suite, suite) != 0 || results[i].test.m < m.min ||
        results[i].test.m > m.max)
      continue;
    failed += results[i].error != NULL;
    if (results[i].error || timing.us <= 0)
      continue;
    log_sum += log(timing.ratio);
    lowest = fmin(lowest, timing.ratio);
    timed++;
  }
  if (timed)
    printf("%s%s: geometric mean %.3f of cuBLAS over %d rows, lowest %.3f%s\n",
           *suite ? suite : "all", mode, exp(log_sum / timed), timed, lowest,
           failed ? "; FAILED rows are left out" : "");
}

void print_summaries(const Result *results, int count, bool by_bands) {
  static const struct {
    gemmgen_range m;
    const char *name;
  } bands[] = {{{1, 64}, ", M up to 64"},
               {{65, 256}, ", M of 65 to 256"},
               {{257, 2048}, ", M of 257 to 2048"},
               {{2049, INT64_MAX}, ", M over 2048"}};
  for (int i = 0; i < count; i++) {
    int first = 0;
    while (strcmp(results[first].suite, results[i].suite) != 0)
      first++;
    if (first < i)
      continue;
    print_summary(results, count, results[i].suite, OURS, ANY_SIZE, "");
    for (int band = 0; by_bands && band < COUNT_OF(bands); band++)
      print_summary(results, count, results[i].suite, OURS, bands[band].m, bands[band].name);
    print_summary(results, count, results[i].suite, CONSTANT_WEIGHTS, ANY_SIZE,
                  " with constant weights");
    print_summary(results, count, results[i].suite, BATCH_INVARIANT, ANY_SIZE,
                  " in batch-invariant mode");
    print_summary(results, count, results[i].suite, TUNED, ANY_SIZE, " with the store");
  }
}

static void write_number(Text *out, double value) {
  text_printf(out, value > 0 ? "%.5g," : ",", value);
}

const char *geometry_cell(Arena *arena, const gemmgen_geometry *geometry) {
  return !geometry->tile_rows
             ? ""
             : arena_printf(arena, "%dx%dx%dx%dx%dx%dx%dx%dx%d", geometry->tile_rows,
                            geometry->cluster_m, geometry->cluster_n, geometry->tail_tiles,
                            geometry->stages, geometry->group, geometry->clusters,
                            geometry->unswapped, geometry->placed);
}

const char *results_csv(Arena *arena, const Result *results, int count, const char *gpu_name) {
  const Datasheet *sheet = datasheet_of_device(gpu_name);
  Text out = text_new(arena);
  text_printf(&out, "suite,dtype,out,a_layout,b_layout,m,n,k,batch,beta,epilogue,scales,kernel,"
                    "ours_us,cublas_us,ratio,noise,"
                    "constant_us,constant_ratio,invariant_us,invariant_ratio,read_only_us,tflops,"
                    "gb_per_s,host_us,cublas_host_us,split_k,peak_tflops,peak_gb_per_s,rival,gpu,"
                    "compute,error,geometry,tuned_us,tuned_ratio,weights\n");
  for (const Result *result = results; result < results + count; result++) {
    const Case *test = &result->test;
    const Timing *t = result->timings;
    csv_write(&out, result->suite, ',');
    text_printf(&out, "%s,%s,%s,%s,%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%g,%s,%s,%s,",
                gemmgen_dtype_name(test->a_dtype), gemmgen_dtype_name(test->out_dtype),
                gemmgen_layout_name(test->a_layout), gemmgen_layout_name(test->b_layout), test->m,
                test->n, test->k, test->batch, test->beta, steps_text(arena, &test->epilogue),
                gemmgen_scales_name(test->b_scales), result->kernel);
    const double numbers[] = {t[OURS].us,
                              t[RIVAL].us,
                              t[OURS].ratio,
                              t[RIVAL_AGAIN].ratio,
                              t[CONSTANT_WEIGHTS].us,
                              t[CONSTANT_WEIGHTS].ratio,
                              t[BATCH_INVARIANT].us,
                              t[BATCH_INVARIANT].ratio,
                              t[READ_ONLY].us,
                              tflops(result),
                              gigabytes_per_second(result),
                              result->host_us,
                              result->cublas_host_us,
                              (double)result->split_k,
                              sheet ? peak_tflops(sheet, test->a_dtype, test->compute) : 0,
                              sheet ? sheet->memory_gb_per_s : 0};
    for (int i = 0; i < COUNT_OF(numbers); i++)
      write_number(&out, result->error ? 0 : numbers[i]);
    csv_write(&out, result->rival ? result->rival : "", ',');
    csv_write(&out, gpu_name, ',');
    csv_write(&out, gemmgen_compute_lookup(test->compute)->name, ',');
    csv_write(&out, result->error ? result->error : "", ',');
    csv_write(&out, geometry_cell(arena, &result->geometry), ',');
    const bool tuned = !result->error && t[TUNED].us > 0;
    text_printf(&out, tuned ? "%.5g,%.5g," : ",,", t[TUNED].us, t[TUNED].ratio);
    csv_write(&out,
              gemmgen_widens_weights(test->a_dtype, test->b_dtype)
                  ? gemmgen_dtype_name(test->b_dtype)
                  : "",
              '\n');
  }
  return out.data;
}
