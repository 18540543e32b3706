#pragma once

#include "tfg-launch-private.h"
#include "tfg-raw-task-private.h"

typedef struct
{
  TfgStorage *storage;
  gsize offset;
  TfgUse use;
} TfgOperand;

/* The payload of a launch's task. The operands are the inputs and then the outputs. The tensors
 * and the parameters follow them. */
typedef struct
{
  const TfgKernel *kernel;
  TfgKernelCall call;
  guint32 in_place_inputs;
  guint n_operands;
  TfgOperand operands[];
} TfgLaunchTask;

/* Smaller arrays are in the first-level cache whatever is done. */
#define TFG_MIN_FUSED_SIZE 1024

/* For TfgRawTaskClass.run_fused. */
guint tfg_launch_run_fused (TfgRawTask *const *tasks, guint n_tasks);
