#include "injection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tfg-device-private.h"

/* One more than the calls that are to pass. */
static atomic_int countdowns[N_FAULTS];
static atomic_bool was_dispensable;

void
fault_arm (Fault fault, int n_passes)
{
  countdowns[fault] = n_passes + 1;
}

gboolean
fault_disarm (Fault fault)
{
  return atomic_exchange (&countdowns[fault], 0) <= 0;
}

gboolean
fault_was_dispensable (void)
{
  return was_dispensable;
}

static int
fail (gboolean is_dispensable)
{
  was_dispensable = is_dispensable;
  errno = ENOSPC;
  return -1;
}

static gboolean
is_folder (int fd)
{
  struct stat status;

  return fstat (fd, &status) == 0 && S_ISDIR (status.st_mode);
}

static gboolean
is_due (Fault fault)
{
  return atomic_fetch_sub (&countdowns[fault], 1) == 1;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define WRAP(type, name, ...)                                                                      \
  type __real_##name (__VA_ARGS__);                                                                \
  type __wrap_##name (__VA_ARGS__);                                                                \
  type __wrap_##name (__VA_ARGS__)

#define UNLESS_DUE(call, is_dispensable)                                                           \
  (is_due (FAULT_FILE) ? fail (is_dispensable) : __real_##call)

WRAP (gpointer, tfg_device_allocate, TfgDevice *device, gsize size, GError **error)
{
  return __real_tfg_device_allocate (device, is_due (FAULT_ALLOCATION) ? G_MAXSIZE : size, error);
}

WRAP (ssize_t, write, int fd, const void *data, size_t size)
{
  /* Short writes make many of each. */
  return UNLESS_DUE (write (fd, data, MIN (size, 3000)), FALSE);
}

WRAP (int, open64, const char *path, int flags, mode_t mode)
{
  return UNLESS_DUE (open64 (path, flags, mode), TRUE);
}

WRAP (int, fsync, int fd)
{
  return UNLESS_DUE (fsync (fd), is_folder (fd));
}

WRAP (int, linkat, int from_folder, const char *from, int to_folder, const char *to, int flags)
{
  return UNLESS_DUE (linkat (from_folder, from, to_folder, to, flags), FALSE);
}

WRAP (int, rename, const char *from, const char *to)
{
  return UNLESS_DUE (rename (from, to), FALSE);
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
