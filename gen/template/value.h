/* What templates can refer to: numbers, texts, lists and records. */
#ifndef GEMMGEN_GEN_TEMPLATE_VALUE_H
#define GEMMGEN_GEN_TEMPLATE_VALUE_H

#include "gen/base/arena.h"

#include <stdint.h>

typedef enum ValueKind { VALUE_NUMBER, VALUE_TEXT, VALUE_LIST, VALUE_RECORD } ValueKind;

typedef struct Collection Collection;

typedef struct Value {
  ValueKind kind;
  int64_t number;
  const char *text;
  const Collection *collection;
} Value;

typedef struct Member {
  const char *name;
  Value value;
} Member;

struct Collection {
  Arena *arena;
  Member *members;
  int count;
};

Collection *new_collection(Arena *arena);

/* These do nothing to a null collection, so a plan that is only being weighed costs no memory.
 * The items of a list have no name. */
void set_value(Collection *collection, const char *name, Value value);
void set_number(Collection *collection, const char *name, int64_t number);
void set_text(Collection *collection, const char *name, const char *text);
void set_lines(Collection *collection, const char *name, const char *text); /* As a list. */
Collection *set_list(Collection *collection, const char *name);
Collection *set_record(Collection *collection, const char *name);

/* Sets a variable's value under the variable's name. */
#define SET(collection, variable) set_number(collection, #variable, variable)

#endif
