/* Following an advisor. */
#ifndef GEMMGEN_RUNTIME_ADVICE_H
#define GEMMGEN_RUNTIME_ADVICE_H

#include "gemmgen/advisor.h"
#include "runtime/choose.h"

/* `named` is null, or gives the steps. */
gemmgen_job gemmgen_job_of(const Question *question, const gemmgen_kernel *named);

/* How often the advisor has changed. */
size_t gemmgen_advisor_serial(void);

typedef enum Advised { ADVISED_NOTHING, ADVISED_NOT_YET, ADVISED_A_KERNEL } Advised;

Advised gemmgen_take_advice(const Question *question, const gemmgen_kernel *named,
                            Selection *selection);

#endif
