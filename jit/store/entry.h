/* What the store knows of one problem, and how that becomes a kernel again. */
#ifndef GEMMGEN_JIT_STORE_ENTRY_H
#define GEMMGEN_JIT_STORE_ENTRY_H

#include "gemmgen/advisor.h"
#include "gen/base/json.h"
#include "gen/plan/plan.h"

typedef struct StoreKey {
  const char *gpu;
  const char *what; /* A spec on one line, with no shape. */
  int64_t traits, n, k, batch;
  int64_t bucket; /* The largest M that it serves. */
} StoreKey;

/* A kernel that is not built in. */
typedef struct Code {
  const char *spec;    /* Null for a built-in kernel. */
  int64_t source_hash; /* Of all the text that was compiled. */
  const void *image;
  size_t image_bytes;
} Code;

typedef struct StoreEntry {
  StoreKey key;
  int64_t m; /* At which it was measured. */
  const char *kernel, *geometry;
  double us, untuned_us;
  Code code;
} StoreEntry;

int64_t bucket_of(int64_t m);
StoreKey key_of(Arena *arena, const gemmgen_job *job);
const char *key_text(Arena *arena, const StoreKey *key);

/* Of a sound spec's `what`, and the rest of the key. It leaves the GPU out. */
gemmgen_job job_of_spec(const Spec *spec, int64_t m, int64_t batch, uint32_t traits);

const char *stored_geometry(Arena *arena, const gemmgen_geometry *geometry);
bool read_geometry(const char *text, gemmgen_geometry *geometry);

int64_t hash_of_source(Arena *arena, const char *source);
int64_t digest_of(Arena *arena, const Code *code); /* 0 for a built-in kernel. */

/* It lasts until the process ends. NULL, with the reason reported, if the entry is stale. */
gemmgen_kernel *kernel_of(const StoreEntry *entry, const gemmgen_gpu *gpu,
                          Diagnostics *diagnostics);

void describe_key(Json *json, const StoreKey *key);
void describe_entry(Json *json, const StoreEntry *entry);

#endif
