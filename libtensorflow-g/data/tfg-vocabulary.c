#include "config.h"

#include "tfg-cursor-private.h"
#include "tfg-error-private.h"
#include "tfg-vocabulary-private.h"

TfgVocabulary *
tfg_vocabulary_new (void)
{
  TfgVocabulary *self = g_new0 (TfgVocabulary, 1);

  self->character_ids = g_new0 (guint32, TFG_N_SHORT_CHARACTERS);
  self->prefix = g_strdup ("##");
  self->max_word_length = 100;
  self->tokens = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  self->added = g_array_new (FALSE, FALSE, sizeof (TfgAddedToken));
  self->normalizers[FALSE] = (TfgNormalizer){ TRUE, TRUE, FALSE, FALSE };
  self->normalizers[TRUE] = (TfgNormalizer){ TRUE, TRUE, TRUE, TRUE };
  self->templates[0] = (TfgTemplate){ { { TFG_PIECE_FIRST_TEXT } }, 1 };
  self->templates[1] =
      (TfgTemplate){ { { TFG_PIECE_FIRST_TEXT }, { TFG_PIECE_SECOND_TEXT, 1 } }, 2 };
  self->padding.id = TFG_NO_TOKEN;
  self->settings.padding_multiple = 1;
  return self;
}

void
tfg_vocabulary_free (TfgVocabulary *self)
{
  tfg_token_table_clear (&self->starts);
  tfg_token_table_clear (&self->continuations);
  tfg_token_table_clear (&self->all_added);
  tfg_token_table_clear (&self->raw_added);
  tfg_token_table_clear (&self->normalized_added[FALSE]);
  tfg_token_table_clear (&self->normalized_added[TRUE]);
  g_free (self->character_ids);
  g_free (self->prefix);
  g_hash_table_unref (self->tokens);
  g_array_unref (self->added);
  g_free (self);
}

static gboolean
enter (TfgTokenTable *table, const char *token, gint32 value, GError **error)
{
  gsize size = strlen (token);

  if (size > TFG_MAX_TOKEN_SIZE)
    {
      g_autofree char *start = tfg_excerpt (token, -1);

      return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the token “%s” has more than %d bytes"), start,
                       TFG_MAX_TOKEN_SIZE);
    }
  if (size > 0)
    tfg_token_table_add (table, token, size, value);
  return TRUE;
}

gboolean
tfg_vocabulary_add (TfgVocabulary *self, const char *token, gint32 id, GError **error)
{
  if (g_utf8_strlen (token, -1) == 1 && strlen (token) <= TFG_SHORT_CHARACTER_SIZE)
    self->character_ids[g_utf8_get_char (token)] = (guint32) id + 1;
  g_hash_table_insert (self->tokens, GINT_TO_POINTER (id), g_strdup (token));
  return enter (&self->starts, token, id, error) &&
         (!g_str_has_prefix (token, self->prefix) ||
          enter (&self->continuations, token + strlen (self->prefix), id, error));
}

gboolean
tfg_vocabulary_add_added (TfgVocabulary *self,
                          const char *text,
                          TfgAddedToken token,
                          GError **error)
{
  gint32 position = (gint32) self->added->len;
  g_autoptr (GString) normal = g_string_new (NULL);

  if (*text == '\0')
    return TRUE;

  token.id = tfg_vocabulary_lookup (self, text);
  if (token.id == TFG_NO_TOKEN)
    {
      token.id = MAX ((gint32) g_hash_table_size (self->tokens), self->next_added_id);
      while (g_hash_table_contains (self->tokens, GINT_TO_POINTER (token.id)))
        token.id++;
      self->next_added_id = token.id + 1;
      g_hash_table_insert (self->tokens, GINT_TO_POINTER (token.id), g_strdup (text));
    }
  g_array_append_val (self->added, token);

  if (!enter (&self->all_added, text, position, error))
    return FALSE;
  if (!token.is_normalized)
    return enter (&self->raw_added, text, position, error);

  for (int lowercases = FALSE; lowercases <= TRUE; lowercases++)
    {
      tfg_normalize (&self->normalizers[lowercases], text, text + strlen (text), normal);
      if (!enter (&self->normalized_added[lowercases], normal->str, position, error))
        return FALSE;
    }
  return TRUE;
}

gint32
tfg_vocabulary_lookup (const TfgVocabulary *self, const char *token)
{
  gint32 position = tfg_token_table_lookup (&self->all_added, token, strlen (token));

  return position != TFG_NO_TOKEN ? g_array_index (self->added, TfgAddedToken, position).id
                                  : tfg_token_table_lookup (&self->starts, token, strlen (token));
}

gboolean
tfg_vocabulary_require (const TfgVocabulary *self, const char *token, gint32 *id, GError **error)
{
  g_autofree char *shown = tfg_excerpt (token, -1);

  *id = tfg_vocabulary_lookup (self, token);
  return *id != TFG_NO_TOKEN ||
         tfg_fail (error, TFG_ERROR_FORMAT,
                   _ ("this is not a WordPiece vocabulary: it lacks the token “%s”"), shown);
}

void
tfg_vocabulary_set_templates (TfgVocabulary *self,
                              gint32 first,
                              gint32 separator,
                              gboolean is_roberta)
{
  TfgTemplate *pair = &self->templates[1];

  self->templates[0] = (TfgTemplate){ { { first }, { TFG_PIECE_FIRST_TEXT }, { separator } }, 3 };
  *pair = self->templates[0];
  if (is_roberta)
    pair->pieces[pair->n_pieces++] = (TfgPiece){ separator };
  pair->pieces[pair->n_pieces++] = (TfgPiece){ TFG_PIECE_SECOND_TEXT, !is_roberta };
  pair->pieces[pair->n_pieces++] = (TfgPiece){ separator, !is_roberta };
}
