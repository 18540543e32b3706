#pragma once

#include "tfg-cpu-level.h"

#define TFG_N_CPU_LEVELS (TFG_CPU_LEVEL_AVX512 + 1)

TfgCpuLevel tfg_cpu_level_get (void);

/* A level that the processor lacks becomes the best one it has. */
void tfg_cpu_level_set (TfgCpuLevel level);
