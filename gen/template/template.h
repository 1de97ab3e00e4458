/* The template language. `${expression}` is replaced within a line. These take a whole line:
 *
 *   $if expression / $elif expression / $else / $end
 *   $for name in list / $for name in first..end / $end
 *   $include "file"       indented as the directive is
 *   $define name(a, b) text     `${name(1, "x")}` then stands for the rest of the line
 *   $block name / $end          lines that wait for an `$insert name`, which indents them
 *   $# a comment
 *
 * Definitions and blocks hold from where they are met, in every file, and a later one replaces an
 * earlier one. They see the variables of the place that uses them.
 *
 * `${+ x}` is a term that vanishes if it is neutral: " + x" unless x is 0 or empty. So are `${* x}`
 * and `${/ x}` unless x is 1, and `${, x}` and `${&& x}` unless x is empty.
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
