#include "lab/fit/timings.h"

#include "gemmgen/geometry_rules.h"
#include "gen/base/files.h"
#include "gen/base/words.h"
#include "gen/explain/gpus.h"
#include "gen/generate.h"
#include "gen/search.h"
#include "lab/csv.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_FILE_BYTES = 64 << 20 };

typedef struct Term {
  const char *name;
  double *value;
} Term;

#define TERM_ROW(name, value) {#name, &gemmgen_terms.name},
static const Term all_terms[] = {GEMMGEN_COST_TERMS(TERM_ROW)};

typedef struct Timing {
  const char *problem, *contest;
  int kernel;
  gemmgen_gpu gpu;
  gemmgen_workload work;
  gemmgen_split split;
  float us;
} Timing;

static Arena arena;
static Plans kernels;
static Timing *timings;
static int timing_count;

const char *term_name(int index) {
  return index < COUNT_OF(all_terms) ? all_terms[index].name : NULL;
}

double term_value(int index) { return *all_terms[index].value; }
double measured_us(int timing) { return timings[timing].us; }
const char *problem_of(int timing) { return timings[timing].problem; }
const char *contest_of(int timing) { return timings[timing].contest; }

typedef struct Reader {
  const CsvRow *header, *row;
  Diagnostics *diagnostics;
} Reader;

static const char *cell(const Reader *reader, const char *column) {
  return csv_cell(reader->row, csv_column(reader->header, column));
}

static bool expect(const Reader *reader, const char *column, bool holds, const char *what) {
  return holds || report(reader->diagnostics, reader->row->at, "column '%s' takes %s, not '%s'",
                         column, what, printable(&arena, cell(reader, column)));
}

static bool read_size(const Reader *reader, const char *column, int64_t *size) {
  return expect(reader, column,
                parse_count(cell(reader, column), size) && *size > 0 && *size <= INT32_MAX,
                "a whole number above 0");
}

static bool read_dtype(const Reader *reader, const char *column, int *dtype) {
  return expect(reader, column, parse_dtype(cell(reader, column), dtype) && *dtype != GEMMGEN_ANY,
                "a type");
}

static bool parse_steps(const char *text, gemmgen_epilogue *steps) {
  char *rest = arena_printf(&arena, "%s", same_word(text, "none") ? "" : text);
  for (const char *name = NULL; (name = strtok_r(rest, "+", &rest));) {
    const int op = parse_op(name);
    if (!op || steps->step_count == GEMMGEN_MAX_STEPS)
      return false;
    steps->steps[steps->step_count++].op = op;
    steps->gated |= gemmgen_op_lookup(op)->gate;
  }
  return true;
}

static int find_kernel(const char *name) {
  for (int i = 0; i < kernels.count; i++)
    if (strcmp(kernels.items[i].spec.name, name) == 0)
      return i;
  return -1;
}

/* How the runtime, given scratch, adds up that many slices; 0 slices if the kernel cannot. */
static gemmgen_split split_into(const gemmgen_descriptor *kernel, const Timing *timing,
                                int32_t slices) {
  const int in_cluster = timing->gpu.arch == 90 ? GEMMGEN_REDUCE_IN_CLUSTER : 0;
  return gemmgen_given_split(kernel, &timing->gpu, &timing->work,
                             in_cluster | GEMMGEN_REDUCE_BY_LAUNCH, slices);
}

/* As `gemmlab` writes it. */
static bool read_geometry(const Reader *reader, const gemmgen_descriptor *kernel, int32_t slices,
                          Timing *timing) {
  int64_t numbers[9];
  if (parse_counts(cell(reader, "geometry"), numbers, COUNT_OF(numbers)) != COUNT_OF(numbers))
    return false;
  for (int i = 0; i < COUNT_OF(numbers); i++)
    if (numbers[i] > INT32_MAX)
      return false;
  const gemmgen_geometry geometry = {
      (int32_t)numbers[0], (int32_t)numbers[1], (int32_t)numbers[2], slices,
      (int32_t)numbers[3], (int32_t)numbers[4], (int32_t)numbers[5], (int32_t)numbers[6],
      (int32_t)numbers[7], (int32_t)numbers[8]};
  timing->split.geometry = geometry;
  return !gemmgen_geometry_flaw(kernel, &timing->work, &geometry);
}

static bool read_timing(const Reader *reader, Timing *timing) {
  const Datasheet *sheet = datasheet_of_device(cell(reader, "gpu"));
  gemmgen_epilogue steps = {0};
  Product product = {.steps = &steps};
  int64_t slices = 0;
  float beta = 0;
  timing->kernel = find_kernel(cell(reader, "kernel"));
  if (!expect(reader, "kernel", timing->kernel >= 0, "a kernel of the specs") ||
      !expect(reader, "gpu", sheet, "a GPU that `gemmgen explain` knows") ||
      !expect(reader, "ours_us",
              parse_float(cell(reader, "ours_us"), &timing->us) && timing->us > 0 &&
                  isfinite(timing->us),
              "a time") ||
      !expect(reader, "beta", parse_float(cell(reader, "beta"), &beta), "a number") ||
      !expect(reader, "epilogue", parse_steps(cell(reader, "epilogue"), &steps), "steps") ||
      !read_size(reader, "m", &product.m) || !read_size(reader, "n", &product.n) ||
      !read_size(reader, "k", &product.k) || !read_size(reader, "batch", &product.batch) ||
      !read_size(reader, "split_k", &slices) || !read_dtype(reader, "dtype", &product.dtype) ||
      !read_dtype(reader, "out", &product.out_dtype))
    return false;
  const Plan *plan = &kernels.items[timing->kernel];
  product.reads_c = beta != 0;
  timing->problem =
      arena_printf(&arena, "%" PRId64 "x%" PRId64 "x%" PRId64, product.m, product.n, product.k);
  timing->contest =
      arena_printf(&arena, "%s %s %d %d %d %d %d %d %s %" PRId64 " %d", timing->problem,
                   sheet->name, product.dtype, widens_weights(&plan->spec) ? plan->spec.b_dtype : 0,
                   product.out_dtype, plan->spec.a_layout, plan->spec.b_layout, plan->spec.compute,
                   cell(reader, "epilogue"), product.batch, product.reads_c);
  timing->gpu = gpu_of(sheet);
  timing->work = packed_workload(&plan->spec, product);
  if (gemmgen_is_swapped(&plan->descriptor))
    return expect(reader, "geometry",
                  read_geometry(reader, &plan->descriptor, (int32_t)slices, timing),
                  "a geometry that its kernel takes");
  timing->split = split_into(&plan->descriptor, timing, (int32_t)slices);
  return expect(reader, "split_k", timing->split.slices > 0,
                "a number of slices that its kernel takes");
}

static void read_csv(const char *path, Diagnostics *diagnostics) {
  static const char *const headings[] = {"dtype",   "out",  "m",        "n",      "k",
                                         "batch",   "beta", "epilogue", "kernel", "ours_us",
                                         "split_k", "gpu",  NULL};
  const Source *source = read_file(path, MAX_FILE_BYTES, diagnostics);
  Table table;
  if (!source || !read_table(source, "file of timings", headings, &table, diagnostics))
    return;
  for (int i = 0; i < table.below.count && !diagnostics->errors; i++) {
    const Reader reader = {table.header, &table.below.rows[i], diagnostics};
    if (!check_quotes(reader.row, diagnostics) ||
        !check_width(table.header, reader.row, diagnostics) ||
        repeats_header(table.header, reader.row))
      continue;
    if (*cell(&reader, "error"))
      warn(reader.row->at, "this row failed its check, so it has no time");
    else
      read_timing(&reader, &PUSH(&arena, timings, timing_count));
  }
}

int read_timings(char *const *csv_paths, int csv_count, char *const *spec_paths, int spec_count) {
  Diagnostics diagnostics = {.arena = &arena};
  kernels = plan_files(spec_paths, spec_count, DEFAULT_ARCHS, &diagnostics);
  timings = NULL;
  timing_count = 0;
  for (int i = 0; i < csv_count && !diagnostics.errors; i++)
    read_csv(csv_paths[i], &diagnostics);
  if (!timing_count && !diagnostics.errors)
    report(&diagnostics, (Location){0}, "there is no timing in these files");
  return print_diagnostics(&diagnostics) ? 0 : timing_count;
}

void predict_with(const double *terms, double *us) {
  for (int i = 0; i < COUNT_OF(all_terms); i++)
    *all_terms[i].value = terms[i];
  /* The generator works some of the terms into a descriptor. */
  for (Plan *plan = kernels.items; plan < kernels.items + kernels.count; plan++) {
    Plan again;
    make_plan(&plan->spec, plan->archs, NULL, &again);
    plan->descriptor.costs = again.descriptor.costs;
  }
  for (int i = 0; i < timing_count; i++) {
    const Timing *timing = &timings[i];
    us[i] = gemmgen_predict(&kernels.items[timing->kernel].descriptor, &timing->gpu, &timing->work,
                            timing->split)
                .predicted_us;
  }
}
