#pragma once

#include <gio/gio.h>

#include "tfg-normalizer-private.h"
#include "tfg-token-table-private.h"

/* A token that is found in the text before that is split into words. */
typedef struct
{
  gint32 id;
  gboolean is_single_word;
  gboolean strips_left;
  gboolean strips_right;
  /* It is looked for in the normalized text. */
  gboolean is_normalized;
} TfgAddedToken;

enum
{
  TFG_PIECE_FIRST_TEXT = -1,
  TFG_PIECE_SECOND_TEXT = -2,
};

/* A part of a row: a token, or all those of a text. */
typedef struct
{
  gint32 id;
  gint32 type;
} TfgPiece;

#define TFG_MAX_TEMPLATE_PIECES 32

typedef struct
{
  TfgPiece pieces[TFG_MAX_TEMPLATE_PIECES];
  guint n_pieces;
} TfgTemplate;

/* What a user can change. */
typedef struct
{
  int max_length;
  int padding_multiple;
  gboolean lowercases;
} TfgTextSettings;

/* UTF-8 takes at most this many bytes for a character below TFG_N_SHORT_CHARACTERS. */
#define TFG_SHORT_CHARACTER_SIZE 3
#define TFG_N_SHORT_CHARACTERS 0x10000

/* All that a tokenizer's file says. It does not change once it has been read. */
typedef struct
{
  /* Every token of the model; and those with the prefix, without it. */
  TfgTokenTable starts;
  TfgTokenTable continuations;
  /* For ideographs and punctuation, which are words by themselves: the id plus 1, or 0. */
  guint32 *character_ids;
  char *prefix;
  gsize max_word_length;
  /* Maps ids to tokens. */
  GHashTable *tokens;

  /* Of TfgAddedToken. The tables give positions in it. */
  GArray *added;
  /* No new one gets an id below this. */
  gint32 next_added_id;
  TfgTokenTable all_added;
  TfgTokenTable raw_added;
  /* This and the normalizers are indexed by whether text is lowercased. */
  TfgTokenTable normalized_added[2];
  TfgNormalizer normalizers[2];

  /* For a text, and for a pair. */
  TfgTemplate templates[2];
  gint32 unknown_id;
  TfgPiece padding;
  TfgTextSettings settings;
} TfgVocabulary;

/* Empty, with BERT's normalizer and templates that add nothing. */
TfgVocabulary *tfg_vocabulary_new (void);
void tfg_vocabulary_free (TfgVocabulary *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TfgVocabulary, tfg_vocabulary_free)

gboolean tfg_vocabulary_add (TfgVocabulary *self, const char *token, gint32 id, GError **error);
/* Comes after the model's tokens and the normalizers. A new token gets the next id. */
gboolean tfg_vocabulary_add_added (TfgVocabulary *self,
                                   const char *text,
                                   TfgAddedToken token,
                                   GError **error);

gint32 tfg_vocabulary_lookup (const TfgVocabulary *self, const char *token);
gboolean
tfg_vocabulary_require (const TfgVocabulary *self, const char *token, gint32 *id, GError **error);

/* BERT's templates, or RoBERTa's. */
void tfg_vocabulary_set_templates (TfgVocabulary *self,
                                   gint32 first,
                                   gint32 separator,
                                   gboolean is_roberta);

/* tfg-vocabulary-load.c */
TfgVocabulary *tfg_vocabulary_load (GFile *file, GCancellable *cancellable, GError **error);

/* tfg-vocabulary-json.c */
gboolean
tfg_vocabulary_read_json (TfgVocabulary *self, const char *name, GBytes *bytes, GError **error);

/* tfg-word-piece.c */

/* The ids of some texts in a row, and the memory that finding them takes. */
typedef struct
{
  gint32 *ids;
  gsize n_ids;
  gsize capacity;
  GString *normal;
} TfgIdBuffer;

void tfg_id_buffer_clear (TfgIdBuffer *self);

/* Appends the ids of @text, but no more than @limit. Fails if what it reads is not UTF-8. */
gboolean tfg_vocabulary_split (const TfgVocabulary *self,
                               gboolean lowercases,
                               const char *text,
                               gsize limit,
                               TfgIdBuffer *buffer);
