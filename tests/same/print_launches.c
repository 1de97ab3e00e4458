/* All that the runtime asks of a driver, for random calls and for sizes read as lines of "M N K".
 */
#include "gemmgen/driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CALLS_FOR_GIVEN_SIZES = 40, RANDOM_CALLS = 20000 };

static const gemmgen_gpu gpus[] = {{90, 132, 227 * 1024, .dram_bytes_per_us = 3.08e6},
                                   {90, 132, 227 * 1024, .dram_bytes_per_us = 4.4e6},
                                   {80, 108, 163 * 1024, .dram_bytes_per_us = 1.8e6},
                                   {89, 128, 99 * 1024, .dram_bytes_per_us = 0.9e6},
                                   {100, 148, 227 * 1024, .dram_bytes_per_us = 7e6},
                                   {90, 114, 227 * 1024, .dram_bytes_per_us = 1.9e6}};
enum { GPU_COUNT = sizeof gpus / sizeof *gpus, ONLY_TAKES_PTX = GPU_COUNT - 1 };
static int device;

static const char *current_device(int *index) {
  *index = device;
  return NULL;
}

static const char *describe_device(int index, gemmgen_gpu *gpu) {
  *gpu = gpus[index];
  return NULL;
}

static const char *load_module(const gemmgen_descriptor *kernel, const void *image, void **module) {
  (void)image;
  *module = (void *)kernel;
  return NULL;
}

static const char *load_function(void *module, const gemmgen_launch_info *info, int cluster,
                                 void **function, int *resident) {
  const gemmgen_descriptor *kernel = module;
  const bool runs = device != ONLY_TAKES_PTX || (kernel->ptx_arch && cluster == 1);
  *function = module;
  *resident = runs * gpus[device].sm_count * (info->role == GEMMGEN_PRODUCT ? 1 : 8) / cluster;
  return NULL;
}

static const char *encode_map(const gemmgen_map_request *r, gemmgen_tensor_map *map) {
  (void)map;
  printf("  map %p %d %" PRId64 "x%" PRId64 "x%" PRId64 " %" PRId64 ",%" PRId64 " box %dx%d,%d\n",
         r->data, r->element_bytes, r->batch, r->rows, r->columns, r->row_bytes, r->batch_bytes,
         r->box.rows, r->box.columns, r->box.swizzle_bytes);
  return NULL;
}

/* Field by field, as padding holds anything. */
static void print_operand(const gemmgen_operand *o) {
  if (o->bytes)
    printf("%p,%lld,%lld,%d,%d,%d,%d,%d", o->data, o->ld, o->batch_stride, o->dtype, o->bytes,
           o->column_major, o->column_step, o->aligned);
  putchar(';');
}

static void print_args(const gemmgen_args *a) {
  printf("    %lld %lld %lld %lld %a %a %p %p %d %d %d %d %d %d %d %x %p %p ", a->m, a->n, a->k,
         a->batch, a->alpha, a->beta, (const void *)a->device_alpha, (const void *)a->device_beta,
         a->split, a->early_weights, a->may_add_to_d, a->step_count, a->gate_step,
         a->steps_in_place, a->vector_step, a->operand_mask, (const void *)a->d_scale,
         (void *)a->guard_flags);
  const gemmgen_operand *const operands[] = {&a->a,          &a->b,          &a->d, &a->partials,
                                             &a->unpacked_a, &a->unpacked_b, NULL};
  for (int i = 0; operands[i]; i++)
    print_operand(operands[i]);
  for (int i = 0; i < GEMMGEN_ARG_OPERANDS; i++)
    print_operand(&a->operands[i]);
  for (int i = 0; i < a->step_count; i++)
    printf("%d,%a,%a;", a->steps[i].op, a->steps[i].params[0], a->steps[i].params[1]);
  for (const gemmgen_scale_args *s = a->scales; s < a->scales + 2; s++) {
    printf("%p,%p,%lld,%lld,%lld,", (const void *)s->tensor, (const void *)s->blocks.data,
           s->blocks.line_stride, s->blocks.k_stride, s->blocks.batch_stride);
    print_operand(&s->lines);
  }
  putchar('\n');
}

static const char *launch(const gemmgen_launch_request *r) {
  printf("  %s %" PRId64 " blocks of %d, cluster %d, %d bytes, overlap %d\n", r->info->entry,
         r->blocks, r->info->threads, r->cluster, r->info->shared_bytes, r->overlap);
  print_args(r->args);
  return NULL;
}

static int below(int limit) {
  static unsigned short state[3];
  return (int)(nrand48(state) % limit);
}

/* Never read, and the same in every run. */
static void *address(void) {
  const uintptr_t page = 1 + (uintptr_t)below(100), offset = below(8) ? 0 : 4U << below(4);
  return (void *)(page << 32 | offset); /* NOLINT(performance-no-int-to-ptr) */
}

static int64_t draw_size(void) {
  const int64_t size = 1 + below(2 << below(15));
  return below(3) ? gemmgen_round_up(size, 8 << below(5)) : size;
}

static void draw_numbers(gemmgen_problem *problem) {
  problem->a.dtype = problem->b.dtype = GEMMGEN_F32 + below(4);
  if (!below(8))
    problem->b.dtype = GEMMGEN_F32 + below(5);
  problem->d.dtype = !below(4)                          ? GEMMGEN_F32 + below(4)
                     : problem->a.dtype == GEMMGEN_E4M3 ? GEMMGEN_BF16
                                                        : problem->a.dtype;
  if (below(problem->a.dtype == GEMMGEN_E4M3 ? 1 : 10) == 0) {
    problem->a_scales.kind = problem->b_scales.kind = GEMMGEN_PER_TENSOR + below(3);
    problem->a_scales.data = address();
    problem->b_scales.data = address();
  }
}

static void print_call(const int64_t sizes[3]) {
  gemmgen_problem problem = gemmgen_make_problem(0, sizes[0], sizes[1], sizes[2], 0, 0, 0);
  problem.a.data = address();
  problem.b.data = address();
  problem.d.data = address();
  draw_numbers(&problem);
  problem.a.layout = !below(4);
  problem.b.layout = below(4) != 0;
  problem.batch = below(6) ? 1 : 2 + below(30);
  problem.a.batch_stride = problem.m * problem.k;
  problem.b.batch_stride = below(2) * problem.n * problem.k;
  problem.d.batch_stride = problem.m * problem.n;
  problem.alpha = below(30) ? 1 : 0;
  problem.beta = below(6) ? 0 : 1;
  problem.c = problem.d;
  problem.flags = below(2) ? 0 : 1U << below(7);
  gemmgen_step steps[3];
  problem.steps = steps;
  problem.step_count = below(2) ? 0 : 1 + below(3);
  for (int i = 0; i < problem.step_count; i++) {
    steps[i] = (gemmgen_step){1 + below(GEMMGEN_GEGLU), {0.1F, 2}, {.dtype = GEMMGEN_BF16}};
    steps[i].input.data = address();
  }
  device = below(2) ? 0 : below(GPU_COUNT);
  gemmgen_kernel *named = below(5) ? NULL : gemmgen_kernel_at(below((int)gemmgen_kernel_count()));
  size_t wanted = 0;
  gemmgen_scratch_bytes(named, &problem, &wanted);
  const size_t offers[] = {wanted, 0, wanted / 2, (size_t)1 << 40};
  /* Drawn once, or a call that comes to want scratch would shift the draws of all later calls. */
  problem.scratch = address();
  for (int i = 0; i < (wanted ? 4 : 1); i++) {
    problem.scratch_bytes = offers[i];
    gemmgen_choice choice = {.size = sizeof choice};
    if (gemmgen_query(named, &problem, &choice) == GEMMGEN_OK)
      printf("%s, %a us, scratch %zu: %s\n", gemmgen_kernel_name(choice.kernel),
             choice.predicted_us, wanted, choice.reason);
    if (gemmgen_launch(named, &problem, NULL) != GEMMGEN_OK)
      puts(gemmgen_last_error());
  }
}

int main(void) {
  static const gemmgen_driver recorder = {current_device, describe_device, load_module, NULL,
                                          load_function,  encode_map,      launch};
  gemmgen_use_driver(&recorder);
  int64_t sizes[3];
  for (char line[128], *next = NULL; (next = fgets(line, sizeof line, stdin));) {
    for (int i = 0; i < 3; i++)
      sizes[i] = strtoll(next, &next, 10);
    for (int i = 0; i < CALLS_FOR_GIVEN_SIZES; i++)
      print_call(sizes);
  }
  for (int call = 0; call < RANDOM_CALLS; call++) {
    for (int i = 0; i < 3; i++)
      sizes[i] = draw_size();
    print_call(sizes);
  }
  return 0;
}
