/* A caller's problem, checked and with its defaults filled in. */
#ifndef GEMMGEN_RUNTIME_CALL_H
#define GEMMGEN_RUNTIME_CALL_H

#include "gemmgen/args.h"
#include "gemmgen/cost.h"
#include "gemmgen/geometry_rules.h"

/* All of a call that a choice may depend on, and so also its key: padding is zero too. */
typedef struct Summary {
  gemmgen_workload work; /* Of groups, a batch of typical ones. */
  int64_t k;             /* In `work` it is 0 if the product is not read. */
  int64_t m, batch, a_rows;
  int grouping;
  bool gathers, zero_rest;
  gemmgen_operand a, b, d; /* With no address. */
  uint64_t flags;
  gemmgen_geometry geometry; /* The caller's. */
  gemmgen_step_args steps[GEMMGEN_MAX_STEPS];
  int step_count, input_count;
  int64_t out_columns;
  int scales; /* The least that a kernel's `scales` must be. */
  int b_scales;
  int span_shift; /* Of a packed B. */
  bool gated;
  bool has_expr;      /* Or another step that needs its own kernel. */
  bool reads_product; /* A and B may be read. */
} Summary;

static inline bool gemmgen_has_geometry(const Summary *call) {
  return call->geometry.split_k || gemmgen_sets_more_than_slices(&call->geometry);
}

typedef struct Call {
  gemmgen_problem problem;
  gemmgen_args args; /* All but what depends on the kernel. */
  Summary summary;
  bool empty;           /* There is no output. */
  int32_t shared_bytes; /* Of the product, where a geometry settles them. */
} Call;

typedef struct Extents {
  int64_t rows, columns;
} Extents;

/* A rows x columns matrix as it lies in memory. */
static inline Extents stored_extents(int64_t rows, int64_t columns, bool column_major) {
  return column_major ? (Extents){columns, rows} : (Extents){rows, columns};
}

/* Copies a struct that starts with its size, as far as the caller's version has it. */
gemmgen_status gemmgen_copy_sized(const char *name, const char *type, const void *from,
                                  size_t least, void *to, size_t known);

gemmgen_status gemmgen_read_tensor(const char *name, const gemmgen_tensor *tensor, Extents logical,
                                   int64_t batch, bool accessed, gemmgen_operand *operand);

gemmgen_status gemmgen_read_call(const gemmgen_problem *problem, Call *call);

/* A single row of A that is stored as adjacent columns is just as well one row, and much quicker to
 * read so. The same goes for one column of B. Returns whether either was so. */
bool gemmgen_straighten_call(Call *call);

/* Only a kernel knows the extents of its named inputs, so these are checked once it is chosen. */
gemmgen_status gemmgen_read_named_inputs(Call *call, const gemmgen_epilogue *epilogue);

#endif
