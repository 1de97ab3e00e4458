#include "lab/check/tester.h"

#include "gemmgen/geometry.h"
#include "gen/explain/report.h"
#include "gen/spec/spec.h"
#include "lab/check/geometries.h"
#include "lab/cublas.h"

/* In products, with partial tiles counted whole: a second or two of the model's time. */
#define MOST_PRODUCTS_TO_MODEL 1.2e9

enum { CORNERS = 4 };

typedef struct Run {
  const Tester *tester;
  gemmgen_kernel *kernel;
  Operands operands;
  ModelRegion regions[TENSOR_COUNT + 2];
  ModelRules rules;
  int capability;
  Window windows[CORNERS + 2];
  Oracle oracles[CORNERS + 2];
  int window_count;
  char *scratch;
  bool draws_geometry;
  uint64_t geometry_seed;
  const char *geometry;
} Run;

static bool too_large_to_model(const gemmgen_descriptor *kernel, const Case *test) {
  const double products = (double)gemmgen_cluster_tiles(kernel, test->m, test->n) *
                          kernel->cluster_m * kernel->cluster_n * kernel->block_m *
                          kernel->block_n * (double)test->k * (double)test->batch;
  const double slowness =
      gemmgen_uses_tma(kernel) ? 1 : 8; /* Threads that load for themselves cost the most. */
  return !test->grouping && products * slowness > MOST_PRODUCTS_TO_MODEL &&
         gemmgen_cluster_tiles(kernel, test->m, test->n) > CORNERS;
}

/* Picks the four corner tiles: the first, the last and one on each edge. If this disagrees with the
 * kernel about the order of the tiles, the corners stay NaN and the check fails. */
static void choose_corners(Run *run, const gemmgen_descriptor *kernel,
                           const gemmgen_choice *choice) {
  const Case *test = &run->operands.test;
  /* A swapped kernel's slices share a cluster, or else are numbered last. */
  const gemmgen_geometry *geometry = &choice->geometry;
  const int64_t slices = geometry->tail_tiles ? 1 : choice->split_k,
                rounds = choice->split_k / slices, rows = choice->tiled_m,
                columns = choice->tiled_n / (test->epilogue.gated ? 2 : 1);
  const int64_t height = (int64_t)kernel->block_m * kernel->cluster_m,
                width =
                    (int64_t)kernel->block_n * kernel->cluster_n / (test->epilogue.gated ? 2 : 1);
  const gemmgen_tiling tiling =
      gemmgen_tiling_of(kernel, rows, choice->tiled_n, test->batch, slices);
  const bool turned = geometry->unswapped; /* The kernel's own rows are then D's columns. */
  const gemmgen_tiling numbered = {turned ? tiling.tiles_n : tiling.tiles_m,
                                   turned ? tiling.tiles_m : tiling.tiles_n, tiling.batch,
                                   tiling.slices, tiling.group_m};
  const gemmgen_tile_order *order = gemmgen_tile_order_of(kernel);
  int64_t *blocks = NULL;
  run->window_count = 0;
  for (int corner = 0; corner < CORNERS; corner++) {
    const int64_t i = corner & 1 ? tiling.tiles_m - 1 : 0, j = corner & 2 ? tiling.tiles_n - 1 : 0;
    if ((corner & 1 && i == 0) || (corner & 2 && j == 0))
      continue;
    run->windows[run->window_count++] =
        (Window){i * height, gemmgen_min(height, rows - i * height), j * width,
                 gemmgen_min(width, columns - j * width)};
    for (int64_t batch = 0; batch < test->batch; batch++)
      for (int64_t slice = 0; slice < slices * rounds; slice++) {
        const gemmgen_tile_place place = {turned ? j : i, turned ? i : j, batch, slice % slices};
        PUSH(run->tester->arena, blocks, run->rules.block_count) =
            (order->item_at(numbered, place) + slice / slices * order->count_items(numbered)) *
            kernel->cluster_m * kernel->cluster_n;
      }
  }
  run->rules.blocks = blocks;
  if (rows < test->m)
    run->windows[run->window_count++] =
        (Window){rows, test->m - rows, 0, gemmgen_min(width, columns)};
  if (columns < out_columns(test))
    run->windows[run->window_count++] =
        (Window){0, gemmgen_min(height, rows), columns, out_columns(test) - columns};
}

static void list_regions(Run *run) {
  const Operands *operands = &run->operands;
  ModelRegion *next = run->regions;
  for (int i = 0; i < TENSOR_COUNT; i++)
    if (operands->tensors[i].region.base)
      *next++ = operands->tensors[i].region;
  if (operands->scalars)
    *next++ = (ModelRegion){"alpha and beta",
                            (const char *)operands->scalars,
                            2 * sizeof(float),
                            1,
                            0,
                            1,
                            0,
                            false,
                            false};
  if (run->scratch)
    *next++ = (ModelRegion){"the scratch",
                            operands->problem.scratch,
                            (int64_t)operands->problem.scratch_bytes,
                            1,
                            0,
                            1,
                            0,
                            true,
                            false};
  run->rules.regions = run->regions;
  run->rules.region_count = (int)(next - run->regions);
}

static const char *launch_and_check(Run *run, uint64_t *fingerprint) {
  const Machine *machine = run->tester->machine;
  Arena *arena = run->tester->arena;
  const Operands *operands = &run->operands;
  if (operands->test.in_place)
    fill_view(machine, operands->tensors[TENSOR_D].view, operands->test.data,
              operands->tensors[TENSOR_C].seed);
  machine->set_rules(&run->rules, run->capability);
  if (gemmgen_launch(run->kernel, &operands->problem, machine->stream) != GEMMGEN_OK)
    return arena_printf(arena, "%s", gemmgen_last_error());
  const char *failure = machine->finish();
  for (int i = 0; i < run->window_count && !failure; i++)
    failure = check_window(&run->oracles[i], arena, fingerprint);
  /* In a partial run the rest of D is not defined, and the model checks every store itself. */
  return failure || run->rules.block_count ? failure : check_surroundings(&run->oracles[0], arena);
}

/* A second run, on the scratch that the first left, must give the same bits and agree with cuBLAS.
 */
static const char *check_again(Run *run, uint64_t first_fingerprint, Score *score) {
  const Machine *machine = run->tester->machine;
  const Case *test = &run->operands.test;
  const bool comparable = run->tester->with_cublas && !test->grouping &&
                          test->a_dtype == test->b_dtype && gemmgen_is_plain_float(test->a_dtype) &&
                          !test->a_scales && !test->b_scales && test->k > 0 && test->alpha != 0;
  float *sums = comparable
                    ? machine->allocate((size_t)(test->batch * test->m * test->n) * sizeof *sums)
                    : NULL;
  const char *failure =
      sums ? cublas_exact_sums(&run->operands.problem, sums, machine->stream) : NULL;
  if (sums && !failure) {
    expect_from_sums(&run->oracles[0], sums);
    score->against_cublas++;
  }
  uint64_t fingerprint = 0;
  if (!failure)
    failure = launch_and_check(run, &fingerprint);
  if (sums)
    machine->release(sums);
  return failure || fingerprint == first_fingerprint
             ? failure
             : "two runs of the same call gave different bits";
}

/* Gives the problem its scratch, misaligned as a caller's may be. */
static gemmgen_status settle_launch(Run *run, gemmgen_choice *choice) {
  enum { MISALIGNMENT = 4 };
  gemmgen_problem *problem = &run->operands.problem;
  if (run->draws_geometry)
    draw_geometry(run->kernel, &run->operands.test, run->geometry_seed, problem);
  size_t bytes = 0;
  const gemmgen_status status = run->operands.test.no_scratch
                                    ? GEMMGEN_OK
                                    : gemmgen_scratch_bytes(run->kernel, problem, &bytes);
  run->scratch = bytes ? run->tester->machine->allocate(bytes + MISALIGNMENT) : NULL;
  if (run->scratch) {
    problem->scratch = run->scratch + MISALIGNMENT;
    problem->scratch_bytes = bytes;
  }
  return status != GEMMGEN_OK ? status : gemmgen_query(run->kernel, problem, choice);
}

static const char *run_with_operands(Run *run, Score *score) {
  const Machine *machine = run->tester->machine;
  const Case *test = &run->operands.test;
  gemmgen_choice choice = {.size = sizeof choice};
  machine->set_rules(&run->rules, run->capability);
  const gemmgen_status status = settle_launch(run, &choice);
  if (status != GEMMGEN_OK) {
    const char *reason = arena_printf(run->tester->arena, "%s", gemmgen_last_error());
    if (status != GEMMGEN_DOES_NOT_FIT || !run->kernel)
      return reason;
    score->refused++;
    score->refusal = reason;
    return NULL;
  }
  const gemmgen_descriptor *kernel = gemmgen_kernel_descriptor(choice.kernel);
  run->windows[run->window_count++] = whole_output(test);
  const gemmgen_descriptor launched =
      gemmgen_is_swapped(kernel) ? gemmgen_as_launched(kernel, &choice.geometry) : *kernel;
  if (machine->is_model && too_large_to_model(&launched, test)) {
    if (gemmgen_is_swapped(kernel)) {
      run->kernel = choice.kernel;
      run->operands.problem.geometry = choice.geometry =
          with_a_cluster_for_each(kernel, test, choice.geometry);
      choice.split_k = choice.geometry.split_k;
    }
    choose_corners(run, &launched, &choice);
    run->rules.product = gemmgen_find_launch(kernel, GEMMGEN_PRODUCT);
  }
  if (gemmgen_is_swapped(kernel))
    run->geometry = geometry_text(run->tester->arena, kernel, &choice.geometry);
  else if (choice.geometry.split_k)
    run->geometry = arena_printf(run->tester->arena, "K in %d", choice.geometry.split_k);
  for (int i = 0; i < run->window_count; i++)
    if (!make_oracle(&run->operands, run->windows[i], &run->oracles[i])) {
      score->too_large++;
      return NULL;
    }
  list_regions(run);
  score->run++;
  score->in_part += run->rules.block_count > 0;
  uint64_t fingerprint = 0;
  const char *failure = launch_and_check(run, &fingerprint);
  return failure || machine->is_model ? failure : check_again(run, fingerprint, score);
}

/* The model takes each of a kernel's architectures in turn. */
static int capability_for(const Machine *machine, const gemmgen_descriptor *kernel, int turn) {
  int count = 0;
  while (kernel && count < GEMMGEN_MAX_ARCHS && kernel->archs[count])
    count++;
  return machine->is_model && count ? kernel->archs[count - 1 - turn / 2 % count]
                                    : machine->gpu.arch;
}

void run_case(const Tester *tester, gemmgen_kernel *kernel, const Case *test, int turn,
              Score *score) {
  Run run = {.tester = tester,
             .kernel = kernel,
             .rules.order = (unsigned)(turn % 3 < 2 ? turn % 3 : turn),
             .capability =
                 capability_for(tester->machine, gemmgen_kernel_descriptor(kernel), turn)};
  if (kernel) {
    const gemmgen_descriptor *descriptor = gemmgen_kernel_descriptor(kernel);
    run.draws_geometry =
        gemmgen_is_swapped(descriptor)
            ? test->tile_rows || test->square_cluster || turn % 4 != 0
            : descriptor->max_split > descriptor->min_split && !test->no_scratch && turn % 4 == 3;
    /* Kernels that differ only in types or layouts get other geometries. */
    run.geometry_seed = (uint64_t)turn;
    for (const char *c = gemmgen_kernel_name(kernel); *c; c++)
      run.geometry_seed = scramble(run.geometry_seed + (unsigned char)*c);
  }
  const char *failure = NULL;
  if (make_operands(tester->machine, test, (uint64_t)turn, &run.operands))
    failure = run_with_operands(&run, score);
  else if ((failure = tester->machine->finish()) == NULL) /* After a fault, allocations fail too. */
    score->too_large++;
  if (failure && !score->failure)
    score->failure = arena_printf(tester->arena, "%s\n    in the case %s%s%s", failure,
                                  case_text(tester->arena, test), run.geometry ? "; as " : "",
                                  run.geometry ? run.geometry : "");
  for (int i = 0; i < run.window_count; i++)
    release_oracle(&run.oracles[i]);
  if (run.scratch)
    tester->machine->release(run.scratch);
  release_operands(&run.operands);
}

Score test_kernel(const Tester *tester, gemmgen_kernel *kernel, Thoroughness thoroughness) {
  const Cases cases = cases_for(tester->arena, gemmgen_kernel_descriptor(kernel), thoroughness);
  Score score = {0};
  for (int i = 0; i < cases.count && !score.failure; i++)
    run_case(tester, kernel, &cases.items[i], i, &score);
  if (!score.run && !score.failure)
    score.failure =
        arena_printf(tester->arena, "no case ran: %s",
                     score.refusal ? score.refusal : "all are too large for this machine's memory");
  return score;
}
