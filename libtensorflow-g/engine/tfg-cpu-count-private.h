#pragma once

#include <glib.h>

/* The cores that this process can keep busy, by its affinity and its control groups' quotas. */
guint tfg_count_cpus (void);

/* The tightest quota in cores, rounded up, or G_MAXUINT. @membership is the text of
 * /proc/self/cgroup, and @mount the folder where the groups are mounted. */
guint tfg_read_cpu_quota (const char *membership, const char *mount);
