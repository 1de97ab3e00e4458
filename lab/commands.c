#include "lab/commands.h"

#include "gen/words.h"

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
    "         --ladder                 each rung of specs/ladder (default: at 4092^3 and 4096^3)\n"
    "         --csv FILE               also write the results there\n"
    "         --constant-weights       also time with the promise that the weights are constant\n"
    "         --batch-invariant        also time in batch-invariant mode\n"
    "         --seconds S              per row (default: 1 if compute-bound, else 0.25)\n"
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

int bad_usage(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("error: ", stderr);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\n%s", usage);
  return 2;
}

int other_option(int option) {
  fputs(usage, option == 'h' ? stdout : stderr);
  return option == 'h' ? 0 : 2;
}

bool shape_argument(const char *text, int64_t sizes[3]) {
  if (parse_counts(text, sizes, 3) == 3 && sizes[0] && sizes[1] && sizes[2])
    return true;
  bad_usage("--shape takes MxNxK with sizes above 0, such as 4096x4096x4096; not '%s'", text);
  return false;
}

bool shard_argument(const char *text, int *index, int *count) {
  const char *slash = strchr(text, '/');
  char first[16] = "";
  int64_t i = 0, n = 0;
  if (slash)
    snprintf(first, sizeof first, "%.*s", (int)(slash - text), text);
  if (!slash || !parse_count(first, &i) || !parse_count(slash + 1, &n) || i >= n || n > INT32_MAX) {
    bad_usage("--shard takes I/N with I from 0 to N - 1, such as 0/4; not '%s'", text);
    return false;
  }
  *index = (int)i;
  *count = (int)n;
  return true;
}

bool seconds_argument(const char *option, const char *text, double *seconds) {
  float value = 0;
  if (!parse_float(text, &value) || value <= 0 || value > 1e7F) {
    bad_usage("%s takes a number of seconds above 0; not '%s'", option, text);
    return false;
  }
  *seconds = value;
  return true;
}
