#include "lab/commands.h"

#include "gen/base/words.h"

#include <stdio.h>
#include <string.h>

bool shard_argument(const char *text, int *index, int *count) {
  const char *slash = strchr(text, '/');
  char first[16] = "";
  int64_t i = 0, n = 0;
  if (slash)
    snprintf(first, sizeof first, "%.*s", (int)(slash - text), text);
  if (!slash || !parse_count(first, &i) || !parse_count(slash + 1, &n) || i >= n || n > INT32_MAX) {
    bad_usage("--shard takes I/N with I from 0 to N - 1, such as 0/4; not '%s'", text);
    return false;
  }
  *index = (int)i;
  *count = (int)n;
  return true;
}

bool seconds_argument(const char *option, const char *text, double *seconds) {
  float value = 0;
  if (!parse_float(text, &value) || value <= 0 || value > 1e7F) {
    bad_usage("%s takes a number of seconds above 0; not '%s'", option, text);
    return false;
  }
  *seconds = value;
  return true;
}

bool count_argument(const char *option, const char *text, int64_t least, int64_t *count) {
  *count = least;
  return (parse_count(text, count) && *count >= least) ||
         !bad_usage("%s takes a whole number from %d on; not '%s'", option, (int)least, text);
}
