/* Faults planted in emitted kernels, each of which the CPU model must catch. */
#include "tests/on_machine.h"

static const char wgmma[] = "dtype: bf16\nfamily: wgmma\nschedule: cooperative\ntile: {block: "
                            "128x128x64, warp: 64x128}\ncluster: 2x1\nsplit_k: 1\nstages: 3";
static const char pingpong[] =
    "dtype: bf16\nschedule: pingpong\ntile: 128x192x64\ncluster: 1x1\nstages: 4";
static const char wide_output[] = "dtype: {a: bf16, out: f32}\nschedule: cooperative\ntile: "
                                  "128x256x64\ncluster: 1x1\nsplit_k: 1";
static const char swapped[] =
    "dtype: bf16\nswap: auto\nschedule: cooperative\ntile: 48x128x64\nmin_rows: 8";
static const char grouped[] = "dtype: bf16\ngrouped: rows\nfamily: wgmma\ntile: 16x128x64";
static const char along_k[] = "dtype: bf16\ngrouped: k\nfamily: wgmma\ntile: 64x64x64";
static const char simt[] =
    "dtype: f32\ntile: {block: 32x64x8, warp: 16x32, thread: 4x4}\nstages: 2";
static const char loaders[] =
    "dtype: f32\ntile: {block: 32x64x8, warp: 16x32, thread: 4x4}\nloaders: 1";
static const char mma[] =
    "dtype: f16\nfamily: mma\ntile: {block: 64x32x32, warp: 32x16}\nstages: 3\nsplit_k: 1";
static const char decode[] = "dtype: f16\nfamily: decode\narch: sm_90a\ntile: {block: 16x32x64, "
                             "warp: 16x16x32}\nsplit_k: 2\nstages: 3";

typedef struct Fault {
  const char *name, *spec, *from, *to, *symptom;
} Fault;

static const Fault faults[] = {
    {"no wait for a full stage", wgmma, "mbarrier_wait(full(cursor.stage), cursor.parity);", "",
     ""},
    {"no wait for an empty stage", wgmma, "mbarrier_wait(empty(cursor.stage), cursor.parity ^ 1);",
     "", ""},
    {"wrong parity", wgmma, "empty(cursor.stage), cursor.parity ^ 1",
     "empty(cursor.stage), cursor.parity", "wait at the mbarrier at"},
    {"a stage released while wgmma reads it", wgmma, "wgmma_wait<1>();", "wgmma_wait<2>();",
     "outputs are wrong"},
    {"sums read while wgmma is in flight", wgmma, "wgmma_wait<0>();", "", "wgmma in flight"},
    {"wrong swizzle in a descriptor", wgmma,
     "describe_b(int line) {\n  constexpr int SLAB_BYTES = 128",
     "describe_b(int line) {\n  constexpr int SLAB_BYTES = 64", "outputs are wrong"},
    {"wrong swizzle in the staging buffer", wgmma, "128, /*MASK=*/7", "128, /*MASK=*/3",
     "outputs are wrong"},
    {"too many bytes expected", wgmma, "(full(cursor.stage), landing_bytes(args, tile))",
     "(full(cursor.stage), landing_bytes(args, tile) + 16)", "lacks 0 arrivals and 16 bytes"},
    {"too few bytes expected", wgmma, "(full(cursor.stage), landing_bytes(args, tile))",
     "(full(cursor.stage), A_BYTES)", ""},
    {"a shared edge fetched by every block", swapped, "(lines > 0 && order.place_n == 0)",
     "lines > 0", ""},
    {"a piece stored before all of it is turned", swapped, "sync_threads(2 + warp / 4, 128);", "",
     "outputs are wrong"},
    {"the output put in a ring that is still read", swapped,
     "sync_threads(1, CONSUMER_THREADS); // The ring is about", "{} //", ""},
    {"a store past a group's end", grouped, "row + warp % 4 * 8 + 8 > end_row", "false", ""},
    {"a gathered row that is not clamped", grouped,
     "source_row(args.groups, tile.row + first_line + 16 * i)",
     "args.groups.gather ? args.groups.gather[tile.row + first_line + 16 * i] : tile.row + "
     "first_line + 16 * i",
     "out of bounds"},
    {"the next group's K in a product", along_k, "k + BLOCK_K <= tile.k_end", "true",
     "outputs are wrong"},
    {"a staging buffer reused too soon", pingpong, "tma_store_wait<BUFFERS - 1>();", "",
     "outputs are wrong"},
    {"exit during a TMA store", wgmma, "  tma_store_wait<0>();", "", "exits while a TMA store"},
    {"a TMA store past a row's end", wgmma, "out_columns(args) * OUT_BYTES % 16 == 0", "true",
     "out of bounds"},
    {"exit before the cluster is done", wgmma,
     "must stay.\n  cluster_arrive_relaxed();\n  cluster_wait();", "", "which has exited"},
    {"held output stored over C", wide_output, "held.adds = adds;", "", "outputs are wrong"},
    {"held output lost to the next tile", wide_output,
     "OutputPatch out;\n    held.send_the_rest(store);", "OutputPatch out;", "outputs are wrong"},
    {"no turns between the consumers", pingpong, "mbarrier_wait(turn(consumer), turn_parity);", "",
     ""},
    {"setmaxnreg asks for too much", pingpong, "shrink_registers_to<24>", "shrink_registers_to<40>",
     "wait at setmaxnreg"},
    {"no barrier between stages", simt, "sync_block();", "", "outputs are wrong"},
    {"an edge tile reads past its operand", simt, "{tile.row, size_m(args)}",
     "{tile.row, size_m(args) + 1}", "out of bounds"},
    {"a misaligned vector", simt, "0, thread_row)", "0, thread_row + 1)",
     "not aligned to 16 bytes"},
    {"no wait for the previous kernel", simt, "wait_for_previous_kernel();", "",
     "before waiting for the previous kernel"},
    {"a loader that does not wait for its copies", loaders, "copy_async_wait<1>",
     "copy_async_wait<2>", "outputs are wrong"},
    {"the last set of fragments forgotten", mma, "  }\n  multiply_step(a_odd, b_odd);", "}",
     "outputs are wrong"},
    {"quarters of a fragment in the wrong order", mma, "2, NARROW>", "2, TALL>",
     "outputs are wrong"},
    {"cp.async not waited for", decode, "copy_async_wait<STAGES - 2>",
     "copy_async_wait<STAGES - 1>", "outputs are wrong"},
    {"a peer's sums read too soon", decode, "    cluster_arrive();\n    cluster_wait();",
     "    sync_block();", "outputs are wrong"},
    {"weights read early without the promise", decode, "args.early_weights ?", "true ?",
     "touches B before waiting"},
};

static void is_caught(void **state) {
  const Fault *fault = *state;
  const Score score = test_kernel(&(Tester){machine, &test_arena, false},
                                  kernel_from(fault->spec, fault->from, fault->to), CASES_ALL);
  assert_contains(score.failure, fault->symptom);
}

TEST(the_kernels_pass_with_no_fault) {
  const char *const specs[] = {wgmma, pingpong, wide_output, swapped, simt, loaders, mma, decode};
  for (int i = 0; i < COUNT_OF(specs); i++)
    assert_null(test_kernel(&(Tester){machine, &test_arena, false},
                            kernel_from(specs[i], NULL, NULL), CASES_ALL)
                    .failure);
}

TEST(one_dropped_k_tile_fails_on_random_data_at_every_k) {
  gemmgen_kernel *kernel = kernel_from(replace(simt, "f32", "bf16"), "= epilogue.k_tiles(tile);",
                                       "= epilogue.k_tiles(tile) - 1;");
  for (int64_t k = 16; k <= 65536; k *= 8) {
    Score score = {0};
    const Case test = plain_case(gemmgen_kernel_descriptor(kernel), 8, 16, k, 1);
    assert_int_equal(test.data, DATA_NORMAL);
    run_case(&(Tester){machine, &test_arena, false}, kernel, &test, 0, &score);
    assert_contains(score.failure, "outputs are wrong");
  }
}

int main(int argc, char **argv) {
  open_machine(argc, argv);
  struct CMUnitTest tests[COUNT_OF(faults) + 2] = {
      cmocka_unit_test(the_kernels_pass_with_no_fault),
      cmocka_unit_test(one_dropped_k_tile_fails_on_random_data_at_every_k)};
  for (int i = 0; i < COUNT_OF(faults); i++)
    tests[i + 2] = (struct CMUnitTest){
        .name = faults[i].name, .test_func = is_caught, .initial_state = (void *)&faults[i]};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
