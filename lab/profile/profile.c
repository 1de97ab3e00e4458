/* gemmlab profile. It times each row, then runs itself under ncu to launch each once more. */
#include "gen/base/files.h"
#include "lab/bench/session.h"
#include "lab/commands.h"
#include "lab/profile/findings.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

/* Declared in a header that minimal toolkits lack. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

typedef struct Profile {
  Session session;
  const Datasheet *sheet;
  bool no_counters;
  const char *to_launch; /* In the run under ncu: '1' or '0' for each row. */
} Profile;

static int parse_options(int argc, char **argv, Profile *profile) {
  static const struct option options[] = {SESSION_OPTIONS,
                                          {"no-counters", no_argument, NULL, 'n'},
                                          {"gpu", required_argument, NULL, 'g'},
                                          {"launch-rows", required_argument, NULL, 'r'},
                                          {0}};
  int status = -1;
  for (int option = 0; status < 0 && (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
    if (option == 'n')
      profile->no_counters = true;
    else if (option == 'g')
      profile->sheet = find_datasheet(optarg, profile->session.diagnostics);
    else if (option == 'r')
      profile->to_launch = optarg;
    else
      status = read_session_option(&profile->session, option);
  return status;
}

static bool launch_once(const Machine *machine, const Row *row) {
  const Case test = case_for_shape(&row->shape, gemmgen_kernel_descriptor(row->kernel));
  Operands operands;
  gemmgen_problem *problem = &operands.problem;
  const bool ok = make_operands(machine, &test, 0, &operands) &&
                  allocate_scratch(machine, row->kernel, problem) == GEMMGEN_OK &&
                  !machine->finish() && cudaProfilerStart() == cudaSuccess &&
                  gemmgen_launch(row->kernel, problem, machine->stream) == GEMMGEN_OK &&
                  !machine->finish();
  cudaProfilerStop();
  if (problem->scratch)
    machine->release(problem->scratch);
  release_operands(&operands);
  return ok;
}

static int launch_rows(const Profile *profile) {
  const Session *session = &profile->session;
  for (int i = 0; i < session->row_count && profile->to_launch[i]; i++)
    if (profile->to_launch[i] == '1' && !launch_once(session->machine, &session->rows[i]))
      return 1;
  return 0;
}

static Launches count_rows(Arena *arena, int argc, char **argv, char *rows) {
  char *self = realpath("/proc/self/exe", NULL);
  if (!self)
    return (Launches){.trouble = "this program cannot find its own file"};
  char **command = NEW_ARRAY(arena, char *, argc + 3);
  command[0] = self;
  command[1] = argv[0];
  command[2] = "--launch-rows";
  command[3] = rows;
  memcpy(command + 4, argv + 1, (size_t)(argc - 1) * sizeof *argv);
  const Launches launches = count_launches(arena, command, argc + 3);
  free(self);
  return launches;
}

static bool examine(Profile *profile, const Row *row, Finding *finding) {
  Diagnostics *diagnostics = profile->session.diagnostics;
  const Result result = time_row(&profile->session, row);
  if (result.error)
    return report(diagnostics, (Location){0}, "%s, %s: %s",
                  problem_label(diagnostics->arena, &result.test), result.kernel, result.error);
  const gemmgen_kernel *kernel = row->kernel ? row->kernel : gemmgen_kernel_find(result.kernel);
  const Plan *plan = plan_from_descriptor(gemmgen_kernel_descriptor(kernel), diagnostics);
  return plan && (make_finding(&result, plan, profile->sheet, finding) ||
                  report(diagnostics, (Location){0}, "%s cannot run on %s", result.kernel,
                         profile->sheet->name));
}

static void run_profile(Profile *profile, int argc, char **argv) {
  Session *session = &profile->session;
  Arena *arena = session->diagnostics->arena;
  Finding *findings = NEW_ARRAY(arena, Finding, session->row_count);
  char *rows = arena_alloc(arena, (size_t)session->row_count + 1);
  int count = 0;
  for (int i = 0; i < session->row_count; i++) {
    fprintf(stderr, "timing row %d of %d\n", i + 1, session->row_count);
    rows[i] = examine(profile, &session->rows[i], &findings[count]) ? '1' : '0';
    count += rows[i] == '1';
  }
  release_workbench(&session->workbench);
  const Launches launches = profile->no_counters || !count
                                ? (Launches){.trouble = "none were asked for"}
                                : count_rows(arena, argc, argv, rows);
  match_launches(findings, count, launches);
  sort_findings(findings, count);
  printf("%s. Units are busy for the given %% of the time.\n", session->machine->name);
  if (launches.trouble)
    printf("No counters (%s), so loads are the planned work over the measured time.\n",
           launches.trouble);
  fputs(findings_text(arena, findings, count), stdout);
  const char *csv = findings_csv(arena, findings, count);
  if (session->csv)
    write_file(session->csv, csv, strlen(csv), session->diagnostics);
}

int profile_command(int argc, char **argv, Diagnostics *diagnostics) {
  Profile profile = {.session.diagnostics = diagnostics};
  int status = parse_options(argc, argv, &profile);
  if (status >= 0 || (status = open_session(&profile.session, argv + optind, argc - optind)) >= 0)
    return status;
  const char *device = profile.session.machine->name;
  profile.sheet = profile.sheet ? profile.sheet : datasheet_of_device(device);
  status = 0;
  if (profile.to_launch)
    status = launch_rows(&profile);
  else if (profile.sheet)
    run_profile(&profile, argc, argv);
  else
    report(diagnostics, (Location){0}, "the peaks of %s are not known; describe it with --gpu FILE",
           device);
  close_session(&profile.session);
  return status;
}
