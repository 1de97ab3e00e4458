#include "runtime/choose.h"

#include "runtime/error.h"

#include <string.h>

/* Everything that a choice depends on. */
typedef struct ChoiceKey {
  int64_t m, n, k, batch, strides[6];
  uint64_t flags, scratch_bytes, kernel_count;
  gemmgen_step_args steps[GEMMGEN_MAX_STEPS];
  unsigned char traits[16];
} ChoiceKey;

typedef struct RememberedChoice {
  ChoiceKey key;
  Selection selection;
} RememberedChoice;

/* A model repeats a few shapes, and weighing every kernel would cost as much as the launch. */
enum { REMEMBERED = 32 };
static _Thread_local RememberedChoice remembered[REMEMBERED];

static void make_key(const Call *call, const Device *device, size_t scratch_bytes, ChoiceKey *key) {
  const gemmgen_args *args = &call->args;
  *key = (ChoiceKey){args->m,
                     args->n,
                     args->k,
                     args->batch,
                     {args->a.ld, args->a.batch_stride, args->b.ld, args->b.batch_stride,
                      args->d.ld, args->d.batch_stride},
                     call->problem.flags,
                     scratch_bytes,
                     gemmgen_kernel_count(),
                     {{0}},
                     {args->a.dtype, args->a.column_major, args->a.aligned, args->b.dtype,
                      args->b.column_major, args->b.aligned, args->d.dtype, call->reads_product,
                      (unsigned char)device->index, (unsigned char)call->work.step_count,
                      call->work.steps_in_place, (unsigned char)call->scales,
                      (unsigned char)call->problem.b_scales.kind, call->work.d_unaligned,
                      (unsigned char)call->work.a_skew, (unsigned char)call->work.b_skew}};
  memcpy(key->steps, args->steps, sizeof key->steps);
}

static RememberedChoice *slot_for(const ChoiceKey *key) {
  const uint64_t mix = 0x9E3779B97F4A7C15U;
  const uint64_t hash =
      ((((uint64_t)key->m * mix + (uint64_t)key->n) * mix + (uint64_t)key->k) * mix +
       (uint64_t)key->steps[0].op) *
      mix;
  return &remembered[(hash >> 40) % REMEMBERED];
}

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
static bool sums_as_asked(const gemmgen_descriptor *kernel, const Call *call) {
  return kernel->order == GEMMGEN_FMA_CHAIN ||
         (kernel->scales == GEMMGEN_PER_BLOCK) == (call->scales == GEMMGEN_PER_BLOCK);
}

/* Tensor cores serve only if some kernel is sure to be there at every other M. */
static gemmgen_order invariant_order(const Call *call, const gemmgen_gpu *gpu) {
  for (size_t i = 0; i < gemmgen_kernel_count(); i++) {
    const gemmgen_descriptor *kernel = gemmgen_kernel_at(i)->descriptor;
    if (kernel->dispatch && kernel->order == GEMMGEN_TENSOR_CHAIN && sums_as_asked(kernel, call) &&
        gemmgen_fits_any_m(kernel, call, gpu))
      return GEMMGEN_TENSOR_CHAIN;
  }
  return GEMMGEN_FMA_CHAIN;
}

typedef struct Contender {
  Selection selection;
  const LoadedKernel *loaded; /* As it was when the kernel was rated. */
  double rating_us;
} Contender;

/* Loading can only worsen a rating. So the best kernel, once it is a loaded one, is the same
 * whichever others earlier calls have loaded, and the same call keeps its bits. */
static bool rate(Contender *contender, const Call *call, const Device *device,
                 size_t scratch_bytes) {
  const gemmgen_descriptor *kernel = contender->selection.kernel->descriptor;
  const LoadedKernel *loaded = contender->selection.kernel->loaded[device->index];
  const bool promised = gemmgen_promises_hopper_code(kernel, &device->gpu);
  Fit *fit = &contender->selection.fit;
  contender->loaded = loaded;
  if ((loaded && !loaded->runs) ||
      !gemmgen_fit(kernel, call, &device->gpu, promised, scratch_bytes, false, fit))
    return false;
  contender->rating_us = fit->split.predicted_us;
  if (!loaded || loaded->hopper_code == promised)
    return true;
  if (!gemmgen_fit(kernel, call, &device->gpu, false, scratch_bytes, false, fit))
    return false;
  contender->rating_us = gemmgen_larger(contender->rating_us, fit->split.predicted_us);
  return true;
}

static bool is_better(const Call *call, const Contender *contender, const Contender *best) {
  const gemmgen_descriptor *ours = contender->selection.kernel->descriptor,
                           *theirs = best->selection.kernel->descriptor;
  if (breadth(ours) != breadth(theirs))
    return breadth(ours) < breadth(theirs);
  if (!call->scales && !ours->scales != !theirs->scales)
    return !ours->scales;
  return contender->rating_us < best->rating_us;
}

static Contender weigh_all(const Call *call, const Device *device, size_t scratch_bytes) {
  const bool invariant = call->problem.flags & GEMMGEN_BATCH_INVARIANT;
  const int order = invariant ? (int)invariant_order(call, &device->gpu) : GEMMGEN_ANY;
  const size_t count = gemmgen_kernel_count();
  Contender best = {{0}, NULL, 0};
  for (size_t i = 0; i < count; i++) {
    Contender contender = {{.kernel = gemmgen_kernel_at(i)}, NULL, 0};
    const gemmgen_descriptor *kernel = contender.selection.kernel->descriptor;
    if (!kernel->dispatch ||
        (gemmgen_compute_lookup(kernel->compute)->flag & ~call->problem.flags) ||
        (invariant &&
         (kernel->order != order || kernel->min_split != 1 || !sums_as_asked(kernel, call))))
      continue;
    if (rate(&contender, call, device, scratch_bytes) &&
        (!best.selection.kernel || is_better(call, &contender, &best)))
      best = contender;
  }
  if (best.selection.kernel)
    best.selection.reason =
        written_for_a_shape(best.selection.kernel->descriptor)
            ? "its spec is the narrowest that was written for this shape"
        : invariant ? "the cost model rates it fastest of the batch-invariant kernels that fit"
                    : "the cost model rates it fastest of the kernels that fit";
  return best;
}

static gemmgen_status find_best_loaded(const Call *call, const Device *device, size_t scratch_bytes,
                                       Selection *selection) {
  Contender best = weigh_all(call, device, scratch_bytes);
  while (best.selection.kernel && !best.loaded) {
    TRY(gemmgen_load(best.selection.kernel, device));
    best = weigh_all(call, device, scratch_bytes);
  }
  *selection = best.selection;
  return GEMMGEN_OK;
}

gemmgen_status gemmgen_choose_named(gemmgen_kernel *kernel, const Call *call, const Device *device,
                                    size_t scratch_bytes, Selection *selection) {
  const gemmgen_descriptor *descriptor = kernel->descriptor;
  const bool promised = gemmgen_promises_hopper_code(descriptor, &device->gpu);
  *selection = (Selection){.kernel = kernel, .reason = "the caller named it"};
  if (!gemmgen_fit(descriptor, call, &device->gpu, promised, scratch_bytes, true, &selection->fit))
    return GEMMGEN_DOES_NOT_FIT;
  TRY(gemmgen_load_or_refuse(kernel, device));
  const LoadedKernel *loaded = kernel->loaded[device->index];
  return loaded->hopper_code == promised || gemmgen_fit(descriptor, call, &device->gpu, false,
                                                        scratch_bytes, true, &selection->fit)
             ? GEMMGEN_OK
             : GEMMGEN_DOES_NOT_FIT;
}

gemmgen_status gemmgen_choose(const Call *call, const Device *device, size_t scratch_bytes,
                              Selection *selection) {
  if (call->has_expr)
    return FAIL(GEMMGEN_DOES_NOT_FIT,
                "an expr step is known only to its own kernel; pass that to gemmgen_launch");
  ChoiceKey key;
  make_key(call, device, scratch_bytes, &key);
  RememberedChoice *slot = slot_for(&key);
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): no padding, and equal bits are meant. */
  if (!slot->selection.kernel || memcmp(&slot->key, &key, sizeof key) != 0) {
    TRY(find_best_loaded(call, device, scratch_bytes, selection));
    *slot = (RememberedChoice){key, *selection};
  }
  *selection = slot->selection;
  if (!selection->kernel)
    return FAIL(GEMMGEN_DOES_NOT_FIT,
                "none of the %zu kernels in this library takes %lldx%lldx%lld (%s, %s to %s) on a "
                "GPU of compute capability %d.%d",
                gemmgen_kernel_count(), call->args.m, call->args.n, call->args.k,
                gemmgen_dtype_name(call->args.a.dtype), gemmgen_dtype_name(call->args.b.dtype),
                gemmgen_dtype_name(call->args.d.dtype), device->gpu.arch / 10,
                device->gpu.arch % 10);
  return GEMMGEN_OK;
}
