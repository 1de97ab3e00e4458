/* gemmlab verify */
#include "jit/jit.h"
#include "jit/parallel.h"
#include "lab/check/subject.h"
#include "lab/check/tester.h"
#include "lab/commands.h"
#include "lab/cublas.h"

#include <getopt.h>
#include <stdio.h>

typedef struct Verify {
  bool cpu, quick, no_cublas;
  int64_t shape[3];
  const char *only;
  int shard, shards, seen;
  const Machine *machine;
  Diagnostics *diagnostics;
  Subjects subjects;
  int passed, failed, skipped;
} Verify;

static bool has_sizes_compiled_in(const gemmgen_descriptor *kernel) {
  return kernel->m.min || kernel->n.min || kernel->k.min;
}

/* Adds the kernel, and its twin with the shape freed, which can take the edge cases. */
static void add_subject(Verify *verify, const Plan *plan, gemmgen_kernel *builtin) {
  Arena *arena = verify->diagnostics->arena;
  const char *name = plan->spec.name;
  if ((verify->only && !strstr(name, verify->only)) ||
      verify->seen++ % verify->shards != verify->shard)
    return;
  PUSH(arena, verify->subjects.items, verify->subjects.count) =
      (Subject){.label = name, .plan = plan, .kernel = builtin};
  const Spec freed = with_free_shape(plan->spec);
  Plan *twin = NEW(arena, Plan);
  if (!verify->shape[0] && has_sizes_compiled_in(&plan->descriptor) &&
      plan_spec(&freed, plan->archs, verify->diagnostics, twin))
    PUSH(arena, verify->subjects.items, verify->subjects.count) =
        (Subject){.label = arena_printf(arena, "%s (shape freed)", name), .plan = twin};
}

static void add_builtins(Verify *verify) {
  for (size_t i = 0; i < gemmgen_kernel_count(); i++) {
    gemmgen_kernel *kernel = gemmgen_kernel_at(i);
    const Plan *plan = plan_from_descriptor(gemmgen_kernel_descriptor(kernel), verify->diagnostics);
    if (plan)
      add_subject(verify, plan, verify->cpu ? NULL : kernel);
  }
}

static bool in_range(int64_t size, gemmgen_range range) {
  return size >= range.min && size <= range.max;
}

static Score test_shape(const Verify *verify, const Tester *tester, gemmgen_kernel *kernel) {
  Score score = {0};
  for (int turn = 0; turn < 2 && !score.failure; turn++) {
    Case test = plain_case(gemmgen_kernel_descriptor(kernel), 1, 2, 1, turn);
    test.m = verify->shape[0];
    test.n = verify->shape[1];
    test.k = verify->shape[2];
    test.strides = turn ? STRIDES_TIGHT : STRIDES_ALIGNED;
    run_case(tester, kernel, &test, turn, &score);
  }
  return score;
}

static const char *reason_to_skip(const Verify *verify, const Subject *subject) {
  const gemmgen_descriptor *kernel = &subject->plan->descriptor;
  const int64_t *shape = verify->shape;
  if (!runs_on(kernel, verify->machine))
    return "this GPU cannot run it";
  if (shape[0] && (!in_range(shape[0], kernel->m) || !in_range(shape[1], kernel->n) ||
                   !in_range(shape[2], kernel->k) || (kernel->epilogue.gated && shape[1] % 2)))
    return "its spec does not take this shape";
  if (!verify->cpu && subject->kernel &&
      gemmgen_kernel_load(subject->kernel) == GEMMGEN_DOES_NOT_FIT)
    return gemmgen_last_error();
  return NULL;
}

static void print_score(const Subject *subject, Score score) {
  if (score.failure) {
    printf("FAIL %s: %s\n", subject->label, score.failure);
    return;
  }
  printf("ok   %s: %d cases run, %d refused", subject->label, score.run, score.refused);
  if (score.against_cublas)
    printf(", %d also held against cuBLAS", score.against_cublas);
  if (score.in_part)
    printf(", %d too large to model whole and checked on their first, last and edge blocks",
           score.in_part);
  if (score.too_large)
    printf(", %d skipped as too large for memory", score.too_large);
  const Resources resources = read_resources(subject->log ? subject->log : "");
  if (resources.spilled_bytes || resources.serialised)
    printf("; slow: it %s",
           resources.spilled_bytes ? "spills registers" : "has its wgmma serialised");
  printf("\n");
}

static void skip_subject(Verify *verify, const Subject *subject, const char *reason) {
  printf("skip %s: %s\n", subject->label, reason);
  verify->skipped++;
}

static void verify_subject(Verify *verify, const Subject *subject) {
  const gemmgen_descriptor *kernel = &subject->plan->descriptor;
  const char *reason = reason_to_skip(verify, subject);
  if (reason) {
    skip_subject(verify, subject, reason);
    return;
  }
  Arena arena = {0};
  const Tester tester = {verify->machine, &arena, !verify->no_cublas};
  /* Cases at a large compiled-in shape are slow on the model, and the freed twin runs them all. */
  const bool brief = verify->quick || (verify->cpu && has_sizes_compiled_in(kernel));
  const Score score = subject->error     ? (Score){.failure = subject->error}
                      : verify->shape[0] ? test_shape(verify, &tester, subject->kernel)
                                         : test_kernel(&tester, subject->kernel,
                                                       brief         ? CASES_EDGES
                                                       : verify->cpu ? CASES_ALL
                                                                     : CASES_ALL_AND_LARGE);
  if (score.run || score.failure) {
    print_score(subject, score);
    *(score.failure ? &verify->failed : &verify->passed) += 1;
  } else {
    skip_subject(verify, subject,
                 score.refusal ? score.refusal
                               : "the shape is too large for this machine's memory");
  }
  arena_free(&arena);
}

static int parse_options(int argc, char **argv, Verify *verify) {
  static const struct option options[] = {
      {"cpu", no_argument, NULL, 'c'},        {"shape", required_argument, NULL, 's'},
      {"only", required_argument, NULL, 'n'}, {"shard", required_argument, NULL, 'i'},
      {"no-cublas", no_argument, NULL, 'b'},  {"quick", no_argument, NULL, 'q'},
      {"help", no_argument, NULL, 'h'},       {0}};
  for (int option = 0; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
    if (option == 'c')
      verify->cpu = verify->no_cublas = true;
    else if (option == 'b')
      verify->no_cublas = true;
    else if (option == 'q')
      verify->quick = true;
    else if (option == 'n')
      verify->only = optarg;
    else if (option != 's' && option != 'i')
      return other_option(option);
    else if (option == 's' ? !shape_argument(optarg, verify->shape)
                           : !shard_argument(optarg, &verify->shard, &verify->shards))
      return 2;
  }
  return -1;
}

int verify_command(int argc, char **argv, Diagnostics *diagnostics) {
  Verify verify = {.shards = 1, .diagnostics = diagnostics};
  const int status = parse_options(argc, argv, &verify);
  if (status >= 0)
    return status;
  verify.machine = verify.cpu ? open_model(diagnostics) : open_gpu(diagnostics);
  const Plans plans =
      plan_files(argv + optind, argc - optind,
                 verify.machine ? verify.machine->archs : DEFAULT_ARCHS, diagnostics);
  if (diagnostics->errors || (!verify.no_cublas && !load_cublas(diagnostics)))
    return 1;
  for (int i = 0; i < plans.count; i++)
    add_subject(&verify, &plans.items[i], NULL);
  if (optind == argc)
    add_builtins(&verify);

  fprintf(stderr, "verifying %d kernels on %s\n", verify.subjects.count, verify.machine->name);
  const int batch = 8 * core_count();
  for (int first = 0; first < verify.subjects.count; first += batch) {
    const Subjects some = {verify.subjects.items + first,
                           (int)gemmgen_min(batch, verify.subjects.count - first)};
    compile_subjects(verify.machine, some);
    for (int i = 0; i < some.count; i++)
      verify_subject(&verify, &some.items[i]);
    release_subjects(some);
  }
  printf("%d passed, %d failed, %d skipped\n", verify.passed, verify.failed, verify.skipped);
  if (!verify.passed && !verify.failed)
    report(diagnostics, (Location){0}, "no kernel was checked");
  return verify.failed != 0;
}
