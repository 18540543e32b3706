#pragma once

#include "tfg-raw-variable-private.h"

typedef struct _TfgMainQueue TfgMainQueue;
typedef struct _TfgNotice TfgNotice;

/* Something to do on a main context, once however often it is posted before then. Guarded by the
 * scheduler's lock. */
struct _TfgNotice
{
  /* In its queue while it is due; otherwise among the watches of its variable, if it has one. */
  TfgLink link;
  TfgMainQueue *queue;
  /* Called on the main context, under no lock. */
  void (*deliver) (TfgNotice *notice);

  /* The object that it is part of, which it does not keep alive; or NULL, and then @deliver may
   * free the notice. */
  GObject *owner;
  TfgRawVariable *variable;

  /* Postings that are sure to come, apart from those of the variable. */
  guint n_expected;
  /* Deliveries under way. */
  guint16 n_pins;
  guint8 due;
  /* The owner was disposed too early, and has a reference that the last delivery drops. */
  guint8 kept;
  /* The owner has been disposed for good, and posting does nothing. */
  guint8 closed;
};

/* Binds a notice to a main context: the thread-default one, or else the global one. */
void tfg_notice_init (TfgNotice *self, GObject *owner, void (*deliver) (TfgNotice *notice));
void tfg_notice_init_global (TfgNotice *self, void (*deliver) (TfgNotice *notice));
void tfg_notice_clear (TfgNotice *self);

/* Has the notice posted whenever @variable is left with no pending write, which includes now. The
 * caller keeps @variable alive. */
void tfg_notice_watch (TfgNotice *self, TfgRawVariable *variable);

/* The same for a variable that no other thread knows yet, without posting it now. */
void tfg_notice_watch_new (TfgNotice *self, TfgRawVariable *variable);

/* For a delivery: tells whether no write is pending, and if so gives the variable's error. */
gboolean tfg_notice_get_outcome (TfgNotice *self, GError **error);

/* For the owner's dispose. Returns TRUE if the owner has been revived for a signal that is still
 * to come, and must not chain up. */
gboolean tfg_notice_dispose (TfgNotice *self, const guint *signals, guint n_signals);

/* For the owner's finalize. If the signal came before that dispose had returned, GObject does not
 * see the revival, and never disposes the owner again. */
void tfg_notice_finalize (TfgNotice *self);

void tfg_notice_enqueue_locked (TfgNotice *self);

static inline void
tfg_notice_post_locked (TfgNotice *self)
{
  if (!self->due && !self->closed)
    tfg_notice_enqueue_locked (self);
}

/* Takes a due notice from its queue and delivers it, dropping the lock meanwhile. */
void tfg_notice_deliver_locked (TfgNotice *self);
