#pragma once

#include "tfg-optimizer.h"
#include "tfg-update-ops-private.h"

/* Makes a property of the parameter of @op that has this name, with its default. */
void tfg_optimizer_class_add_setting (TfgOptimizerClass *klass, const TfgOp *op, const char *name);
