#include "config.h"

#include "tfg-device-private.h"

typedef struct _TfgTempSpace
{
  struct _TfgTempSpace *next;
  gpointer memory;
  gsize size;
} TfgTempSpace;

gpointer
tfg_kernel_call_get_temp (TfgKernelCall *call, gsize size, GError **error)
{
  gpointer memory = tfg_device_allocate (call->device, size, error);

  if (memory != NULL)
    {
      TfgTempSpace *space = g_new (TfgTempSpace, 1);

      *space = (TfgTempSpace){ call->temp_spaces, memory, size };
      call->temp_spaces = space;
    }
  return memory;
}

void
tfg_kernel_call_free_temp (TfgKernelCall *call)
{
  while (call->temp_spaces != NULL)
    {
      TfgTempSpace *space = call->temp_spaces;

      call->temp_spaces = space->next;
      tfg_device_free (call->device, space->memory, space->size);
      g_free (space);
    }
}
