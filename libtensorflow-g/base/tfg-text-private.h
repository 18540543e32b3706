#pragma once

#include <glib.h>

/* Whether @text is @word, which has only lower-case letters, in either case. It is inline because
 * every call by name compares several. */
static inline gboolean
tfg_text_is_word (const char *text, const char *word)
{
  for (; *word != '\0'; text++, word++)
    if ((*text | ('a' - 'A')) != *word)
      return FALSE;
  return *text == '\0';
}
