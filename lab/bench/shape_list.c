/* Reads a list of shapes. Every row becomes a shape, or is named in a message. */
#include "gen/base/words.h"
#include "lab/bench/shapes.h"
#include "lab/csv.h"

#include <ctype.h>
#include <stdlib.h>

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
  WEIGHTS,
  COLUMN_COUNT
} Column;

static const char *const headings[] = {"m",        "n",      "k",        "batch",    "suite",
                                       "dtype",    "out",    "a_layout", "b_layout", "beta",
                                       "epilogue", "scales", "compute",  "weights",  NULL};

typedef struct List {
  Table table;
  int places[COLUMN_COUNT]; /* Of each column in a row, or -1. */
  bool *all_numbers;        /* For each place: whether every row has a number there. */
  Diagnostics *diagnostics;
} List;

static bool parse_steps(Arena *arena, const char *text, Shape *shape) {
  shape->has_epilogue = true;
  while (*text && !same_word(text, "none")) {
    const size_t length = strcspn(text, "+ ");
    const int op = parse_op(arena_copy(arena, text, length));
    if (!op || gemmgen_needs_own_kernel(op) || shape->epilogue.step_count == GEMMGEN_MAX_STEPS ||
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
    return parse_dtype(cell, words[column]) && *words[column] != GEMMGEN_ANY ? NULL
           : column == OUT ? "bf16, f16, f32, e4m3, e5m2 or i32"
                           : "bf16, f16, f32, e4m3, e5m2 or i8";
  if (column == WEIGHTS)
    return parse_weights(cell, &shape->weights) ? NULL : "int4, mxfp4, e4m3, e5m2 or i8";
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
               : "exact, tf32, guarded_f16, guarded_bf16, fast_fp8 or split_f16";
  shape->suite = cell;
  return NULL;
}

static const char *cell_of(const List *list, const CsvRow *row, Column column) {
  return csv_cell(row, list->places[column]);
}

static bool is_count(const char *cell) { return parse_count(cell, &(int64_t){0}); }

/* A '#' may spoil the first, so two of the three are enough. */
static bool has_sizes(const List *list, const CsvRow *row) {
  return is_count(cell_of(list, row, M)) + is_count(cell_of(list, row, N)) +
             is_count(cell_of(list, row, K)) >=
         2;
}

static bool is_known(const List *list, int place) {
  return find_word(csv_cell(list->table.header, place), headings) >= 0;
}

/* Why a row under the header is no shape; NULL if it is one. */
static const char *reason_to_leave_out(const List *list, const CsvRow *row) {
  const bool numbered = isdigit((unsigned char)row->start[1]) && has_sizes(list, row) &&
                        (!is_known(list, 0) || list->places[SUITE] == 0);
  return row->hashed && !numbered                  ? "it starts with '#', as a comment does"
         : same_word(row->cells[0], "total")       ? "it holds a spreadsheet's sums"
         : repeats_header(list->table.header, row) ? "it repeats the header"
                                                   : NULL;
}

static void leave_out(const List *list, const CsvRow *row, const char *reason) {
  if (has_sizes(list, row))
    warn(row->at, "this row is left out: %s", reason);
}

static bool read_header(List *list) {
  const CsvRow *header = list->table.header;
  Arena *arena = list->diagnostics->arena;
  for (Column column = 0; column < COLUMN_COUNT; column++)
    list->places[column] = csv_column(header, headings[column]);
  for (int place = 0; place < header->count; place++)
    if (is_known(list, place) && csv_column(header, header->cells[place]) != place)
      return report(list->diagnostics, header->at, "two columns are headed '%s'",
                    header->cells[place]);

  int *filled = NEW_ARRAY(arena, int, header->count),
      *numbers = NEW_ARRAY(arena, int, header->count), shapes = 0;
  for (const CsvRow *row = list->table.below.rows;
       row < list->table.below.rows + list->table.below.count; row++) {
    if (reason_to_leave_out(list, row))
      continue;
    shapes++;
    for (int place = 0; place < row->count && place < header->count; place++) {
      filled[place] += *row->cells[place] != 0;
      numbers[place] += parse_float(row->cells[place], &(float){0});
    }
  }
  list->all_numbers = NEW_ARRAY(arena, bool, header->count);
  Text ignored = text_new(arena), known = text_new(arena);
  for (int place = 0; place < header->count; place++) {
    const char *heading = header->cells[place], *comma = ignored.length ? ", " : "";
    list->all_numbers[place] = numbers[place] == shapes;
    if (!is_known(list, place) && *heading)
      text_printf(&ignored, "%s'%s'", comma, printable(arena, heading));
    else if (!*heading && filled[place])
      text_printf(&ignored, "%scolumn %d, which has no heading", comma, place + 1);
  }
  for (Column column = 0; column < COLUMN_COUNT; column++)
    text_printf(&known, "%s%s", column ? ", " : "", headings[column]);
  if (ignored.length)
    warn(header->at, "these columns are ignored: %s; those that are read are %s", ignored.data,
         known.data);
  return shapes || report(list->diagnostics, header->at, "there is no shape under this header");
}

/* Two stray quotes make one cell of the rows between them. */
static bool check_for_swallowed_rows(const List *list, const CsvRow *row) {
  for (int place = 0; place < row->count; place++) {
    const char *later_lines = strpbrk(row->cells[place], "\r\n");
    const Csv inner = later_lines ? parse_csv(list->diagnostics->arena, later_lines, row->at,
                                              list->table.below.separator)
                                  : (Csv){0};
    for (int i = 0; i < inner.count; i++)
      if (has_sizes(list, &inner.rows[i]))
        return report(
            list->diagnostics, row->at,
            "a quote opens on this line and is not closed, so it takes in the rows below");
  }
  return true;
}

/* Whether this size and the next cell could be one number with a thousands separator. */
static bool could_be_one_number(const List *list, const CsvRow *row, int place) {
  const char *left = csv_cell(row, place),
             *right = csv_cell(row, place + 1), *const digits = "0123456789";
  const size_t length = strspn(left, digits);
  return list->table.below.separator == ',' && place >= 0 && length >= 1 && length <= 3 &&
         !left[length] && *left != '0' && strspn(right, digits) == 3 && !right[3];
}

/* An unquoted 14,336 pushes every later cell along. Only a leading 0 or a cell too many proves
 * that, but a number that ends up in an unlikely place hints at it. */
static bool check_for_thousands(const List *list, const CsvRow *row) {
  int last = row->count - 1;
  while (!*row->cells[last])
    last--;
  const bool too_wide = last >= list->table.header->count;
  const bool ends_past_sizes = !too_wide && last > list->places[M] && last > list->places[N] &&
                               last > list->places[K] && is_count(row->cells[last]);
  const char *doubt = NULL;
  bool doubt_is_round = false;
  for (Column column = M; column <= BATCH; column++) {
    const int place = list->places[column];
    if (!could_be_one_number(list, row, place))
      continue;
    const char *left = row->cells[place], *right = row->cells[place + 1];
    const char *pair = arena_printf(list->diagnostics->arena, "%s,%s", left, right);
    if (*right == '0')
      return report(list->diagnostics, row->at,
                    "'%s' has a thousands separator, which splits it into two cells; write %s%s",
                    pair, left, right);
    const bool round = (1000 * strtol(left, NULL, 10) + strtol(right, NULL, 10)) % 64 == 0;
    const bool shifted =
        too_wide ||
        (ends_past_sizes && (!list->all_numbers[last] || (round && !is_known(list, last))));
    if (shifted && (!doubt || round > doubt_is_round)) {
      doubt = pair;
      doubt_is_round = round;
    }
  }
  if (doubt)
    warn(row->at,
         "'%s' is read as two cells; if it is one number, leave out its thousands separator",
         doubt);
  return true;
}

static bool read_shape(const List *list, const CsvRow *row, Shape *shape) {
  Diagnostics *diagnostics = list->diagnostics;
  if (!check_quotes(row, diagnostics) || !check_for_swallowed_rows(list, row) ||
      !check_for_thousands(list, row) || !check_width(list->table.header, row, diagnostics))
    return false;
  *shape = bare_shape(0, 0, 0);
  for (Column column = 0; column < COLUMN_COUNT; column++) {
    const char *cell = cell_of(list, row, column),
               *wanted = parse_cell(diagnostics->arena, column, cell, shape);
    if (!wanted)
      continue;
    report(diagnostics, row->at, "column '%s' takes %s; not '%s'", headings[column], wanted,
           printable(diagnostics->arena, cell));
    const char *remedy = column == DTYPE ? compute_taken_for_dtype(diagnostics->arena, cell) : NULL;
    if (remedy)
      add_note(diagnostics, "%s", remedy);
  }
  if (flaw_of_row(shape))
    return report(diagnostics, row->at, "this row's types make no product: %s", flaw_of_row(shape));
  return !shape->epilogue.gated || shape->n % 2 == 0 ||
         report(diagnostics, row->at, "a gate pairs the two halves of N, so n cannot be odd");
}

void add_shapes(const Source *source, const char *only_suite, Shapes *shapes,
                Diagnostics *diagnostics) {
  List list = {.diagnostics = diagnostics};
  if (!read_table(source, "list of shapes", (const char *const[]){"m", "n", "k", NULL}, &list.table,
                  diagnostics) ||
      !read_header(&list))
    return;
  for (int i = 0; i < list.table.above.count; i++)
    leave_out(&list, &list.table.above.rows[i], "it stands above the header");
  for (int i = 0; i < list.table.below.count; i++) {
    const CsvRow *row = &list.table.below.rows[i];
    const char *reason = reason_to_leave_out(&list, row);
    Shape shape;
    if (!reason && read_shape(&list, row, &shape) &&
        (!only_suite || strcmp(shape.suite, only_suite) == 0))
      PUSH(diagnostics->arena, shapes->items, shapes->count) = shape;
    /* Even a row that is left out can take later ones with it. */
    if (reason && (!row->hashed || isdigit((unsigned char)row->start[1])))
      check_quotes(row, diagnostics);
    if (reason)
      leave_out(&list, row, reason);
  }
}
