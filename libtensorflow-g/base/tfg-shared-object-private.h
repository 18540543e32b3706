#pragma once

#include <glib-object.h>

#include "tfg-shared-private.h"

/* A reference to a GObject, in a box that can be held on to under a lock. Taking a reference to the
 * object itself may run a user's code. */
typedef struct
{
  TfgShared shared;
  gpointer object;
} TfgSharedObject;

TfgSharedObject *tfg_shared_object_new (gpointer object);
