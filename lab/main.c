/* The gemmlab command. */
#include "gemmgen.h"
#include "gen/base/files.h"
#include "lab/commands.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
    "usage: gemmlab verify [SPEC...]   check kernels against FP64 and cuBLAS (default: the "
    "built-in ones)\n"
    "         --cpu                    on the CPU model, with no GPU\n"
    "         --shape MxNxK            on this shape instead of each kernel's own cases\n"
    "         --only TEXT              only kernels with this text in their name\n"
    "         --shard I/N              only every Nth kernel, from the Ith (I counts from 0)\n"
    "         --quick                  only the edge cases\n"
    "         --no-cublas              against FP64 alone, as racecheck needs\n"
    "       gemmlab bench [SPEC...]    time kernels against cuBLAS (default: the library's own "
    "choice)\n"
    "         --suite NAME|all, --shapes FILE, --shape MxNxK\n"
    "         --serving SEED           200 random layers of a model in service\n"
    "         --random SEED            200 random 16-bit problems\n"
    "         --first N                only so many of those problems\n"
    "         --weights TYPE           with B in int4, mxfp4, e4m3 or i8, against cuBLAS in 16 "
    "bits\n"
    "         --fp8                    in e4m3, with scales for rows and columns\n"
    "         --store FILE             also time with the kernels of that store\n"
    "         --ladder                 each rung of specs/ladder (default: at 4092^3 and 4096^3)\n"
    "         --csv FILE               also write the results there\n"
    "         --constant-weights       also time with the promise that the weights are constant\n"
    "         --batch-invariant        also time in batch-invariant mode\n"
    "         --seconds S              per row (default: 1 if compute-bound, else 0.25)\n"
    "       gemmlab sweep [SPEC...] --csv FILE   time many kernels and geometries, for lab/fit; "
    "takes bench's shapes\n"
    "         --candidates N           for each problem (default: 46)\n"
    "         --seconds S              start no problem after this long\n"
    "       gemmlab tune [SPEC]        find each problem's fastest kernel, for the store\n"
    "         --shape MxNxK, --shapes FILE, --suite NAME, --serving SEED, --first N\n"
    "         --store FILE             (default: $GEMMGEN_STORE, or the one in the user's cache)\n"
    "         --budget SECONDS         for all of them (default: at most 7 for each)\n"
    "         --again                  also those that the store has\n"
    "         --constant-weights       time with that promise\n"
    "       gemmlab store list [STORE]   as CSV\n"
    "       gemmlab store merge STORE... [-o STORE]\n"
    "       gemmlab tune SPEC -o BEST.yaml   search the keys that the spec leaves out\n"
    "         --shape MxNxK, --shapes FILE, --suite NAME   (with several shapes, -o names a "
    "folder)\n"
    "         --try KEY=A,B,...        search these values of a key; may be repeated\n"
    "         --candidates N           how many to screen for each shape (default: 200)\n"
    "         --budget SECONDS         for the whole search\n"
    "         --constant-weights       time with that promise\n"
    "         --log FILE               where candidates go (default: beside the output); a run "
    "resumes from it\n"
    "         --shard I/N              only screen every Nth candidate, from the Ith; needs --log\n"
    "       gemmlab inspect SPEC...    registers, spills and the main loop's SASS, with no GPU\n"
    "         --arch NAME              (default: sm_90a, or else the spec's own)\n"
    "         --only TEXT              only kernels with this text in their name\n"
    "         --brief                  the instruction mix without the listing\n"
    "       gemmlab profile [SPEC...]  what limits each kernel, worst first; takes bench's shapes\n"
    "         --no-counters            by timing alone, even where Nsight Compute works\n"
    "         --gpu NAME|FILE          the datasheet, for a GPU that gemmgen explain lacks\n"
    "         --csv FILE, --seconds S\n"
    "       gemmlab errors [--cpu]     each way to compute, and cuBLAS's, against FP64\n"
    "       gemmlab log merge LOG... -o FILE\n"
    "       gemmlab log spec LOG LINE  print the spec on that line of a log\n";

static int run_command(int argc, char **argv) {
  static const struct {
    const char *name;
    int (*run)(int argc, char **argv, Diagnostics *diagnostics);
  } commands[] = {
      {"verify", verify_command},   {"bench", bench_command},     {"tune", tune_command},
      {"inspect", inspect_command}, {"profile", profile_command}, {"errors", errors_command},
      {"log", log_command},         {"sweep", sweep_command},     {"store", store_command}};
  set_usage(usage);
  if (argc < 2)
    return bad_usage("no command was given");
  if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
    return other_option('h');
  if (strcmp(argv[1], "--version") == 0)
    return puts("gemmlab " GEMMGEN_VERSION) < 0;
  enter_user_directory();
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (int i = 0; i < COUNT_OF(commands); i++) {
    if (strcmp(argv[1], commands[i].name) != 0)
      continue;
    Arena arena = {0};
    Diagnostics diagnostics = {.arena = &arena};
    const int status = commands[i].run(argc - 1, argv + 1, &diagnostics),
              errors = print_diagnostics(&diagnostics);
    arena_free(&arena);
    return status ? status : errors;
  }
  return bad_usage("unknown command '%s'", argv[1]);
}

int main(int argc, char **argv) { return status_after_output(run_command(argc, argv)); }
