#pragma once

#include "tfg-param-private.h"
#include "tfg-parameter-info.h"

/* @param must live as long as the process. */
TfgParameterInfo *tfg_parameter_info_new (const TfgParam *param);
