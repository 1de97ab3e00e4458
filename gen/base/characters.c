#include "gen/base/characters.h"

#include <string.h>

static const Lookalike lookalikes[] = {
    {"\u00A0", "non-breaking space", true},
    {"\u202F", "narrow non-breaking space", true},
    {"\u2007", "figure space", true},
    {"\u2002", "en space", true},
    {"\u2003", "em space", true},
    {"\u2009", "thin space", true},
    {"\u3000", "ideographic space", true},
    {"\u200B", "zero-width space", true},
    {"\u2060", "word joiner", true},
    {"\uFEFF", "byte-order mark", true},
    {"\u200E", "left-to-right mark", true},
    {"\u200F", "right-to-left mark", true},
    {"\u00AD", "soft hyphen", false},
    {"\u2018", "curly quote", false},
    {"\u2019", "curly quote", false},
    {"\u201C", "curly quote", false},
    {"\u201D", "curly quote", false},
    {"\u2011", "non-breaking hyphen", false},
    {"\u2013", "en dash", false},
    {"\u2014", "em dash", false},
    {"\u2212", "Unicode minus sign", false},
    {"\u2026", "ellipsis", false},
    {"\uFF0C", "full-width comma", false},
    {"\uFF1A", "full-width colon", false},
};

const Lookalike *lookalike_at(const char *text) {
  for (size_t i = 0; (unsigned char)*text >= 0x80 && i < sizeof lookalikes / sizeof *lookalikes;
       i++)
    if (strncmp(text, lookalikes[i].utf8, strlen(lookalikes[i].utf8)) == 0)
      return &lookalikes[i];
  return NULL;
}
