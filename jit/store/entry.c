#include "jit/store/entry.h"

#include "gen/base/embedded.h"
#include "gen/base/files.h"
#include "gen/base/hash.h"
#include "gen/emit/emit.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Within a bucket of 64, a kernel that is not swapped has the same tiles. */
int64_t bucket_of(int64_t m) { return gemmgen_round_up(m, m <= 64 ? 8 : 64); }

static const char *what_of(Arena *arena, const gemmgen_job *job) {
  Text text = text_new(arena);
  text_printf(&text, "{dtype: {a: %s, b: %s, out: %s}, layout: {a: %s, b: %s}",
              gemmgen_dtype_name(job->a_dtype), gemmgen_dtype_name(job->b_dtype),
              gemmgen_dtype_name(job->out_dtype), gemmgen_layout_name(job->a_layout),
              gemmgen_layout_name(job->b_layout));
  if (job->scales)
    text_printf(&text, ", scales: %s", gemmgen_scales_name(job->scales));
  if (job->scale_span)
    text_printf(&text, ", scale_span: %d", job->scale_span);
  if (job->epilogue.step_count)
    text_printf(&text, ", epilogue: %s", epilogue_text(arena, &job->epilogue));
  if (job->epilogue.input_count)
    text_printf(&text, ", inputs: %s", inputs_text(arena, &job->epilogue));
  text_printf(&text, "}");
  return text.data;
}

StoreKey key_of(Arena *arena, const gemmgen_job *job) {
  /* These tell an H100 from an H200 or from a slice of either, where a name would not. */
  const char *gpu = arena_printf(arena, "sm_%d, %d SMs, %d GB/s", job->gpu.arch, job->gpu.sm_count,
                                 (int)(job->gpu.dram_bytes_per_us / 1e5) * 100);
  return (StoreKey){gpu,    what_of(arena, job), job->traits,      job->n,
                    job->k, job->batch,          bucket_of(job->m)};
}

const char *key_text(Arena *arena, const StoreKey *key) {
  return arena_printf(arena, "%s\n%s\n%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
                      key->gpu, key->what, key->traits, key->n, key->k, key->batch, key->bucket);
}

gemmgen_job job_of_spec(const Spec *spec, int64_t m, int64_t batch, uint32_t traits) {
  return (gemmgen_job){.m = m,
                       .n = spec->n.min,
                       .k = spec->k.min,
                       .batch = batch,
                       .a_dtype = spec->a_dtype,
                       .b_dtype = spec->b_dtype,
                       .out_dtype = spec->out_dtype,
                       .a_layout = spec->a_layout,
                       .b_layout = spec->b_layout,
                       .scales = spec->scales,
                       .scale_span = spec->scale_span,
                       .traits = traits,
                       .epilogue = spec->epilogue};
}

/* clang-format off */
#define GEOMETRY_FIELDS(X) \
  X(tile_rows) X(cluster_m) X(cluster_n) X(split_k) X(tail_tiles) \
  X(stages) X(group) X(clusters) X(unswapped) X(placed)
/* clang-format on */

const char *stored_geometry(Arena *arena, const gemmgen_geometry *geometry) {
  Text text = text_new(arena);
#define WRITE(field)                                                                               \
  if (geometry->field)                                                                             \
    text_printf(&text, "%s" #field "=%d", text.length ? " " : "", geometry->field);
  GEOMETRY_FIELDS(WRITE)
  return text.data;
}

static int32_t read_field(const char **text, const char *label) {
  if (strncmp(*text, label, strlen(label)) != 0)
    return 0;
  char *end = NULL;
  const long value = strtol(*text + strlen(label), &end, 10);
  *text = end + (*end == ' ');
  return (int32_t)value;
}

bool read_geometry(const char *text, gemmgen_geometry *geometry) {
#define READ(field) geometry->field = read_field(&text, #field "=");
  GEOMETRY_FIELDS(READ)
  return !*text;
}

int64_t hash_of_source(Arena *arena, const char *source) {
  Text all = text_new(arena);
  for (const EmbeddedFile *header = embedded_headers; header->name; header++)
    text_append(&all, header->text, strlen(header->text));
  text_append(&all, source, strlen(source));
  return (int64_t)fnv1a(all.data, all.length);
}

int64_t digest_of(Arena *arena, const Code *code) {
  if (!code->spec)
    return 0;
  Text all = text_new(arena);
  text_printf(&all, "%s\n%" PRId64 "\n", code->spec, code->source_hash);
  text_append(&all, code->image, code->image_bytes);
  return (int64_t)(fnv1a(all.data, all.length) | 1);
}

typedef struct Revived {
  struct Revived *earlier;
  int64_t digest;
  gemmgen_kernel *kernel;
  Arena arena; /* With its descriptor and its image. */
} Revived;

/* The descriptor is planned afresh. It suits the image if the source comes out as it did then. */
static Revived *revive(const Code *code, const gemmgen_gpu *gpu, Diagnostics *outer) {
  Arena arena = {0}, passing = {0};
  Diagnostics diagnostics = {.arena = &arena};
  Plans plans = {0};
  plan_source(source_from_text(&arena, "its spec", arena_printf(&arena, "%s", code->spec)),
              arch_for_capability(gpu->arch), &diagnostics, &plans);
  const char *source =
      plans.count ? emit_kernel(plans.items, &(Diagnostics){.arena = &passing}) : NULL;
  Revived *revived = NEW(&arena, Revived);
  if (!source || hash_of_source(&passing, source) != code->source_hash)
    report(outer, (Location){0}, "another version of gemmgen compiled its kernel");
  else if (gemmgen_kernel_create(&plans.items->descriptor,
                                 arena_copy(&arena, code->image, code->image_bytes),
                                 &revived->kernel) != GEMMGEN_OK)
    report(outer, (Location){0}, "%s", gemmgen_last_error());
  arena_free(&passing);
  if (!revived->kernel) {
    arena_free(&arena);
    return NULL;
  }
  revived->arena = arena;
  return revived;
}

gemmgen_kernel *kernel_of(const StoreEntry *entry, const gemmgen_gpu *gpu,
                          Diagnostics *diagnostics) {
  static pthread_mutex_t reviving = PTHREAD_MUTEX_INITIALIZER;
  static Revived *latest;
  if (!entry->code.spec) {
    gemmgen_kernel *kernel = gemmgen_kernel_find(entry->kernel);
    if (!kernel)
      report(diagnostics, (Location){0}, "this library has no kernel %s",
             printable(diagnostics->arena, entry->kernel));
    return kernel;
  }
  const int64_t digest = digest_of(diagnostics->arena, &entry->code);
  pthread_mutex_lock(&reviving);
  Revived *found = latest;
  while (found && found->digest != digest)
    found = found->earlier;
  if (!found && (found = revive(&entry->code, gpu, diagnostics)) != NULL) {
    found->digest = digest;
    found->earlier = latest;
    latest = found;
  }
  pthread_mutex_unlock(&reviving);
  return found ? found->kernel : NULL;
}

void describe_key(Json *json, const StoreKey *key) {
  json_text(json, "gpu", key->gpu);
  json_text(json, "what", key->what);
  json_integer(json, "traits", key->traits);
  json_integer(json, "n", key->n);
  json_integer(json, "k", key->k);
  json_integer(json, "batch", key->batch);
  json_integer(json, "bucket", key->bucket);
}

void describe_entry(Json *json, const StoreEntry *entry) {
  describe_key(json, &entry->key);
  json_integer(json, "m", entry->m);
  json_text(json, "kernel", entry->kernel);
  json_text(json, "geometry", entry->geometry);
  json_text(json, "spec", entry->code.spec ? entry->code.spec : "");
  json_number(json, "us", entry->us, 5);
  json_number(json, "untuned_us", entry->untuned_us, 5);
}
