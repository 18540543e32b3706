#include "config.h"

#include "tfg-cpu-kernel-private.h"

G_STATIC_ASSERT (TFG_VECTOR_BYTES >= 16);
