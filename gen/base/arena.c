#include "gen/base/arena.h"

#include "gen/base/characters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each allocation is its own block, so that a sanitizer sees every overrun. */
struct ArenaBlock {
  struct ArenaBlock *next;
  max_align_t data[];
};

void *arena_alloc(Arena *arena, size_t bytes) {
  struct ArenaBlock *block = calloc(1, sizeof *block + bytes);
  if (!block) {
    fprintf(stderr, "error: out of memory for %zu bytes\n", bytes);
    exit(1);
  }
  block->next = arena->blocks;
  arena->blocks = block;
  return block->data;
}

void arena_free(Arena *arena) {
  while (arena->blocks) {
    struct ArenaBlock *next = arena->blocks->next;
    free(arena->blocks);
    arena->blocks = next;
  }
}

char *arena_copy(Arena *arena, const char *text, size_t length) {
  return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_printf(Arena *arena, const char *format, ...) {
  Text text = text_new(arena);
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&text, format, arguments);
  va_end(arguments);
  return text.data;
}

void *arena_grow(Arena *arena, void *items, int count, size_t item_bytes) {
  if (count & (count - 1))
    return items;
  void *larger = arena_alloc(arena, (size_t)(count ? 2 * count : 1) * item_bytes);
  return count ? memcpy(larger, items, (size_t)count * item_bytes) : larger;
}

Text text_new(Arena *arena) { return (Text){arena, arena_alloc(arena, 32), 0, 32}; }

static void reserve(Text *text, size_t extra) {
  if (text->length + extra < text->capacity)
    return;
  text->capacity = text->length + extra + text->capacity;
  text->data = memcpy(arena_alloc(text->arena, text->capacity), text->data, text->length);
}

void text_append(Text *text, const char *data, size_t length) {
  reserve(text, length);
  memcpy(text->data + text->length, data, length);
  text->length += length;
  text->data[text->length] = 0;
}

void text_vprintf(Text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  const size_t length = (size_t)vsnprintf(NULL, 0, format, again);
  va_end(again);
  reserve(text, length);
  vsnprintf(text->data + text->length, length + 1, format, arguments);
  text->length += length;
}

void text_printf(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(text, format, arguments);
  va_end(arguments);
}

const char *printable(Arena *arena, const char *text) {
  enum { LONGEST = 80 };
  Text shown = text_new(arena);
  const char *c = text;
  while (*c && (c - text < LONGEST || (c - text < LONGEST + 3 && (*c & 0xC0) == 0x80))) {
    const Lookalike *lookalike = lookalike_at(c);
    if (lookalike)
      text_printf(&shown, "<%s>", lookalike->name);
    else
      text_append(&shown, (unsigned char)*c < ' ' || *c == 0x7F ? "?" : c, 1);
    c += lookalike ? strlen(lookalike->utf8) : 1;
  }
  text_printf(&shown, "%s", *c ? "..." : "");
  return shown.data;
}

const char *float_text(Arena *arena, float value) {
  char digits[32];
  for (int precision = 6; precision <= 9; precision++) {
    snprintf(digits, sizeof digits, "%.*g", precision, value);
    if (strtof(digits, NULL) == value)
      break;
  }
  return arena_printf(arena, "%s", digits);
}
