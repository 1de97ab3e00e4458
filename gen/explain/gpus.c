#include "gen/explain/gpus.h"

#include "gen/base/files.h"
#include "gen/base/words.h"
#include "gen/search.h"

#include <string.h>
#include <unistd.h>

enum { SM_80, SM_86, SM_89, SM_90A };

static const Datasheet table[] = {
    {"H100", "NVIDIA H100 80GB HBM3", &archs[SM_90A], 132, 67, 989, 3350, 50},
    {"H200", "NVIDIA H200", &archs[SM_90A], 132, 67, 989, 4800, 50},
    {"A100", "NVIDIA A100-SXM4-80GB", &archs[SM_80], 108, 19.5, 312, 2039, 40},
    {"A6000", "NVIDIA RTX A6000", &archs[SM_86], 84, 38.7, 154.8, 768, 6},
    {"RTX4090", "NVIDIA GeForce RTX 4090", &archs[SM_89], 128, 82.6, 165.2, 1008, 72},
};

const Datasheet *const fitted_datasheet = table;

const Datasheet *datasheet_of_device(const char *device_name) {
  for (int i = 0; i < COUNT_OF(table); i++)
    if (strcmp(device_name, table[i].device_name) == 0 || strcmp(device_name, table[i].name) == 0)
      return &table[i];
  return NULL;
}

static const char *const file_keys[] = {
    "name", "arch", "sms", "fp32_tflops", "tensor_tflops", "memory_gb_per_s", "l2_mb", NULL};

static const Node *required(const Node *root, const char *key, Diagnostics *diagnostics) {
  const Node *node = find_value(root, key);
  if (!node)
    report(diagnostics, root->at, "a GPU's description needs '%s'", key);
  return node;
}

static double read_figure(const Node *root, const char *key, Diagnostics *diagnostics) {
  const Node *node = required(root, key, diagnostics);
  float value = 1;
  if (node && !(parse_float(node->text, &value) && value >= 0.01F && value <= 1e6F))
    report(diagnostics, node->at, "'%s' takes a number from 0.01 to 1e6, with no unit; not '%s'",
           key, printable(diagnostics->arena, node->text));
  return value;
}

static const Datasheet *read_datasheet(const char *path, Diagnostics *diagnostics) {
  const int errors = diagnostics->errors;
  const Source *source = read_file(path, MAX_YAML_BYTES, diagnostics);
  const Node *root =
      source ? parse_yaml(source, (YamlKind){"GPU's description", "sms: 132"}, diagnostics) : NULL;
  if (!root)
    return NULL;
  for (int i = 0; i < root->count; i++) {
    const Node *key = root->entries[i].key;
    const int found = find_word(key->text, file_keys);
    if (found < 0 || strcmp(key->text, file_keys[found]) != 0)
      report_unknown(diagnostics, key->at, "key", key->text, file_keys);
  }
  Datasheet *sheet = NEW(diagnostics->arena, Datasheet);
  const Node *name = find_value(root, "name"), *arch = required(root, "arch", diagnostics),
             *sms = required(root, "sms", diagnostics);
  sheet->name = sheet->device_name = printable(diagnostics->arena, name ? name->text : path);
  sheet->arch = arch ? find_arch(arch->text) : NULL;
  if (arch && !sheet->arch)
    report(diagnostics, arch->at, "'arch' takes one of %s; not '%s'",
           archs_text(diagnostics->arena, ALL_ARCHS), printable(diagnostics->arena, arch->text));
  int64_t count = 1;
  if (sms && !(parse_count(sms->text, &count) && count >= 1 && count <= 4096))
    report(diagnostics, sms->at, "'sms' takes a whole number from 1 to 4096; not '%s'",
           printable(diagnostics->arena, sms->text));
  sheet->sms = (int)count;
  sheet->fp32_tflops = read_figure(root, "fp32_tflops", diagnostics);
  sheet->tensor_tflops = read_figure(root, "tensor_tflops", diagnostics);
  sheet->memory_gb_per_s = read_figure(root, "memory_gb_per_s", diagnostics);
  sheet->l2_mb = read_figure(root, "l2_mb", diagnostics);
  return diagnostics->errors == errors ? sheet : NULL;
}

/* "RTX 4090", "rtx-4090" and "RTX A6000" are all meant for names in the table. */
static const char *squeezed(Arena *arena, const char *name) {
  Text text = text_new(arena);
  for (; *name; name++)
    text_append(&text, name, !strchr(" _-", *name));
  return same_word(text.data, "4090")       ? "RTX4090"
         : same_word(text.data, "RTXA6000") ? "A6000"
                                            : text.data;
}

const Datasheet *find_datasheet(const char *name_or_path, Diagnostics *diagnostics) {
  const char *known[COUNT_OF(table) + 1] = {0};
  for (int i = 0; i < COUNT_OF(table); i++)
    known[i] = table[i].name;
  const int found = find_word(squeezed(diagnostics->arena, name_or_path), known);
  const Datasheet *sheet = found >= 0 ? &table[found] : datasheet_of_device(name_or_path);
  if (sheet)
    return sheet;
  if (strpbrk(name_or_path, "./") || access(name_or_path, F_OK) == 0)
    return read_datasheet(name_or_path, diagnostics);
  report_unknown(diagnostics, (Location){0}, "GPU", name_or_path, known);
  add_note(diagnostics, "--gpu also takes a YAML file that describes one");
  return NULL;
}

gemmgen_gpu gpu_of(const Datasheet *sheet) {
  return (gemmgen_gpu){sheet->arch->capability,
                       sheet->sms,
                       sheet->arch->shared_bytes,
                       reference_gpu.dram_bytes_per_us * sheet->memory_gb_per_s /
                           fitted_datasheet->memory_gb_per_s,
                       {0}};
}

double boost_cycles_per_us(const Datasheet *sheet) {
  return sheet->fp32_tflops * 1e6 / (2.0 * sheet->sms * sheet->arch->fp32_lanes);
}

double peak_tflops(const Datasheet *sheet, int dtype, int compute) {
  if (gemmgen_dtype_is(dtype, GEMMGEN_WIDE_FLOAT) && compute == GEMMGEN_EXACTLY)
    return sheet->fp32_tflops;
  const bool in_8_bits =
      gemmgen_dtype_is(dtype, GEMMGEN_INTEGER) || (is_fp8(dtype) && sheet->arch->capability >= 89);
  return sheet->tensor_tflops * (compute == GEMMGEN_IN_TF32     ? 0.5
                                 : compute == GEMMGEN_SPLIT_F16 ? 1 / 3.0
                                 : in_8_bits                    ? 2
                                                                : 1);
}
