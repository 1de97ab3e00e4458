#include "lab/bench/shapes.h"

#include "gen/base/embedded.h"
#include "gen/base/files.h"
#include "gen/base/words.h"

extern const EmbeddedFile embedded_suites[];

enum { MAX_FILE_BYTES = 16 << 20 };

Shape bare_shape(int64_t m, int64_t n, int64_t k) {
  return (Shape){.suite = "",
                 .m = m,
                 .n = n,
                 .k = k,
                 .batch = 1,
                 .a_layout = UNSET,
                 .b_layout = UNSET,
                 .scales = UNSET,
                 .compute = UNSET};
}

void add_shape(Arena *arena, Shapes *shapes, const int64_t sizes[3]) {
  PUSH(arena, shapes->items, shapes->count) = bare_shape(sizes[0], sizes[1], sizes[2]);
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

const char *flaw_of_row(const Shape *shape) {
  if (!shape->dtype && !shape->weights) /* They come from a spec. */
    return NULL;
  const int a = shape->dtype ? shape->dtype : GEMMGEN_BF16;
  if (is_packed(shape->weights) && shape->b_layout == GEMMGEN_ROW_MAJOR)
    return "packed weights need a b_layout of col";
  if (shape->weights && !gemmgen_widens_weights(a, shape->weights))
    return "such weights need an A in bf16 or f16";
  return gemmgen_flaw_of_types(a, shape->weights ? shape->weights : a, shape->out_dtype);
}

bool parse_weights(const char *text, int *dtype) {
  return parse_dtype(text, dtype) && gemmgen_widens_weights(GEMMGEN_BF16, *dtype);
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
  test.batch = shape->batch == 1 ? usual_batch(test.grouping) : shape->batch;
  test.beta = shape->beta;
  if (shape->dtype && !(gemmgen_widens_weights(test.a_dtype, test.b_dtype) &&
                        gemmgen_widens_weights(shape->dtype, test.b_dtype)))
    test.b_dtype = shape->dtype;
  if (shape->dtype)
    test.a_dtype = shape->dtype;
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
  if (shape->weights && shape->weights != test.b_dtype) {
    give_weights(&test, shape->weights, usual_span(shape->weights), 0);
    test.b_scales = shape->scales != UNSET      ? shape->scales
                    : is_packed(shape->weights) ? GEMMGEN_UNSCALED
                                                : GEMMGEN_PER_LINE;
  }
  if (gemmgen_widens_weights(test.a_dtype, test.b_dtype))
    test.a_scales = GEMMGEN_UNSCALED;
  if (test.out_dtype == GEMMGEN_I32)
    test.a_scales = test.b_scales = GEMMGEN_UNSCALED;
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
