#pragma once

#define TFG_INSIDE

#include "tfg-dtype.h"
#include "tfg-error.h"
#include "tfg-version.h"

#include "tfg-cpu-level.h"

#include "tfg-completion.h"
#include "tfg-context.h"
#include "tfg-engine.h"
#include "tfg-task.h"
#include "tfg-variable.h"

#include "tfg-mapping.h"
#include "tfg-ndarray.h"

#include "tfg-operator-info.h"
#include "tfg-parameter-info.h"

#include "tfg-autograd.h"
#include "tfg-invoke.h"

#undef TFG_INSIDE
