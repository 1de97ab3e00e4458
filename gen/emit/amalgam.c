#include "gen/emit/amalgam.h"

#include "gen/base/embedded.h"

#include <stdbool.h>
#include <string.h>

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

const char *embedded_text(const char *name) {
  const EmbeddedFile *const lists[] = {embedded_headers, embedded_runtime};
  for (int i = 0; i < COUNT_OF(lists); i++)
    for (const EmbeddedFile *file = lists[i]; file->name; file++)
      if (strcmp(file->name, name) == 0)
        return file->text;
  return "";
}

void paste_file(Amalgam *amalgam, const char *name) {
  for (int i = 0; i < amalgam->pasted_count; i++)
    if (strcmp(amalgam->pasted[i], name) == 0)
      return;
  PUSH(amalgam->text.arena, amalgam->pasted, amalgam->pasted_count) = name;
  paste_source(amalgam, embedded_text(name));
}

void paste_source(Amalgam *amalgam, const char *source) {
  Arena *arena = amalgam->text.arena;
  for (const char *next = source; *next;) {
    const size_t length = strcspn(next, "\n");
    const char *line = arena_copy(arena, next, length);
    next += length + (next[length] != 0);
    if (strcmp(line, "#ifdef __cplusplus") == 0) {
      next = strstr(next, "#endif\n") + strlen("#endif\n");
    } else if (starts_with(line, "#include \"")) {
      const char *name = strchr(line, '/') ? strrchr(line, '/') + 1 : strchr(line, '"') + 1;
      paste_file(amalgam, arena_copy(arena, name, strcspn(name, "\"")));
    } else if (starts_with(line, "#include <")) {
      if (!strstr(amalgam->system_includes.data, line) && !strstr(line, "stdatomic"))
        text_printf(&amalgam->system_includes, "%s\n", line);
    } else if (strcmp(line, "#pragma once") != 0 && strcmp(line, "struct CUstream_st;") != 0) {
      text_printf(&amalgam->text, "%s\n", line);
    }
  }
}

const char *take_text(Amalgam *amalgam) {
  const char *text = amalgam->text.data;
  amalgam->text = text_new(amalgam->text.arena);
  return text;
}
