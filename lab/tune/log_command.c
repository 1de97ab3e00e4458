/* gemmlab log */
#include "gen/base/words.h"
#include "lab/commands.h"
#include "lab/tune/log.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static int print_spec(const char *path, const char *line_text, Diagnostics *diagnostics) {
  int64_t line = 0;
  Log log;
  if (!parse_count(line_text, &line))
    return bad_usage("LINE is a line number of the log; not '%s'", line_text);
  if (!read_log(path, &log, diagnostics))
    return 1;
  for (int i = 0; i < log.count; i++)
    if (log.entries[i].row->at.line == line)
      return fputs(logged_spec(diagnostics->arena, &log.entries[i]), stdout) < 0;
  report(diagnostics, (Location){0},
         "%s has no candidate on line %s; its %d candidates start on line %d", path, line_text,
         log.count, log.header->at.line + 1);
  return 1;
}

int log_command(int argc, char **argv, Diagnostics *diagnostics) {
  static const struct option options[] = {
      {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
  const char *output = NULL;
  for (int option = 0; (option = getopt_long(argc, argv, "o:h", options, NULL)) != -1;
       output = optarg)
    if (option != 'o')
      return other_option(option);
  const int count = argc - optind - 1;
  if (count >= 1 && output && strcmp(argv[optind], "merge") == 0)
    return !merge_logs(argv + optind + 1, count, output, diagnostics);
  if (count == 2 && !output && strcmp(argv[optind], "spec") == 0)
    return print_spec(argv[optind + 1], argv[optind + 2], diagnostics);
  return bad_usage("log takes 'merge LOG... -o FILE' or 'spec LOG LINE'");
}
