#pragma once

#include "tfg-custom-op.h"
#include "tfg-op-private.h"

/* Inputs and outputs are told apart by the bits of 32-bit masks. */
#define TFG_MAX_CUSTOM_ARRAYS 32

/* What an operator's properties say. */
typedef struct
{
  char *name;
  GStrv arguments;
  GStrv outputs;
  GStrv auxiliaries;
  GStrv backward_needs;
  gboolean needs_output_grad;
  TfgAffinity affinity;
} TfgDeclaration;

/* How the rest of the library sees the operators of one name. Records of autograd and tasks point
 * at these for as long as they like, so they are never freed. */
typedef struct
{
  TfgOp forward;
  TfgOp backward;
  TfgOpCache cache;
} TfgCustomRules;

/* A declaration that has been checked, and never changes. The inputs are the arguments and then
 * the auxiliary states. */
typedef struct
{
  TfgShared shared;
  const TfgCustomRules *rules;
  GStrv input_names;
  GStrv output_names;
  guint n_arguments;
  guint n_inputs;
  guint n_outputs;

  guint32 needed_arguments;
  guint32 needed_outputs;
  gboolean needs_output_grad;
  TfgAffinity affinity;
} TfgSignature;

static inline void
tfg_signature_unref (TfgSignature *self)
{
  tfg_shared_unref (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TfgSignature, tfg_signature_unref)

TfgSignature *tfg_signature_new_locked (const TfgDeclaration *declaration,
                                        const char *type_name,
                                        gboolean has_backward,
                                        GError **error);

static inline const char *
tfg_signature_get_name (const TfgSignature *self)
{
  return self->rules->forward.name;
}

const TfgCustomRules *tfg_custom_rules_get_locked (const char *name, gboolean has_backward);
