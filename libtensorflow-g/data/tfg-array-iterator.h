#pragma once

#include "tfg-iterator.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_ARRAY_ITERATOR:
 *
 * The #GType of #TfgArrayIterator.
 */
#define TFG_TYPE_ARRAY_ITERATOR (tfg_array_iterator_get_type ())

/**
 * TfgArrayIterator:
 *
 * An iterator that cuts arrays into batches along their first axis.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgArrayIterator, tfg_array_iterator, TFG, ARRAY_ITERATOR, TfgIterator)

TFG_AVAILABLE_IN_ALL
TfgArrayIterator *
tfg_array_iterator_new (TfgNDArray **arrays, gsize n_arrays, gint64 batch_size, GError **error);

G_END_DECLS
