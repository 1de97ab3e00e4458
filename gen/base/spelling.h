/* Which known word a mistyped one was meant to be. */
#ifndef GEMMGEN_GEN_BASE_SPELLING_H
#define GEMMGEN_GEN_BASE_SPELLING_H

/* `known` ends with NULL. NULL if the word is as likely the right name of something else. */
const char *intended_word(const char *word, const char *const *known);

#endif
