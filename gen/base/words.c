#include "gen/base/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int fold(char c) { return c == '-' || c == ' ' ? '_' : tolower((unsigned char)c); }

bool same_word(const char *a, const char *b) {
  while (*a && fold(*a) == fold(*b))
    a++, b++;
  return !*a && !*b;
}

bool is_identifier(const char *text) {
  if (!isalpha((unsigned char)*text))
    return false;
  while (isalnum((unsigned char)*text) || *text == '_')
    text++;
  return !*text;
}

int find_word(const char *word, const char *const *words) {
  for (int i = 0; words[i]; i++)
    if (same_word(word, words[i]))
      return i;
  return -1;
}

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t"); }

static const char *scan_count(const char *text, int64_t *value) {
  text = skip_spaces(text);
  if (!isdigit((unsigned char)*text))
    return NULL;
  for (*value = 0; isdigit((unsigned char)*text); text++) {
    *value = *value * 10 + (*text - '0');
    if (*value > (int64_t)1 << 56)
      return NULL;
    text += text[1] == '_' && isdigit((unsigned char)text[2]);
  }
  /* Not "4.000", which is four thousand in much of the world. */
  if (*text == '.' && text[1] == '0' && strspn(text + 1, "0") < 3)
    text += 1 + strspn(text + 1, "0");
  return skip_spaces(text);
}

bool parse_count(const char *text, int64_t *value) { return parse_counts(text, value, 1) == 1; }

/* Nobody starts a size with 0, or puts both an x and a bare comma between sizes. */
static bool groups_thousands(const char *comma, bool mixed) {
  const char *digits = skip_spaces(comma + 1);
  return strspn(digits, "0123456789") == 3 && (*digits == '0' || (mixed && digits == comma + 1));
}

int parse_counts(const char *text, int64_t *values, int most) {
  const bool mixed = strpbrk(text, "xX*\xC3");
  for (int count = 0; count < most;) {
    text = scan_count(text, &values[count++]);
    if (!text)
      break;
    if (!*text)
      return count;
    if (strncmp(text, "\xC3\x97", 2) == 0)
      text += 2;
    else if (strchr("xX*", *text) || (*text == ',' && !groups_thousands(text, mixed)))
      text++;
    else
      break;
  }
  return 0;
}

bool parse_float(const char *text, float *value) {
  text = skip_spaces(text);
  const char *magnitude = text + (*text == '-' || *text == '+');
  if (find_word(magnitude, (const char *const[]){".inf", "inf", "infinity", NULL}) >= 0) {
    *value = *text == '-' ? -INFINITY : INFINITY;
    return true;
  }
  char *end = NULL;
  *value = strtof(text, &end);
  return end != text && !*skip_spaces(end) && isfinite(*value);
}

typedef struct Spelling {
  const char *word;
  int meaning;
} Spelling;

static bool look_up(const char *text, const Spelling *spellings, int count, int *meaning) {
  for (int i = 0; i < count; i++)
    if (same_word(text, spellings[i].word)) {
      *meaning = spellings[i].meaning;
      return true;
    }
  return false;
}

bool parse_dtype(const char *text, int *dtype) {
  const char *word = strncmp(text, "torch.", 6) == 0 ? text + 6 : text;
  int found = same_word(word, "any") ? GEMMGEN_ANY : 0;
  const gemmgen_dtype_info *info = NULL;
  for (int i = 1; (info = gemmgen_dtype_lookup(i)); i++)
    if (same_word(word, info->name) || find_word(word, info->other_names) >= 0)
      found = i;
  if (found)
    *dtype = found;
  return found;
}

const char *const *dtype_names(Arena *arena) {
  const char **names = NULL;
  int count = 0;
  for (int i = 1; gemmgen_dtype_lookup(i); i++)
    PUSH(arena, names, count) = gemmgen_dtype_name(i);
  PUSH(arena, names, count) = "any";
  PUSH(arena, names, count) = NULL;
  return names;
}

bool parse_truth(const char *text, bool *truth) {
  const int found =
      find_word(text, (const char *const[]){"false", "true", "no", "yes", "off", "on", NULL});
  *truth = found % 2 == 1;
  return found >= 0;
}

bool parse_layout(const char *text, int *layout) {
  static const Spelling spellings[] = {
      {"row", GEMMGEN_ROW_MAJOR},    {"row_major", GEMMGEN_ROW_MAJOR},
      {"col", GEMMGEN_COL_MAJOR},    {"col_major", GEMMGEN_COL_MAJOR},
      {"column", GEMMGEN_COL_MAJOR}, {"column_major", GEMMGEN_COL_MAJOR},
      {"any", GEMMGEN_ANY}};
  return look_up(text, spellings, COUNT_OF(spellings), layout);
}

bool parse_scales(const char *text, int *kind) {
  static const Spelling spellings[] = {
      {"none", GEMMGEN_UNSCALED}, {"tensor", GEMMGEN_PER_TENSOR}, {"line", GEMMGEN_PER_LINE},
      {"row", GEMMGEN_PER_LINE},  {"rowwise", GEMMGEN_PER_LINE},  {"block", GEMMGEN_PER_BLOCK}};
  return look_up(text, spellings, COUNT_OF(spellings), kind);
}

bool parse_grouping(const char *text, int *grouping) {
  for (*grouping = 0; gemmgen_grouping_name(*grouping); ++*grouping)
    if (same_word(text, gemmgen_grouping_name(*grouping)))
      return true;
  *grouping = 0;
  return false;
}

bool parse_compute(const char *text, int *compute) {
  for (*compute = 0; gemmgen_compute_lookup(*compute); ++*compute)
    if (same_word(text, gemmgen_compute_lookup(*compute)->name))
      return true;
  *compute = 0;
  return false;
}

int parse_op(const char *text) {
  for (int op = 1; gemmgen_op_lookup(op); op++)
    if (same_word(text, gemmgen_op_lookup(op)->name))
      return op;
  return 0;
}

const char *compute_taken_for_dtype(Arena *arena, const char *text) {
  int compute = 0;
  if (!parse_compute(text, &compute) || compute == GEMMGEN_EXACTLY)
    return NULL;
  const gemmgen_compute_info *info = gemmgen_compute_lookup(compute);
  return arena_printf(arena,
                      "'%s' is a way to compute and no type; give 'dtype: %s' with 'compute: %s'",
                      info->name, info->digits ? "f32" : "e4m3", info->name);
}
