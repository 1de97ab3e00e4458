#include "lab/bench/shapes.h"

#include "gen/embedded.h"
#include "gen/files.h"
#include "gen/words.h"
#include "lab/csv.h"

extern const EmbeddedFile embedded_suites[];

enum { MAX_FILE_BYTES = 16 << 20 };

typedef enum Column {
  M,
  N,
  K,
  BATCH,
  SUITE,
  DTYPE,
  OUT,
  A_LAYOUT,
  B_LAYOUT,
  BETA,
  EPILOGUE,
  SCALES,
  COMPUTE,
  COLUMN_COUNT
} Column;

static const char *const headings[] = {"m",        "n",      "k",        "batch",    "suite",
                                       "dtype",    "out",    "a_layout", "b_layout", "beta",
                                       "epilogue", "scales", "compute"};
static const Shape unset = {.suite = "",
                            .batch = 1,
                            .a_layout = UNSET,
                            .b_layout = UNSET,
                            .scales = UNSET,
                            .compute = UNSET};

Shape bare_shape(int64_t m, int64_t n, int64_t k) {
  Shape shape = unset;
  shape.m = m;
  shape.n = n;
  shape.k = k;
  return shape;
}

void add_shape(Arena *arena, Shapes *shapes, const int64_t sizes[3]) {
  PUSH(arena, shapes->items, shapes->count) = bare_shape(sizes[0], sizes[1], sizes[2]);
}

static bool parse_steps(Arena *arena, const char *text, Shape *shape) {
  shape->has_epilogue = true;
  while (*text && !same_word(text, "none")) {
    const size_t length = strcspn(text, "+ ");
    const int op = parse_op(arena_copy(arena, text, length));
    if (!op || op == GEMMGEN_EXPR || shape->epilogue.step_count == GEMMGEN_MAX_STEPS ||
        (shape->epilogue.gated && gemmgen_op_lookup(op)->gate))
      return false;
    add_step(&shape->epilogue, op);
    text += length + strspn(text + length, "+ ");
  }
  return true;
}

/* Returns what the column takes if the cell is not that. */
static const char *parse_cell(Arena *arena, Column column, const char *cell, Shape *shape) {
  int64_t *const counts[] = {&shape->m, &shape->n, &shape->k, &shape->batch};
  int *const words[] = {
      [DTYPE] = &shape->dtype, &shape->out_dtype, &shape->a_layout, &shape->b_layout};
  if (!*cell && column > K)
    return NULL;
  if (column <= BATCH)
    return parse_count(cell, counts[column]) && *counts[column] > 0
               ? NULL
               : "a whole number above 0, with no separators";
  if (column == DTYPE || column == OUT)
    return parse_dtype(cell, words[column]) && *words[column] != GEMMGEN_ANY
               ? NULL
               : "bf16, f16, f32, e4m3 or e5m2";
  if (column == A_LAYOUT || column == B_LAYOUT)
    return parse_layout(cell, words[column]) && *words[column] != GEMMGEN_ANY ? NULL : "row or col";
  if (column == BETA)
    return parse_float(cell, &shape->beta) && isfinite(shape->beta)
               ? NULL
               : "a number, with a point for decimals";
  if (column == EPILOGUE)
    return parse_steps(arena, cell, shape)
               ? NULL
               : "'none', or up to 8 named steps joined by '+', such as bias+relu";
  if (column == SCALES)
    return parse_scales(cell, &shape->scales) ? NULL : "none, tensor, line or block";
  if (column == COMPUTE)
    return parse_compute(cell, &shape->compute)
               ? NULL
               : "exact, tf32, guarded_f16, guarded_bf16 or fast_fp8";
  shape->suite = cell;
  return NULL;
}

static bool is_header(const CsvRow *row) {
  return csv_column(row, "m") >= 0 && csv_column(row, "n") >= 0 && csv_column(row, "k") >= 0;
}

static bool check_header(const CsvRow *header, Diagnostics *diagnostics) {
  for (int i = 0; i < header->count; i++)
    for (Column column = 0; column < COLUMN_COUNT; column++)
      if (same_word(header->cells[i], headings[column]) &&
          csv_column(header, headings[column]) != i)
        return report(diagnostics, header->at, "two columns are headed '%s'", headings[column]);
  return true;
}

void add_shapes(const Source *source, const char *only_suite, Shapes *shapes,
                Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  if (strlen(source->text) != source->length) {
    report(diagnostics, (Location){source, 0, 0}, "the file holds NUL bytes; save it as UTF-8 CSV");
    return;
  }
  const Csv csv = parse_csv(arena, source);
  int first = 0;
  while (first < csv.count && !is_header(&csv.rows[first]))
    first++;
  if (first + 1 >= csv.count) {
    report(diagnostics, (Location){source, 0, 0},
           "expected a header row with the columns m, n and k, and a shape under it");
    return;
  }
  const CsvRow *header = &csv.rows[first];
  for (int i = first + 1; i < csv.count && check_header(header, diagnostics); i++) {
    const CsvRow *row = &csv.rows[i];
    if (same_word(row->cells[0], "total")) /* A spreadsheet's sums are no shape. */
      continue;
    Shape shape = unset;
    for (int extra = header->count; extra < row->count; extra++)
      if (*row->cells[extra])
        report(diagnostics, row->at, "this row has %d cells, but the header has %d", row->count,
               header->count);
    for (Column column = 0; column < COLUMN_COUNT; column++) {
      const char *cell = csv_cell(row, csv_column(header, headings[column])),
                 *wanted = parse_cell(arena, column, cell, &shape);
      if (wanted)
        report(diagnostics, row->at, "column '%s' takes %s; not '%s'", headings[column], wanted,
               printable(arena, cell));
    }
    if (shape.epilogue.gated && shape.n % 2)
      report(diagnostics, row->at, "a gate pairs the two halves of N, so n cannot be odd");
    if (!only_suite || strcmp(shape.suite, only_suite) == 0)
      PUSH(arena, shapes->items, shapes->count) = shape;
  }
}

void add_shapes_file(const char *path, Shapes *shapes, Diagnostics *diagnostics) {
  const Source *source = read_file(path, MAX_FILE_BYTES, diagnostics);
  if (source)
    add_shapes(source, NULL, shapes, diagnostics);
}

void add_suite(const char *name, Shapes *shapes, Diagnostics *diagnostics) {
  const Source *source =
      source_from_text(diagnostics->arena, embedded_suites[0].name, embedded_suites[0].text);
  const int before = shapes->count;
  add_shapes(source, strcmp(name, "all") == 0 ? NULL : name, shapes, diagnostics);
  if (shapes->count > before)
    return;
  Shapes all = {0};
  add_shapes(source, NULL, &all, diagnostics);
  const char **known = NEW_ARRAY(diagnostics->arena, const char *, all.count + 2);
  int count = 0;
  for (int i = 0; i < all.count; i++)
    if (find_word(all.items[i].suite, known) < 0)
      known[count++] = all.items[i].suite;
  known[count] = "all";
  report_unknown(diagnostics, (Location){0}, "suite", name, known);
}

Case case_for_shape(const Shape *shape, const gemmgen_descriptor *kernel) {
  static const gemmgen_descriptor usual = {.a_dtype = GEMMGEN_BF16,
                                           .b_dtype = GEMMGEN_BF16,
                                           .out_dtype = GEMMGEN_BF16,
                                           .b_layout = GEMMGEN_COL_MAJOR};
  Case test = plain_case(kernel ? kernel : &usual, 1, 2, 1, 0);
  test.m = shape->m;
  test.n = shape->n;
  test.k = shape->k;
  test.batch = shape->batch;
  test.beta = shape->beta;
  if (shape->dtype)
    test.a_dtype = test.b_dtype = shape->dtype;
  if (shape->dtype || !kernel || kernel->out_dtype == GEMMGEN_ANY)
    test.out_dtype = usual_output(test.a_dtype);
  if (shape->out_dtype)
    test.out_dtype = shape->out_dtype;
  if (shape->a_layout != UNSET)
    test.a_layout = shape->a_layout;
  if (shape->b_layout != UNSET)
    test.b_layout = shape->b_layout;
  if (shape->scales != UNSET)
    test.a_scales = test.b_scales = shape->scales;
  if (shape->compute != UNSET)
    test.compute = shape->compute;
  /* A row names only the steps, so a spec with the same ones keeps its own constants. */
  bool same_steps = shape->epilogue.step_count == test.epilogue.step_count;
  for (int i = 0; same_steps && i < test.epilogue.step_count; i++)
    same_steps = shape->epilogue.steps[i].op == test.epilogue.steps[i].op;
  if (shape->has_epilogue && !same_steps)
    test.epilogue = shape->epilogue;
  test.input_dtype = usual_output(test.out_dtype);
  test.data = DATA_NORMAL;
  test.strides = STRIDES_TIGHT;
  test.in_place = shape->beta != 0 && !test.epilogue.gated && !is_fp8(test.out_dtype);
  return test;
}

const char *steps_text(Arena *arena, const gemmgen_epilogue *epilogue) {
  Text text = text_new(arena);
  for (int i = 0; i < epilogue->step_count; i++)
    text_printf(&text, "%s%s", i ? "+" : "", gemmgen_op_lookup(epilogue->steps[i].op)->name);
  return text.length ? text.data : "none";
}
