#pragma once

#include "tfg-notice-private.h"
#include "tfg-shared-private.h"

/* The signals that an operator has yet to emit. It is apart from the operator, so that a call can
 * end without a reference to it: dropping one might be a user's code, and a call may end on a
 * worker. Guarded by the scheduler's lock. */
typedef struct
{
  TfgShared shared;
  TfgNotice notice;
  /* "completed" and then "failed". */
  const guint *signals;
  guint n_completed;
  GQueue faults;
} TfgOutbox;

TfgOutbox *tfg_outbox_new (GObject *op, const guint *signals);

/* A call has been made; it has ended, with @fault or well; it has been withdrawn. */
TfgOutbox *tfg_outbox_expect_locked (TfgOutbox *self);
void tfg_outbox_post_locked (TfgOutbox *self, TfgFault *fault);
void tfg_outbox_cancel_locked (TfgOutbox *self);
