#pragma once

#include "tfg-backend-private.h"

#define TFG_ALIGNMENT 64

/* A device is a back end, an index and a pool of memory. Devices are never freed. */
TfgDevice *tfg_device_new (const TfgBackend *backend, guint index);
const TfgBackend *tfg_device_get_backend (TfgDevice *self);
const char *tfg_device_get_name (TfgDevice *self);

gpointer tfg_device_allocate (TfgDevice *self, gsize size, GError **error);
void tfg_device_free (TfgDevice *self, gpointer memory, gsize size);

typedef struct
{
  gsize in_use;
  gsize pooled;
  guint64 n_backend_allocations;
} TfgMemoryUse;

TfgMemoryUse tfg_device_get_memory_use (TfgDevice *self);

/* Gives the unused memory of every device back to its back end. */
void tfg_devices_trim (void);

/* @func is called, under no lock, when the pools first hold enough to be worth another trim. */
void tfg_devices_set_trim_request_func (void (*func) (void));
