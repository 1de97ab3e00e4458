/* gemmlab inspect */
#include "gen/base/files.h"
#include "gen/emit/emit.h"
#include "jit/jit.h"
#include "lab/commands.h"
#include "lab/inspect/sass.h"
#include "lab/process.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

typedef struct Inspect {
  Diagnostics *diagnostics;
  ArchSet arch;
  const char *only, *disassembler;
  bool brief;
} Inspect;

static const char *disassemble(const Inspect *inspect, Binary cubin) {
  Arena *arena = inspect->diagnostics->arena;
  const char *directory = make_temporary_directory(arena), *output = "check TMPDIR";
  const char *path = directory ? arena_printf(arena, "%s/kernel.cubin", directory) : NULL;
  const bool ok =
      path && write_file(path, cubin.data, cubin.bytes, inspect->diagnostics) &&
      run_program(arena, directory, (const char *const[]){inspect->disassembler, "-c", path, NULL},
                  &output);
  if (directory)
    remove_tree(directory);
  if (!ok)
    report(inspect->diagnostics, (Location){0}, "nvdisasm failed: %s", printable(arena, output));
  return ok ? output : NULL;
}

static int count_usual(Listing loop, InstructionClass kind, const char *opcode) {
  int count = 0;
  for (const Instruction *at = loop.items; at < loop.items + loop.count; at++)
    count += at->usual && at->kind == kind && (!opcode || strcmp(at->opcode, opcode) == 0);
  return count;
}

static void print_mix(Listing loop) {
  int total = 0;
  for (InstructionClass kind = 0; kind < CLASS_COUNT; kind++)
    total += count_usual(loop, kind, NULL);
  printf("main loop: %d instructions on a whole tile, and %d for other cases\n", total,
         loop.count - total);
  for (InstructionClass kind = 0; kind < CLASS_COUNT; kind++) {
    const int count = count_usual(loop, kind, NULL);
    if (!count)
      continue;
    printf("  %-16s %5d %5.1f %%", class_names[kind], count, 100.0 * count / total);
    for (int i = 0; i < loop.count && kind < CLASS_CONTROL; i++) {
      const Instruction *at = &loop.items[i];
      if (at->usual && at->kind == kind && !count_usual((Listing){loop.items, i}, kind, at->opcode))
        printf("  %d %s", count_usual(loop, kind, at->opcode), at->opcode);
    }
    printf("\n");
  }
}

static void print_listing(Listing loop) {
  printf("\n");
  for (int i = 0, skipped = 0; i < loop.count; i++) {
    skipped += !loop.items[i].usual;
    if (!loop.items[i].usual)
      continue;
    if (skipped)
      printf("        ... %d for other cases\n", skipped);
    skipped = 0;
    printf("  %04x  %s\n", loop.items[i].address, loop.items[i].text);
  }
}

static const Arch *choose_arch(const Inspect *inspect, const Plan *plan) {
  const ArchSet wanted = inspect->arch               ? inspect->arch
                         : plan->archs & ARCH_SM_90A ? ARCH_SM_90A
                                                     : ALL_ARCHS;
  for (int i = 0; i < ARCH_COUNT; i++)
    if ((plan->archs & wanted) >> i & 1)
      return &archs[i];
  report(inspect->diagnostics, plan->spec.places->arch, "%s is only for %s", plan->spec.name,
         archs_text(inspect->diagnostics->arena, plan->archs));
  return NULL;
}

static void inspect_plan(const Inspect *inspect, const Plan *plan) {
  Diagnostics *diagnostics = inspect->diagnostics;
  Arena *arena = diagnostics->arena;
  const Arch *arch = choose_arch(inspect, plan);
  const char *source = arch ? emit_kernel(plan, diagnostics) : NULL;
  if (!source)
    return;
  const Binary cubin = compile_for_gpu(arena, source, arch->capability);
  if (!cubin.data) {
    report(diagnostics, plan->spec.places->whole, "%s does not compile: %.2000s", plan->spec.name,
           cubin.log);
    return;
  }
  const Resources resources = read_resources(cubin.log);
  printf("%s for %s: %d registers at entry, %d bytes spilled, %d threads, %d bytes of shared "
         "memory%s\n",
         plan->spec.name, arch->name, resources.registers, resources.spilled_bytes, plan->threads,
         plan->shared_bytes, resources.serialised ? "; ptxas serialised its wgmma" : "");
  const char *text = inspect->disassembler ? disassemble(inspect, cubin) : NULL;
  if (!text)
    return;
  const char *entry = gemmgen_find_launch(&plan->descriptor, GEMMGEN_PRODUCT)->entry;
  const Listing loop = find_main_loop(arena, read_sass(arena, text, entry),
                                      on_tensor_cores(plan) ? CLASS_TENSOR : CLASS_FMA);
  if (!loop.count) {
    printf("no loop multiplies: K is short enough for the compiler to have removed it\n");
    return;
  }
  print_mix(loop);
  if (!inspect->brief)
    print_listing(loop);
}

static int parse_options(int argc, char **argv, Inspect *inspect) {
  static const struct option options[] = {{"arch", required_argument, NULL, 'a'},
                                          {"only", required_argument, NULL, 'n'},
                                          {"brief", no_argument, NULL, 'b'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  for (int option = 0; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
    if (option == 'a') {
      inspect->arch = parse_archs(optarg);
      if (!find_arch(optarg))
        return bad_usage("--arch takes one of %s; not '%s'",
                         archs_text(inspect->diagnostics->arena, ALL_ARCHS), optarg);
    } else if (option == 'n') {
      inspect->only = optarg;
    } else if (option == 'b') {
      inspect->brief = true;
    } else {
      return other_option(option);
    }
  return optind == argc ? bad_usage("inspect needs a spec") : -1;
}

int inspect_command(int argc, char **argv, Diagnostics *diagnostics) {
  Inspect inspect = {.diagnostics = diagnostics, .only = ""};
  const int status = parse_options(argc, argv, &inspect);
  if (status >= 0)
    return status;
  const Plans plans = plan_files(argv + optind, argc - optind,
                                 inspect.arch ? inspect.arch : ALL_ARCHS, diagnostics);
  if (diagnostics->errors)
    return 1;
  inspect.disassembler = find_toolkit_program(diagnostics->arena, "nvdisasm");
  int shown = 0;
  for (int i = 0; i < plans.count; i++)
    if (strstr(plans.items[i].spec.name, inspect.only)) {
      printf("%s", shown++ ? "\n" : "");
      inspect_plan(&inspect, &plans.items[i]);
    }
  if (!shown)
    report(diagnostics, (Location){0}, "no kernel has '%s' in its name",
           printable(diagnostics->arena, inspect.only));
  else if (!inspect.disassembler)
    report(diagnostics, (Location){0},
           "the SASS needs nvdisasm, which is not in $CUDA_HOME/bin, PATH or /usr/local/cuda/bin");
  return 0;
}
