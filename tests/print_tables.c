/* Prints, as JSON, what the Python package keeps copies of. */
#include "gemmgen/args.h"
#include "gemmgen/descriptor.h"
#include "gen/base/json.h"

#include <stdio.h>

#define CONSTANT(name) json_integer(&constants, #name, GEMMGEN_##name)
#define FIELD(type, name) json_integer(&offsets, #type "." #name, offsetof(gemmgen_##type, name))
#define SIZE(type) json_integer(&offsets, #type, sizeof(gemmgen_##type))

static void write_tables(Json *json) {
  Json steps = json_array(json, "steps", 0);
  for (int op = 1; gemmgen_op_lookup(op); op++) {
    const gemmgen_op_info *info = gemmgen_op_lookup(op);
    Json step = json_object(&steps, NULL);
    json_text(&step, "name", info->name);
    json_integer(&step, "params", info->param_count);
    json_integer(&step, "input", info->input);
    json_integer(&step, "gate", info->gate);
    json_end(&step);
  }
  json_end(&steps);
  Json dtypes = json_object(json, "dtypes");
  for (int dtype = 1; gemmgen_dtype_lookup(dtype); dtype++)
    json_integer(&dtypes, gemmgen_dtype_lookup(dtype)->other_names[0], dtype);
  json_end(&dtypes);
  Json flags = json_object(json, "compute");
  for (int i = 0; gemmgen_compute_lookup(i); i++)
    json_integer(&flags, gemmgen_compute_lookup(i)->name,
                 (long long)gemmgen_compute_lookup(i)->flag);
  json_end(&flags);
}

static void write_constants(Json *json) {
  Json constants = json_object(json, "constants");
  /* clang-format off */
  CONSTANT(ROW_MAJOR); CONSTANT(COL_MAJOR); CONSTANT(CONSTANT_WEIGHTS); CONSTANT(BATCH_INVARIANT);
  CONSTANT(PER_TENSOR); CONSTANT(PER_LINE); CONSTANT(PER_BLOCK); CONSTANT(SCALE_BLOCK);
  CONSTANT(NO_INPUT); CONSTANT(SCALAR); CONSTANT(PER_ROW); CONSTANT(PER_COLUMN); CONSTANT(MATRIX);
  /* clang-format on */
  json_end(&constants);
}

static void write_offsets(Json *json) {
  Json offsets = json_object(json, "offsets");
  /* clang-format off */
  SIZE(tensor); FIELD(tensor, data); FIELD(tensor, dtype); FIELD(tensor, layout); FIELD(tensor, ld);
  FIELD(tensor, batch_stride);
  SIZE(scales); FIELD(scales, data); FIELD(scales, kind); FIELD(scales, line_stride);
  FIELD(scales, k_stride); FIELD(scales, batch_stride);
  SIZE(step); FIELD(step, op); FIELD(step, params); FIELD(step, input);
  SIZE(problem); FIELD(problem, size); FIELD(problem, m); FIELD(problem, n); FIELD(problem, k);
  FIELD(problem, batch); FIELD(problem, a); FIELD(problem, b); FIELD(problem, c); FIELD(problem, d);
  FIELD(problem, alpha); FIELD(problem, beta); FIELD(problem, device_alpha);
  FIELD(problem, device_beta); FIELD(problem, steps); FIELD(problem, inputs);
  FIELD(problem, step_count); FIELD(problem, input_count); FIELD(problem, flags);
  FIELD(problem, scratch); FIELD(problem, scratch_bytes); FIELD(problem, a_scales);
  FIELD(problem, b_scales); FIELD(problem, d_scale); FIELD(problem, geometry);
  /* clang-format on */
  json_end(&offsets);
}

int main(void) {
  Arena arena = {0};
  Text out = text_new(&arena);
  Json json = json_begin(&out, 2);
  write_tables(&json);
  write_constants(&json);
  write_offsets(&json);
  json_end(&json);
  const int status = puts(out.data) < 0;
  arena_free(&arena);
  return status;
}
