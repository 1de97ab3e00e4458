/* gemmlab bench */
#include "gen/base/files.h"
#include "lab/bench/ladder.h"
#include "lab/bench/session.h"
#include "lab/commands.h"
#include "lab/cublas.h"

#include <stdio.h>

static int parse_options(int argc, char **argv, Session *session) {
  static const struct option options[] = {SESSION_OPTIONS,
                                          {"constant-weights", no_argument, NULL, 'w'},
                                          {"batch-invariant", no_argument, NULL, 'i'},
                                          {"store", required_argument, NULL, 'S'},
                                          {0}};
  int status = -1;
  for (int option = 0; status < 0 && (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
    if (option == 'w')
      session->constant_weights = true;
    else if (option == 'i')
      session->batch_invariant = true;
    else if (option == 'S')
      session->store = optarg;
    else
      status = read_session_option(session, option);
  return status;
}

static bool ends_a_ladder(const Session *session, int row) {
  return row + 1 == session->row_count ||
         strcmp(gemmgen_kernel_name(session->rows[row + 1].kernel),
                gemmgen_kernel_name(session->rows[row].kernel)) <= 0;
}

int bench_command(int argc, char **argv, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Session session = {.diagnostics = diagnostics};
  int status = parse_options(argc, argv, &session);
  if (status >= 0 || (status = open_session(&session, argv + optind, argc - optind)) >= 0)
    return status;
  const Datasheet *sheet = datasheet_of_device(session.machine->name);
  printf("%s, cuBLAS %d.%d.%d\n", session.machine->name, cublas_version() / 10000,
         cublas_version() / 100 % 100, cublas_version() % 100);
  if (!session.ladder)
    print_heading(sheet);
  Result *results = NEW_ARRAY(arena, Result, session.row_count);
  bool failed = false;
  for (int i = 0, first_rung = 0; i < session.row_count; i++) {
    results[i] = time_row(&session, &session.rows[i]);
    failed |= results[i].error != NULL;
    if (!session.ladder) {
      print_result(arena, &results[i], sheet);
    } else if (ends_a_ladder(&session, i)) {
      fputs(ladder_text(arena, results + first_rung, i + 1 - first_rung, sheet), stdout);
      first_rung = i + 1;
    }
  }
  if (!session.ladder)
    print_summaries(results, session.row_count, session.by_bands);
  const char *csv = results_csv(arena, results, session.row_count, session.machine->name);
  if (session.csv)
    write_file(session.csv, csv, strlen(csv), diagnostics);
  close_session(&session);
  return failed;
}
