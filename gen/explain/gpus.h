/* GPUs as their datasheets describe them. */
#ifndef GEMMGEN_GEN_EXPLAIN_GPUS_H
#define GEMMGEN_GEN_EXPLAIN_GPUS_H

#include "gemmgen/cost.h"
#include "gen/base/diagnostics.h"
#include "gen/spec/arch.h"

typedef struct Datasheet {
  const char *name, *device_name; /* The second is as the driver gives it. */
  const Arch *arch;
  int sms;
  double fp32_tflops, tensor_tflops; /* Dense; the second for 16-bit operands with FP32 sums. */
  double memory_gb_per_s, l2_mb;
} Datasheet;

extern const Datasheet *const fitted_datasheet; /* Of the GPU that the cost model was fitted to. */

/* A name from the table, or a YAML file. NULL after an error. */
const Datasheet *find_datasheet(const char *name_or_path, Diagnostics *diagnostics);

/* NULL for a GPU that the table lacks. */
const Datasheet *datasheet_of_device(const char *device_name);

gemmgen_gpu gpu_of(const Datasheet *sheet);
double boost_cycles_per_us(const Datasheet *sheet);

/* Of the units that multiply operands of this type, formed in this way. */
double peak_tflops(const Datasheet *sheet, int dtype, int compute);

#endif
