#include "config.h"

#include <stdatomic.h>

#include "tfg-cpu-level-private.h"
#include "tfg-settings-private.h"

/**
 * SECTION:tfg-cpu-level
 * @title: CPU levels
 * @short_description: Which CPU kernels run
 *
 * The library holds its CPU kernels in several forms and uses the best one that the processor
 * supports. A lower one can be chosen to compare results or to rule out a fault.
 */

G_DEFINE_ENUM_TYPE (TfgCpuLevel,
                    tfg_cpu_level,
                    G_DEFINE_ENUM_VALUE (TFG_CPU_LEVEL_PLAIN, "plain"),
                    G_DEFINE_ENUM_VALUE (TFG_CPU_LEVEL_PORTABLE, "portable"),
                    G_DEFINE_ENUM_VALUE (TFG_CPU_LEVEL_AVX2, "avx2"),
                    G_DEFINE_ENUM_VALUE (TFG_CPU_LEVEL_AVX512, "avx512"))

static atomic_int current_level = -1;

static TfgCpuLevel
detect (void)
{
#ifdef __x86_64__
  /* Every processor with AVX2 and FMA has F16C. */
  if (!__builtin_cpu_supports ("avx2") || !__builtin_cpu_supports ("fma"))
    return TFG_CPU_LEVEL_PORTABLE;
  if (__builtin_cpu_supports ("avx512f") && __builtin_cpu_supports ("avx512bw") &&
      __builtin_cpu_supports ("avx512dq") && __builtin_cpu_supports ("avx512vl"))
    return TFG_CPU_LEVEL_AVX512;
  return TFG_CPU_LEVEL_AVX2;
#else
  return TFG_CPU_LEVEL_PORTABLE;
#endif
}

void
tfg_cpu_level_set (TfgCpuLevel level)
{
  TfgCpuLevel best = detect ();

  atomic_store (&current_level, (int) MIN (level, best));
}

TfgCpuLevel
tfg_cpu_level_get (void)
{
  static const GEnumValue choices[] = {
    { TFG_CPU_LEVEL_PLAIN, NULL, "plain" },
    { TFG_CPU_LEVEL_PORTABLE, NULL, "portable" },
    { TFG_CPU_LEVEL_AVX2, NULL, "avx2" },
    { TFG_CPU_LEVEL_AVX512, NULL, "avx512" },
    { 0 },
  };

  if (G_UNLIKELY (atomic_load_explicit (&current_level, memory_order_relaxed) < 0))
    tfg_cpu_level_set (
        tfg_setting_get_choice ("TFG_CPU_LEVEL", NULL, choices, TFG_CPU_LEVEL_AVX512));
  return atomic_load_explicit (&current_level, memory_order_relaxed);
}
