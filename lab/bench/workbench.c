#include "lab/bench/workbench.h"

#include <cuda_runtime_api.h>

enum { MAX_SETS = 1024, MAX_CALLS = 256 };

double operations(const Case *test) {
  return 2.0 * (double)test->batch * (double)test->m * (double)test->n * (double)test->k;
}

double weight_bytes(const Case *test) {
  return (double)test->batch * (double)test->n *
         (double)gemmgen_stored_length(test->b_dtype, test->k) * gemmgen_dtype_bytes(test->b_dtype);
}

double least_bytes(const Case *test) {
  const double m = (double)test->m, n = (double)test->n, k = (double)test->k;
  return weight_bytes(test) +
         (double)test->batch * (m * k * gemmgen_dtype_bytes(test->a_dtype) +
                                m * ((double)out_columns(test) + (test->beta != 0 ? n : 0)) *
                                    gemmgen_dtype_bytes(test->out_dtype));
}

bool is_compute_bound(const Case *test) {
  return operations(test) / least_bytes(test) > (test->a_dtype == GEMMGEN_F32 ? 10 : 100);
}

const char *make_bare_workbench(const Machine *machine, const Case *test, double burst_us,
                                Workbench *bench) {
  *bench = (Workbench){.machine = machine, .test = *test};
  int l2_bytes = 0;
  cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0);
  const int wanted = (int)fmin(MAX_SETS, fmax(2, ceil(3.0 * l2_bytes / least_bytes(test))));
  bench->sets = NEW_ARRAY(&bench->arena, Operands, wanted);
  for (; bench->set_count < wanted; bench->set_count++)
    if (!make_operands(machine, test, (uint64_t)bench->set_count, &bench->sets[bench->set_count])) {
      release_operands(&bench->sets[bench->set_count]);
      return NO_ROOM;
    }
  for (int i = 0; test->in_place && i < bench->set_count; i++)
    fill_view(machine, bench->sets[i].tensors[TENSOR_D].view, test->data,
              bench->sets[i].tensors[TENSOR_C].seed);
  if (!make_oracle(&bench->sets[0], whole_output(test), &bench->oracle))
    return NO_ROOM;
  /* A rough time is enough here: a burst is whole laps of the sets. */
  const double flops_per_us = (test->a_dtype == GEMMGEN_F32 ? 3.6e5 : 5e6) * machine->gpu.sm_count;
  const double call_us =
      2 + fmax(operations(test) / flops_per_us, least_bytes(test) / machine->gpu.dram_bytes_per_us);
  bench->calls =
      bench->set_count * (int)fmax(1, fmin(MAX_CALLS, burst_us / call_us) / bench->set_count + 0.5);
  return NULL;
}

void release_workbench(Workbench *bench) {
  if (bench->dense)
    release_workbench(bench->dense);
  else
    release_burst(&bench->rival);
  if (bench->oracle.operands)
    release_oracle(&bench->oracle);
  for (int i = 0; i < bench->set_count; i++)
    release_operands(&bench->sets[i]);
  if (bench->scratch)
    bench->machine->release(bench->scratch);
  if (bench->whole_product)
    bench->machine->release(bench->whole_product);
  arena_free(&bench->arena);
  *bench = (Workbench){0};
}

static gemmgen_problem our_problem(const Ours *ours, int call) {
  gemmgen_problem problem = set_for(ours->bench, call)->problem;
  problem.flags |= ours->entrant.flags;
  problem.geometry = ours->entrant.geometry;
  problem.scratch = ours->bench->scratch;
  problem.scratch_bytes = ours->bench->scratch_bytes;
  return problem;
}

const char *enqueue_ours(void *context, int call) {
  const Ours *ours = context;
  const gemmgen_problem problem = our_problem(ours, call);
  return gemmgen_launch(ours->entrant.kernel, &problem, ours->bench->machine->stream) == GEMMGEN_OK
             ? NULL
             : gemmgen_last_error();
}

/* Bursts that are already recorded point into the scratch, so it is allocated once, with room to
 * spare. */
static void provide_scratch(Workbench *bench) {
  if (bench->scratch)
    return;
  const size_t bytes = (size_t)(1.25 * least_bytes(&bench->test)) + ((size_t)512 << 20);
  bench->scratch = bench->machine->allocate(bytes);
  bench->scratch_bytes = bench->scratch ? bytes : 0;
}

gemmgen_problem problem_for(Workbench *bench, Entrant entrant) {
  provide_scratch(bench);
  return our_problem(&(Ours){bench, entrant}, 0);
}

const char *check_and_record(Workbench *bench, Entrant entrant, gemmgen_choice *choice,
                             Burst *burst) {
  const Machine *machine = bench->machine;
  const Tensor *tensors = bench->sets[0].tensors;
  Ours ours = {bench, entrant};
  const gemmgen_problem problem = problem_for(bench, entrant);
  *choice = (gemmgen_choice){.size = sizeof *choice};
  if (gemmgen_query(entrant.kernel, &problem, choice) != GEMMGEN_OK)
    return gemmgen_last_error();
  machine->poison(tensors[TENSOR_D].memory, tensors[TENSOR_D].bytes);
  for (int i = 0; i < bench->oracle.output_count; i++)
    machine->poison(bench->oracle.outputs[i].tensor->memory,
                    bench->oracle.outputs[i].tensor->bytes);
  if (bench->test.in_place)
    fill_view(machine, tensors[TENSOR_D].view, bench->test.data, tensors[TENSOR_C].seed);
  uint64_t fingerprint = 0;
  const char *error = enqueue_ours(&ours, 0);
  if (!error)
    error = check_window(&bench->oracle, &bench->arena, &fingerprint);
  if (!error)
    error = check_surroundings(&bench->oracle, &bench->arena);
  if (!error && bench->test.in_place)
    fill_view(machine, tensors[TENSOR_D].view, bench->test.data, tensors[TENSOR_C].seed);
  return error ? error : record_burst(machine->stream, enqueue_ours, &ours, bench->calls, burst);
}
