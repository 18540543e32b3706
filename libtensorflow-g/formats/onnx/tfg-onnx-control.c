#include "config.h"

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

/* A plan has no jumps. Conditions and counts are read while it is made; a branch is then chosen,
 * and a loop is unrolled. */

static gboolean
check_graph (TfgOnnxCall *call, guint slot, gint64 n_inputs, gint64 n_outputs)
{
  const TfgOnnxGraph *graph = call->use->graphs[slot];

  if (graph == NULL || graph->inputs->len != n_inputs || graph->outputs->len != n_outputs)
    tfg_onnx_fail (call, TFG_ERROR_INVALID_ARGUMENT,
                   _ ("it needs a graph whose inputs number %lld and whose outputs number %lld"),
                   (long long) n_inputs, (long long) n_outputs);
  return call->error == NULL;
}

static void
lower_node (TfgOnnxCall *call, const TfgOnnxNode *node, GHashTable *values)
{
  g_autofree TfgValue **inputs = g_new (TfgValue *, node->inputs->len);
  g_autofree TfgValue **outputs = g_new0 (TfgValue *, node->outputs->len);

  for (guint i = 0; i < node->inputs->len; i++)
    inputs[i] = g_hash_table_lookup (values, node->inputs->pdata[i]);

  /* Even a node that adds no step counts, so that every loop ends. */
  ++*call->n_steps;
  if (!tfg_onnx_use_lower (node->use, call->builder, inputs, node->inputs->len, outputs,
                           call->n_steps, &call->error))
    /* Translators: an operator, and the node’s name. */
    g_prefix_error (&call->error, _ ("the %s node “%s”: "), node->op_name,
                    (char *) node->outputs->pdata[0]);
  for (guint i = 0; i < node->outputs->len; i++)
    g_hash_table_insert (values, node->outputs->pdata[i], outputs[i]);
}

/* @outputs may be the same list as @inputs. */
static void
lower_graph (TfgOnnxCall *call, guint slot, TfgValue *const *inputs, TfgValue **outputs)
{
  const TfgOnnxGraph *graph = call->use->graphs[slot];
  g_autoptr (GHashTable) values = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < call->use->captures->len; i++)
    g_hash_table_insert (values, call->use->captures->pdata[i], call->captured[i]);
  for (guint i = 0; i < graph->tensors->len; i++)
    {
      TfgOnnxTensor *tensor = graph->tensors->pdata[i];

      g_hash_table_insert (values, tensor->name, tfg_onnx_add_tensor (call, tensor));
    }
  for (guint i = 0; i < graph->inputs->len; i++)
    {
      if (inputs[i] == NULL)
        tfg_onnx_fail (call, TFG_ERROR_INVALID_ARGUMENT, _ ("an input that is needed is left out"));
      g_hash_table_insert (values, ((TfgOnnxPort *) graph->inputs->pdata[i])->name, inputs[i]);
    }

  for (guint i = 0; i < graph->nodes->len && call->error == NULL; i++)
    lower_node (call, graph->nodes->pdata[i], values);
  for (guint i = 0; i < graph->outputs->len; i++)
    outputs[i] = g_hash_table_lookup (values, ((TfgOnnxPort *) graph->outputs->pdata[i])->name);
}

static void
lower_if (TfgOnnxCall *call)
{
  guint slot = tfg_onnx_read_int (call, call->inputs[0], 0) ? 0 : 1;

  if (check_graph (call, slot, 0, call->n_outputs))
    lower_graph (call, slot, call->inputs, call->outputs);
}

/* Stacks column @column of a list with a row of @width values for each turn. The body's output
 * @position gives the type if there was no turn. */
static TfgValue *
collect (TfgOnnxCall *call, GPtrArray *turns, guint width, guint column, guint position)
{
  guint n_turns = turns->len / width;
  TfgValue **values = tfg_onnx_allocate (call, n_turns);

  if (values == NULL)
    return NULL;
  for (guint i = 0; i < n_turns; i++)
    values[i] = turns->pdata[i * width + column];
  if (n_turns > 0)
    return tfg_onnx_apply (call, "stack", (TfgValues){ values, n_turns }, NULL);

  const TfgOnnxPort *port = call->use->graphs[0]->outputs->pdata[position];
  TfgShape shape = TFG_INTS (0);

  for (int i = 0; i < port->type.shape.ndim; i++)
    tfg_onnx_append (call, &shape, MAX (port->type.shape.dims[i], 0));
  return tfg_onnx_fill (call, shape, 0,
                        port->type.dtype != TFG_DTYPE_NONE ? port->type.dtype : TFG_DTYPE_FLOAT32);
}

static void
lower_loop (TfgOnnxCall *call)
{
  guint n_states = MAX (call->n_inputs, 2) - 2;
  gint64 limit = tfg_onnx_read_int (call, tfg_onnx_input (call, 0), G_MAXINT64);
  gboolean is_conditional = tfg_onnx_input (call, 1) != NULL;

  if (!check_graph (call, 0, n_states + 2L, MAX (call->n_outputs, n_states) + 1L))
    return;

  guint n_gathered = MAX (call->n_outputs, n_states) - n_states;
  g_autoptr (GPtrArray) turns = g_ptr_array_new ();
  /* The body takes the turn, the condition and the states, and gives all but the first. */
  g_autofree TfgValue **values = g_new0 (TfgValue *, 2 + n_states + n_gathered);

  for (guint i = 1; i < call->n_inputs; i++)
    values[i] = call->inputs[i];
  if (!is_conditional && tfg_onnx_expect_steps (call, limit))
    values[1] = tfg_onnx_fill (call, (TfgShape){ 0 }, 1, TFG_DTYPE_BOOL);

  for (gint64 turn = 0; turn < limit && call->error == NULL; turn++)
    {
      if (is_conditional && !tfg_onnx_read_int (call, values[1], FALSE))
        break;
      values[0] = tfg_onnx_int_table (call, &turn, (TfgShape){ 0 });
      lower_graph (call, 0, values, values + 1);
      for (guint i = 0; i < n_gathered; i++, ++*call->n_steps)
        g_ptr_array_add (turns, values[2 + n_states + i]);
    }

  for (guint i = 0; i < call->n_outputs; i++)
    call->outputs[i] =
        i < n_states ? values[2 + i] : collect (call, turns, n_gathered, i - n_states, i + 1);
}

static gint64
get_item (TfgOnnxInts list, guint index)
{
  return index < list.length ? list.items[index] : 0;
}

static int
get_scan_axis (TfgOnnxCall *call, TfgOnnxInts axes, guint index, TfgValue *value)
{
  gint64 axis = get_item (axes, index);

  return call->error == NULL &&
                 tfg_axis_normalize (&axis, tfg_onnx_shape_of (call, value)->ndim, &call->error)
             ? (int) axis
             : 0;
}

static TfgValue *
orient (TfgOnnxCall *call, TfgValue *value, TfgOnnxInts directions, guint index)
{
  return get_item (directions, index) ? tfg_onnx_apply (call, "flip", TFG_VALUES (value), "axis=0")
                                      : value;
}

static void
lower_scan (TfgOnnxCall *call)
{
  gint64 n_scanned = tfg_onnx_get_count (call, "num_scan_inputs", TFG_INT_NONE);
  guint n_states = (guint) MAX (call->n_inputs - n_scanned, 0);
  guint n_gathered = MAX (call->n_outputs, n_states) - n_states;
  TfgOnnxInts input_axes = tfg_onnx_get_ints (call, "scan_input_axes", TFG_ONNX_ANY);
  TfgOnnxInts input_directions = tfg_onnx_get_ints (call, "scan_input_directions", TFG_ONNX_ANY);
  TfgOnnxInts output_axes = tfg_onnx_get_ints (call, "scan_output_axes", TFG_ONNX_ANY);
  TfgOnnxInts output_directions = tfg_onnx_get_ints (call, "scan_output_directions", TFG_ONNX_ANY);

  if (!check_graph (call, 0, call->n_inputs, n_states + n_gathered))
    return;

  g_autoptr (GPtrArray) turns = g_ptr_array_new ();
  g_autofree TfgValue **values = g_new0 (TfgValue *, call->n_inputs + n_gathered);
  TfgValue **inputs = call->inputs;

  for (guint i = 0; i < call->n_inputs; i++)
    if (i < n_states)
      values[i] = inputs[i];
    else
      inputs[i] =
          orient (call,
                  tfg_onnx_move_axis (call, inputs[i],
                                      get_scan_axis (call, input_axes, i - n_states, inputs[i]), 0),
                  input_directions, i - n_states);

  gint64 length = tfg_onnx_shape_of (call, inputs[n_states])->dims[0];

  tfg_onnx_expect_steps (call, length);
  for (gint64 turn = 0; turn < length && call->error == NULL; turn++)
    {
      for (guint i = n_states; i < call->n_inputs; i++)
        values[i] = tfg_onnx_pick (call, inputs[i], 0, turn);
      lower_graph (call, 0, values, values);
      for (guint i = 0; i < n_gathered; i++, ++*call->n_steps)
        g_ptr_array_add (turns, values[n_states + i]);
    }

  for (guint i = 0; i < call->n_outputs; i++)
    {
      call->outputs[i] = values[i];
      if (i < n_states)
        continue;

      TfgValue *stack = orient (call, collect (call, turns, n_gathered, i - n_states, i),
                                output_directions, i - n_states);

      call->outputs[i] = tfg_onnx_move_axis (
          call, stack, 0, get_scan_axis (call, output_axes, i - n_states, stack));
    }
}

const TfgOnnxOp tfg_onnx_control_ops[] = {
  { "If", lower_if, 1, 1, "then_branch else_branch", .max_outputs = TFG_ONNX_ANY },
  { "Loop", lower_loop, 0, TFG_ONNX_ANY, "body", .max_outputs = TFG_ONNX_ANY },
  { "Scan", lower_scan, 1, TFG_ONNX_ANY,
    "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
    "scan_output_directions",
    .max_outputs = TFG_ONNX_ANY, .since = 9 },
  { NULL },
};
