/* Memory that is freed all at once, and text that grows in it. Running out ends the program. */
#ifndef GEMMGEN_GEN_BASE_ARENA_H
#define GEMMGEN_GEN_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

typedef struct Arena {
  struct ArenaBlock *blocks;
} Arena;

void *arena_alloc(Arena *arena, size_t bytes); /* Zeroed. */
void arena_free(Arena *arena);
char *arena_copy(Arena *arena, const char *text, size_t length);
PRINTF_LIKE(2) char *arena_printf(Arena *arena, const char *format, ...);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (size_t)(count)))

/* Returns an array with room for one more item. Its capacity is the next power of two. */
void *arena_grow(Arena *arena, void *items, int count, size_t item_bytes);

/* Appends to a growing array, and is the new item. */
#define PUSH(arena, items, count)                                                                  \
  (*((items) = arena_grow(arena, items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++]))

typedef struct Text {
  Arena *arena;
  char *data; /* Always terminated. */
  size_t length, capacity;
} Text;

Text text_new(Arena *arena);
void text_append(Text *text, const char *data, size_t length);
void text_vprintf(Text *text, const char *format, va_list arguments);
PRINTF_LIKE(2) void text_printf(Text *text, const char *format, ...);

/* Untrusted text made fit for a one-line message: no control characters, lookalikes spelt out,
 * and cut if long. */
const char *printable(Arena *arena, const char *text);

/* The shortest decimal that reads back as this float. */
const char *float_text(Arena *arena, float value);

#endif
