/* gemmgen explain */
#include "gen/base/words.h"
#include "gen/commands/commands.h"
#include "gen/explain/report.h"
#include "gen/generate.h"
#include "gen/plan/family.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

/* Keeps every count of tiles well inside 64 bits. */
#define MOST_PRODUCTS 1e18

typedef struct Explain {
  Question question; /* With sizes of 0 unless --shape gave them. */
  bool json, draw;
} Explain;

static bool settle_size(const Plan *plan, const char *name, gemmgen_range range, int64_t *size,
                        Diagnostics *diagnostics) {
  *size = *size ? *size : typical_size(range);
  return (*size >= range.min && *size <= range.max) ||
         report(diagnostics, plan->spec.places->shape, "%s does not take %s = %" PRId64,
                plan->spec.name, name, *size);
}

static bool settle_question(const Plan *plan, Question *question, Diagnostics *diagnostics) {
  const Spec *spec = &plan->spec;
  const gemmgen_gpu gpu = gpu_of(question->sheet);
  if (!gemmgen_runs_on(&plan->descriptor, &gpu))
    return report(diagnostics, spec->places->arch.source ? spec->places->arch : spec->places->whole,
                  "%s is for %s, and does not run on %s (%s)", spec->name,
                  archs_text(diagnostics->arena, plan->archs), question->sheet->name,
                  question->sheet->arch->name);
  question->batch = question->batch == 1 ? usual_batch(spec->grouping) : question->batch;
  if (!settle_size(plan, "m", spec->m, &question->m, diagnostics) ||
      !settle_size(plan, "n", spec->n, &question->n, diagnostics) ||
      !settle_size(plan, "k", spec->k, &question->k, diagnostics))
    return false;
  if (spec->epilogue.gated && question->n % 2)
    return report(diagnostics, spec->places->epilogue,
                  "a gate pairs the two halves of N, so n cannot be odd");
  return (double)question->m * (double)question->n * (double)question->k *
                 (double)question->batch <=
             MOST_PRODUCTS ||
         report(diagnostics, (Location){0}, "M x N x K x batch is over %g, too much to explain",
                MOST_PRODUCTS);
}

static void explain_plan(const Explain *explain, const Plan *plan, Text *out,
                         Diagnostics *diagnostics) {
  Question question = explain->question;
  Analysis analysis;
  if (!settle_question(plan, &question, diagnostics))
    return;
  if (!analyse(plan, question, &analysis)) {
    report(diagnostics, plan->spec.places->whole,
           "%s adds up its slices of K in a cluster, which %s lacks", plan->spec.name,
           question.sheet->name);
    return;
  }
  const Advice advice = advise(out->arena, &analysis);
  text_printf(out, "%s", !out->length ? "" : explain->json ? ",\n" : "\n");
  if (explain->draw)
    draw_plan(out, plan);
  (explain->json ? write_json : write_report)(out, &analysis, &advice);
}

static int parse_options(int argc, char **argv, Explain *explain, Diagnostics *diagnostics) {
  static const struct option options[] = {
      {"shape", required_argument, NULL, 's'}, {"batch", required_argument, NULL, 'n'},
      {"beta", required_argument, NULL, 'b'},  {"gpu", required_argument, NULL, 'g'},
      {"json", no_argument, NULL, 'j'},        {"draw", no_argument, NULL, 'd'},
      {"help", no_argument, NULL, 'h'},        {0}};
  Question *question = &explain->question;
  int64_t sizes[3] = {0};
  float beta = 0;
  for (int option = 0; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
    switch (option) {
    case 's':
      if (!shape_argument(optarg, sizes))
        return 2;
      break;
    case 'n':
      if (!parse_count(optarg, &question->batch) || !question->batch)
        return bad_usage("--batch takes a whole number above 0; not '%s'", optarg);
      break;
    case 'b':
      if (!parse_float(optarg, &beta))
        return bad_usage("--beta takes a number; not '%s'", optarg);
      break;
    case 'g':
      question->sheet = find_datasheet(optarg, diagnostics);
      break;
    case 'j':
      explain->json = true;
      break;
    case 'd':
      explain->draw = true;
      break;
    default:
      return other_option(option);
    }
  *question = (Question){question->sheet, sizes[0],        sizes[1],
                         sizes[2],        question->batch, .reads_c = beta != 0};
  if (explain->json && explain->draw)
    return bad_usage("--draw is for people and --json for programs; give one");
  return optind == argc ? bad_usage("explain needs a spec") : diagnostics->errors ? 1 : -1;
}

int explain_command(int argc, char **argv, Diagnostics *diagnostics) {
  Explain explain = {.question = {.sheet = fitted_datasheet, .batch = 1}};
  const int status = parse_options(argc, argv, &explain, diagnostics);
  if (status >= 0)
    return status;
  const Plans plans =
      plan_files(argv + optind, argc - optind,
                 arch_for_capability(explain.question.sheet->arch->capability), diagnostics);
  Text out = text_new(diagnostics->arena);
  for (int i = 0; i < plans.count; i++)
    explain_plan(&explain, &plans.items[i], &out, diagnostics);
  if (!diagnostics->errors)
    printf(explain.json ? "[\n%s\n]\n" : "%s", out.data);
  return 0;
}
