/* gemmlab errors: how far each way to compute is from FP64. */
#include "gen/spec/spec.h"
#include "lab/check/oracle.h"
#include "lab/commands.h"
#include "lab/cublas.h"

#include <getopt.h>
#include <stdio.h>

enum { SIDE = 64, OUTPUTS = SIDE * SIDE };

typedef struct Mode {
  const char *name;
  int dtype, compute, scales;
  const char *kernel; /* NULL for the library's choice, which at this size splits K. */
} Mode;

static const Mode modes[] = {
    {"f32", GEMMGEN_F32, GEMMGEN_EXACTLY, 0, "fallback_plain"},
    {"f32, own choice", GEMMGEN_F32, GEMMGEN_EXACTLY, 0, NULL},
    {"f32, split_f16", GEMMGEN_F32, GEMMGEN_SPLIT_F16, 0, "split_128x128"},
    {"f32, tf32", GEMMGEN_F32, GEMMGEN_IN_TF32, 0, "tf32_row_col"},
    {"f32, guarded_f16", GEMMGEN_F32, GEMMGEN_GUARDED_F16, 0, "guarded_f16_row_col"},
    {"f32, guarded_bf16", GEMMGEN_F32, GEMMGEN_GUARDED_BF16, 0, "guarded_bf16_row_col"},
    {"f16", GEMMGEN_F16, GEMMGEN_EXACTLY, 0, "large_128x256_f16_f32_row_col"},
    {"f16, own choice", GEMMGEN_F16, GEMMGEN_EXACTLY, 0, NULL},
    {"bf16", GEMMGEN_BF16, GEMMGEN_EXACTLY, 0, "large_128x256_bf16_f32_row_col"},
    {"bf16, own choice", GEMMGEN_BF16, GEMMGEN_EXACTLY, 0, NULL},
    {"e4m3, decode", GEMMGEN_E4M3, GEMMGEN_EXACTLY, GEMMGEN_PER_TENSOR,
     "fp8_decode_64x64_e4m3_line"},
    {"e4m3, wgmma", GEMMGEN_E4M3, GEMMGEN_EXACTLY, GEMMGEN_PER_TENSOR, "fp8_128x128_line_e4m3_f32"},
    {"e4m3, block scales", GEMMGEN_E4M3, GEMMGEN_EXACTLY, GEMMGEN_PER_BLOCK,
     "fp8_128x128_block_e4m3_f32"},
    {"e4m3, fast_fp8", GEMMGEN_E4M3, GEMMGEN_FAST_FP8, GEMMGEN_PER_TENSOR, "fp8_fast_e4m3_f32"}};

/* The root mean square of the errors, over that of the true sums. */
static const char *error_text(Arena *arena, const Oracle *oracle) {
  const Machine *machine = oracle->operands->machine;
  double sums[OUTPUTS], errors = 0, sizes = 0;
  float outputs[OUTPUTS];
  machine->copy(sums, oracle->job.sums, sizeof sums);
  machine->copy(outputs, oracle->job.d.data, sizeof outputs);
  machine->poison(oracle->job.d.data, sizeof outputs);
  if (machine->finish())
    return "failed";
  for (int i = 0; i < OUTPUTS; i++) {
    errors += (outputs[i] - sums[i]) * (outputs[i] - sums[i]);
    sizes += sums[i] * sums[i];
  }
  return arena_printf(arena, "%.1e", sqrt(errors / sizes));
}

static const char *rival_text(Arena *arena, const Oracle *oracle) {
  const gemmgen_problem *problem = &oracle->operands->problem;
  LtPlan *plan = plan_lt(problem, 0);
  const bool ran =
      lt_candidate_count(plan) && !run_lt(plan, 0, problem, oracle->operands->machine->stream);
  const char *text = ran ? error_text(arena, oracle) : "refused";
  release_lt(plan);
  return text;
}

static void measure(const Machine *machine, const Mode *mode, int64_t k, Diagnostics *diagnostics) {
  const Case test = {.m = SIDE,
                     .n = SIDE,
                     .k = k,
                     .batch = 1,
                     .a_dtype = mode->dtype,
                     .b_dtype = mode->dtype,
                     .out_dtype = GEMMGEN_F32,
                     .b_layout = GEMMGEN_COL_MAJOR,
                     .compute = mode->compute,
                     .a_scales = mode->scales,
                     .b_scales = mode->scales,
                     .alpha = 1,
                     .data = DATA_NORMAL};
  gemmgen_kernel *kernel = gemmgen_kernel_find(mode->kernel);
  Operands operands;
  Oracle oracle = {0};
  gemmgen_problem *problem = &operands.problem;
  const char *ours = "no kernel", *theirs = "";
  if (!make_operands(machine, &test, 1, &operands) ||
      !make_oracle(&operands, whole_output(&test), &oracle)) {
    report(diagnostics, (Location){0}, "the operands do not fit in memory");
  } else if ((kernel || !mode->kernel) &&
             allocate_scratch(machine, kernel, problem) == GEMMGEN_OK) {
    if (gemmgen_launch(kernel, problem, machine->stream) != GEMMGEN_OK)
      report(diagnostics, (Location){0}, "%s", gemmgen_last_error());
    ours = error_text(diagnostics->arena, &oracle);
    theirs = machine->is_model ? "" : rival_text(diagnostics->arena, &oracle);
  }
  printf(" %9s %9s", ours, theirs);
  if (problem->scratch)
    machine->release(problem->scratch);
  release_oracle(&oracle);
  release_operands(&operands);
}

int errors_command(int argc, char **argv, Diagnostics *diagnostics) {
  static const struct option options[] = {
      {"cpu", no_argument, NULL, 'c'}, {"help", no_argument, NULL, 'h'}, {0}};
  static const int64_t depths[] = {128, 4096, 65536};
  bool cpu = false;
  for (int option = 0; (option = getopt_long(argc, argv, "h", options, NULL)) != -1; cpu = true)
    if (option != 'c')
      return other_option(option);
  if (optind < argc)
    return bad_usage("errors takes no spec");
  const Machine *machine = cpu ? open_model(diagnostics) : open_gpu(diagnostics);
  if (!machine || (!cpu && !load_cublas(diagnostics)))
    return 1;
  allow_all_memory(machine);
  printf("RMS error over RMS result, on %s: %dx%dxK, normal data, FP32 output\n%-20s",
         machine->name, SIDE, SIDE, "mode");
  for (int i = 0; i < COUNT_OF(depths); i++)
    printf(" %9s %9s", arena_printf(diagnostics->arena, "K = %d", (int)depths[i]),
           cpu ? "" : "cuBLAS");
  for (const Mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
    printf("\n%-20s", mode->name);
    for (int i = 0; i < COUNT_OF(depths); i++)
      measure(machine, mode, depths[i], diagnostics);
  }
  printf("\n");
  return 0;
}
