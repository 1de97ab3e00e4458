#include "lab/profile/counters.h"

#include "gen/base/files.h"
#include "lab/csv.h"
#include "lab/process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum Metric {
  FMA_PIPE,
  TENSOR_PIPE,
  ISSUE,
  L1,
  L2,
  DRAM,
  WARPS,
  CONFLICTS,
  SHARED_PASSES,
  INSTRUCTIONS,
  FMA_INSTRUCTIONS,
  ALU_INSTRUCTIONS,
  LSU_INSTRUCTIONS,
  FIRST_STALL
} Metric;

#define BUSY(counter)                                                                              \
  { counter ".avg.pct_of_peak_sustained_elapsed", NULL }
#define STALL(reason, words)                                                                       \
  { "smsp__average_warps_issue_stalled_" reason "_per_issue_active.ratio", words }

static const struct {
  const char *name, *stall;
} metrics[] = {BUSY("sm__pipe_fma_cycles_active"),
               BUSY("sm__pipe_tensor_cycles_active"),
               BUSY("sm__issue_active"),
               BUSY("l1tex__throughput"),
               BUSY("lts__throughput"),
               BUSY("gpu__dram_throughput"),
               {"sm__warps_active.avg.pct_of_peak_sustained_active", NULL},
               {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", NULL},
               {"l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", NULL},
               {"smsp__inst_executed.sum", NULL},
               {"smsp__inst_executed_pipe_fma.sum", NULL},
               {"smsp__inst_executed_pipe_alu.sum", NULL},
               {"smsp__inst_executed_pipe_lsu.sum", NULL},
               STALL("long_scoreboard", "global loads"),
               STALL("short_scoreboard", "shared loads"),
               STALL("barrier", "barriers"),
               STALL("math_pipe_throttle", "math pipes"),
               STALL("mio_throttle", "shared queue"),
               STALL("lg_throttle", "global queue"),
               STALL("wait", "dependences")};

static Counters summarise(const char *entry, const double *values) {
  const double instructions = fmax(1, values[INSTRUCTIONS]);
  int stall = FIRST_STALL;
  for (int i = FIRST_STALL; i < COUNT_OF(metrics); i++)
    stall = values[i] > values[stall] ? i : stall;
  return (Counters){entry,
                    {{[UNIT_MATH] = fmax(values[FMA_PIPE], values[TENSOR_PIPE]) / 100,
                      [UNIT_ISSUE] = values[ISSUE] / 100,
                      [UNIT_SHARED] = values[L1] / 100,
                      [UNIT_L2] = values[L2] / 100,
                      [UNIT_DRAM] = values[DRAM] / 100}},
                    values[WARPS] / 100,
                    values[CONFLICTS] / fmax(1, values[SHARED_PASSES]),
                    values[FMA_INSTRUCTIONS] / instructions,
                    values[ALU_INSTRUCTIONS] / instructions,
                    values[LSU_INSTRUCTIONS] / instructions,
                    metrics[stall].stall};
}

/* On a terminal ncu groups digits with commas. */
static bool read_value(Arena *arena, const char *cell, double *value) {
  Text digits = text_new(arena);
  for (; *cell; cell++)
    text_append(&digits, cell, *cell != ',');
  char *end = NULL;
  *value = strtod(digits.data, &end);
  return digits.length && !*end && isfinite(*value);
}

static const char *first_complaint(Arena *arena, const char *output) {
  const char *line = strstr(output, "==ERROR== ");
  line = line ? line + strlen("==ERROR== ") : "it reported no launch";
  return arena_printf(arena, "ncu: %s",
                      printable(arena, arena_copy(arena, line, strcspn(line, "\n"))));
}

Launches read_counters(Arena *arena, const char *output) {
  const char *table = strstr(output, "\"ID\",\"Process ID\"");
  const Csv csv = parse_csv(arena, table ? table : "", (Location){0}, ',');
  Launches launches = {0};
  for (int row = 1; row < csv.count; row++) {
    const char *entry = csv_cell(&csv.rows[row], csv_column(csv.rows, "Kernel Name"));
    double values[COUNT_OF(metrics)];
    if (!*entry || strstr(entry, "_strips_gemm"))
      continue;
    for (int i = 0; i < COUNT_OF(metrics); i++)
      if (!read_value(arena, csv_cell(&csv.rows[row], csv_column(csv.rows, metrics[i].name)),
                      &values[i]))
        return (Launches){.trouble =
                              arena_printf(arena, "ncu gave no value for %s", metrics[i].name)};
    PUSH(arena, launches.items, launches.count) =
        summarise(arena_copy(arena, entry, strcspn(entry, "(")), values);
  }
  launches.trouble = launches.count ? NULL : first_complaint(arena, output);
  return launches;
}

Launches count_launches(Arena *arena, char *const *command, int words) {
  const char *ncu = find_toolkit_program(arena, "ncu"), *output = "";
  const char *directory = ncu ? make_temporary_directory(arena) : NULL;
  if (!directory)
    return (Launches){.trouble = ncu ? "no temporary folder can be made" : "ncu is not installed"};
  Text names = text_new(arena);
  for (int i = 0; i < COUNT_OF(metrics); i++)
    text_printf(&names, "%s%s", i ? "," : "", metrics[i].name);
  /* The clocks stay as they are: they belong to whoever else uses this GPU too. */
  const char *const first[] = {ncu,
                               "--csv",
                               "--page=raw",
                               "--print-units=base",
                               "--clock-control=none",
                               "--profile-from-start=off",
                               "--kernel-name=regex:_gemm$",
                               "--metrics",
                               names.data};
  const char **arguments = NEW_ARRAY(arena, const char *, COUNT_OF(first) + words + 1);
  memcpy(arguments, first, sizeof first);
  memcpy(arguments + COUNT_OF(first), command, (size_t)words * sizeof *command);
  run_program(arena, directory, arguments, &output);
  remove_tree(directory);
  return read_counters(arena, output);
}
