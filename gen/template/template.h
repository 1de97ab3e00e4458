/* The template language. `${expression}` is replaced within a line. These take a whole line:
 *
 *   $if expression / $elif expression / $else / $end
 *   $for name in list / $for name in first..end / $end
 *   $include "file"       indented as the directive is
 *   $# a comment
 */
#ifndef GEMMGEN_GEN_TEMPLATE_TEMPLATE_H
#define GEMMGEN_GEN_TEMPLATE_TEMPLATE_H

#include "gen/base/diagnostics.h"
#include "gen/base/embedded.h"
#include "gen/template/value.h"

enum { MAX_RENDERED_BYTES = 2 << 20 };

/* `files` holds the template and what it includes. Returns NULL after an error. */
const char *render_template(const EmbeddedFile *files, const char *name, const Collection *values,
                            Diagnostics *diagnostics);

#endif
