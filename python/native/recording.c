#include "python/native/recording.h"

#include "jit/store/entry.h"

#include <stdatomic.h>

static _Atomic(Recorder *) current_recorder;

void gemmgen_record_with(Recorder *recorder) { current_recorder = recorder; }

void record(const gemmgen_problem *problem, gemmgen_kernel *kernel,
            gemmgen_kernel *const *kernels) {
  Recorder *recorder = current_recorder;
  gemmgen_job job;
  gemmgen_choice choice = {.size = sizeof choice};
  if (!recorder || gemmgen_describe_job(kernel, problem, &job) != GEMMGEN_OK ||
      gemmgen_query(kernel, problem, &choice) != GEMMGEN_OK || !choice.kernel || !job.k)
    return;
  Arena arena = {0};
  Text text = text_new(&arena);
  Json json = json_begin(&text, 0);
  const StoreKey key = key_of(&arena, &job);
  describe_key(&json, &key);
  json_integer(&json, "m", job.m);
  json_integer(&json, "flags", (long long)problem->flags);
  json_number(&json, "predicted_us", choice.predicted_us, 4);
  json_integer(&json, "scales", job.scales);
  const int32_t numbers[] = {job.a_dtype, job.b_dtype, job.out_dtype, job.a_layout, job.b_layout};
  Json operands = json_array(&json, "operands", 0);
  for (int i = 0; i < COUNT_OF(numbers); i++)
    json_integer(&operands, NULL, numbers[i]);
  json_end(&operands);
  Json steps = json_array(&json, "steps", 0);
  for (int i = 0; i < problem->step_count; i++)
    json_integer(&steps, NULL, problem->steps[i].op);
  json_end(&steps);
  json_end(&json);
  recorder(text.data, kernels);
  arena_free(&arena);
}
