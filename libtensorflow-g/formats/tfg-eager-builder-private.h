#pragma once

#include "tfg-builder-private.h"
#include "tfg-ndarray.h"

/* Pushes each step at once. Its values are arrays. */
typedef struct
{
  TfgBuilder builder;

  TfgNDArray *const *inputs;
  guint n_inputs;
  TfgNDArray *const *given_outputs;
  guint n_given_outputs;
  TfgContext *context;

  GPtrArray *intermediates;
  GPtrArray *results;
} TfgEagerBuilder;

/* Borrows the lists. Even after a failure the builder must be cleared. */
gboolean tfg_eager_builder_init (TfgEagerBuilder *self,
                                 TfgNDArray *const *inputs,
                                 guint n_inputs,
                                 TfgNDArray *const *given_outputs,
                                 guint n_given_outputs,
                                 TfgContext *context,
                                 GError **error);
GPtrArray *tfg_eager_builder_steal_results (TfgEagerBuilder *self, GError **error);
void tfg_eager_builder_clear (TfgEagerBuilder *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TfgEagerBuilder, tfg_eager_builder_clear)
