#include "gen/spec/spec.h"

#include <ctype.h>
#include <inttypes.h>

static const char *range_text(Arena *arena, gemmgen_range range) {
  if (range.min == range.max)
    return arena_printf(arena, "%" PRId64, range.min);
  if (range.max == INT64_MAX)
    return range.min ? arena_printf(arena, "%" PRId64 "..", range.min) : "any";
  return arena_printf(arena, "%" PRId64 "..%" PRId64, range.min, range.max);
}

const char *epilogue_text(Arena *arena, const gemmgen_epilogue *epilogue) {
  if (epilogue->from_call)
    return epilogue->gated ? "any_gated" : "any";
  Text text = text_new(arena);
  for (int i = 0; i < epilogue->step_count; i++) {
    const gemmgen_compiled_step *step = &epilogue->steps[i];
    const gemmgen_op_info *op = gemmgen_op_lookup(step->op);
    text_printf(&text, "%s", i ? ", " : "");
    if (step->expr)
      text_printf(&text, "{%s: \"%s\"}", op->name, step->expr);
    else if (!step->constant)
      text_printf(&text, "%s", op->name);
    else if (op->param_count == 1)
      text_printf(&text, "{%s: %s}", op->name, float_text(arena, step->params[0]));
    else
      text_printf(&text, "{%s: [%s, %s]}", op->name, float_text(arena, step->params[0]),
                  float_text(arena, step->params[1]));
  }
  return arena_printf(arena, "[%s]", text.data);
}

static void write_settings(Text *out, const Spec *spec, bool under_tile) {
  for (Key key = 0; key < KEY_COUNT; key++)
    if (keys[key].under_tile == under_tile && spec->settings[key].v[0])
      text_printf(out, "%s%s: %s\n", under_tile ? "  " : "", keys[key].name,
                  setting_text(out->arena, key, spec->settings[key], true));
}

const char *inputs_text(Arena *arena, const gemmgen_epilogue *epilogue) {
  static const char *const extents[] = {"", "scalar", "row", "column", "matrix"};
  Text text = text_new(arena);
  for (int i = 0; i < epilogue->input_count; i++)
    text_printf(&text, "%s%s: %s", i ? ", " : "", epilogue->inputs[i].name,
                extents[epilogue->inputs[i].extent]);
  return arena_printf(arena, "{%s}", text.data);
}

static void write_epilogue(Text *out, const gemmgen_epilogue *epilogue) {
  if (epilogue->from_call || epilogue->step_count)
    text_printf(out, "epilogue: %s\n", epilogue_text(out->arena, epilogue));
  if (epilogue->input_count)
    text_printf(out, "inputs: %s\n", inputs_text(out->arena, epilogue));
}

const char *spec_text(Arena *arena, const Spec *spec) {
  Text out = text_new(arena);
  text_printf(&out, "version: %d\nname: %s\n", SPEC_VERSION, spec->name);
  if (spec->archs)
    text_printf(&out, spec->archs & (spec->archs - 1) ? "arch: [%s]\n" : "arch: %s\n",
                archs_text(arena, spec->archs));
  if (spec->family)
    text_printf(&out, "family: %s\n", family_name(spec->family));
  text_printf(&out, "dtype: {a: %s, b: %s, out: %s}\n", gemmgen_dtype_name(spec->a_dtype),
              gemmgen_dtype_name(spec->b_dtype), gemmgen_dtype_name(spec->out_dtype));
  if (spec->compute)
    text_printf(&out, "compute: %s\n", gemmgen_compute_lookup(spec->compute)->name);
  if (spec->scales)
    text_printf(&out, "scales: %s\n", gemmgen_scales_name(spec->scales));
  if (spec->scale_span)
    text_printf(&out, "scale_span: %d\n", spec->scale_span);
  if (spec->grouping)
    text_printf(&out, "grouped: %s\n", gemmgen_grouping_name(spec->grouping));
  text_printf(&out, "layout: {a: %s, b: %s}\n", gemmgen_layout_name(spec->a_layout),
              gemmgen_layout_name(spec->b_layout));
  text_printf(&out, "shape: {m: %s, n: %s, k: %s}\n", range_text(arena, spec->m),
              range_text(arena, spec->n), range_text(arena, spec->k));
  if (spec->settings[KEY_BLOCK].v[0] || spec->settings[KEY_WARP].v[0] ||
      spec->settings[KEY_THREAD].v[0])
    text_printf(&out, "tile:\n");
  write_settings(&out, spec, true);
  write_settings(&out, spec, false);
  write_epilogue(&out, &spec->epilogue);
  if (!spec->dispatch)
    text_printf(&out, "dispatch: false\n");
  if (spec->tuned_on) {
    /* Free text, and this YAML goes into comments and string literals. */
    text_printf(&out, "tuned_on: \"");
    for (int i = 0; i < 80 && spec->tuned_on[i]; i++)
      text_printf(&out, "%c",
                  isalnum((unsigned char)spec->tuned_on[i]) || spec->tuned_on[i] == '-'
                      ? spec->tuned_on[i]
                      : ' ');
    text_printf(&out, "\"\n");
  }
  return out.data;
}
