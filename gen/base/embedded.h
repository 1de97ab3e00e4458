/* Text files that the build has compiled in. */
#ifndef GEMMGEN_GEN_BASE_EMBEDDED_H
#define GEMMGEN_GEN_BASE_EMBEDDED_H

/* A list of these ends with a null name. */
typedef struct EmbeddedFile {
  const char *name, *text;
} EmbeddedFile;

extern const EmbeddedFile embedded_templates[];
extern const EmbeddedFile embedded_headers[]; /* What emitted kernels include, as gemmgen/NAME. */
extern const EmbeddedFile embedded_runtime[];

#endif
