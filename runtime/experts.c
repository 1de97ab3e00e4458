/* A whole layer of experts: sort, gate and up, the gate, down, and the weighted sum. */
#include "runtime/error.h"
#include "runtime/groups.h"
#include "runtime/launch.h"
#include "runtime/quantise_rows.h"
#include "runtime/quantised.h"
#include "runtime/routing.h"
#include "runtime/scales.h"
#include "runtime/scratch.h"

#include <inttypes.h>

/* One of the two products, with what it reads and writes. */
typedef struct Projection {
  const gemmgen_tensor *weights, *bias;
  const gemmgen_scales *scales;
  const gemmgen_spans *spans;
  int64_t n, k;
  gemmgen_operand from, to;
  gemmgen_operand quantised, quantised_scales; /* `from` for FP8 weights, by sorted rows. */
  bool gathers, gates;
  bool copies_rows; /* Gathers them with a launch of its own. */
} Projection;

typedef struct Layer {
  gemmgen_expert_layer given;
  int64_t rows;
  gemmgen_operand out;
  gemmgen_sorted sorted;
  Projection up, down;
  Scratch workspace;
} Layer;

/* Any other quantised weights are widened to x's type. */
static bool takes_fp8(const Projection *projection) {
  return projection->weights->dtype == GEMMGEN_E4M3 &&
         projection->scales->kind == GEMMGEN_PER_BLOCK;
}

static gemmgen_status check_weights(const Layer *layer, const Projection *projection,
                                    const char *name, const char *bias_name,
                                    const char *scales_name, const char *spans_name) {
  const int64_t experts = layer->given.routing.experts;
  gemmgen_operand read;
  TRY(gemmgen_read_tensor(name, projection->weights, (Extents){projection->k, projection->n},
                          experts, true, &read));
  if (read.dtype != layer->given.x.dtype &&
      !gemmgen_widens_weights(layer->given.x.dtype, read.dtype))
    return INVALID("%s.dtype is %s; it must be x's %s, or have fewer bits", name,
                   gemmgen_dtype_name(read.dtype), gemmgen_dtype_name(layer->given.x.dtype));
  if (experts > 1 && !read.batch_stride)
    return INVALID("%s.batch_stride is 0; it must step from one expert to the next", name);
  TRY(gemmgen_check_scales(scales_name, projection->scales, true));
  TRY(gemmgen_check_spans(spans_name, projection->spans, read.dtype, projection->n, true));
  if (!projection->bias->data)
    return GEMMGEN_OK;
  TRY(gemmgen_read_tensor(bias_name, projection->bias, (Extents){1, projection->n}, experts, true,
                          &read));
  if (read.column_major || !gemmgen_is_plain_float(read.dtype))
    return INVALID("%s must be row-major, in f32, f16 or bf16", bias_name);
  return GEMMGEN_OK;
}

static gemmgen_status check_gate(const gemmgen_gate *gate) {
  if (gate->op != GEMMGEN_SWIGLU && gate->op != GEMMGEN_GEGLU)
    return INVALID("gate.op is %d; it must be GEMMGEN_SWIGLU or GEMMGEN_GEGLU", gate->op);
  if (gate->interleaved != 0 && gate->interleaved != 1)
    return INVALID("gate.interleaved is %d; it must be 0 or 1", gate->interleaved);
  if (!(gate->limit >= 0))
    return INVALID("gate.limit is %g; it must be above 0, or 0 for none", gate->limit);
  if (gate->slope != 0 && gate->op != GEMMGEN_SWIGLU)
    return INVALID("gate.slope is %g, but only GEMMGEN_SWIGLU has one", gate->slope);
  return GEMMGEN_OK;
}

/* The built-in gated kernels for groups read weights that are stored [N, K], and widen none. */
static bool is_fused(const gemmgen_expert_layer *given, const Projection *up) {
  const gemmgen_gate *gate = &given->gate;
  return !gate->interleaved && gate->limit == 0 && (gate->slope == 0 || gate->slope == 1) &&
         gate->offset == 0 && given->gate_up.layout == GEMMGEN_COL_MAJOR &&
         (takes_fp8(up) || given->gate_up.dtype == given->x.dtype);
}

/* Tall tiles run a tenth faster on rows that TMA can fetch. That pays for a copy of the rows if the
 * product is wide. */
static bool pays_to_copy_rows(const Layer *layer) {
  enum { LEAST_ROWS_FOR_AN_EXPERT = 192, LEAST_COLUMNS = 10240 };
  return layer->given.gate_up.dtype == layer->given.x.dtype && layer->up.n >= LEAST_COLUMNS &&
         layer->rows >= LEAST_ROWS_FOR_AN_EXPERT * layer->given.routing.experts;
}

static gemmgen_operand reserve(Layer *layer, int dtype, int64_t rows, int64_t columns) {
  const gemmgen_operand like = {.dtype = (unsigned char)dtype,
                                .bytes = (unsigned char)gemmgen_dtype_bytes(dtype),
                                .column_step = 1};
  return gemmgen_reserve(&layer->workspace, like, (Extents){rows, columns}, 1);
}

static int32_t *reserve_integers(Layer *layer, int64_t count) {
  return (int32_t *)reserve(layer, GEMMGEN_F32, 1, count).data;
}

static void reserve_quantised(Layer *layer, Projection *projection) {
  if (!takes_fp8(projection))
    return;
  projection->quantised = reserve(layer, GEMMGEN_E4M3, layer->rows, projection->k);
  projection->quantised_scales = reserve(
      layer, GEMMGEN_F32, gemmgen_ceil_div(projection->k, GEMMGEN_SCALE_BLOCK), layer->rows);
}

static void share_out_workspace(Layer *layer) {
  const gemmgen_expert_layer *given = &layer->given;
  layer->sorted.ends = reserve_integers(layer, given->routing.experts);
  layer->sorted.token_of_row = reserve_integers(layer, layer->rows);
  layer->sorted.row_of_slot = reserve_integers(layer, layer->rows);
  layer->down.from = reserve(layer, given->x.dtype, layer->rows, given->inner);
  layer->down.to = reserve(layer, given->x.dtype, layer->rows, given->hidden);
  layer->up.to =
      layer->up.gates ? layer->down.from : reserve(layer, given->x.dtype, layer->rows, layer->up.n);
  reserve_quantised(layer, &layer->up);
  reserve_quantised(layer, &layer->down);
}

static gemmgen_status read_layer(const gemmgen_expert_layer *from, Layer *layer) {
  gemmgen_expert_layer *given = &layer->given;
  *layer = (Layer){0};
  TRY(gemmgen_copy_sized("layer", "gemmgen_expert_layer", from, sizeof *given, given,
                         sizeof *given));
  TRY(gemmgen_check_routing(&given->routing));
  TRY(check_gate(&given->gate));
  if (gemmgen_min(given->hidden, given->inner) < 1 ||
      gemmgen_max(given->hidden, given->inner) > MAX_GROUPED_SIZE / 2)
    return INVALID("hidden is %" PRId64 " and inner %" PRId64 "; the range is 1 to 2^29",
                   given->hidden, given->inner);
  layer->rows = given->routing.tokens * given->routing.top_k;
  layer->up = (Projection){&given->gate_up,       &given->gate_up_bias, &given->gate_up_scales,
                           &given->gate_up_spans, 2 * given->inner,     given->hidden,
                           .gathers = true};
  layer->up.gates = is_fused(given, &layer->up);
  layer->up.copies_rows = pays_to_copy_rows(layer);
  layer->down = (Projection){&given->down,       &given->down_bias, &given->down_scales,
                             &given->down_spans, given->hidden,     .k = given->inner};
  const Extents tokens = {given->routing.tokens, given->hidden};
  TRY(gemmgen_read_narrow("x", &given->x, tokens, &layer->up.from));
  TRY(gemmgen_read_narrow("out", &given->out, tokens, &layer->out));
  TRY(check_weights(layer, &layer->up, "gate_up", "gate_up_bias", "gate_up_scales",
                    "gate_up_spans"));
  TRY(check_weights(layer, &layer->down, "down", "down_bias", "down_scales", "down_spans"));
  layer->workspace.memory = (char *)given->workspace;
  share_out_workspace(layer);
  return GEMMGEN_OK;
}

static gemmgen_tensor tensor_of(const gemmgen_operand *operand) {
  return (gemmgen_tensor){operand->data, operand->dtype, GEMMGEN_ROW_MAJOR, operand->ld, 0};
}

static gemmgen_status quantise(const Layer *layer, const Projection *projection,
                               gemmgen_stream stream) {
  const gemmgen_routing *routing = &layer->given.routing;
  const bool gathers = projection->gathers;
  const gemmgen_args args = {.m = gathers ? routing->tokens : layer->rows,
                             .n = projection->k,
                             .batch = routing->experts,
                             .a = projection->from,
                             .b = projection->quantised_scales,
                             .d = projection->quantised,
                             .groups.ends = gathers ? NULL : layer->sorted.ends,
                             .layer = {.top_k = (int)routing->top_k,
                                       .row_of_slot = gathers ? layer->sorted.row_of_slot : NULL}};
  return gemmgen_run_quantising(&args, layer->given.flags, stream);
}

static gemmgen_status apply_gate(const Layer *layer, gemmgen_stream stream) {
  const gemmgen_gate *gate = &layer->given.gate;
  const gemmgen_args args = {.m = layer->rows,
                             .n = layer->given.inner,
                             .batch = layer->given.routing.experts,
                             .a = layer->up.to,
                             .d = layer->down.from,
                             .groups.ends = layer->sorted.ends,
                             .layer = {.by_gelu = gate->op == GEMMGEN_GEGLU,
                                       .interleaved = gate->interleaved,
                                       .limit = gate->limit != 0 ? gate->limit : INFINITY,
                                       .slope = gate->slope != 0 ? gate->slope : 1,
                                       .offset = gate->offset}};
  return gemmgen_run_alone(GEMMGEN_GATE, &args, layer->rows * gemmgen_ceil_div(args.n, 8),
                           layer->given.flags, stream);
}

static gemmgen_problem problem_of(const Layer *layer, const Projection *projection,
                                  gemmgen_step steps[2]) {
  const gemmgen_expert_layer *given = &layer->given;
  gemmgen_problem problem = {.size = sizeof problem,
                             .m = layer->rows,
                             .n = projection->n,
                             .k = projection->k,
                             .batch = given->routing.experts,
                             .a = tensor_of(&projection->from),
                             .b = *projection->weights,
                             .d = tensor_of(&projection->to),
                             .alpha = 1,
                             .steps = steps,
                             .flags = given->flags,
                             .b_scales = *projection->scales,
                             .groups = {GEMMGEN_GROUPED_ROWS, .ends = layer->sorted.ends},
                             .b_spans = *projection->spans};
  if (projection->bias->data)
    steps[problem.step_count++] = (gemmgen_step){GEMMGEN_BIAS, .input = *projection->bias};
  if (projection->gates)
    steps[problem.step_count++] = (gemmgen_step){.op = given->gate.op};
  if (takes_fp8(projection)) {
    const gemmgen_operand *scales = &projection->quantised_scales;
    problem.a = tensor_of(&projection->quantised);
    problem.a_scales = (gemmgen_scales){scales->data, GEMMGEN_PER_BLOCK, 1, scales->ld, 0};
  } else if (projection->copies_rows) {
    problem.a = tensor_of(&layer->down.to);
  } else if (projection->gathers) {
    problem.groups.gather = layer->sorted.token_of_row;
    problem.groups.gather_rows = given->routing.tokens;
  }
  return problem;
}

/* A sum of one row is a copy. It borrows the room of the second product's result. */
static gemmgen_status copy_rows(const Layer *layer, gemmgen_stream stream) {
  const gemmgen_routing one_each = {.tokens = layer->rows, .top_k = 1};
  return gemmgen_run_combine(&one_each, layer->sorted.token_of_row, layer->given.hidden,
                             layer->up.from, layer->down.to, layer->given.flags, stream);
}

static gemmgen_status project(const Layer *layer, const Projection *projection,
                              const gemmgen_problem *problem, gemmgen_stream stream) {
  if (takes_fp8(projection))
    TRY(quantise(layer, projection, stream));
  if (projection->copies_rows)
    TRY(copy_rows(layer, stream));
  return gemmgen_gemm(problem, stream);
}

gemmgen_status gemmgen_experts_workspace_bytes(const gemmgen_expert_layer *given, size_t *bytes) {
  Layer layer;
  if (!bytes)
    return INVALID("bytes is null");
  TRY(read_layer(given, &layer));
  *bytes = layer.rows ? gemmgen_scratch_size(&layer.workspace) : 0;
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_experts(const gemmgen_expert_layer *given, gemmgen_stream stream) {
  Layer layer;
  TRY(read_layer(given, &layer));
  if (!layer.rows)
    return GEMMGEN_OK;
  const size_t needed = gemmgen_scratch_size(&layer.workspace);
  if (!given->workspace || given->workspace_bytes < needed)
    return INVALID("workspace is %p with %zu bytes, but this layer needs %zu", given->workspace,
                   given->workspace_bytes, needed);
  gemmgen_step steps[2][2];
  const gemmgen_problem up = problem_of(&layer, &layer.up, steps[0]),
                        down = problem_of(&layer, &layer.down, steps[1]);
  /* Whatever can be refused is refused before anything runs. */
  TRY(gemmgen_prepare(NULL, &up));
  TRY(gemmgen_prepare(NULL, &down));
  TRY(gemmgen_run_sort(&given->routing, &layer.sorted, given->flags, stream));
  TRY(project(&layer, &layer.up, &up, stream));
  if (!layer.up.gates)
    TRY(apply_gate(&layer, stream));
  TRY(project(&layer, &layer.down, &down, stream));
  return gemmgen_run_combine(&given->routing, layer.sorted.row_of_slot, given->hidden,
                             layer.down.to, layer.out, given->flags, stream);
}
