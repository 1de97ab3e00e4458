#include "lab/check/case.h"

#include "gemmgen/geometry.h"
#include "gen/spec/spec.h"

#include <inttypes.h>

void give_params(gemmgen_epilogue *epilogue) {
  for (gemmgen_compiled_step *step = epilogue->steps; step < epilogue->steps + epilogue->step_count;
       step++) {
    if (step->constant || !gemmgen_op_lookup(step->op)->param_count)
      continue;
    step->constant = true;
    step->params[0] = step->op == GEMMGEN_CLAMP   ? -6.0F
                      : step->op == GEMMGEN_SCALE ? 0.25F
                                                  : 0.125F;
    step->params[1] = step->op == GEMMGEN_CLAMP ? 20.0F : 0;
  }
}

void add_step(gemmgen_epilogue *epilogue, int op) {
  epilogue->steps[epilogue->step_count++] = (gemmgen_compiled_step){.op = op};
  give_params(epilogue);
  epilogue->gated |= gemmgen_op_lookup(op)->gate;
}

/* Keeps the size's distance from a tile edge where the range allows. */
static int64_t into_range(int64_t size, gemmgen_range range, int64_t tile) {
  if (size < range.min)
    size += gemmgen_round_up(range.min - size, tile);
  return gemmgen_min(size, range.max);
}

static int pick_dtype(int dtype, int scales, int turn) {
  return dtype == GEMMGEN_ANY ? GEMMGEN_F32 + turn % (scales ? 5 : 3) : dtype;
}
static int pick_layout(int layout, int turn) { return layout == GEMMGEN_ANY ? turn % 2 : layout; }

void give_weights(Case *test, int dtype, int span, int turn) {
  const gemmgen_dtype_info *info = gemmgen_dtype_lookup(dtype);
  test->b_dtype = dtype;
  if (info->kind != GEMMGEN_PACKED)
    return;
  test->b_layout = GEMMGEN_COL_MAJOR;
  test->span = info->packing.only_span || turn % 5 < 3 ? span
               : turn % 5 == 3                         ? span << (1 + turn % 3)
                                                       : 0;
  test->zero_points = info->packing.zero_point_bytes && turn % 3;
}

Case plain_case(const gemmgen_descriptor *kernel, int64_t m, int64_t n, int64_t k, int turn) {
  const int grouping = gemmgen_grouping_of(kernel);
  Case test = {.m = gemmgen_groups_rows(grouping) ? m : into_range(m, kernel->m, kernel->block_m),
               .n = into_range(n, kernel->n, kernel->block_n),
               .k = grouping == GEMMGEN_GROUPED_K ? k : into_range(k, kernel->k, kernel->block_k),
               .batch = 1,
               .grouping = grouping,
               .a_dtype = pick_dtype(kernel->a_dtype, kernel->scales, turn),
               .b_dtype = pick_dtype(kernel->b_dtype, kernel->scales,
                                     turn + (turn % (kernel->scales ? 7 : 5) == 4)),
               .out_dtype =
                   pick_dtype(kernel->out_dtype, kernel->scales && !gemmgen_is_swapped(kernel),
                              turn + turn / 3),
               .input_dtype = pick_dtype(GEMMGEN_ANY, 0, turn),
               .a_layout = pick_layout(kernel->a_layout, turn / 2),
               .b_layout = pick_layout(kernel->b_layout, turn / 4),
               .compute = kernel->compute,
               .alpha = 1,
               .data = turn % 2 ? DATA_NORMAL : DATA_INTEGERS};
  /* Mostly the finest scales that the kernel takes; now and then coarser ones on a side. */
  test.a_scales = turn % 5 == 3 ? turn / 5 % (kernel->scales + 1) : kernel->scales;
  test.b_scales = turn % 7 == 2 ? turn / 7 % (kernel->scales + 1) : kernel->scales;
  test.d_scale = kernel->scales && turn % 4 == 1;
  if (gemmgen_widens_weights(kernel->a_dtype, kernel->b_dtype) && turn % 3 != 1)
    test.a_scales = GEMMGEN_UNSCALED;
  if (!kernel->epilogue.from_call)
    test.epilogue = kernel->epilogue;
  else if (kernel->epilogue.gated)
    add_step(&test.epilogue, turn / 2 % 2 ? GEMMGEN_GEGLU : GEMMGEN_SWIGLU);
  give_params(&test.epilogue);
  if (test.epilogue.gated && test.b_scales == GEMMGEN_PER_BLOCK &&
      gemmgen_method_of(kernel).unit == GEMMGEN_UNIT_WGMMA && turn % 3)
    test.n = gemmgen_min(gemmgen_round_up(test.n, 256), kernel->n.max);
  if (test.epilogue.gated && test.n % 2)
    test.n += test.n < kernel->n.max ? 1 : -1;
  if (!is_packed(kernel->b_dtype))
    return test;
  give_weights(&test, kernel->b_dtype, kernel->scale_span, turn);
  if (test.epilogue.gated && turn % 9 != 8)
    test.n = gemmgen_min(gemmgen_round_up(test.n, 2L * GEMMGEN_SPAN_COLUMNS), kernel->n.max);
  return test;
}

typedef struct Builder {
  Arena *arena;
  const gemmgen_descriptor *kernel;
  Cases cases;
  int64_t tile_m, tile_n, tile_k; /* Of a whole cluster. */
} Builder;

static Case *add(Builder *builder, int64_t m, int64_t n, int64_t k) {
  const Case test = plain_case(builder->kernel, m, n, k, builder->cases.count);
  PUSH(builder->arena, builder->cases.items, builder->cases.count) = test;
  return &builder->cases.items[builder->cases.count - 1];
}

/* Past one block in every dimension, and no square. N keeps the halves of a gate aligned. */
static Case *add_ragged(Builder *builder) {
  return add(builder, builder->kernel->block_m + 3, builder->kernel->block_n + 16,
             2 * builder->tile_k + 5);
}

static Case *with_scalars(Case *test, float alpha, float beta) {
  test->alpha = alpha;
  test->beta = beta;
  return test;
}

static bool can_be_in_place(const Case *test) {
  return !test->epilogue.gated && !is_fp8(test->out_dtype);
}

static void add_edge_cases(Builder *builder) {
  const int64_t m = builder->tile_m, n = builder->tile_n, k = builder->tile_k;
  add(builder, m - 1 + (m == 1), n + 16, k * (builder->kernel->stages + 2) + 1);
  add(builder, m + 1, n, 3 * k - 1);
  with_scalars(add(builder, 130, 66, 17), -2, 3)->strides = STRIDES_TIGHT;
  add(builder, 2 * m + 5, 2 * n + 16, k + 9)->flags = GEMMGEN_CONSTANT_WEIGHTS;
}

static void add_size_cases(Builder *builder) {
  const gemmgen_descriptor *kernel = builder->kernel;
  const int step = kernel->epilogue.gated ? 2 : 1;
  for (int delta = -1; delta <= 1; delta++) {
    add(builder, gemmgen_max(1, kernel->block_m + delta), 48, 24);
    add(builder, 9, kernel->block_n + delta * step, 40);
    add(builder, 7, 32, gemmgen_max(1, kernel->block_k + delta));
  }
  for (int tiles = 1; tiles <= kernel->stages + 2; tiles++)
    add(builder, 5, 48, tiles * builder->tile_k)->flags = tiles % 2 ? GEMMGEN_CONSTANT_WEIGHTS : 0;
  add(builder, 1, step, 1);
  add(builder, 130, 66, 64);
  /* A last group of tiles that is not full. */
  add(builder, builder->tile_m * (gemmgen_min(kernel->group_m, 8) + 1) + 1, kernel->block_n + 16,
      8);
  /* Long enough for a kernel that may split K to do so, more and more. */
  for (int64_t tiles = 9; kernel->max_split > kernel->min_split && tiles < 200; tiles *= 4) {
    with_scalars(add(builder, 3, 32, tiles * kernel->block_k + 3), 1, 1);
    add(builder, 2, 18, tiles * kernel->block_k)->no_scratch = tiles > 100;
  }
}

/* Each height has code of its own. */
static void add_height_cases(Builder *builder) {
  const gemmgen_descriptor *kernel = builder->kernel;
  for (int rows = kernel->swap.min_rows; rows <= kernel->block_m; rows += GEMMGEN_GROUP_ROWS)
    add(builder, rows + rows % 3, kernel->block_n, 2 * builder->tile_k)->tile_rows = rows;
}

/* In a square cluster, one block has neither rows nor columns, so no data holds it back. One case
 * for each of the model's ways to take turns. */
static void add_corner_cases(Builder *builder) {
  for (int i = 0; i < 3 && builder->kernel->swap.free_cluster; i++)
    add(builder, 5, 48, 9 * builder->tile_k)->square_cluster = true;
}

static void add_contract_cases(Builder *builder) {
  for (Strides strides = STRIDES_TIGHT; strides <= STRIDES_ODD; strides++)
    with_scalars(add_ragged(builder), 1, 1)->strides = strides;
  /* Unaligned: with tiles that have a neighbour on every side, and with one-element rows. */
  for (int i = 0; i < 4; i++) {
    const int even = i == 3;
    Case *test = add(builder, i ? 5 + even : 1, 2 * builder->tile_n + 13 + even,
                     2 * builder->tile_k + 45 + even);
    test->strides = i == 2 ? STRIDES_ODD : STRIDES_TIGHT;
    test->offsets = i ? 0 : OFFSET_A | OFFSET_B;
  }
  for (unsigned offsets = OFFSET_A; offsets < OFFSET_ALL; offsets *= 2)
    with_scalars(add_ragged(builder), 2, offsets == OFFSET_INPUTS)->offsets = offsets;
  for (int shared = 0; shared < 2; shared++) {
    Case *test = with_scalars(add_ragged(builder), 1, -1);
    test->batch = 3;
    test->shared_weights = shared;
    test->strides = shared ? STRIDES_ALIGNED : STRIDES_ODD;
  }
  for (int i = 0; i < 2; i++) {
    Case *test = with_scalars(add_ragged(builder), i ? 1 : 0.5F, i ? 1 : 2);
    test->in_place = can_be_in_place(test);
  }
  with_scalars(add_ragged(builder), 0, 2)->flags = GEMMGEN_CONSTANT_WEIGHTS;
  with_scalars(add(builder, 130, 80, 0), 1, 2);
  add(builder, 3, 16, 0);
  for (int zero = 0; zero < 3; zero++) {
    Case *test = with_scalars(add_ragged(builder), zero == 1 ? 0 : 3, zero == 2 ? 0 : -2);
    test->device_scalars = true;
    test->flags = GEMMGEN_CONSTANT_WEIGHTS;
    test->offsets = zero == 1 ? OFFSET_B : 0;
  }
  add_ragged(builder)->no_scratch = true;
  add_ragged(builder)->flags = GEMMGEN_NO_OVERLAP;
  for (int beta = 0; beta < 2; beta++)
    with_scalars(add_ragged(builder), 1, (float)beta)->data = DATA_WITH_NAN_AND_INF;
}

static void add_epilogue_cases(Builder *builder) {
  const bool gated = builder->kernel->epilogue.gated;
  for (int op = 1; gemmgen_op_lookup(op); op++) {
    if (gemmgen_needs_own_kernel(op) || gemmgen_op_lookup(op)->gate)
      continue;
    /* A small alpha keeps the sums where the activations bend. */
    Case *test = with_scalars(add(builder, 19, 48, 24), 0.25F, 0);
    test->data = DATA_WITH_NAN_AND_INF;
    add_step(&test->epilogue, op);
  }
  /* With alpha 1, no C and only common steps, a kernel may take a shorter way. */
  static const int common[][4] = {
      {GEMMGEN_BIAS, GEMMGEN_LEAKY_RELU, GEMMGEN_CLAMP, GEMMGEN_RESIDUAL},
      {GEMMGEN_SCALE, GEMMGEN_BIAS, GEMMGEN_GELU_TANH, GEMMGEN_RESIDUAL},
      {GEMMGEN_SCALE, GEMMGEN_SILU, GEMMGEN_BIAS, GEMMGEN_RELU}};
  for (int turn = 0; turn < 2 * COUNT_OF(common); turn++) {
    const int list = turn / 2, odd = turn % 2;
    Case *test =
        add(builder, odd ? 11 : builder->tile_m + 11, 2 * builder->tile_n + 16 - 3 * odd, 24);
    test->data = DATA_WITH_NAN_AND_INF;
    test->strides = odd && list == 2 ? STRIDES_TIGHT : STRIDES_ALIGNED;
    test->input_dtype = GEMMGEN_BF16 - list;
    for (int i = 0; i < COUNT_OF(common[0]) && !gated; i++)
      add_step(&test->epilogue, common[list][i]);
  }
  /* A swapped kernel's quick finish has a turn for each of these. */
  for (int op = 1; gemmgen_is_swapped(builder->kernel) && !gated && gemmgen_op_lookup(op); op++) {
    const gemmgen_op_info *info = gemmgen_op_lookup(op);
    if (!info->turn || info->gate)
      continue;
    Case *test =
        add(builder, builder->tile_m + 43, builder->tile_n + 24, op % 2 ? 16 : 4 * builder->tile_k);
    test->data = DATA_WITH_NAN_AND_INF;
    test->out_dtype = builder->kernel->out_dtype == GEMMGEN_ANY ? test->a_dtype : test->out_dtype;
    test->input_dtype = is_fp8(test->a_dtype) ? test->out_dtype : test->a_dtype;
    test->batch = 1 + (op == GEMMGEN_RESIDUAL);
    if (op % 3 == 2)
      add_step(&test->epilogue, GEMMGEN_BIAS);
    add_step(&test->epilogue, op);
    if (op % 3 == 0)
      add_step(&test->epilogue, GEMMGEN_RESIDUAL);
  }
  static const int lists[2][7] = {{GEMMGEN_SCALE_ROWS, GEMMGEN_SCALE_COLUMNS, GEMMGEN_BIAS,
                                   GEMMGEN_LEAKY_RELU, GEMMGEN_CLAMP, GEMMGEN_RESIDUAL,
                                   GEMMGEN_SCALE},
                                  {GEMMGEN_RESIDUAL, GEMMGEN_BIAS, GEMMGEN_GELU_TANH, GEMMGEN_BIAS,
                                   GEMMGEN_SILU, GEMMGEN_SCALE_ROWS, GEMMGEN_RESIDUAL}};
  for (int list = 0; list < 2; list++) {
    Case *test = with_scalars(add_ragged(builder), 1, (float)list);
    test->epilogue = (gemmgen_epilogue){0};
    test->batch = 1 + list;
    for (int i = 0; i < COUNT_OF(lists[0]); i++) {
      if (gated && i == 3)
        add_step(&test->epilogue, list ? GEMMGEN_GEGLU : GEMMGEN_SWIGLU);
      add_step(&test->epilogue, lists[list][i]);
    }
  }
}

/* For a kernel that leaves its types open. */
static void add_weight_cases(Builder *builder) {
  static const int pairs[][2] = {{GEMMGEN_BF16, GEMMGEN_INT4},
                                 {GEMMGEN_F16, GEMMGEN_INT4},
                                 {GEMMGEN_BF16, GEMMGEN_MXFP4},
                                 {GEMMGEN_F16, GEMMGEN_I8}};
  for (int turn = 0; turn < 3 * COUNT_OF(pairs); turn++) {
    const int *pair = pairs[turn / 3];
    if (is_packed(pair[1]) && (builder->kernel->b_layout == GEMMGEN_ROW_MAJOR ||
                               gemmgen_grouping_of(builder->kernel) == GEMMGEN_GROUPED_K))
      continue;
    Case *test = add(builder, 7, 38, 77 + 30 * turn);
    test->a_dtype = pair[0];
    give_weights(test, pair[1], GEMMGEN_PACKED_BLOCK, turn);
  }
}

/* An output in I32 takes nothing but the sums. */
static void ask_for_sums(const gemmgen_descriptor *kernel, Case *test, int turn) {
  const bool is_bare = test->alpha == 1 && test->beta == 0 && !test->epilogue.step_count;
  if (kernel->out_dtype != GEMMGEN_I32 &&
      (kernel->out_dtype != GEMMGEN_ANY || !is_bare || turn % 3))
    return;
  test->out_dtype = GEMMGEN_I32;
  test->a_scales = test->b_scales = GEMMGEN_UNSCALED;
  test->d_scale = test->device_scalars = test->in_place = false;
  with_scalars(test, 1, 0);
}

/* Every case that an ungrouped kernel would get is tried on a few groups. */
static void divide_into_groups(const gemmgen_descriptor *kernel, Case *test, int turn) {
  if (test->grouping == GEMMGEN_GROUPED_ROWS && turn % 5 == 4)
    test->grouping = GEMMGEN_GROUPED_MASKED;
  const bool of_rows = test->grouping == GEMMGEN_GROUPED_ROWS;
  test->sizes = test->tile_rows || test->in_place ? SIZES_EVEN
                : turn % 7 == 6                   ? SIZES_OUT_OF_RANGE
                                                  : SIZES_DRAWN;
  test->batch = gemmgen_max(test->batch, test->tile_rows ? 1 : 2 + turn % 2);
  test->gathers = of_rows && turn % 3 != 1 && gemmgen_can_gather(kernel) &&
                  test->a_layout == GEMMGEN_ROW_MAJOR && test->a_scales != GEMMGEN_PER_LINE;
  test->zero_rest = of_rows && turn % 4 < 2 && !test->epilogue.step_count && test->beta == 0 &&
                    !test->device_scalars &&
                    gemmgen_max(test->a_scales, test->b_scales) <= GEMMGEN_PER_TENSOR;
}

static void add_group_cases(Builder *builder) {
  static const struct {
    int64_t groups, mean;
    Sizes sizes;
  } lists[] = {{1, 70, SIZES_EVEN},    {5, 41, SIZES_ALL_IN_ONE},   {6, 130, SIZES_AROUND_128},
               {1024, 1, SIZES_DRAWN}, {33, 3, SIZES_OUT_OF_RANGE}, {64, 2, SIZES_NEAR_MEAN}};
  const bool along_k = gemmgen_grouping_of(builder->kernel) == GEMMGEN_GROUPED_K;
  for (int i = 0; i < COUNT_OF(lists); i++) {
    Case *test = add(builder, along_k ? 9 : lists[i].mean, 16, along_k ? lists[i].mean : 24);
    divide_into_groups(builder->kernel, test, 5 * i);
    test->batch = lists[i].groups;
    test->sizes = lists[i].sizes;
  }
}

static void add_further_cases(Builder *builder, Thoroughness thoroughness) {
  const gemmgen_descriptor *kernel = builder->kernel;
  add_size_cases(builder);
  add_contract_cases(builder);
  if (gemmgen_is_swapped(kernel)) {
    add_height_cases(builder);
    add_corner_cases(builder);
  }
  /* Rows that are aligned only to words, in whichever operand is the larger. */
  for (int i = 0; i < 6 && gemmgen_method_of(kernel).loaders[0] == GEMMGEN_LOAD_BY_TMA_OR_WORDS;
       i++)
    add(builder, i % 2 ? 302 : 26, i % 2 ? 70 : 290, 2 + 100 * i)->strides = STRIDES_TIGHT;
  /* Several scale blocks each way, the last ones partial. */
  for (int i = 0; i < 4 && kernel->scales == GEMMGEN_PER_BLOCK; i++)
    add(builder, 11, 300, 700)->batch = 1 + i / 2;
  if (kernel->scales && kernel->a_dtype == GEMMGEN_ANY && kernel->b_dtype == GEMMGEN_ANY)
    add_weight_cases(builder);
  if (kernel->epilogue.from_call)
    add_epilogue_cases(builder);
  /* Several tiles for each of a real GPU's blocks, and a long K. */
  for (int i = 0; i < 3 && thoroughness == CASES_ALL_AND_LARGE; i++) {
    Case *test =
        add(builder, 21 * kernel->block_m + 7, 27 * kernel->block_n + 16, 3 * builder->tile_k + 8);
    with_scalars(test, 1, i > 0)->in_place = i == 2 && can_be_in_place(test);
  }
  for (int i = 0; i < 2 && thoroughness == CASES_ALL_AND_LARGE; i++)
    add(builder, 61, 1008, 16384 + 8);
}

Cases cases_for(Arena *arena, const gemmgen_descriptor *kernel, Thoroughness thoroughness) {
  Builder builder = {arena,
                     kernel,
                     {0},
                     (int64_t)kernel->block_m * kernel->cluster_m,
                     (int64_t)kernel->block_n * kernel->cluster_n,
                     (int64_t)kernel->block_k * kernel->min_split};
  add_edge_cases(&builder);
  if (thoroughness != CASES_EDGES)
    add_further_cases(&builder, thoroughness);
  for (int i = 0; gemmgen_grouping_of(kernel) && i < builder.cases.count; i++)
    divide_into_groups(kernel, &builder.cases.items[i], i);
  if (gemmgen_grouping_of(kernel) && thoroughness != CASES_EDGES)
    add_group_cases(&builder);
  for (int i = 0; kernel->a_dtype == GEMMGEN_I8 && i < builder.cases.count; i++)
    ask_for_sums(kernel, &builder.cases.items[i], i);
  return builder.cases;
}

const char *case_text(Arena *arena, const Case *test) {
  Text text = text_new(arena);
  text_printf(&text,
              "%" PRId64 "x%" PRId64 "x%" PRId64 ", batch %" PRId64
              ", %s %s by %s %s to %s, alpha %g, beta %g, %s data, %s strides",
              test->m, test->n, test->k, test->batch, gemmgen_dtype_name(test->a_dtype),
              gemmgen_layout_name(test->a_layout), gemmgen_dtype_name(test->b_dtype),
              gemmgen_layout_name(test->b_layout), gemmgen_dtype_name(test->out_dtype), test->alpha,
              test->beta, (const char *[]){"integer", "normal", "NaN and Inf"}[test->data],
              (const char *[]){"aligned", "tight", "wide", "odd"}[test->strides]);
  if (test->grouping)
    text_printf(&text, ", grouped %s, sizes %s", gemmgen_grouping_name(test->grouping),
                (const char *[]){"near the mean", "even", "drawn", "all in one", "around 128",
                                 "out of range"}[test->sizes]);
  if (test->a_scales || test->b_scales)
    text_printf(&text, ", scales %s and %s", gemmgen_scales_name(test->a_scales),
                gemmgen_scales_name(test->b_scales));
  if (is_packed(test->b_dtype))
    text_printf(&text, ", spans of %" PRId64, test->span ? test->span : test->k);
  if (test->compute)
    text_printf(&text, ", %s", gemmgen_compute_lookup(test->compute)->name);
  if (test->epilogue.step_count)
    text_printf(&text, ", %s", epilogue_text(arena, &test->epilogue));
  const struct {
    bool holds;
    const char *words;
  } traits[] = {{test->offsets, "offset pointers"},
                {test->in_place, "in place"},
                {test->gathers, "gathered rows"},
                {test->zero_rest, "the rest zeroed"},
                {test->zero_points, "zero points"},
                {test->d_scale, "a scale for D"},
                {test->shared_weights, "shared weights"},
                {test->device_scalars, "device scalars"},
                {test->no_scratch, "no scratch"},
                {test->flags & GEMMGEN_CONSTANT_WEIGHTS, "constant weights"},
                {test->flags & GEMMGEN_BATCH_INVARIANT, "batch-invariant"}};
  for (int i = 0; i < COUNT_OF(traits); i++)
    if (traits[i].holds)
      text_printf(&text, ", %s", traits[i].words);
  return text.data;
}
