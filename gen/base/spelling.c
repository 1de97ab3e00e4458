#include "gen/base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_WORD = 32, LONGEST_SHORT_WORD = 5 };

/* Insertions, deletions, changes and swaps of neighbours; case is free. */
static int edit_distance(const char *a, const char *b) {
  const int rows = (int)strnlen(a, MAX_WORD), columns = (int)strnlen(b, MAX_WORD);
  int table[MAX_WORD + 1][MAX_WORD + 1] = {{0}};
  for (int i = 0; i <= rows; i++)
    for (int j = 0; j <= columns; j++) {
      int best = i + j;
      if (i && j) {
        best = table[i - 1][j - 1] +
               (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
        const int shorter = table[i - 1][j] < table[i][j - 1] ? table[i - 1][j] : table[i][j - 1];
        if (shorter + 1 < best)
          best = shorter + 1;
        if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] &&
            table[i - 2][j - 2] + 1 < best)
          best = table[i - 2][j - 2] + 1;
      }
      table[i][j] = best;
    }
  return table[rows][columns];
}

/* In lower case, with no separators, and with O as 0. */
static size_t squeeze(const char *word, char plain[MAX_WORD + 1]) {
  size_t length = 0;
  for (; *word && length < MAX_WORD; word++)
    if (!strchr("_- ", *word))
      plain[length++] = (char)(*word == 'o' || *word == 'O' ? '0' : tolower((unsigned char)*word));
  plain[length] = 0;
  return length;
}

/* Alike but for two neighbours swapped, or for a letter at the end. */
static bool is_slip(const char *word, const char *known) {
  char a[MAX_WORD + 1], b[MAX_WORD + 1];
  const size_t a_length = squeeze(word, a), b_length = squeeze(known, b);
  size_t same = 0;
  while (a[same] && a[same] == b[same])
    same++;
  if (a_length != b_length)
    return a_length + b_length == 2 * same + 1 && same > 1 &&
           isalpha((unsigned char)(a_length > b_length ? a : b)[same]);
  return same == a_length || (a[same] == b[same + 1] && a[same + 1] == b[same] &&
                              strcmp(a + same + 2, b + same + 2) == 0);
}

/* Such as l2_mb, where sm_90 is a model number. */
static bool is_phrase(const char *name) {
  const char *separator = strrchr(name, '_');
  return separator && isalpha((unsigned char)separator[1]);
}

const char *intended_word(const char *word, const char *const *known) {
  const char *closest = NULL;
  int closest_distance = 3;
  for (; *known; known++) {
    /* Among short words and model numbers, one other character makes another real name: elu and
     * relu, B200 and H200. */
    const bool crowded =
        !is_phrase(*known) && (strlen(word) <= LONGEST_SHORT_WORD || strpbrk(*known, "0123456789"));
    const int distance = edit_distance(word, *known);
    if (distance < closest_distance && (!crowded || is_slip(word, *known))) {
      closest = *known;
      closest_distance = distance;
    }
  }
  return closest;
}
