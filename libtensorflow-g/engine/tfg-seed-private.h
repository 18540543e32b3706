#pragma once

#include "tfg-context-private.h"

/* Seeds a new context. @salt tells it from the others, and @entropy serves until there is a seed.
 */
void tfg_context_start_streams_locked (TfgContext *self, guint salt, guint64 entropy);

/* The stream for one random operator, in push order. */
TfgRandomStream tfg_context_take_stream (TfgContext *self);

/* The first of the streams for all that one user's task pushes. What it draws then does not
 * depend on when it runs. */
TfgRandomStream tfg_context_take_inner_streams (TfgContext *self);

/* Has the next of those calls on this thread start from @stream. */
void tfg_context_set_next_stream (TfgContext *self, TfgRandomStream stream);
