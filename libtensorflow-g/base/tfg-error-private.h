#pragma once

#include "config.h"

#include <glib/gi18n-lib.h>

#include "tfg-error.h"

/* Sets an error of our domain. Messages start in lower case and end without a full stop, because
 * callers prefix them with the operator or the file. */
void tfg_set_error (GError **error, TfgError code, const char *format, ...) G_GNUC_PRINTF (3, 4);

/* The same as an expression that is FALSE: `return tfg_fail (error, …);`.
 *
 * xgettext cannot see through G_GINT64_FORMAT, so messages print 64-bit values with %lld and a
 * cast to long long. */
#define tfg_fail(error, code, ...) (tfg_set_error (error, code, __VA_ARGS__), FALSE)
