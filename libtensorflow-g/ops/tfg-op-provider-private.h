#pragma once

#include "tfg-op-private.h"

/* A name that is entered in the registry at run time. It hides a built-in operator of that name,
 * so that a new built-in one can never change what a program does. */
typedef struct _TfgOpProvider
{
  TfgShared shared;
  char *name;
  char *description;

  /* Gives the operator for one call, which has shared parameters, and fills in @params with a
   * reference for the caller. It runs a user's code. */
  const TfgOp *(*provide) (struct _TfgOpProvider *self,
                           const char *const *assignments,
                           gpointer params,
                           GError **error);
} TfgOpProvider;

/* Takes the reference, and replaces any provider of that name. */
void tfg_op_provider_add (TfgOpProvider *provider);
gboolean tfg_op_provider_remove (const char *name);

/* With a reference, or NULL. */
TfgOpProvider *tfg_op_provider_find (const char *name);

/* Adds a copy of every name. */
void tfg_op_provider_list_names (GPtrArray *names);
