#pragma once

#include "tfg-checkpoint.h"
#include "tfg-kv-store.h"
#include "tfg-module.h"
#include "tfg-shape-private.h"

/* One walk over the parts serves all three, so what is saved and what is restored cannot differ. */
typedef enum
{
  TFG_TRANSFER_CAPTURE,
  /* Reads all that restoring would, and changes nothing. */
  TFG_TRANSFER_CHECK,
  TFG_TRANSFER_RESTORE,
} TfgTransferMode;

typedef struct
{
  TfgTransferMode mode;
  TfgBundle *bundle;
  /* What the names of the current part's arrays begin with. */
  const char *prefix;
  /* The contexts that the parts so far are on, whose random streams belong to the state. */
  GPtrArray *contexts;
  /* The first error. Once there is one, the functions here do nothing. */
  GError *error;
} TfgTransfer;

/* Each takes a name within the part; an empty one is the part's own. */

/* Captures @array itself, which nobody may change later. */
void tfg_transfer_put (TfgTransfer *self, const char *name, TfgNDArray *array);
void tfg_transfer_put_copy (TfgTransfer *self, const char *name, TfgNDArray *array);
/* As a vector of its bytes. */
void tfg_transfer_put_text (TfgTransfer *self, const char *name, const GString *text);
/* The saved array or NULL, which is an error if it is @required. */
TfgNDArray *tfg_transfer_find (TfgTransfer *self, const char *name, gboolean required);
void tfg_transfer_refuse (TfgTransfer *self, const char *name);

/* An array that is restored in place. */
void tfg_transfer_array (TfgTransfer *self, const char *name, TfgNDArray *array);

/* Captures @count 8-byte numbers; or in both other modes reads them into @numbers, and tells
 * whether that worked. */
gboolean tfg_transfer_numbers (TfgTransfer *self,
                               const char *name,
                               TfgDType dtype,
                               gpointer numbers,
                               gint64 count);
/* The same for one int64, which has to be from 0 to @maximum. */
gint64 tfg_transfer_count (TfgTransfer *self, const char *name, gint64 value, gint64 maximum);

void tfg_transfer_note_context (TfgTransfer *self, TfgContext *context);

static inline gboolean
tfg_transfer_applies (const TfgTransfer *self)
{
  return self->mode == TFG_TRANSFER_RESTORE && self->error == NULL;
}

/* The same arrays, under a list of contents that includes those added since the capture. */
TfgBundle *tfg_state_list_again (TfgBundle *state, GError **error);

/* tfg-checkpoint-parts.c */

gboolean tfg_part_is_supported (GObject *part);
void tfg_transfer_part (TfgTransfer *self, GObject *part);
/* The store that a part is or has, if that is part of a job of several ranks; or NULL. */
TfgKVStore *tfg_part_get_job_store (GObject *part);

/* tfg-checkpoint-origin.c */

/* Restores its values in place, since a measurement of augmented data differs from run to run.
 * @scaling may be NULL. */
void tfg_transfer_scaling (TfgTransfer *self, TfgScaling *scaling);
/* What the module knows of its data, and exports. */
void tfg_transfer_origin (TfgTransfer *self, TfgModule *module);

/* tfg-checkpoint-ranks.c */

/* Collective. Rank 0 writes the file. */
gboolean tfg_job_state_save (TfgBundle *state,
                             TfgKVStore *store,
                             GFile *file,
                             GCancellable *cancellable,
                             GError **error);
/* This rank's state, out of one that may be a job's. @store may be NULL. */
TfgBundle *tfg_job_state_select (TfgBundle *state, TfgKVStore *store, GError **error);
