#pragma once

#include "tfg-cpu-strided-private.h"

/* What arrays of indices select from an array of @outer blocks of @rows rows of @inner elements:
 * from every block, the @count rows at @positions. Those are checked, and live in temp space. */
typedef struct
{
  gint64 outer;
  gint64 rows;
  gint64 inner;
  gint64 count;
  gint64 *positions;
  /* Of the selected elements together. */
  TfgShape shape;
} TfgSelection;

/* With an array of indices for each axis from @axis on. Unless @from_end, negative ones are errors.
 */
gboolean tfg_selection_init (TfgSelection *self,
                             TfgKernelCall *call,
                             const TfgShape *shape,
                             gint64 axis,
                             const TfgTensor *indices,
                             guint n_indices,
                             gboolean from_end,
                             GError **error);

/* With an index along @axis for each element of @selected. */
gboolean tfg_selection_init_along_axis (TfgSelection *self,
                                        TfgKernelCall *call,
                                        const TfgShape *shape,
                                        gint64 axis,
                                        const TfgTensor *indices,
                                        const TfgShape *selected,
                                        GError **error);

/* Runs take_along_axis without a selection, if nothing is broadcast and the indices are good
 * int64s. Otherwise it gives FALSE, and may have written a part of @output. */
gboolean tfg_try_lookup (const TfgTensor *array,
                         gint64 axis,
                         const TfgTensor *indices,
                         const TfgTensor *output);
