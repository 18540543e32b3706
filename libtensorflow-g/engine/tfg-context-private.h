#pragma once

#include "tfg-context.h"
#include "tfg-device-private.h"
#include "tfg-notice-private.h"

typedef struct _TfgStream TfgStream;

/* Contexts are never freed, so pointers to them need no reference. */
struct _TfgContext
{
  GObject parent_instance;
  TfgDevice *device;
  int index;
  /* Both NULL on the host. Otherwise one stream of each kind, and the pool of pinned memory. */
  TfgStream *streams;
  TfgDevice *staging;

  /* Guarded by the scheduler's lock. */
  guint n_pending;
  TfgNotice idle_notice;
  TfgRandomStream random;
};

/* NULL becomes the thread's default. */
static inline TfgContext *
tfg_context_or_default (TfgContext *self)
{
  return self != NULL ? self : tfg_context_get_default ();
}
