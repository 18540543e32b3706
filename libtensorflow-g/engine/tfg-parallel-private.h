#pragma once

#include <glib.h>

/* Splits one task over the workers. The calling thread takes slices too, and idle workers join
 * in, so a slice must never wait for another. Both calls return when every slice has run. */

/* How many threads can take slices: the number of workers. */
guint tfg_parallel_get_width (void);

/* Slices that run at the same time have different lanes, so a lane can index scratch memory. */
typedef void (*TfgSliceFunc) (gint64 slice, guint lane, gpointer data);

/* Runs slices 0 to @n_slices - 1 on at most @n_lanes threads. */
void tfg_parallel_for (gint64 n_slices, guint n_lanes, TfgSliceFunc func, gpointer data);

typedef void (*TfgRangeFunc) (gint64 begin, gint64 end, gpointer data);

/* Covers [0, @length) with ranges that start at multiples of @grain, which should be about ten
 * microseconds of work. Where they are cut depends on the width, so results must not. */
void tfg_parallel_range (gint64 length, gint64 grain, TfgRangeFunc func, gpointer data);

/* memcpy(), split over the workers. */
void tfg_parallel_copy (gpointer to, gconstpointer from, gint64 n_bytes);
