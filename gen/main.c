/* The gemmgen command. */
#include "gen/banks.h"
#include "gen/embedded.h"
#include "gen/family.h"
#include "gen/files.h"
#include "gen/generate.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: gemmgen SPEC... [-o DIR]   write NAME.cu for each kernel, the registry and the "
    "headers\n"
    "       gemmgen check SPEC...      validate only\n"
    "\n"
    "  -o, --output DIR   where to write (default: generated/)\n"
    "  --archs LIST       architectures for specs that name none (default: sm_80,sm_90a)\n"
    "  --skip-unfit       leave out sound kernels that fit none of those architectures\n"
    "  --registry-only    write registry.c alone\n"
    "  --version, --help\n";

typedef struct Command {
  bool check, registry_only, skip_unfit;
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
  bool any = false;
  for (int i = 0; i < plan->access_count; i++) {
    const int ways = bank_conflict_ways(&plan->accesses[i]);
    if (ways > 1)
      printf("%s%d-way in %s", any ? ", " : "; bank conflicts: ", ways, plan->accesses[i].what);
    any |= ways > 1;
  }
  printf("%s\n", any ? "" : "; no bank conflicts");
}

/* Nothing is written until everything has been rendered and every path has been tried. */
static void write_outputs(const Command *command, Plans plans, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Output *outputs = NULL;
  int count = 0;
  for (int i = 0; i < plans.count && !command->registry_only; i++)
    PUSH(arena, outputs, count) = (Output){arena_printf(arena, "%s.cu", plans.items[i].spec.name),
                                           emit_kernel(&plans.items[i], diagnostics)};
  PUSH(arena, outputs, count) = (Output){"registry.c", emit_registry(plans, diagnostics)};
  const int listed = count;
  if (!command->registry_only) {
    PUSH(arena, outputs, count) = (Output){"manifest.txt", emit_manifest(arena, plans)};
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

static int bad_usage(const char *message) {
  fprintf(stderr, "%s%s%s%s", *message ? "error: " : "", message, *message ? "\n" : "", usage);
  return 2;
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
      command->archs = parse_archs(optarg);
      if (!command->archs)
        return bad_usage(
            "--archs takes sm_80, sm_86, sm_89, sm_90a and sm_120, with commas between them");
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
    case 'h':
      fputs(usage, stdout);
      return 0;
    default:
      return bad_usage("");
    }
  command->check = optind < argc && strcmp(argv[optind], "check") == 0;
  optind += command->check;
  if (command->check && (command->directory || command->registry_only))
    return bad_usage("check writes nothing, so it takes neither -o nor --registry-only");
  return optind == argc ? bad_usage("no spec was given") : -1;
}

int main(int argc, char **argv) {
  Command command = {.archs = DEFAULT_ARCHS};
  int status = parse_options(argc, argv, &command);
  if (status >= 0)
    return status;
  enter_user_directory();
  Arena arena = {0};
  const char *workspace = getenv("BUILD_WORKSPACE_DIRECTORY");
  if (!command.directory)
    command.directory = workspace ? arena_printf(&arena, "%s/generated", workspace) : "generated";

  Diagnostics diagnostics = {.arena = &arena};
  Plans plans = {.leaves_out_unfit = command.skip_unfit};
  for (int i = optind; i < argc; i++)
    plan_file(argv[i], command.archs, &diagnostics, &plans);
  if (!diagnostics.errors && !command.check)
    write_outputs(&command, plans, &diagnostics);
  for (int i = 0; command.check && !diagnostics.errors && i < plans.count; i++)
    print_summary(&plans.items[i], &arena);
  status = print_diagnostics(&diagnostics);
  arena_free(&arena);
  return status;
}
