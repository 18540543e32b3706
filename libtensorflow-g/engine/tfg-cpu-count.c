#include "config.h"

#include <sched.h>

#include "tfg-cpu-count-private.h"

static char *
read_setting (const char *folder, const char *name)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  char *text = NULL;

  return g_file_get_contents (path, &text, NULL, NULL) ? text : g_strdup ("");
}

/* Version 2 has "QUOTA PERIOD" in one file, version 1 a file for each. No quota is "max" or -1. */
static guint
read_group_quota (const char *folder)
{
  g_autofree char *both = read_setting (folder, "cpu.max");
  g_autofree char *quota_text = read_setting (folder, "cpu.cfs_quota_us");
  g_autofree char *period_text = read_setting (folder, "cpu.cfs_period_us");
  g_autofree char *text = g_strjoin (" ", both, quota_text, period_text, NULL);
  char *rest;
  gint64 quota = g_ascii_strtoll (text, &rest, 10);
  gint64 period = g_ascii_strtoll (rest, NULL, 10);

  return quota > 0 && period > 0 ? (guint) MIN ((quota - 1) / period + 1, G_MAXUINT) : G_MAXUINT;
}

guint
tfg_read_cpu_quota (const char *membership, const char *mount)
{
  g_auto (GStrv) lines = g_strsplit (membership, "\n", -1);
  guint tightest = G_MAXUINT;

  for (guint i = 0; lines[i] != NULL; i++)
    {
      /* "ID:CONTROLLERS:PATH", with no controllers for version 2. */
      g_auto (GStrv) fields = g_strsplit (lines[i], ":", 3);
      if (g_strv_length (fields) < 3)
        continue;

      g_auto (GStrv) controllers = g_strsplit (fields[1], ",", -1);
      if (controllers[0] != NULL && !g_strv_contains ((const char *const *) controllers, "cpu"))
        continue;

      for (char *cut = fields[2] + strlen (fields[2]); cut != NULL; cut = strrchr (fields[2], '/'))
        {
          *cut = '\0';
          g_autofree char *folder = g_build_filename (mount, fields[1], fields[2], NULL);
          guint quota = read_group_quota (folder);

          tightest = MIN (tightest, quota);
        }
    }

  return tightest;
}

guint
tfg_count_cpus (void)
{
  g_autofree char *membership = read_setting ("/proc/self", "cgroup");
  guint quota = tfg_read_cpu_quota (membership, "/sys/fs/cgroup");
  cpu_set_t allowed;
  guint count = sched_getaffinity (0, sizeof allowed, &allowed) == 0 ? (guint) CPU_COUNT (&allowed)
                                                                     : g_get_num_processors ();

  return MIN (count, quota);
}
