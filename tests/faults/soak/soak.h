#pragma once

#include <glib.h>

/* The script registers "soak.script" first. */
void soak_set_up (guint32 seed, const char *folder);

/* Runs random programs on other threads for about a second, and the main loop on this one. */
void soak_run (void);

/* Lets the engine come to rest, and prints "TASKS RESIDENT_BYTES ALLOCATED_BYTES". */
void soak_report (void);
