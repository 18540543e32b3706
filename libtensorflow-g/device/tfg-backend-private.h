#pragma once

#include "tfg-kernel-private.h"

typedef enum
{
  TFG_BACKEND_CPU,
  TFG_N_BACKENDS,
} TfgBackendId;

/* A back end's own record of how it runs one operator. */
typedef struct _TfgKernel TfgKernel;

/* All that the rest of the library knows of a kind of device. */
typedef struct
{
  TfgBackendId id;
  const char *name;

  /* Memory aligned to TFG_ALIGNMENT, or NULL. Devices pool it, so these may be slow. */
  gpointer (*allocate) (gsize size);
  void (*free) (gpointer memory, gsize size);

  /* Finds the kernel of an operator, or NULL. The result stays valid. */
  const TfgKernel *(*find_kernel) (const char *name);
  gboolean (*run) (const TfgKernel *kernel, TfgKernelCall *call, GError **error);
} TfgBackend;

extern const TfgBackend tfg_cpu_backend;
