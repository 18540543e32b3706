#pragma once

#include "tfg-application-private.h"
#include "tfg-user-task-private.h"

typedef enum
{
  TFG_ROLE_ARGUMENT,
  TFG_ROLE_AUXILIARY,
  TFG_ROLE_OUTPUT,
  TFG_ROLE_OUTPUT_GRAD,
  TFG_ROLE_INPUT_GRAD,
  TFG_N_ROLES,
} TfgRole;

/* What a call's handle can tell even after the call. */
typedef struct
{
  TfgContext *context;
  gboolean training;
  gboolean backward;
  guint8 counts[TFG_N_ROLES];
  guint8 requests[TFG_MAX_CUSTOM_ARRAYS];
} TfgCallFacts;

/* The data of a call's task. Its arrays are aliases, in the order of their roles; one that the call
 * does not have is without a storage. */
typedef struct
{
  TfgCallFacts facts;
  TfgOutbox *outbox;
  guint n_arrays;
  TfgRawArray arrays[];
} TfgCallData;

static inline TfgRawArray *
tfg_call_data_get_array (TfgCallData *self, TfgRole role, guint index)
{
  for (guint earlier = 0; earlier < role; earlier++)
    index += self->facts.counts[earlier];
  return &self->arrays[index];
}

TfgCompletion *tfg_call_new (const TfgCallFacts *facts);

/* These push the task that runs the operator's function. */
gboolean tfg_call_push_forward (TfgRawCall *call, GError **error);
gboolean tfg_call_push_backward (TfgRawCall *call, GError **error);
