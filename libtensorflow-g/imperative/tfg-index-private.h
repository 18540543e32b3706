#pragma once

#include "tfg-ndarray-private.h"
#include "tfg-shape-ops-private.h"

/* An index, worked out against an array's shape. Reading takes these steps in order; a step that
 * changes nothing is left out. */
typedef struct
{
  /* 1. A slice, normalized, which leaves whole the axes that arrays index. */
  TfgSliceParams slice;
  /* 2. A reshape, which drops the axes that integers index and adds the new ones. */
  TfgShape shape;
  /* For each of the array's axes, its place in @shape, or -1. */
  int places[TFG_MAX_NDIM];
  /* 3. A transposition, which brings together the axes that arrays index. */
  gboolean transposed;
  TfgAxesParams order;
  /* 4. A gather from @axis on. */
  gint64 axis;
  TfgNDArray *indices[TFG_MAX_NDIM];
  guint n_indices;
} TfgIndex;

/* Waits for any mask among @arrays. @self must be zeros, and must be cleared whatever happens. */
gboolean tfg_index_parse (TfgIndex *self,
                          const TfgShape *shape,
                          const char *text,
                          TfgNDArray *const *arrays,
                          gsize n_arrays,
                          GError **error);

void tfg_index_clear (TfgIndex *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TfgIndex, tfg_index_clear)

static inline const TfgShape *
tfg_ndarray_peek_shape (TfgNDArray *self)
{
  return &self->raw.type.shape;
}
