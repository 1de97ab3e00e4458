#include "runtime/choose.h"

#include "runtime/advice.h"
#include "runtime/error.h"
#include "runtime/remembered.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Some of an array of kernels, by their places in it. */
typedef struct Shortlist {
  gemmgen_kernel *const *kernels;
  bool by_time_alone;
  int count;
  uint16_t places[MAX_KERNELS];
} Shortlist;

/* How many shapes the kernel's spec covers. */
static double breadth(const gemmgen_descriptor *kernel) {
  return ((double)(kernel->m.max - kernel->m.min) + 1) *
         ((double)(kernel->n.max - kernel->n.min) + 1) *
         ((double)(kernel->k.max - kernel->k.min) + 1);
}

static bool written_for_a_shape(const gemmgen_descriptor *kernel) {
  return kernel->m.max != INT64_MAX || kernel->n.max != INT64_MAX || kernel->k.max != INT64_MAX;
}

/* A tensor-core kernel for block scales sums block by block, even where a call has none. */
static bool sums_as_asked(const gemmgen_descriptor *kernel, const Summary *call) {
  return kernel->order == GEMMGEN_FMA_CHAIN ||
         (kernel->scales == GEMMGEN_PER_BLOCK) == (call->scales == GEMMGEN_PER_BLOCK);
}

/* Tensor cores serve only if some kernel is sure to be there at every other M. */
static gemmgen_order invariant_order(const Summary *call, const gemmgen_gpu *gpu) {
  for (size_t i = 0; i < gemmgen_kernel_count(); i++) {
    const gemmgen_descriptor *kernel = gemmgen_kernel_at(i)->descriptor;
    if (kernel->dispatch && kernel->order == GEMMGEN_TENSOR_CHAIN && sums_as_asked(kernel, call) &&
        gemmgen_fits_any_m(kernel, call, gpu))
      return GEMMGEN_TENSOR_CHAIN;
  }
  return GEMMGEN_FMA_CHAIN;
}

/* Rules out most of the library, for a small part of what gemmgen_takes costs. */
static bool may_take(const gemmgen_descriptor *kernel, const Summary *call) {
  return (kernel->a_dtype == call->a.dtype || kernel->a_dtype == GEMMGEN_ANY) &&
         (kernel->b_dtype == call->b.dtype || kernel->b_dtype == GEMMGEN_ANY) &&
         (kernel->a_layout == call->a.column_major || kernel->a_layout == GEMMGEN_ANY) &&
         (kernel->b_layout == call->b.column_major || kernel->b_layout == GEMMGEN_ANY) &&
         kernel->epilogue.gated == call->gated && gemmgen_takes_grouping(kernel, call->grouping);
}

static void list_library(const Question *question, Shortlist *list) {
  const Summary *call = question->call;
  const gemmgen_gpu *gpu = &question->device->gpu;
  const bool invariant = call->flags & GEMMGEN_BATCH_INVARIANT;
  const int order = invariant ? (int)invariant_order(call, gpu) : GEMMGEN_ANY;
  const size_t count = gemmgen_kernel_count();
  list->kernels = gemmgen_listed_kernels();
  list->by_time_alone = false;
  list->count = 0;
  for (size_t i = 0; i < count; i++) {
    const gemmgen_descriptor *kernel = list->kernels[i]->descriptor;
    if (may_take(kernel, call) && kernel->dispatch && gemmgen_computes_as_allowed(kernel, call) &&
        (!invariant ||
         (kernel->order == order && kernel->min_split == 1 && sums_as_asked(kernel, call))) &&
        gemmgen_takes(kernel, call, gpu, false))
      list->places[list->count++] = (uint16_t)i;
  }
}

static void list_given(gemmgen_kernel *const *kernels, size_t count, const Question *question,
                       Shortlist *list) {
  list->kernels = kernels;
  list->by_time_alone = true;
  list->count = 0;
  for (size_t i = 0; i < count; i++)
    if (gemmgen_takes(kernels[i]->descriptor, question->call, &question->device->gpu, false))
      list->places[list->count++] = (uint16_t)i;
  if (!(question->call->flags & GEMMGEN_BATCH_INVARIANT))
    return;
  /* Kernels that sum in an order of their own serve only where no others were given. */
  int in_chains = 0;
  for (int i = 0; i < list->count; i++)
    if (kernels[list->places[i]]->descriptor->order != GEMMGEN_OTHER_ORDER)
      list->places[in_chains++] = list->places[i];
  list->count = in_chains ? in_chains : list->count;
}

typedef struct Contender {
  Selection selection;
  const LoadedKernel *loaded; /* As it was when the kernel was rated. */
  double rating_us;
} Contender;

static bool is_as_promised(const LoadedKernel *loaded, bool hopper_code) {
  return loaded->hopper_code == hopper_code && !loaded->cramped;
}

/* Rating a contender, or loading it, can only worsen its rating. So the best kernel, once it is a
 * loaded one, is the same whichever others earlier calls have loaded, and the same call keeps its
 * bits. */
static bool rate(Contender *contender, const Question *question, double ceiling_us) {
  const Budget budget = {question->scratch_bytes, ceiling_us};
  const gemmgen_gpu *gpu = &question->device->gpu;
  const gemmgen_descriptor *kernel = contender->selection.kernel->descriptor;
  const LoadedKernel *loaded = contender->selection.kernel->loaded[question->device->index];
  const bool promised = gemmgen_promises_hopper_code(kernel, gpu);
  Fit *fit = &contender->selection.fit;
  contender->loaded = loaded;
  if ((loaded && !loaded->runs) ||
      !gemmgen_fit(kernel, question->call, gpu, promised, budget, false, fit))
    return false;
  contender->rating_us = gemmgen_larger(contender->rating_us, fit->split.predicted_us);
  if (!loaded || is_as_promised(loaded, promised))
    return true;
  if (!gemmgen_fit(kernel, question->call, &loaded->gpu, loaded->hopper_code, budget, false, fit))
    return false;
  contender->rating_us = gemmgen_larger(contender->rating_us, fit->split.predicted_us);
  return true;
}

static bool is_better(const Shortlist *list, const Summary *call, const Contender *contender,
                      const Contender *best) {
  if (!best->selection.kernel)
    return true;
  const gemmgen_descriptor *ours = contender->selection.kernel->descriptor,
                           *theirs = best->selection.kernel->descriptor;
  if (!list->by_time_alone && breadth(ours) != breadth(theirs))
    return breadth(ours) < breadth(theirs);
  if (!list->by_time_alone && !call->scales && !ours->scales != !theirs->scales)
    return !ours->scales;
  return contender->rating_us < best->rating_us;
}

static Contender contender_at(const Shortlist *list, int index, double rating_us) {
  return (Contender){{.kernel = list->kernels[list->places[index]]}, NULL, rating_us};
}

/* Each starts at a cheap estimate that errs low. They are rated in the order of those, for as long
 * as one can still win. */
static Contender rank(const Shortlist *list, const Question *question) {
  double least_us[MAX_KERNELS];
  uint16_t order[MAX_KERNELS];
  for (int i = 0; i < list->count; i++) {
    least_us[i] = gemmgen_least_fit_us(list->kernels[list->places[i]]->descriptor, question->call,
                                       &question->device->gpu);
    int place = i;
    for (; place > 0 && least_us[order[place - 1]] > least_us[i]; place--)
      order[place] = order[place - 1];
    order[place] = (uint16_t)i;
  }
  Contender best = {{0}, NULL, 0};
  for (const uint16_t *next = order; next < order + list->count; next++) {
    Contender contender = contender_at(list, *next, least_us[*next]);
    if (!is_better(list, question->call, &contender, &best))
      continue;
    const Contender slowest = contender_at(list, *next, INFINITY);
    const bool wins_anyway = is_better(list, question->call, &slowest, &best);
    if (rate(&contender, question, wins_anyway ? INFINITY : best.rating_us) &&
        is_better(list, question->call, &contender, &best))
      best = contender;
  }
  return best;
}

/* Leaves the selection's kernel null if none runs the call. */
static gemmgen_status load_best(const Shortlist *list, const Question *question,
                                Selection *selection) {
  Contender best = rank(list, question);
  while (best.selection.kernel && !best.loaded) {
    TRY(gemmgen_load(best.selection.kernel, question->device));
    best = rank(list, question);
  }
  *selection = best.selection;
  return GEMMGEN_OK;
}

/* The kernels that take every problem do so on the FMA units, converting each element. */
static bool is_last_resort(const gemmgen_descriptor *kernel) {
  return (kernel->a_dtype == GEMMGEN_ANY || gemmgen_dtype_is(kernel->a_dtype, GEMMGEN_INTEGER)) &&
         gemmgen_method_of(kernel).unit == GEMMGEN_UNIT_FMA;
}

static bool has_more_than_last_resort(const Question *question, uint64_t flags,
                                      size_t scratch_bytes) {
  Summary call = *question->call;
  call.flags = flags;
  const Question other = {&call, question->device, scratch_bytes};
  Shortlist list;
  list_library(&other, &list);
  for (int i = 0; i < list.count; i++) {
    Contender contender = contender_at(&list, i, 0);
    if (!is_last_resort(contender.selection.kernel->descriptor) &&
        rate(&contender, &other, INFINITY))
      return true;
  }
  return false;
}

/* NULL if there are other kernels, and the last resort merely rates best. */
static const char *why_last_resort(const Question *question) {
#define ONLY_SCALAR "only the scalar kernel is left, which is many times slower: "
  const uint64_t flags = question->call->flags,
                 varying = flags & ~(uint64_t)GEMMGEN_BATCH_INVARIANT;
  return has_more_than_last_resort(question, flags, question->scratch_bytes) ? NULL
         : has_more_than_last_resort(question, flags, SIZE_MAX)              ? ONLY_SCALAR
             "the others need scratch; see gemmgen_scratch_bytes"
         : has_more_than_last_resort(question, varying, SIZE_MAX) ? ONLY_SCALAR
             "the others are not batch-invariant"
         : has_more_than_last_resort(question, varying | GEMMGEN_ALLOW_TF32, SIZE_MAX) ? ONLY_SCALAR
             "the others round FP32 operands, which needs GEMMGEN_ALLOW_TF32"
         : gemmgen_max(question->call->work.m,
                       gemmgen_max(question->call->work.n, question->call->k)) > 1 << 30
             ? ONLY_SCALAR "the others take sizes up to 2^30"
             : ONLY_SCALAR
             "no other has these types, layouts, scales and steps on this GPU; a spec can add one";
}

static const char *reason_for(const gemmgen_descriptor *kernel, const Question *question) {
  const char *scalar = is_last_resort(kernel) ? why_last_resort(question) : NULL;
  return scalar                        ? scalar
         : written_for_a_shape(kernel) ? "its spec is the narrowest that was written for this shape"
         : question->call->flags & GEMMGEN_BATCH_INVARIANT
             ? "the cost model rates it fastest of the batch-invariant kernels that fit"
             : "the cost model rates it fastest of the kernels that fit";
}

static gemmgen_status pick_from_library(const Question *question, Selection *selection) {
  const Summary *call = question->call;
  Shortlist list;
  list_library(question, &list);
  TRY(load_best(&list, question, selection));
  if (!selection->kernel)
    return FAIL(GEMMGEN_DOES_NOT_FIT,
                "none of the %zu kernels in this library takes %" PRId64 "x%" PRId64 "x%" PRId64
                " (%s, %s to %s) on a "
                "GPU of compute capability %d.%d",
                gemmgen_kernel_count(), call->m, call->work.n, call->k,
                gemmgen_dtype_name(call->a.dtype), gemmgen_dtype_name(call->b.dtype),
                gemmgen_dtype_name(call->d.dtype), question->device->gpu.arch / 10,
                question->device->gpu.arch % 10);
  selection->reason = reason_for(selection->kernel->descriptor, question);
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_fit_named(gemmgen_kernel *kernel, const Question *question,
                                 Selection *selection) {
  const gemmgen_descriptor *descriptor = kernel->descriptor;
  const gemmgen_gpu *gpu = &question->device->gpu;
  const bool promised = gemmgen_promises_hopper_code(descriptor, gpu);
  const Budget budget = {question->scratch_bytes, INFINITY};
  *selection = (Selection){.kernel = kernel, .reason = "the caller named it"};
  if (!gemmgen_takes(descriptor, question->call, gpu, true) ||
      !gemmgen_fit(descriptor, question->call, gpu, promised, budget, true, &selection->fit))
    return GEMMGEN_DOES_NOT_FIT;
  TRY(gemmgen_load_or_refuse(kernel, question->device));
  const LoadedKernel *loaded = kernel->loaded[question->device->index];
  return is_as_promised(loaded, promised) ||
                 gemmgen_fit(descriptor, question->call, &loaded->gpu, loaded->hopper_code, budget,
                             true, &selection->fit)
             ? GEMMGEN_OK
             : GEMMGEN_DOES_NOT_FIT;
}

static gemmgen_status pick_from_given(gemmgen_kernel *const *kernels, size_t count,
                                      const Question *question, Selection *selection) {
  Shortlist list;
  list_given(kernels, count, question, &list);
  TRY(load_best(&list, question, selection));
  if (selection->kernel)
    return GEMMGEN_OK;
  char refusals[MAX_ERROR_BYTES] = "";
  for (size_t i = 0; i < count; i++) {
    const size_t length = strlen(refusals);
    gemmgen_fit_named(kernels[i], question, selection);
    snprintf(refusals + length, sizeof refusals - length, "%s%s", i ? "; " : "",
             gemmgen_last_error());
  }
  return FAIL(GEMMGEN_DOES_NOT_FIT, "%s", refusals);
}

static Field field_of(gemmgen_kernel *const *kernels, size_t count) {
  Field field = {count ? count : gemmgen_kernel_count(), 0, gemmgen_advisor_serial()};
  for (size_t i = 0; i < count; i++)
    field.serials = field.serials * 0x9E3779B97F4A7C15U + kernels[i]->serial;
  return field;
}

gemmgen_status gemmgen_choose(gemmgen_kernel *const *kernels, size_t count,
                              const Question *question, Selection *selection) {
  const Summary *call = question->call;
  if (!count && call->has_expr)
    return FAIL(GEMMGEN_DOES_NOT_FIT, "an expr step or a second output is known only to its own "
                                      "kernel; pass that to gemmgen_launch");
  if (!count && gemmgen_has_geometry(call))
    return INVALID("geometry is set, but belongs to one kernel; pass that to gemmgen_launch");
  const Field field = field_of(kernels, count);
  if (gemmgen_recall(question, field, selection))
    return GEMMGEN_OK;
  const bool may_ask =
      !call->grouping &&
      (!count || (call->flags & GEMMGEN_MAY_SUBSTITUTE &&
                  gemmgen_takes(kernels[0]->descriptor, call, &question->device->gpu, false)));
  const Advised advised =
      may_ask ? gemmgen_take_advice(question, count ? *kernels : NULL, selection) : ADVISED_NOTHING;
  if (advised != ADVISED_A_KERNEL)
    TRY(count == 0   ? pick_from_library(question, selection)
        : count == 1 ? gemmgen_fit_named(*kernels, question, selection)
                     : pick_from_given(kernels, count, question, selection));
  if (advised != ADVISED_NOT_YET)
    gemmgen_remember(question, field, selection);
  return GEMMGEN_OK;
}
