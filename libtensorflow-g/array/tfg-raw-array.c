#include "config.h"

#include "tfg-device-launch-private.h"
#include "tfg-error-private.h"
#include "tfg-parallel-private.h"
#include "tfg-stream-private.h"
#include "tfg-wait-private.h"

gboolean
tfg_raw_array_copy (const TfgRawArray *source,
                    const TfgRawArray *destination,
                    int priority,
                    GError **error)
{
  TfgContext *context = destination->storage->context;
  gboolean sparse = tfg_raw_array_is_sparse (source) || tfg_raw_array_is_sparse (destination);
  TfgLaunch launch = {
    .name = "copy",
    .context = context,
    .kernel =
        tfg_device_get_backend (context->device)->find_kernel (sparse ? "sparse_copy" : "copy"),
    .inputs = source,
    .outputs = destination,
    .n_inputs = 1,
    .n_outputs = 1,
    .cost = 2 * tfg_shape_size (&source->type.shape),
    .priority = priority,
  };

  return tfg_launch_push (&launch, NULL, error);
}

gboolean
tfg_raw_array_convert (TfgRawArray *self,
                       TfgDType dtype,
                       TfgContext *context,
                       int priority,
                       GError **error)
{
  g_auto (TfgRawArray) source = *self;

  tfg_raw_array_init (self, &(TfgArrayType){ dtype, source.type.shape, source.type.storage_type },
                      context);
  return tfg_raw_array_copy (&source, self, priority, error);
}

gboolean
tfg_raw_array_cast (TfgRawArray *self,
                    TfgDType dtype,
                    TfgStorageType storage_type,
                    int priority,
                    GError **error)
{
  g_auto (TfgRawArray) source = *self;

  tfg_raw_array_init (self, &(TfgArrayType){ dtype, source.type.shape, storage_type },
                      source.storage->context);
  return tfg_raw_array_copy (&source, self, priority, error);
}

typedef struct
{
  TfgStorage *source;
  TfgStorage *destination;
  const guint8 *from;
  guint8 *to;
  TfgArrayType type;
} Move;

static gboolean
copy_components (TfgRawTask *task, GError **error)
{
  const Move *move = task->payload;
  const TfgArrayType *type = &move->type;
  const TfgBackend *backend = tfg_device_get_backend (task->context->device);
  TfgTensor from = { (gpointer) move->from, tfg_shape_size (&type->shape), type->dtype, type->shape,
                     type->storage_type };
  TfgTensor to = from;
  TfgKernelCall call = {
    .device = task->context->device,
    .inputs = &from,
    .outputs = &to,
    .n_inputs = 1,
    .n_outputs = 1,
  };

  to.data = move->to;
  task->wrote_nothing = !backend->run (backend->find_kernel ("sparse_copy"), &call, error);
  tfg_kernel_call_free_temp (&call);
  return !task->wrote_nothing;
}

static gboolean
run_move (TfgRawTask *task, GError **error)
{
  Move *move = task->payload;

  if (tfg_storage_take_over (move->destination, &move->source))
    return TRUE;

  move->from = tfg_storage_prepare (move->source, TFG_USE_READ, error);
  move->to =
      move->from != NULL ? tfg_storage_prepare (move->destination, TFG_USE_OVERWRITE, error) : NULL;
  task->wrote_nothing = move->to == NULL;
  if (move->type.storage_type != TFG_STORAGE_TYPE_DENSE)
    return move->to != NULL && copy_components (task, error);
  if (move->to != NULL && task->stream != NULL)
    return task->stream->accelerator->copy (task->context->index, TFG_STREAM_COMPUTE, move->to,
                                            move->from, move->source->size, error);
  if (move->to != NULL)
    tfg_parallel_copy (move->to, move->from, (gint64) move->source->size);
  return move->to != NULL;
}

static void
clear_move (TfgRawTask *task)
{
  Move *move = task->payload;

  g_clear_pointer (&move->source, tfg_storage_unhold);
  tfg_storage_unhold (move->destination);
}

gboolean
tfg_raw_array_move (TfgRawArray *source, const TfgRawArray *destination, GError **error)
{
  static const TfgRawTaskClass klass = { run_move, clear_move };
  g_auto (TfgRawArray) from = *source;
  TfgStorage *to = destination->storage;

  source->storage = NULL;
  if (from.storage->root == to->root && from.offset == destination->offset)
    return TRUE;
  if (from.type.dtype != destination->type.dtype || from.storage->context != to->context ||
      from.type.storage_type != destination->type.storage_type || !tfg_raw_array_is_whole (&from) ||
      !tfg_raw_array_is_whole (destination) ||
      (to->context->streams != NULL && tfg_raw_array_is_sparse (destination)))
    return tfg_raw_array_copy (&from, destination, 0, error);

  TfgRawTask *task = tfg_raw_task_new (&klass, "move", to->context, 2, sizeof (Move));

  task->cost = 2 * tfg_shape_size (&from.type.shape);
  if (to->context->streams != NULL)
    tfg_raw_task_set_stream (task, to->context, TFG_STREAM_COMPUTE);
  tfg_raw_task_use (task, from.storage->variable, TFG_USE_READ);
  tfg_raw_task_use (task, to->variable, TFG_USE_OVERWRITE);
  tfg_storage_count_write (to);
  *(Move *) task->payload =
      (Move){ g_steal_pointer (&from.storage), tfg_storage_hold (to), .type = from.type };
  if (tfg_raw_task_push (task, error))
    return TRUE;

  tfg_storage_uncount_write (to);
  return FALSE;
}

typedef struct
{
  const TfgRawArray *array;
  TfgUse use;
  TfgAccessFunc func;
  gpointer data;
} Access;

static gboolean
run_access (TfgRawTask *task, GError **error)
{
  const Access *access = task->payload;
  guint8 *data = tfg_storage_prepare (access->array->storage, access->use & TFG_USE_UPDATE, error);

  task->wrote_nothing = data == NULL;
  return data != NULL &&
         access->func (access->array, data + access->array->offset, access->data, error);
}

gboolean
tfg_raw_array_access (const TfgRawArray *self,
                      TfgUse use,
                      TfgAccessFunc func,
                      gpointer data,
                      GError **error)
{
  static const TfgRawTaskClass klass = { run_access, NULL };
  g_auto (TfgRawArray) dense = { 0 };

  if (G_UNLIKELY (tfg_raw_array_is_sparse (self)))
    {
      if (use != TFG_USE_READ)
        return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                         _ ("the elements of a sparse array cannot be written directly"));
      tfg_raw_array_init_shared (&dense, self);
      if (!tfg_dense_form_check (&dense.type, error) ||
          !tfg_raw_array_cast (&dense, dense.type.dtype, TFG_STORAGE_TYPE_DENSE, 0, error))
        return FALSE;
      self = &dense;
    }

  if (G_UNLIKELY (self->storage->context->streams != NULL))
    return tfg_transfer_access (self, use, func, data, error);

  /* Waiting first lets the task run on this thread, however busy the workers are. */
  if (!tfg_wait_for_variable (self->storage->variable, use, -1, error))
    return FALSE;

  TfgRawTask *task =
      tfg_raw_task_new (&klass, "access", self->storage->context, 1, sizeof (Access));

  *(Access *) task->payload = (Access){ self, use, func, data };
  tfg_raw_task_use (task, self->storage->variable, use == TFG_USE_READ ? use : use | TFG_USE_SPARE);
  return tfg_raw_task_push_and_wait (task, error);
}
