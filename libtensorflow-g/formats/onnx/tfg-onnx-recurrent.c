#include "config.h"

#include <math.h>

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

/* RNN, GRU and LSTM, unrolled over the sequence. */

enum
{
  X,
  WEIGHT,
  RECURRENCE,
  BIAS,
  LENGTHS,
  INITIAL_STATES,
  PEEPHOLES = INITIAL_STATES + 2,
};

#define MAX_ACTIVATIONS 3

/* One direction. */
typedef struct
{
  TfgOnnxCall *call;
  gint64 size;
  const char *activations[MAX_ACTIVATIONS];
  TfgValue *recurrence;
  /* These two may be NULL. */
  TfgValue *recurrent_bias;
  TfgValue *peepholes;
  /* The hidden state and, for an LSTM, the cell. */
  TfgValue *states[2];
} Cell;

typedef struct
{
  /* @inputs is the input's share of the gates. */
  void (*step) (Cell *cell, TfgValue *inputs);
  int n_gates;
  int n_states;
  int n_activations;
  const char *activations[MAX_ACTIVATIONS];
} Kind;

static TfgValue *
activate (Cell *cell, int which, TfgValue *value)
{
  double limit = tfg_onnx_get_float (cell->call, "clip", INFINITY);

  if (limit != INFINITY)
    value = tfg_onnx_clip (cell->call, value, -limit, limit);
  return TFG_ONNX (cell->call, cell->activations[which], value);
}

static TfgValue *
cut_gates (Cell *cell, TfgValue *value, int axis, int begin, int end)
{
  return value != NULL
             ? tfg_onnx_slice (cell->call, value, axis, begin * cell->size, end * cell->size)
             : NULL;
}

static TfgValue *
recur (Cell *cell, TfgValue *state, int begin, int end)
{
  return TFG_ONNX (cell->call, "fully_connected", state,
                   cut_gates (cell, cell->recurrence, 0, begin, end),
                   cut_gates (cell, cell->recurrent_bias, 0, begin, end));
}

static void
step_rnn (Cell *cell, TfgValue *inputs)
{
  cell->states[0] =
      activate (cell, 0, TFG_ONNX (cell->call, "add", inputs, recur (cell, cell->states[0], 0, 1)));
}

static void
step_gru (Cell *cell, TfgValue *inputs)
{
  TfgOnnxCall *call = cell->call;
  TfgValue *state = cell->states[0];
  TfgValue *gates = activate (
      cell, 0,
      TFG_ONNX (call, "add", cut_gates (cell, inputs, 1, 0, 2), recur (cell, state, 0, 2)));
  TfgValue *update = cut_gates (cell, gates, 1, 0, 1);
  TfgValue *reset = cut_gates (cell, gates, 1, 1, 2);
  TfgValue *memory = tfg_onnx_get_int (call, "linear_before_reset", 0)
                         ? TFG_ONNX (call, "multiply", reset, recur (cell, state, 2, 3))
                         : recur (cell, TFG_ONNX (call, "multiply", reset, state), 2, 3);
  TfgValue *fresh =
      activate (cell, 1, TFG_ONNX (call, "add", cut_gates (cell, inputs, 1, 2, 3), memory));

  cell->states[0] =
      TFG_ONNX (call, "add", fresh,
                TFG_ONNX (call, "multiply", update, TFG_ONNX (call, "subtract", state, fresh)));
}

static TfgValue *
open_gate (Cell *cell, TfgValue *gates, int gate)
{
  TfgValue *sum = cut_gates (cell, gates, 1, gate, gate + 1);

  if (cell->peepholes != NULL)
    sum = TFG_ONNX (cell->call, "add", sum,
                    TFG_ONNX (cell->call, "multiply", cell->states[1],
                              cut_gates (cell, cell->peepholes, 0, gate, gate + 1)));
  return activate (cell, 0, sum);
}

/* The gates are input, output, forget and cell. */
static void
step_lstm (Cell *cell, TfgValue *inputs)
{
  TfgOnnxCall *call = cell->call;
  TfgValue *gates = TFG_ONNX (call, "add", inputs, recur (cell, cell->states[0], 0, 4));
  TfgValue *input = open_gate (cell, gates, 0);
  TfgValue *forget = tfg_onnx_get_int (call, "input_forget", 0)
                         ? tfg_onnx_from (call, "subtract", 1, input)
                         : open_gate (cell, gates, 2);
  TfgValue *fresh = activate (cell, 1, cut_gates (cell, gates, 1, 3, 4));

  cell->states[1] = TFG_ONNX (call, "add", TFG_ONNX (call, "multiply", forget, cell->states[1]),
                              TFG_ONNX (call, "multiply", input, fresh));
  cell->states[0] = TFG_ONNX (call, "multiply", open_gate (cell, gates, 1),
                              TFG_ONNX (call, cell->activations[2], cell->states[1]));
}

static const char *
find_activation (TfgOnnxCall *call, const char *name)
{
  static const char *const ours[] = { "relu", "sigmoid", "softplus", "softsign", "tanh" };

  for (guint i = 0; i < G_N_ELEMENTS (ours); i++)
    if (g_ascii_strcasecmp (name, ours[i]) == 0)
      return ours[i];
  tfg_onnx_fail (call, TFG_ERROR_NOT_SUPPORTED, _ ("“%s=%s” is not supported"), "activations",
                 name);
  return ours[0];
}

/* Between the call's layout and the one with the batch second. */
static TfgValue *
swap_batch (TfgOnnxCall *call, TfgValue *value)
{
  return tfg_onnx_get_int (call, "layout", 0) ? tfg_onnx_move_axis (call, value, 0, 1) : value;
}

static TfgValue *
pick_input (TfgOnnxCall *call, guint position, int direction)
{
  TfgValue *input = tfg_onnx_input (call, position);

  if (input != NULL && position >= INITIAL_STATES && position < PEEPHOLES)
    input = swap_batch (call, input);
  return input != NULL ? tfg_onnx_pick (call, input, 0, direction) : NULL;
}

static void
init_cell (Cell *cell, TfgOnnxCall *call, const Kind *kind, int direction, gint64 batch)
{
  g_auto (GStrv) names = tfg_onnx_split_list (tfg_onnx_get_text (call, "activations", ""));

  *cell = (Cell){
    .call = call,
    .size = tfg_onnx_shape_of (call, call->inputs[RECURRENCE])->dims[2],
    .recurrence = pick_input (call, RECURRENCE, direction),
    .peepholes = pick_input (call, PEEPHOLES, direction),
  };
  cell->recurrent_bias =
      cut_gates (cell, pick_input (call, BIAS, direction), 0, kind->n_gates, 2 * kind->n_gates);

  for (int i = 0; i < kind->n_activations; i++)
    {
      guint position = direction * kind->n_activations + i;

      cell->activations[i] = position < g_strv_length (names)
                                 ? find_activation (call, names[position])
                                 : kind->activations[i];
    }
  for (int i = 0; i < kind->n_states; i++)
    if ((cell->states[i] = pick_input (call, INITIAL_STATES + i, direction)) == NULL)
      cell->states[i] = tfg_onnx_fill (call, TFG_INTS (batch, cell->size), 0, call->dtype);
}

/* Gives the hidden state of each time. A sample's states stand still beyond its length. */
static TfgValue *
unroll (Cell *cell, const Kind *kind, TfgValue *inputs, gboolean backwards)
{
  TfgOnnxCall *call = cell->call;
  gint64 length = tfg_onnx_shape_of (call, inputs)->dims[0];
  TfgValue *lengths = tfg_onnx_align (call, tfg_onnx_input (call, LENGTHS), 0, 2);
  TfgValue **history = tfg_onnx_allocate (call, length);

  tfg_onnx_expect_steps (call, length);
  for (gint64 i = 0; i < length && call->error == NULL; i++)
    {
      gint64 time = backwards ? length - 1 - i : i;
      Cell before = *cell;

      kind->step (cell, tfg_onnx_pick (call, inputs, 0, time));
      history[time] = cell->states[0];
      if (lengths == NULL)
        continue;

      TfgValue *runs = tfg_onnx_with (call, "greater", lengths, (double) time);

      history[time] = tfg_onnx_keep (call, runs, history[time], 0);
      for (int j = 0; j < kind->n_states; j++)
        cell->states[j] = TFG_ONNX (call, "where", runs, cell->states[j], before.states[j]);
    }
  return history != NULL ? tfg_onnx_apply (call, "stack", (TfgValues){ history, length }, NULL)
                         : NULL;
}

static void
lower_recurrent (TfgOnnxCall *call, const Kind *kind)
{
  enum
  {
    FORWARD,
    REVERSE,
    BOTH,
  };
  int way =
      tfg_onnx_get_choice (call, "direction", TFG_NAMES ("forward", "reverse", "bidirectional"));
  int n_directions = way == BOTH ? 2 : 1;
  TfgValue *results[3][2] = { { NULL } };

  if (!tfg_onnx_check_rank (call, call->inputs[X], 3, 3) ||
      !tfg_onnx_check_rank (call, call->inputs[RECURRENCE], 3, 3))
    return;

  TfgValue *x = swap_batch (call, call->inputs[X]);

  for (int i = 0; i < n_directions; i++)
    {
      Cell cell;

      init_cell (&cell, call, kind, i, tfg_onnx_shape_of (call, x)->dims[1]);

      TfgValue *inputs =
          TFG_ONNX (call, "fully_connected", x, pick_input (call, WEIGHT, i),
                    cut_gates (&cell, pick_input (call, BIAS, i), 0, 0, kind->n_gates));

      results[0][i] = unroll (&cell, kind, inputs, way == REVERSE || i == 1);
      results[1][i] = cell.states[0];
      results[2][i] = cell.states[1];
    }

  for (int i = 0; i <= kind->n_states; i++)
    call->outputs[i] =
        tfg_onnx_apply (call, "stack", (TfgValues){ results[i], n_directions }, "axis=%d", i == 0);
  for (int i = 0; i <= kind->n_states && tfg_onnx_get_int (call, "layout", 0); i++)
    call->outputs[i] = tfg_onnx_move_axis (call, call->outputs[i], i == 0 ? 2 : 1, 0);
}

static void
lower_rnn (TfgOnnxCall *call)
{
  lower_recurrent (call, &(const Kind){ step_rnn, 1, 1, 1, { "tanh" } });
}

static void
lower_gru (TfgOnnxCall *call)
{
  lower_recurrent (call, &(const Kind){ step_gru, 3, 1, 2, { "sigmoid", "tanh" } });
}

static void
lower_lstm (TfgOnnxCall *call)
{
  lower_recurrent (call, &(const Kind){ step_lstm, 4, 2, 3, { "sigmoid", "tanh", "tanh" } });
}

/* No activation that we have takes an alpha or a beta. */
#define COMMON "activation_alpha activation_beta activations clip direction hidden_size layout"

const TfgOnnxOp tfg_onnx_recurrent_ops[] = {
  { "GRU", lower_gru, 3, 6, COMMON " linear_before_reset", .max_outputs = 2, .since = 7,
    .widens = TRUE },
  { "LSTM", lower_lstm, 3, 8, COMMON " input_forget", .max_outputs = 3, .since = 7,
    .widens = TRUE },
  { "RNN", lower_rnn, 3, 6, COMMON, .max_outputs = 2, .since = 7, .widens = TRUE },
  { NULL },
};
