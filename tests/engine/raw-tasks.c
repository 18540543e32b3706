#include "support.h"

/* The part of support.h that needs the library's private functions. */

#include "tfg-ndarray-private.h"
#include "tfg-task-private.h"
#include "tfg-user-task-private.h"

typedef struct
{
  TfgTaskFunc func;
  gpointer data;
} BuiltIn;

static gboolean
run_built_in (TfgRawTask *task, GError **error)
{
  BuiltIn *built_in = task->payload;

  return built_in->func (NULL, built_in->data, error);
}

void
push_built_in (TfgVariable *variable,
               TfgAccess access,
               int priority,
               TfgTaskFunc func,
               gpointer data)
{
  static const TfgRawTaskClass klass = { run_built_in };
  TfgRawTask *task =
      tfg_raw_task_new (&klass, "test", tfg_context_get_default (), 1, sizeof (BuiltIn));
  TfgUse use;

  *(BuiltIn *) task->payload = (BuiltIn){ func, data };
  task->priority = priority;
  g_assert_true (tfg_access_to_use (access, &use, NULL));
  if (variable != NULL)
    tfg_raw_task_use (task, tfg_variable_get_raw (variable), use);
  g_assert_true (tfg_raw_task_push (task, NULL));
}

typedef struct
{
  Counter started;
  TfgCompletion *completion;
} Holder;

static gboolean
start_holding (TfgRawTask *task, TfgCompletion *completion, GError **error)
{
  Holder *holder = *(Holder **) task->user->data;

  g_assert_true (tfg_completion_defer (completion, NULL));
  holder->completion = g_object_ref (completion);
  counter_add (&holder->started);
  return TRUE;
}

static TfgCompletion *
hold_raw (TfgRawVariable *variable, TfgUse use)
{
  static const TfgUserTaskClass klass = { NULL, start_holding, g_object_ref, g_object_unref };
  TfgRawTask *task = tfg_user_task_new (&klass, G_OBJECT (ENGINE), "hold",
                                        tfg_context_get_default (), NULL, 1, sizeof (Holder *));
  Holder holder = { 0 };

  *(Holder **) task->user->data = &holder;
  tfg_raw_task_use (task, variable, use);
  g_assert_true (tfg_raw_task_push (task, NULL));
  counter_wait (&holder.started, 1);
  return holder.completion;
}

TfgCompletion *
hold (TfgVariable *variable, TfgAccess access)
{
  TfgUse use;

  g_assert_true (tfg_access_to_use (access, &use, NULL));
  return hold_raw (tfg_variable_get_raw (variable), use);
}

TfgCompletion *
hold_array (TfgNDArray *array)
{
  return hold_raw (array->raw.storage->variable, TFG_USE_UPDATE);
}
