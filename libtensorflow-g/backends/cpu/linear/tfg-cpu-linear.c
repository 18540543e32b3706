#include "config.h"

#include "tfg-cpu-linear-private.h"

TFG_DEFINE_LINEAR_KERNELS (NULL);
