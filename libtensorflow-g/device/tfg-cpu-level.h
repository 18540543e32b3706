#pragma once

#include "tfg-macros.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_CPU_LEVEL:
 *
 * The #GType of #TfgCpuLevel.
 */
#define TFG_TYPE_CPU_LEVEL (tfg_cpu_level_get_type ())

/**
 * TfgCpuLevel:
 * @TFG_CPU_LEVEL_PLAIN: simple loops and no oneDNN: the reference for all the others
 * @TFG_CPU_LEVEL_PORTABLE: vector code for the architecture's baseline, such as SSE2 or NEON
 * @TFG_CPU_LEVEL_AVX2: AVX2, FMA and F16C
 * @TFG_CPU_LEVEL_AVX512: AVX-512 F, BW, DQ and VL
 *
 * A set of CPU kernels. See #TfgEngine:cpu-level.
 */
typedef enum
{
  TFG_CPU_LEVEL_PLAIN,
  TFG_CPU_LEVEL_PORTABLE,
  TFG_CPU_LEVEL_AVX2,
  TFG_CPU_LEVEL_AVX512,
} TfgCpuLevel;

TFG_AVAILABLE_IN_ALL
GType tfg_cpu_level_get_type (void);

G_END_DECLS
