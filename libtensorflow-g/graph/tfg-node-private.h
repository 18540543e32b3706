#pragma once

#include "tfg-node-op-private.h"

typedef struct _TfgNode TfgNode;

/* One output of a node. */
typedef struct
{
  TfgNode *node;
  guint output;
} TfgEntry;

/* A variable or a use of an operator. It never changes, and has references on its inputs. */
struct _TfgNode
{
  atomic_uint ref_count;
  TfgNode *next_to_free;

  char *name;
  /* The user's, as "key=value"; never NULL. */
  GStrv attributes;
  /* NULL for a variable. */
  TfgNodeOp *op;
  /* What a variable was declared with. */
  TfgArrayType declared_type;
  /* It, or a node that it depends on, was read from a file, so our counters may repeat its name. */
  gboolean has_foreign_names;

  guint n_inputs;
  TfgEntry inputs[];
};

/* These take names and attributes as they are, whatever scope is open. @attributes may be NULL, and
 * so may @declared_type, which may be known in part. There are op->n_inputs @inputs. */
TfgNode *tfg_node_new_variable (const char *name,
                                const TfgArrayType *declared_type,
                                const char *const *attributes);
TfgNode *tfg_node_new (TfgNodeOp *op,
                       const char *name,
                       const TfgEntry *inputs,
                       const char *const *attributes);

TfgNode *tfg_node_ref (TfgNode *self);
void tfg_node_unref (TfgNode *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TfgNode, tfg_node_unref)

static inline guint
tfg_node_get_n_outputs (const TfgNode *self)
{
  return self->op != NULL ? self->op->n_outputs : 1;
}

/* The value for @key in a list of "key=value", which may be NULL; or NULL. */
const char *tfg_assignments_find (const char *const *assignments, const char *key);

/* An attribute that the library reads, such as "ctx_group". It may be spelled "__ctx_group__". */
const char *tfg_node_get_setting (const TfgNode *self, const char *key);

/* A variable's name, or "NODE_OUTPUT". */
char *tfg_entry_dup_name (TfgEntry entry);

/* Puts "node “NAME” (OPERATOR): " before a message. */
void tfg_node_prefix_error (const TfgNode *self, GError **error);
