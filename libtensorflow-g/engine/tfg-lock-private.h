#pragma once

#include <glib.h>

/* The scheduler's lock. Other folders use it too for short changes of shared state, since a fork
 * leaves it in order. No user's code runs under it, and so no GObject is referenced or dropped, and
 * no storage is freed. */
void tfg_lock (void);

/* Also wakes or starts the threads that the new state calls for. */
void tfg_unlock (void);

/* Calls @func on this thread once it has unlocked. */
void tfg_after_unlock (void (*func) (gpointer data), gpointer data);
