/* gemmgen SPEC..., and gemmgen check */
#include "gen/base/embedded.h"
#include "gen/base/files.h"
#include "gen/commands/commands.h"
#include "gen/emit/emit.h"
#include "gen/plan/banks.h"
#include "gen/plan/family.h"
#include "gen/reach.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Command {
  bool check, registry_only, skip_unfit, names_archs;
  const char *directory;
  ArchSet archs;
} Command;

typedef struct Output {
  const char *path, *text;
} Output;

static void print_summary(const Plan *plan, Arena *arena) {
  printf("%s: ok: %s for %s, block %s, %d threads, %d bytes of shared memory", plan->spec.name,
         plan->spec.family->name, archs_text(arena, plan->archs),
         setting_text(arena, KEY_BLOCK, plan->spec.settings[KEY_BLOCK], false), plan->threads,
         plan->shared_bytes);
  const char *conflicts = conflicts_text(arena, plan->accesses, plan->access_count);
  printf(strcmp(conflicts, "none") == 0 ? "; no bank conflicts\n" : "; bank conflicts: %s\n",
         conflicts);
}

/* Nothing is written until everything has been rendered and every path has been tried. */
static void write_outputs(const Command *command, Plans plans, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Output *outputs = NULL;
  int count = 0;
  KernelFiles *files = NEW_ARRAY(arena, KernelFiles, plans.count);
  for (int i = 0; i < plans.count && !command->registry_only; i++) {
    files[i] = emit_kernel_files(&plans.items[i], diagnostics);
    PUSH(arena, outputs, count) =
        (Output){arena_printf(arena, "%s.cu", plans.items[i].spec.name), files[i].kernel};
  }
  PUSH(arena, outputs, count) = (Output){"registry.c", emit_registry(plans, diagnostics)};
  const int listed = count;
  if (!command->registry_only) {
    PUSH(arena, outputs, count) = (Output){"manifest.txt", emit_manifest(arena, plans)};
    for (int i = 0; i < plans.count; i++)
      PUSH(arena, outputs, count) = (Output){files[i].header_path, files[i].header};
    for (const EmbeddedFile *header = embedded_headers; header->name; header++)
      PUSH(arena, outputs, count) =
          (Output){arena_printf(arena, "gemmgen/%s", header->name), header->text};
  }
  for (int i = 0; i < count && !diagnostics->errors; i++) {
    outputs[i].path = arena_printf(arena, "%s/%s", command->directory, outputs[i].path);
    check_writable(outputs[i].path, diagnostics);
  }
  for (int i = 0; i < count && !diagnostics->errors; i++)
    if (write_file(outputs[i].path, outputs[i].text, strlen(outputs[i].text), diagnostics) &&
        i < listed)
      printf("%s\n", outputs[i].path);
}

/* Returns an exit status, or -1 to go on. */
static int parse_options(int argc, char **argv, Command *command) {
  static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                          {"archs", required_argument, NULL, 'a'},
                                          {"registry-only", no_argument, NULL, 'r'},
                                          {"version", no_argument, NULL, 'V'},
                                          {"skip-unfit", no_argument, NULL, 'u'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  for (int option = 0; (option = getopt_long(argc, argv, "o:h", options, NULL)) != -1;)
    switch (option) {
    case 'o':
      command->directory = optarg;
      if (!*optarg)
        return bad_usage("-o needs a folder");
      break;
    case 'a':
      if (!archs_argument(optarg, &command->archs))
        return 2;
      command->names_archs = true;
      break;
    case 'r':
      command->registry_only = true;
      break;
    case 'u':
      command->skip_unfit = true;
      break;
    case 'V':
      puts("gemmgen " GEMMGEN_VERSION);
      return 0;
    default:
      return other_option(option);
    }
  command->check = optind < argc && strcmp(argv[optind], "check") == 0;
  optind += command->check;
  if (command->check && (command->directory || command->registry_only))
    return bad_usage("check writes nothing, so it takes neither -o nor --registry-only");
  return optind == argc ? bad_usage("no spec was given") : -1;
}

int generate_command(int argc, char **argv, Diagnostics *diagnostics) {
  Command command = {.archs = DEFAULT_ARCHS};
  const int status = parse_options(argc, argv, &command);
  if (status >= 0)
    return status;
  Arena *arena = diagnostics->arena;
  const char *workspace = getenv("BUILD_WORKSPACE_DIRECTORY");
  if (!command.directory)
    command.directory = workspace ? arena_printf(arena, "%s/generated", workspace) : "generated";

  Plans plans = {.leaves_out_unfit = command.skip_unfit};
  for (int i = optind; i < argc; i++)
    plan_file(argv[i], command.archs, diagnostics, &plans);
  for (int i = 0; command.names_archs && !command.skip_unfit && i < plans.count; i++) {
    const Spec *given = plans.items[i].given;
    const ArchSet missing = out_of_reach(&plans.items[i], command.archs);
    if (missing)
      warn(given->places->whole, "%s", left_out_text(arena, given, missing));
  }
  if (!diagnostics->errors && !command.check)
    write_outputs(&command, plans, diagnostics);
  for (int i = 0; command.check && !diagnostics->errors && i < plans.count; i++)
    print_summary(&plans.items[i], arena);
  return 0;
}
