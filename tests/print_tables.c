/* Prints, as JSON, what the Python package keeps copies of. */
#include "gemmgen/args.h"
#include "gemmgen/descriptor.h"
#include "gen/base/json.h"

#include <stdio.h>

#define CONSTANT(name) json_integer(&constants, #name, GEMMGEN_##name)

static void write_tables(Json *json) {
  Json steps = json_array(json, "steps", 0);
  for (int op = 1; gemmgen_op_lookup(op); op++) {
    const gemmgen_op_info *info = gemmgen_op_lookup(op);
    Json step = json_object(&steps, NULL);
    json_text(&step, "name", info->name);
    json_integer(&step, "params", info->param_count);
    json_integer(&step, "input", info->input);
    json_integer(&step, "output", info->output);
    json_integer(&step, "gate", info->gate);
    json_end(&step);
  }
  json_end(&steps);
  Json dtypes = json_object(json, "dtypes");
  for (int dtype = 1; gemmgen_dtype_lookup(dtype); dtype++)
    if (!gemmgen_dtype_is(dtype, GEMMGEN_PACKED))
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
  CONSTANT(CONSTANT_WEIGHTS); CONSTANT(BATCH_INVARIANT); CONSTANT(MAX_STEPS); CONSTANT(MAX_INPUTS);
  CONSTANT(NO_INPUT); CONSTANT(SCALAR); CONSTANT(PER_ROW); CONSTANT(PER_COLUMN); CONSTANT(MATRIX);
  CONSTANT(PACKING_VERSION); CONSTANT(SCALE_BLOCK);
  /* clang-format on */
  json_end(&constants);
}

int main(void) {
  Arena arena = {0};
  Text out = text_new(&arena);
  Json json = json_begin(&out, 2);
  write_tables(&json);
  write_constants(&json);
  json_end(&json);
  const int status = puts(out.data) < 0;
  arena_free(&arena);
  return status;
}
