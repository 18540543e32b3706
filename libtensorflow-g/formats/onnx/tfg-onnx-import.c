#include "config.h"

#include <sys/mman.h>
#include <unistd.h>

#include "tfg-onnx-import-private.h"
#include "tfg-port-private.h"

/* Turns a file's graph into a symbol. A node has the name of its first output, and a variable that
 * of its input or initializer. */

typedef struct
{
  TfgOnnxSource *source;
  gboolean is_mapped;
  TfgContext *context;
  TfgModelParts *parts;

  /* By name. An initializer gets its entry when it is first used. */
  GHashTable *tensors;
  GHashTable *entries;
  GPtrArray *nodes;
} Importer;

static void
define (Importer *self, const char *name, TfgEntry entry)
{
  g_hash_table_insert (self->entries, (gpointer) name, g_memdup2 (&entry, sizeof entry));
}

static void
add_variable (Importer *self, const char *name, const TfgArrayType *type)
{
  TfgNode *node = tfg_node_new_variable (name, type, NULL);

  node->has_foreign_names = TRUE;
  g_ptr_array_add (self->nodes, node);
  define (self, name, (TfgEntry){ node });
}

/* An unaligned tensor has been copied, so its pages need not stay in the process. Those of its
 * neighbours that go too come back from the file. */
static void
unmap_if_copied (Importer *self, const TfgOnnxTensor *tensor)
{
  gsize size, file_size;
  const guint8 *data = g_bytes_get_data (tensor->bytes, &size);
  guintptr file = (guintptr) g_bytes_get_data (self->source->bytes, &file_size);
  gsize lead = (guintptr) data % (gsize) sysconf (_SC_PAGESIZE);

  if (self->is_mapped && (guintptr) data - file < file_size &&
      (guintptr) data % tfg_dtype_size (tensor->type.dtype) != 0)
    madvise ((gpointer) (data - lead), lead + size, MADV_DONTNEED);
}

static const TfgEntry *
find_entry (Importer *self, const char *name, GError **error)
{
  if (!g_hash_table_contains (self->entries, name))
    {
      const TfgOnnxTensor *tensor = g_hash_table_lookup (self->tensors, name);
      g_autoptr (TfgNDArray) array = tfg_onnx_tensor_to_array (tensor, self->context, error);

      if (array == NULL || !tfg_bundle_add (self->parts->parameters, name, array, error))
        {
          g_prefix_error (error, _ ("the tensor “%s”: "), name);
          return NULL;
        }
      unmap_if_copied (self, tensor);
      add_variable (self, tensor->name, &tensor->type);
    }
  return g_hash_table_lookup (self->entries, name);
}

static gboolean
add_node (Importer *self, TfgOnnxNode *given, GError **error)
{
  g_autofree TfgEntry *inputs = g_new (TfgEntry, given->inputs->len);

  for (guint i = 0; i < given->inputs->len; i++)
    {
      const TfgEntry *entry = find_entry (self, given->inputs->pdata[i], error);

      if (entry == NULL)
        return FALSE;
      inputs[i] = *entry;
    }

  guint named = 0;

  while (named + 1 < given->outputs->len && *(char *) given->outputs->pdata[named] == '\0')
    named++;

  g_autoptr (TfgNodeOp) op =
      tfg_onnx_node_op_wrap (g_steal_pointer (&given->use), given->inputs->len);
  TfgNode *node = tfg_node_new (op, given->outputs->pdata[named], inputs, NULL);

  g_ptr_array_add (self->nodes, node);
  for (guint i = 0; i < given->outputs->len; i++)
    define (self, given->outputs->pdata[i], (TfgEntry){ node, i });
  return !g_cancellable_set_error_if_cancelled (self->source->cancellable, error);
}

static TfgPort *
describe (const TfgOnnxPort *port)
{
  return tfg_port_new (port->name, &port->type, (const char *const *) port->axis_names);
}

static gboolean
add_inputs (Importer *self, const TfgOnnxGraph *graph, GError **error)
{
  for (guint i = 0; i < graph->tensors->len; i++)
    g_hash_table_insert (self->tensors, ((TfgOnnxTensor *) graph->tensors->pdata[i])->name,
                         graph->tensors->pdata[i]);

  /* Old files list their initializers among the inputs. */
  for (guint i = 0; i < graph->inputs->len; i++)
    {
      const TfgOnnxPort *port = graph->inputs->pdata[i];

      if (g_hash_table_contains (self->tensors, port->name))
        continue;
      if (!tfg_partial_shape_check (&port->type.shape, error))
        {
          g_prefix_error (error, _ ("the input “%s”: "), port->name);
          return FALSE;
        }
      add_variable (self, port->name, &port->type);
      g_ptr_array_add (self->parts->inputs, describe (port));
    }
  return TRUE;
}

static gboolean
add_outputs (Importer *self, const TfgOnnxGraph *graph, GError **error)
{
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GArray) outputs = g_array_new (FALSE, FALSE, sizeof (TfgEntry));

  for (guint i = 0; i < graph->outputs->len; i++)
    {
      const TfgOnnxPort *port = graph->outputs->pdata[i];
      const TfgEntry *entry = find_entry (self, port->name, error);

      if (entry == NULL)
        return FALSE;
      if (!g_hash_table_add (names, port->name))
        continue;
      g_array_append_vals (outputs, entry, 1);
      g_ptr_array_add (self->parts->outputs, describe (port));
    }
  self->parts->symbol =
      tfg_symbol_new_for_entries ((TfgEntry *) (gpointer) outputs->data, outputs->len);
  return TRUE;
}

gboolean
tfg_onnx_import (GBytes *bytes,
                 GFile *file,
                 gboolean is_mapped,
                 TfgContext *context,
                 GCancellable *cancellable,
                 TfgModelParts *parts,
                 GError **error)
{
  g_autoptr (GHashTable) external =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_bytes_unref);
  g_autoptr (GHashTable) missing = tfg_onnx_missing_new ();
  TfgOnnxSource source = { bytes, file, cancellable, external, missing };
  TfgOnnxFile contents = tfg_onnx_read_file (tfg_wire_open (&source));
  g_autoptr (TfgOnnxGraph) graph = contents.graph;

  if (source.error != NULL)
    {
      g_propagate_error (error, source.error);
      return FALSE;
    }
  if (!tfg_onnx_graph_resolve (graph, contents.opset, 0, missing, error) ||
      !tfg_onnx_missing_check (missing, error))
    return FALSE;

  g_autoptr (GHashTable) tensors = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) entries = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  g_autoptr (GPtrArray) nodes = g_ptr_array_new_with_free_func ((GDestroyNotify) tfg_node_unref);
  Importer importer = { &source, is_mapped, context, parts, tensors, entries, nodes };

  parts->parameters = tfg_bundle_new ();
  parts->inputs = tfg_port_list_new ();
  parts->outputs = tfg_port_list_new ();
  if (!add_inputs (&importer, graph, error))
    return FALSE;
  for (guint i = 0; i < graph->nodes->len; i++)
    if (!add_node (&importer, graph->nodes->pdata[i], error))
      return FALSE;
  return add_outputs (&importer, graph, error);
}
