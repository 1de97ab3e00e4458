#include "gen/template/value.h"

#include <string.h>

Collection *new_collection(Arena *arena) {
  Collection *collection = NEW(arena, Collection);
  collection->arena = arena;
  return collection;
}

void set_value(Collection *collection, const char *name, Value value) {
  if (collection)
    PUSH(collection->arena, collection->members, collection->count) = (Member){name, value};
}

void set_number(Collection *collection, const char *name, int64_t number) {
  set_value(collection, name, (Value){.kind = VALUE_NUMBER, .number = number});
}

void set_text(Collection *collection, const char *name, const char *text) {
  set_value(collection, name, (Value){.kind = VALUE_TEXT, .text = text});
}

static Collection *set_collection(Collection *collection, const char *name, ValueKind kind) {
  Collection *inner = collection ? new_collection(collection->arena) : NULL;
  set_value(collection, name, (Value){.kind = kind, .collection = inner});
  return inner;
}

Collection *set_list(Collection *collection, const char *name) {
  return set_collection(collection, name, VALUE_LIST);
}

Collection *set_record(Collection *collection, const char *name) {
  return set_collection(collection, name, VALUE_RECORD);
}

void set_lines(Collection *collection, const char *name, const char *text) {
  Collection *lines = set_list(collection, name);
  while (lines && *text) {
    const size_t length = strcspn(text, "\n");
    set_text(lines, NULL, arena_copy(lines->arena, text, length));
    text += length + (text[length] != 0);
  }
}
