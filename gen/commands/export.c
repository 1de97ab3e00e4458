/* gemmgen export: a spec's kernels, with the runtime's own launcher, as one .cu and one .h. */
#include "gen/base/files.h"
#include "gen/base/words.h"
#include "gen/commands/commands.h"
#include "gen/emit/amalgam.h"
#include "gen/emit/emit.h"
#include "gen/reach.h"
#include "gen/template/template.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static void list_entries(Collection *entries, const gemmgen_descriptor *kernel, bool of_strips) {
  for (int i = 0; kernel && i < kernel->launch_count; i++) {
    Collection *entry = set_record(entries, NULL);
    set_text(entry, "name", gemmgen_launch_at(kernel, i)->entry);
    SET(entry, of_strips);
  }
}

static ArchSet list_kernels(Collection *values, Amalgam *amalgam, Plans plans,
                            Diagnostics *diagnostics) {
  Collection *kernels = set_list(values, "kernels");
  ArchSet wanted = 0;
  for (const Plan *plan = plans.items; plan < plans.items + plans.count; plan++) {
    Collection *kernel = describe_kernel(kernels, plan), *entries = set_list(kernel, "entries");
    const char *source = emit_kernel(plan, diagnostics);
    paste_source(amalgam, source ? source : "");
    set_text(kernel, "source", take_text(amalgam));
    set_text(kernel, "archs", archs_text(diagnostics->arena, plan->archs));
    set_number(kernel, "only_hopper", plan->archs == ARCH_SM_90A);
    list_entries(entries, &plan->descriptor, false);
    list_entries(entries, plan->descriptor.strips, true);
    wanted |= plan->archs;
  }
  set_number(values, "kernel_count", plans.count);
  return wanted;
}

static const char *paste_launcher(Amalgam *amalgam) {
  for (const EmbeddedFile *file = embedded_runtime; file->name; file++)
    if (strcmp(strrchr(file->name, '.'), ".c") == 0)
      paste_file(amalgam, file->name);
  return take_text(amalgam);
}

/* A spec with an 'arch' of its own is warned of only where --archs asks for more. */
static void reach_archs(Plans *plans, ArchSet wanted, bool named, Collection *left_out,
                        Diagnostics *diagnostics) {
  for (int i = 0, specs = plans->count; i < specs; i++) {
    const Spec *given = plans->items[i].given;
    const ArchSet missing = add_plans_to_reach(i, wanted, diagnostics, plans);
    if (!missing || (given->archs && !named))
      continue;
    const char *text = left_out_text(diagnostics->arena, given, missing);
    warn(given->places->whole, "%s", text);
    set_text(left_out, NULL, text);
  }
}

static void write_export(Collection *values, Plans plans, const char *prefix, const char *directory,
                         Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Amalgam amalgam = {.text = text_new(arena), .system_includes = text_new(arena)};
  set_text(values, "prefix", prefix);
  set_text(values, "public_header", embedded_text("gemmgen.h"));
  paste_file(&amalgam, "kernel.cuh");
  set_text(values, "device_library", take_text(&amalgam));
  set_text(values, "gencode",
           gencode_flags(arena, list_kernels(values, &amalgam, plans, diagnostics)));
  paste_file(&amalgam, "descriptor.h");
  set_text(values, "descriptor_header", take_text(&amalgam));
  set_text(values, "launcher", paste_launcher(&amalgam));
  set_text(values, "system_includes", amalgam.system_includes.data);
  static const char *const endings[] = {"cu", "h"};
  const char *texts[2], *paths[2];
  for (int i = 0; i < 2; i++) {
    paths[i] = arena_printf(arena, "%s/%s.%s", directory, prefix, endings[i]);
    texts[i] =
        render_template(embedded_templates, arena_printf(arena, "host/export.%s.in", endings[i]),
                        values, diagnostics);
    if (!diagnostics->errors)
      check_writable(paths[i], diagnostics);
  }
  for (int i = 0; i < 2 && !diagnostics->errors; i++)
    if (write_file(paths[i], texts[i], strlen(texts[i]), diagnostics))
      puts(paths[i]);
}

int export_command(int argc, char **argv, Diagnostics *diagnostics) {
  static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                          {"name", required_argument, NULL, 'n'},
                                          {"archs", required_argument, NULL, 'a'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  const char *directory = "", *prefix = NULL;
  ArchSet named = 0;
  for (int option = 0; (option = getopt_long(argc, argv, "o:h", options, NULL)) != -1;)
    if (option == 'o')
      directory = optarg;
    else if (option == 'n')
      prefix = optarg;
    else if (option != 'a')
      return other_option(option);
    else if (!archs_argument(optarg, &named))
      return 2;
  if (!*directory || argc - optind != 1)
    return bad_usage("export takes one spec, and -o with a folder");
  if (prefix && (!is_identifier(prefix) || strlen(prefix) > MAX_NAME_LENGTH))
    return bad_usage("--name takes a letter followed by letters, digits and '_', %d at most",
                     MAX_NAME_LENGTH);
  const ArchSet build = named ? named : DEFAULT_ARCHS;
  Plans plans = plan_files(argv + optind, 1, build, diagnostics);
  if (diagnostics->errors)
    return 1;
  if (!prefix)
    prefix = plans.count == 1 ? plans.items->spec.name
                              : name_from_path(diagnostics->arena, argv[optind]);
  if (strcmp(prefix, "gemmgen") == 0)
    return bad_usage("the name 'gemmgen' is the library's; give another with --name");
  for (int i = 0; i < plans.count && plans.count > 1; i++)
    if (has_expr(&plans.items[i].spec.epilogue))
      return !report(diagnostics, plans.items[i].spec.places->epilogue,
                     "a kernel with an expr step or a second output is never chosen among others; "
                     "export it alone");
  Collection *values = new_collection(diagnostics->arena);
  set_number(values, "one_spec", plans.count == 1);
  reach_archs(&plans, build, named, set_list(values, "left_out"), diagnostics);
  write_export(values, plans, prefix, directory, diagnostics);
  return 0;
}
