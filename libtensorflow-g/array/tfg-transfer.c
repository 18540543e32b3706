#include "config.h"

#include "tfg-device-launch-private.h"
#include "tfg-parallel-private.h"
#include "tfg-stream-private.h"
#include "tfg-wait-private.h"

/* Copies to, from and between devices. They have streams of their own, and so overlap kernels. The
 * host's side goes through pinned memory, from which a device copies without the caller. */

/* A download this small, such as of a loss, takes less than the event that another stream needs. */
#define SMALL_DOWNLOAD 1024

typedef struct
{
  TfgRawArray source;
  TfgRawArray destination;
  TfgUse use;
  gsize size;
  TfgDevice *staging;
  guint8 *staged;
  guint8 *target;
} Transfer;

static gboolean
enqueue (TfgRawTask *task, const guint8 *from, GError **error)
{
  Transfer *self = task->payload;
  const TfgStream *stream = task->stream;
  guint device = stream->context->index;

  if (self->staging == NULL)
    return stream->accelerator->copy_to_peer (device, self->destination.storage->context->index,
                                              self->target, from, self->size, error);
  if (stream->kind != TFG_STREAM_UPLOAD)
    return stream->accelerator->copy (device, stream->kind, self->staged, from, self->size, error);

  tfg_parallel_copy (self->staged, from, (gint64) self->size);
  return stream->accelerator->copy (device, stream->kind, self->target, self->staged, self->size,
                                    error);
}

static gboolean
prepare_destination (Transfer *self, GError **error)
{
  TfgStorage *storage = self->destination.storage;
  guint8 *data;

  if (storage->context->streams == NULL || (self->use & TFG_USE_READ))
    data = tfg_storage_prepare (storage, self->use, error);
  else
    data = tfg_storage_prepare_for_transfer (storage, error);
  if (data != NULL)
    self->target = data + self->destination.offset;
  return data != NULL;
}

static gboolean
run (TfgRawTask *task, GError **error)
{
  Transfer *self = task->payload;
  TfgStream *others = self->destination.storage->context->streams;
  const guint8 *from = NULL;

  task->wrote_nothing =
      (others != NULL && !tfg_stream_check (others, error)) ||
      (self->staging != NULL &&
       (self->staged = tfg_device_allocate (self->staging, self->size, error)) == NULL) ||
      (from = tfg_storage_prepare (self->source.storage, TFG_USE_READ, error)) == NULL ||
      !prepare_destination (self, error);

  if (!task->wrote_nothing &&
      (self->size == 0 || enqueue (task, from + self->source.offset, error)))
    return TRUE;
  g_prefix_error (error, "%s: ", task->name);
  return FALSE;
}

static gboolean
complete (TfgRawTask *task, GError **error)
{
  Transfer *self = task->payload;

  if (self->staged != NULL)
    tfg_parallel_copy (self->target, self->staged, (gint64) self->size);
  return TRUE;
}

static void
clear (TfgRawTask *task)
{
  Transfer *self = task->payload;

  if (self->staged != NULL)
    tfg_device_free (self->staging, self->staged, self->size);
  tfg_raw_array_clear (&self->source);
  tfg_raw_array_clear (&self->destination);
}

static gboolean
push (const TfgRawArray *source,
      const TfgRawArray *destination,
      TfgUse use,
      int priority,
      GError **error)
{
  static const TfgRawTaskClass inward = { run, clear };
  /* The other side cannot tell if the source's device has failed, so it waits for the outcome. */
  static const TfgRawTaskClass outward = { run, clear, NULL, complete };
  TfgContext *from = source->storage->context;
  TfgContext *to = destination->storage->context;
  gboolean uploads = from->streams == NULL;
  TfgRawTask *task =
      tfg_raw_task_new (uploads ? &inward : &outward, "copy", to, 2, sizeof (Transfer));
  Transfer *self = task->payload;

  *self = (Transfer){ .use = use, .size = tfg_array_type_bytes (&source->type) };
  self->staging = uploads ? to->staging : to->streams == NULL ? from->staging : NULL;
  tfg_raw_array_init_shared (&self->source, source);
  tfg_raw_array_init_shared (&self->destination, destination);

  tfg_raw_task_set_stream (task, uploads ? to : from,
                           uploads ? TFG_STREAM_UPLOAD
                           : to->streams == NULL && self->size <= SMALL_DOWNLOAD
                               ? TFG_STREAM_COMPUTE
                               : TFG_STREAM_DOWNLOAD);
  task->cost += uploads ? (gint64) (self->size / 16) : 0;
  task->priority = priority;
  task->crosses_contexts = TRUE;
  tfg_raw_task_use (task, source->storage->variable, TFG_USE_READ);
  tfg_raw_task_use (task, destination->storage->variable, use);
  tfg_storage_count_write (destination->storage);
  if (tfg_raw_task_push (task, error))
    return TRUE;

  tfg_storage_uncount_write (destination->storage);
  return FALSE;
}

gboolean
tfg_transfer_push (const TfgLaunch *copy, GError **error)
{
  const TfgRawArray *source = copy->inputs;
  const TfgRawArray *destination = copy->outputs;

  if (source->type.dtype == destination->type.dtype)
    return push (source, destination,
                 copy->owns_outputs     ? TFG_USE_OVERWRITE
                 : copy->spares_outputs ? TFG_USE_STATE
                                        : tfg_raw_array_get_write_use (destination),
                 copy->priority, error);

  /* A device does the cast: the destination's, if it is on one. */
  g_auto (TfgRawArray) between = { 0 };
  TfgLaunch second = *copy;

  if (copy->context->streams != NULL)
    tfg_raw_array_init (&between, &source->type, copy->context);
  else
    tfg_raw_array_init (&between, &destination->type, source->storage->context);
  second.inputs = &between;
  return tfg_raw_array_copy (source, &between, copy->priority, error) &&
         tfg_launch_push (&second, NULL, error);
}

gboolean
tfg_transfer_access (const TfgRawArray *array,
                     TfgUse use,
                     TfgAccessFunc func,
                     gpointer data,
                     GError **error)
{
  g_auto (TfgRawArray) copy = { 0 };

  tfg_raw_array_init (&copy, &array->type, tfg_cpu (0, NULL));
  if ((use & TFG_USE_READ) && !tfg_raw_array_copy (array, &copy, G_MAXINT, error))
    return FALSE;
  return tfg_raw_array_access (&copy, use, func, data, error) &&
         (use == TFG_USE_READ || tfg_raw_array_copy (&copy, array, G_MAXINT, error));
}
