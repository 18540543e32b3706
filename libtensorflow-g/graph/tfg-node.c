#include "config.h"

#include "tfg-node-private.h"

static TfgNode *
allocate (const char *name, guint n_inputs, const char *const *attributes)
{
  TfgNode *self = g_malloc0 (sizeof *self + n_inputs * sizeof (TfgEntry));

  atomic_init (&self->ref_count, 1);
  self->name = g_strdup (name);
  self->attributes = attributes != NULL ? g_strdupv ((char **) attributes) : g_new0 (char *, 1);
  self->declared_type = TFG_UNKNOWN_TYPE;
  self->n_inputs = n_inputs;
  return self;
}

TfgNode *
tfg_node_new_variable (const char *name,
                       const TfgArrayType *declared_type,
                       const char *const *attributes)
{
  TfgNode *self = allocate (name, 0, attributes);

  if (declared_type != NULL)
    self->declared_type = *declared_type;
  return self;
}

TfgNode *
tfg_node_new (TfgNodeOp *op,
              const char *name,
              const TfgEntry *inputs,
              const char *const *attributes)
{
  TfgNode *self = allocate (name, op->n_inputs, attributes);

  self->op = tfg_shared_ref (op);
  for (guint i = 0; i < op->n_inputs; i++)
    {
      self->inputs[i] = (TfgEntry){ tfg_node_ref (inputs[i].node), inputs[i].output };
      self->has_foreign_names |= inputs[i].node->has_foreign_names;
    }
  return self;
}

TfgNode *
tfg_node_ref (TfgNode *self)
{
  atomic_fetch_add_explicit (&self->ref_count, 1, memory_order_relaxed);
  return self;
}

static void
drop (TfgNode *self, TfgNode **to_free)
{
  if (atomic_fetch_sub_explicit (&self->ref_count, 1, memory_order_acq_rel) == 1)
    {
      self->next_to_free = *to_free;
      *to_free = self;
    }
}

/* With a list, since a graph may be deeper than the stack. */
void
tfg_node_unref (TfgNode *self)
{
  TfgNode *to_free = NULL;

  for (drop (self, &to_free); (self = to_free) != NULL; g_free (self))
    {
      to_free = self->next_to_free;
      for (guint i = 0; i < self->n_inputs; i++)
        drop (self->inputs[i].node, &to_free);
      g_clear_pointer (&self->op, tfg_node_op_unref);
      g_strfreev (self->attributes);
      g_free (self->name);
    }
}

const char *
tfg_assignments_find (const char *const *assignments, const char *key)
{
  gsize length = strlen (key);

  for (; assignments != NULL && *assignments != NULL; assignments++)
    if (strncmp (*assignments, key, length) == 0 && (*assignments)[length] == '=')
      return *assignments + length + 1;
  return NULL;
}

const char *
tfg_node_get_setting (const TfgNode *self, const char *key)
{
  const char *const *attributes = (const char *const *) self->attributes;

  if (attributes[0] == NULL)
    return NULL;

  g_autofree char *hidden_key = g_strconcat ("__", key, "__", NULL);
  const char *value = tfg_assignments_find (attributes, hidden_key);

  return value != NULL ? value : tfg_assignments_find (attributes, key);
}

char *
tfg_entry_dup_name (TfgEntry entry)
{
  const TfgNode *node = entry.node;

  return node->op != NULL
             ? g_strconcat (node->name, "_", node->op->output_names[entry.output], NULL)
             : g_strdup (node->name);
}

void
tfg_node_prefix_error (const TfgNode *self, GError **error)
{
  if (self->op != NULL)
    g_prefix_error (error, _ ("node “%s” (%s): "), self->name, self->op->name);
  else
    g_prefix_error (error, _ ("variable “%s”: "), self->name);
}
