/* gemmlab tune */
#include "lab/tune/tune_command.h"

#include "gen/base/files.h"
#include "gen/base/words.h"
#include "jit/timer.h"
#include "lab/bench/random_shapes.h"
#include "lab/commands.h"
#include "lab/tune/fill_store.h"
#include "lab/tune/tuner.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct Command {
  Tuner tuner;
  const char *output, *log;
  Shapes shapes;
  bool listed; /* The shapes came from a list, so each gets a spec of its own in a folder. */
  double budget;
  Filling filling;
  bool has_spec_options; /* Some that only a search for a spec takes. */
  Target *targets;
  int target_count;
} Command;

static bool read_try(const char *argument, Tuner *tuner) {
  Diagnostics *diagnostics = tuner->diagnostics;
  const size_t length = strcspn(argument, "=");
  const char *name = arena_copy(diagnostics->arena, argument, length), *known[KEY_COUNT + 1] = {0};
  const int key = find_key(name);
  for (int i = 0; i < KEY_COUNT; i++)
    known[i] = keys[i].name;
  if (key < 0)
    return report_unknown(diagnostics, (Location){0}, "key for --try", name, known);
  if (!argument[length])
    return report(diagnostics, (Location){0},
                  "--try takes KEY=A,B,..., such as stages=3,4 or block=128x128x64,128x256x64");
  for (const char *next = argument + length; *next; next += 1 + strcspn(next + 1, ",")) {
    Setting value;
    if (tuner->lists[key].count == COUNT_OF(tuner->lists[key].items))
      return report(diagnostics, (Location){0}, "--try takes at most %d values for '%s'",
                    tuner->lists[key].count, name);
    if (!parse_setting(key, arena_copy(diagnostics->arena, next + 1, strcspn(next + 1, ",")),
                       (Location){0}, &value, diagnostics))
      return false;
    offer(&tuner->lists[key], value.v[0], value.v[1], value.v[2]);
  }
  return true;
}

static int parse_options(int argc, char **argv, Command *command) {
  static const struct option options[] = {
      {"output", required_argument, NULL, 'o'},  {"shape", required_argument, NULL, 's'},
      {"shapes", required_argument, NULL, 'f'},  {"suite", required_argument, NULL, 'u'},
      {"try", required_argument, NULL, 't'},     {"candidates", required_argument, NULL, 'n'},
      {"budget", required_argument, NULL, 'b'},  {"log", required_argument, NULL, 'l'},
      {"shard", required_argument, NULL, 'i'},   {"constant-weights", no_argument, NULL, 'w'},
      {"store", required_argument, NULL, 'S'},   {"again", no_argument, NULL, 'a'},
      {"serving", required_argument, NULL, 'v'}, {"first", required_argument, NULL, 'F'},
      {"help", no_argument, NULL, 'h'},          {0}};
  Tuner *tuner = &command->tuner;
  int64_t numbers[3], first = INT32_MAX;
  for (int option = 0; (option = getopt_long(argc, argv, "o:h", options, NULL)) != -1;) {
    bool ok = true;
    switch (option) {
    case 'o':
      command->output = optarg;
      break;
    case 'l':
      command->log = optarg;
      break;
    case 'S':
      command->filling.store = optarg;
      break;
    case 'a':
      command->filling.again = true;
      break;
    case 'v':
      ok = count_argument("--serving", optarg, 0, numbers);
      add_serving_shapes(tuner->diagnostics->arena, (uint64_t)numbers[0], &command->shapes);
      break;
    case 'F':
      ok = count_argument("--first", optarg, 1, &first);
      break;
    case 'w':
      tuner->constant_weights = true;
      break;
    case 't':
      read_try(optarg, tuner);
      break;
    case 'f':
      add_shapes_file(optarg, &command->shapes, tuner->diagnostics);
      break;
    case 'u':
      add_suite(optarg, &command->shapes, tuner->diagnostics);
      break;
    case 'b':
      ok = seconds_argument("--budget", optarg, &command->budget);
      break;
    case 'i':
      ok = shard_argument(optarg, &tuner->shard, &tuner->shards);
      break;
    case 's':
      ok = shape_argument(optarg, numbers);
      add_shape(tuner->diagnostics->arena, &command->shapes, numbers);
      break;
    case 'n':
      if (!parse_count(optarg, numbers) || numbers[0] < 1 || numbers[0] > 100000)
        return bad_usage("--candidates takes a number from 1 to 100000; not '%s'", optarg);
      tuner->candidates = (int)numbers[0];
      break;
    default:
      return other_option(option);
    }
    if (!ok)
      return 2;
    command->listed |= option == 'f' || option == 'u' || command->shapes.count > 1;
    command->has_spec_options |= strchr("oltin", option) != NULL;
  }
  command->shapes.count = (int)gemmgen_min(command->shapes.count, first);
  if (!command->has_spec_options) {
    command->listed = true;
    return argc - optind == 1 ||
                   (argc == optind && (command->shapes.count || tuner->diagnostics->errors))
               ? -1
               : bad_usage("tune takes one spec, or shapes, or both");
  }
  if (command->filling.store || command->filling.again)
    return bad_usage(
        "--store and --again go with none of -o, --log, --try, --shard and --candidates");
  if (argc - optind != 1)
    return bad_usage("tune takes one spec");
  if (tuner->shards > 1 ? !command->log : !command->output || !*command->output)
    return bad_usage(tuner->shards > 1 ? "--shard needs a --log of its own" : "tune needs -o");
  return -1;
}

/* The row's own types, layouts and steps replace the spec's. */
static void apply_row(Spec *spec, const Shape *shape) {
  if (shape->dtype) {
    spec->b_dtype = widens_weights(spec) && gemmgen_widens_weights(shape->dtype, spec->b_dtype)
                        ? spec->b_dtype
                        : shape->dtype;
    spec->a_dtype = shape->dtype;
    spec->out_dtype = usual_output(shape->dtype);
  }
  if (shape->weights && shape->weights != spec->b_dtype) {
    spec->b_dtype = shape->weights;
    spec->scales = is_packed(shape->weights) ? GEMMGEN_UNSCALED : GEMMGEN_PER_LINE;
    spec->scale_span = 0;
  }
  if (!spec->scale_span || !is_packed(spec->b_dtype))
    spec->scale_span = usual_span(spec->b_dtype);
  if (shape->out_dtype)
    spec->out_dtype = shape->out_dtype;
  if (shape->scales != UNSET)
    spec->scales = shape->scales;
  if (needs_scales(spec) && !spec->scales)
    spec->scales = GEMMGEN_PER_TENSOR;
  if (shape->compute != UNSET)
    spec->compute = shape->compute;
  if (shape->a_layout != UNSET)
    spec->a_layout = shape->a_layout;
  if (shape->b_layout != UNSET)
    spec->b_layout = shape->b_layout;
  if (!shape->has_epilogue ||
      (spec->epilogue.from_call && !shape->epilogue.step_count && !spec->epilogue.gated))
    return;
  spec->epilogue = shape->epilogue;
  for (int i = 0; i < spec->epilogue.step_count; i++)
    spec->epilogue.steps[i].constant = false;
}

static const char *name_for_row(Arena *arena, const Spec *given, const Spec *spec,
                                const Shape *shape) {
  Text name = text_new(arena);
  text_printf(&name, "%.24s_%" PRId64 "x%" PRId64 "x%" PRId64, spec->name, shape->m, shape->n,
              shape->k);
  if (shape->batch > 1)
    text_printf(&name, "_batch%" PRId64, shape->batch);
  if (spec->a_dtype != given->a_dtype || spec->out_dtype != given->out_dtype)
    text_printf(&name, "_%s_%s", gemmgen_dtype_name(spec->a_dtype),
                gemmgen_dtype_name(spec->out_dtype));
  if (spec->scales != given->scales)
    text_printf(&name, "_%s", gemmgen_scales_name(spec->scales));
  if (spec->compute != given->compute)
    text_printf(&name, "_%s", gemmgen_compute_lookup(spec->compute)->name);
  if (spec->a_layout != given->a_layout || spec->b_layout != given->b_layout)
    text_printf(&name, "_%s_%s", gemmgen_layout_name(spec->a_layout),
                gemmgen_layout_name(spec->b_layout));
  for (int i = 0; i < shape->epilogue.step_count; i++)
    text_printf(&name, "_%s", gemmgen_op_lookup(shape->epilogue.steps[i].op)->name);
  return arena_printf(arena, "%.*s%s", MAX_NAME_LENGTH - 5, name.data,
                      shape->beta != 0 ? "_beta" : "");
}

/* Names are cut short and leave things out, so two targets that differ may ask for the same one.
 * Returns false if the target itself is listed already. */
static bool settle_name(const Command *command, Target *target) {
  Arena *arena = command->tuner.diagnostics->arena;
  const char *wanted = target->spec.name;
  for (int i = 0, copy = 1; i < command->target_count; i++) {
    const Target *other = &command->targets[i];
    if (strcmp(other->spec.name, target->spec.name) != 0)
      continue;
    if (other->shape.beta == target->shape.beta && other->shape.batch == target->shape.batch &&
        strcmp(spec_text(arena, &other->spec), spec_text(arena, &target->spec)) == 0)
      return false;
    target->spec.name = arena_printf(arena, "%.*s_%d", MAX_NAME_LENGTH - 8, wanted, ++copy);
  }
  return true;
}

static void add_target(Command *command, const Spec *given, const Shape *shape, bool many) {
  Diagnostics *diagnostics = command->tuner.diagnostics;
  Target target = {*given, *shape, command->output};
  gemmgen_range *const ranges[] = {&target.spec.m, &target.spec.n, &target.spec.k};
  const int64_t sizes[] = {shape->m, shape->n, shape->k};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    if (sizes[i] < ranges[i]->min || sizes[i] > ranges[i]->max)
      report(diagnostics, given->places->shape, "the spec's shape does not take %c = %" PRId64,
             "mnk"[i], sizes[i]);
    if (command->listed)
      *ranges[i] = (gemmgen_range){sizes[i], sizes[i]};
  }
  apply_row(&target.spec, shape);
  if (command->listed)
    target.spec.name = name_for_row(diagnostics->arena, given, &target.spec, shape);
  if (!settle_name(command, &target))
    return; /* Models repeat their shapes. */
  if (command->output && many)
    target.path = arena_printf(diagnostics->arena, "%s/%s.yaml", command->output, target.spec.name);
  PUSH(diagnostics->arena, command->targets, command->target_count) = target;
}

static void list_targets(Command *command, const char *path) {
  Diagnostics *diagnostics = command->tuner.diagnostics;
  const Source *source = path ? read_file(path, MAX_YAML_BYTES, diagnostics)
                              : source_from_text(diagnostics->arena, "gemm", "dtype: bf16");
  const Specs specs = source ? read_specs(source, diagnostics) : (Specs){0};
  for (const Spec *spec = specs.items; spec < specs.items + specs.count; spec++) {
    for (Key key = 0; key < KEY_COUNT; key++)
      if (command->tuner.lists[key].count && setting(spec, key))
        report(diagnostics, spec->places->settings[key],
               "the spec fixes '%s', so --try cannot vary it", keys[key].name);
    Shapes shapes = command->shapes;
    if (!shapes.count)
      add_shape(
          diagnostics->arena, &shapes,
          (const int64_t[]){typical_size(spec->m), typical_size(spec->n), typical_size(spec->k)});
    for (int i = 0; i < shapes.count; i++)
      add_target(command, spec, &shapes.items[i], command->listed || specs.count > 1);
  }
  if (!command->has_spec_options)
    return;
  if (!command->log)
    command->log = arena_printf(diagnostics->arena,
                                command->listed || specs.count > 1 ? "%s/log.csv" : "%s.log.csv",
                                command->output);
  for (int i = 0; i < command->target_count && command->tuner.shards == 1 && !diagnostics->errors;
       i++)
    if (strcmp(command->targets[i].path, command->log) == 0)
      report(diagnostics, (Location){0}, "-o and --log both name %s", command->log);
    else
      check_writable(command->targets[i].path, diagnostics);
}

int tune_with_backends(const Backend *backend, const Backend *for_store, int argc, char **argv,
                       Diagnostics *diagnostics) {
  const double started = wall_seconds();
  Command command = {.tuner = {.worker.backend = backend,
                               .diagnostics = diagnostics,
                               .candidates = 200,
                               .shards = 1},
                     .budget = INFINITY};
  Tuner *tuner = &command.tuner;
  const int status = parse_options(argc, argv, &command);
  if (status >= 0)
    return status;
  list_targets(&command, argv[optind]);
  if (diagnostics->errors)
    return 1;
  if (!command.has_spec_options) {
    command.filling.budget = command.budget;
    command.filling.constant_weights = tuner->constant_weights;
    tuner->worker.backend = for_store;
    fill_store(&tuner->worker, command.targets, command.target_count, command.filling, diagnostics);
    stop_worker(&tuner->worker);
    return diagnostics->errors != 0;
  }
  if (!start_worker(&tuner->worker))
    return !report(diagnostics, (Location){0}, "%s", tuner->worker.platform.error);
  const bool logging = open_log(command.log, &tuner->log, diagnostics);
  for (int i = 0; logging && i < command.target_count && !*tuner->worker.platform.error; i++) {
    const Target *target = &command.targets[i];
    const double seconds =
        (command.budget - (wall_seconds() - started)) / (command.target_count - i);
    if (command.target_count > 1)
      fprintf(stderr, "[%d/%d] %s\n", i + 1, command.target_count, target->spec.name);
    const char *winner = tune_shape(tuner, &target->spec, &target->shape, seconds);
    if (winner && write_file(target->path, winner, strlen(winner), diagnostics)) {
      const char *times = strchr(winner, '\n') + sizeof "\n#";
      printf("%s: %.*s\n", target->path, (int)strcspn(times, "\n"), times);
    }
  }
  close_log(&tuner->log);
  stop_worker(&tuner->worker);
  return diagnostics->errors != 0;
}

int tune_command(int argc, char **argv, Diagnostics *diagnostics) {
  return tune_with_backends(&gpu_backend, &store_backend, argc, argv, diagnostics);
}
