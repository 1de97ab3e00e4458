/* A program written against the first release. With --gpu its stored kernels run; otherwise a
 * driver of its own records their launches. */
#include "gemmgen/driver.h"

#include <cuda_runtime_api.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define assert_ok(call)                                                                            \
  do {                                                                                             \
    if ((call) != GEMMGEN_OK)                                                                      \
      fail_msg("%s", gemmgen_last_error());                                                        \
  } while (0)

/* The stored registry asks for these. The images are read from their files instead. */
const unsigned char gemmgen_image_released_wgmma[1], gemmgen_image_released_split[1];

static bool on_gpu;
static gemmgen_launch_request launches[4];
static gemmgen_args args;
static int launch_count;

static const char *current_device(int *device) {
  *device = 0;
  return NULL;
}

static const char *describe_device(int device __attribute__((unused)), gemmgen_gpu *gpu) {
  *gpu = (gemmgen_gpu){90, 132, 227 * 1024, 3e6};
  return NULL;
}

static const char *load_module(const gemmgen_descriptor *kernel, const void *image, void **module) {
  *module = (void *)image;
  return kernel->name ? NULL : "the descriptor has no name";
}

static void unload_module(void *module __attribute__((unused))) {}

static const char *load_function(void *module __attribute__((unused)),
                                 const gemmgen_launch_info *info, int cluster, void **function,
                                 int *resident_clusters) {
  *function = (void *)info->entry;
  *resident_clusters = 132 / cluster;
  return NULL;
}

static const char *encode_map(const gemmgen_map_request *request, gemmgen_tensor_map *map) {
  *map = (gemmgen_tensor_map){{(uintptr_t)request->data, (unsigned long long)request->box.rows}};
  return NULL;
}

static const char *launch(const gemmgen_launch_request *request) {
  launches[launch_count++ % 4] = *request;
  args = *request->args;
  return NULL;
}

/* It lives as long as the program. */
static void *allocate(size_t bytes) {
  void *memory = NULL;
  if (on_gpu)
    assert_int_equal(cudaMallocManaged(&memory, bytes, cudaMemAttachGlobal), cudaSuccess);
  else
    memory = aligned_alloc(256, (bytes + 255) / 256 * 256);
  return memory;
}

static void give_scratch(gemmgen_kernel *kernel, gemmgen_problem *problem) {
  assert_ok(gemmgen_scratch_bytes(kernel, problem, &problem->scratch_bytes));
  problem->scratch = problem->scratch_bytes ? allocate(problem->scratch_bytes) : NULL;
}

static uint16_t *bf16_filled(int64_t count, uint16_t bits) {
  uint16_t *values = allocate((size_t)count * sizeof *values);
  for (int64_t i = 0; i < count; i++)
    values[i] = bits;
  return values;
}

/* relu(0.5 * (ones by ones) + 2), with K = 252, is 128. */
static gemmgen_problem fused_problem(int64_t m, int64_t n) {
  enum { K = 252, LD = 256, ONE = 0x3F80, TWO = 0x4000 };
  static gemmgen_step steps[] = {{.op = GEMMGEN_BIAS}, {.op = GEMMGEN_RELU}};
  steps[0].input = (gemmgen_tensor){.data = bf16_filled(n, TWO), .dtype = GEMMGEN_BF16};
  gemmgen_problem problem = gemmgen_make_problem(GEMMGEN_BF16, m, n, K, bf16_filled(m * LD, ONE),
                                                 bf16_filled(n * LD, ONE), bf16_filled(m * n, 0));
  problem.a.ld = problem.b.ld = LD;
  problem.alpha = 0.5F;
  problem.steps = steps;
  problem.step_count = 2;
  return problem;
}

static void launch_and_check(gemmgen_kernel *kernel, gemmgen_problem *problem) {
  give_scratch(kernel, problem);
  assert_ok(gemmgen_prepare(kernel, problem));
  launch_count = 0;
  assert_ok(kernel ? gemmgen_launch(kernel, problem, NULL) : gemmgen_gemm(problem, NULL));
  if (on_gpu) {
    assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
    for (int64_t i = 0; i < problem->m * problem->n; i++)
      assert_int_equal(((const uint16_t *)problem->d.data)[i], 0x4300);
    return;
  }
  assert_true(launch_count > 0 && args.k == problem->k && args.alpha == problem->alpha);
  assert_true(args.step_count == 2 && args.steps[1].op == GEMMGEN_RELU);
}

/* What follows the descriptor in memory is not zero, as it need not be in a user's program. */
static gemmgen_kernel *stored_kernel(int index) {
  enum { MOST_IMAGE_BYTES = 1 << 20, BEYOND = 1024 };
  static _Alignas(16) char images[2][MOST_IMAGE_BYTES],
      copies[2][sizeof(gemmgen_descriptor) + BEYOND];
  gemmgen_descriptor *descriptor = memset(copies[index], 0xFF, sizeof copies[index]);
  *descriptor = *gemmgen_builtins[index].descriptor;
  char path[128];
  snprintf(path, sizeof path, "tests/released/frozen/kernels/%s.fatbin", descriptor->name);
  FILE *file = fopen(path, "rbe");
  assert_non_null(file);
  assert_in_range(fread(images[index], 1, MOST_IMAGE_BYTES, file), 1, MOST_IMAGE_BYTES - 1);
  fclose(file);
  gemmgen_kernel *kernel = NULL;
  assert_ok(gemmgen_kernel_create(descriptor, images[index], &kernel));
  assert_int_equal(gemmgen_kernel_descriptor(kernel)->block_m, descriptor->block_m);
  return kernel;
}

static void needs_hopper(void) {
  gemmgen_gpu gpu;
  assert_null(gemmgen_current_driver()->describe_device(0, &gpu));
  if (gpu.arch != 90)
    skip();
}

static void expect_launch(int index, const char *entry, int64_t blocks, int cluster) {
  assert_string_equal(launches[index].function, entry);
  assert_int_equal(launches[index].blocks, blocks);
  assert_int_equal(launches[index].cluster, cluster);
}

TEST(the_library_chooses_and_explains) {
  gemmgen_problem problem = fused_problem(33, 264);
  launch_and_check(NULL, &problem);
  gemmgen_choice choice = {.size = sizeof choice};
  assert_ok(gemmgen_query(NULL, &problem, &choice));
  assert_ptr_equal(gemmgen_kernel_find(gemmgen_kernel_name(choice.kernel)), choice.kernel);
  assert_true(*choice.reason && choice.predicted_us > 0 && choice.split_k >= 1);
  assert_true(*gemmgen_version() && gemmgen_kernel_at(gemmgen_kernel_count() - 1));
  problem.m = -1;
  assert_int_equal(gemmgen_gemm(&problem, NULL), GEMMGEN_INVALID_ARGUMENT);
  assert_non_null(strstr(gemmgen_last_error(), "m is -1"));
}

TEST(a_stored_wgmma_kernel_runs_with_its_strips) {
  needs_hopper();
  gemmgen_kernel *kernel = stored_kernel(0);
  gemmgen_problem problem = fused_problem(260, 256);
  launch_and_check(kernel, &problem);
  if (!on_gpu) {
    assert_int_equal(launch_count, 2);
    expect_launch(0, "released_wgmma_gemm", 16, 2);
    assert_string_equal(launches[1].function, "released_wgmma_strips_gemm");
    assert_int_equal(args.m, 4);
  }
  problem = fused_problem(256, 256);
  launch_and_check(kernel, &problem);
  assert_true(on_gpu || (args.b_map.opaque[0] == (uintptr_t)problem.b.data &&
                         args.b_map.opaque[1] == 32 && args.steps_in_place));
  gemmgen_kernel_destroy(kernel);
}

TEST(a_stored_kernel_that_splits_k_runs_and_registers) {
  needs_hopper();
  gemmgen_kernel *kernel = stored_kernel(1);
  gemmgen_problem problem = fused_problem(3, 256);
  launch_and_check(kernel, &problem);
  if (!on_gpu) {
    assert_int_equal(launch_count, 2);
    expect_launch(0, "released_split_gemm", 8L * args.split, 1);
    assert_string_equal(launches[1].function, "released_split_reduce");
    assert_true(args.split > 1 && args.partials.data);
  }
  assert_ok(gemmgen_kernel_register(kernel));
  assert_ptr_equal(gemmgen_kernel_find("released_split"), kernel);
}

TEST(every_released_name_is_found_and_takes_its_problems) {
  static const struct {
    const char *name;
    int a_dtype, b_dtype, d_dtype, a_layout, b_layout, scales;
    int64_t m, n, k;
    gemmgen_step steps[3];
  } kernels[] = {
#include "tests/released/frozen/builtins.h"
  };
  needs_hopper();
  float *memory = allocate(256); /* A query reads none. */
  for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
    gemmgen_kernel *kernel = gemmgen_kernel_find(kernels[i].name);
    if (!kernel)
      fail_msg("there is no kernel %s", kernels[i].name);
    gemmgen_problem problem = gemmgen_make_problem(kernels[i].a_dtype, kernels[i].m, kernels[i].n,
                                                   kernels[i].k, memory, memory, memory);
    problem.b.dtype = kernels[i].b_dtype;
    problem.d.dtype = kernels[i].d_dtype;
    problem.a.layout = kernels[i].a_layout;
    problem.b.layout = kernels[i].b_layout;
    if (kernels[i].scales)
      problem.a_scales = problem.b_scales = (gemmgen_scales){memory, kernels[i].scales, 0, 0, 0};
    gemmgen_step steps[3];
    for (; problem.step_count < 3 && kernels[i].steps[problem.step_count].op;
         problem.step_count++) {
      steps[problem.step_count] = kernels[i].steps[problem.step_count];
      if (steps[problem.step_count].op == GEMMGEN_BIAS)
        steps[problem.step_count].input = (gemmgen_tensor){.data = memory, .dtype = GEMMGEN_F32};
    }
    problem.steps = steps;
    assert_ok(gemmgen_scratch_bytes(kernel, &problem, &problem.scratch_bytes));
  }
}

int main(int argc, char **argv) {
  static const gemmgen_driver recorder = {current_device, describe_device, load_module,
                                          unload_module,  load_function,   encode_map,
                                          launch};
  on_gpu = argc > 1 && strcmp(argv[1], "--gpu") == 0;
  if (!on_gpu)
    gemmgen_use_driver(&recorder);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_library_chooses_and_explains),
      cmocka_unit_test(a_stored_wgmma_kernel_runs_with_its_strips),
      cmocka_unit_test(a_stored_kernel_that_splits_k_runs_and_registers),
      cmocka_unit_test(every_released_name_is_found_and_takes_its_problems)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
