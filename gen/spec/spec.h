/* One kernel's spec: typed values, each with the place where it was written. */
#ifndef GEMMGEN_GEN_SPEC_SPEC_H
#define GEMMGEN_GEN_SPEC_SPEC_H

#include "gemmgen/descriptor.h"
#include "gen/spec/arch.h"
#include "gen/spec/settings.h"
#include "gen/spec/yaml_tree.h"

enum { SPEC_VERSION = 1, MAX_NAME_LENGTH = 96 };

#define ANY_SIZE ((gemmgen_range){0, INT64_MAX})

/* Of the families, specs know only the names. gen/families/table.c has these two. */
typedef struct Family Family;
const Family *read_family_name(const char *name, Location at, Diagnostics *diagnostics);
const char *family_name(const Family *family);

/* Where each key's value stands; `source` is NULL for a key that was left out. */
typedef struct SpecPlaces {
  Location whole, name, family, arch, dtype, compute, scales, layout, shape, epilogue, grouped;
  Location scale_span;
  Location settings[KEY_COUNT];
} SpecPlaces;

typedef struct Spec {
  const char *name;
  const Family *family; /* NULL leaves it open. */
  ArchSet archs;        /* 0 leaves it to the build. */
  int a_dtype, b_dtype, out_dtype, a_layout, b_layout;
  int compute;           /* gemmgen_compute */
  int scales;            /* The finest gemmgen_scale_kind that calls may have. */
  int scale_span;        /* Of a packed B: the shortest that calls may have. */
  int grouping;          /* gemmgen_grouping */
  gemmgen_range m, n, k; /* Along the groups, what to expect of one. */
  Setting settings[KEY_COUNT];
  gemmgen_epilogue epilogue;
  bool dispatch;
  const char *tuned_on;
  const SpecPlaces *places;
} Spec;

typedef struct Specs {
  Spec *items;
  int count;
} Specs;

/* Reports every mistake, and returns the variants that are whole enough to be planned. */
Specs read_specs(const Source *source, Diagnostics *diagnostics);

/* The `epilogue` and `inputs` keys; either may be NULL. */
bool read_epilogue(const Node *steps, const Node *inputs, gemmgen_epilogue *epilogue,
                   Diagnostics *diagnostics);

/* YAML that reads back as the same spec. */
const char *spec_text(Arena *arena, const Spec *spec);

/* The values of the `epilogue` and `inputs` keys. */
const char *epilogue_text(Arena *arena, const gemmgen_epilogue *epilogue);
const char *inputs_text(Arena *arena, const gemmgen_epilogue *epilogue);

/* Whether some call can have these steps run on the sums where they are. */
bool may_run_in_place(const gemmgen_epilogue *epilogue);

/* Whether these steps, listed by a call, can have the quick finish of a swapped kernel. */
bool steps_take_turns(const gemmgen_epilogue *epilogue);

/* Of the named steps that are compiled in. */
static inline int count_inputs(const gemmgen_epilogue *epilogue, gemmgen_extent extent) {
  int count = 0;
  for (int i = 0; i < epilogue->step_count; i++)
    count += gemmgen_op_lookup(epilogue->steps[i].op)->input == extent;
  return count;
}

static inline bool has_step(const gemmgen_epilogue *epilogue, bool (*test)(int op)) {
  for (int i = 0; i < epilogue->step_count; i++)
    if (test(epilogue->steps[i].op))
      return true;
  return false;
}

static inline bool has_expr(const gemmgen_epilogue *epilogue) {
  return has_step(epilogue, gemmgen_needs_own_kernel);
}

static inline bool quantises_output(const gemmgen_epilogue *epilogue) {
  return epilogue->step_count && epilogue->steps[epilogue->step_count - 1].op == GEMMGEN_QUANTISE;
}

static inline bool writes_output(int op) { return gemmgen_op_lookup(op)->output; }

static inline bool is_fp8(int dtype) { return gemmgen_dtype_is(dtype, GEMMGEN_FP8); }

static inline int usual_output(int dtype) {
  return gemmgen_dtype_lookup(dtype) ? gemmgen_dtype_lookup(dtype)->usual_output : dtype;
}

static inline int known_dtype(int dtype, int from_call) {
  return dtype == GEMMGEN_ANY ? from_call : dtype;
}

static inline bool has_fp8(const Spec *spec) {
  return is_fp8(spec->a_dtype) || is_fp8(spec->b_dtype) || is_fp8(spec->out_dtype);
}

static inline bool needs_scales(const Spec *spec) {
  return has_fp8(spec) || gemmgen_comes_with_scales(spec->b_dtype);
}

static inline bool is_packed(int dtype) { return gemmgen_dtype_is(dtype, GEMMGEN_PACKED); }

static inline int usual_span(int dtype) {
  const int only = is_packed(dtype) ? gemmgen_dtype_lookup(dtype)->packing.only_span : 0;
  return only ? only : is_packed(dtype) ? GEMMGEN_USUAL_SPAN : 0;
}

static inline bool widens_weights(const Spec *spec) {
  return gemmgen_widens_weights(spec->a_dtype, spec->b_dtype);
}

/* To weigh, explain and time, where nothing else says how many. */
static inline int64_t usual_batch(int grouping) { return grouping ? 16 : 1; }

static inline bool is_guarded(const Spec *spec) {
  return gemmgen_compute_lookup(spec->compute)->guarded_dtype != 0;
}

static inline bool splits_operands(const Spec *spec) {
  return gemmgen_compute_lookup(spec->compute)->splits;
}

static inline bool is_swapped(const Spec *spec) {
  return spec->settings[KEY_SWAP].v[0] >= SWAP_TRUE;
}

static inline bool leaves_method_open(const Spec *spec) {
  for (Key key = KEY_SWAP + 1; key < KEY_COUNT; key++)
    if (spec->settings[key].v[0])
      return false;
  return true;
}

static inline bool widens_operands(const Spec *spec) {
  return spec->compute == GEMMGEN_IN_TF32 && !needs_scales(spec) && !is_packed(spec->b_dtype) &&
         (spec->a_dtype != GEMMGEN_F32 || spec->b_dtype != GEMMGEN_F32);
}

/* The range guard undoes its own scaling by lines. */
static inline bool takes_line_scales(const Spec *spec) {
  return spec->scales >= GEMMGEN_PER_LINE || is_guarded(spec);
}

const char *name_from_path(Arena *arena, const char *path);

/* The same kernel with no size compiled in or checked. */
Spec with_free_shape(Spec spec);

#endif
