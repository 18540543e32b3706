#pragma once

#include "tfg-raw-variable-private.h"
#include "tfg-task.h"

TfgRawVariable *tfg_variable_get_raw (TfgVariable *self);

/* For a function that is wrapped in one of ours, and so cannot be recognized. */
void tfg_task_set_javascript (TfgTask *self, gboolean is_javascript);

/* With @deletes, the task is the last that may use its variables. */
gboolean tfg_task_push (TfgTask *self, gboolean deletes, GError **error);
