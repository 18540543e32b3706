#include "config.h"

#include <dlfcn.h>

#include "tfg-user-task-private.h"

/* A callback from GJS is an anonymous trampoline, but the function that frees it lies in GJS. */
gboolean
tfg_closure_is_javascript (GDestroyNotify destroy)
{
  static _Atomic (GDestroyNotify) known[2];
  Dl_info info;

  if (destroy == NULL || destroy == atomic_load (&known[FALSE]))
    return FALSE;
  if (destroy == atomic_load (&known[TRUE]))
    return TRUE;

  gboolean is_javascript = g_type_from_name ("GjsContext") != 0 &&
                           dladdr ((gpointer) destroy, &info) != 0 && info.dli_fname != NULL &&
                           strstr (info.dli_fname, "libgjs") != NULL;
  atomic_store (&known[is_javascript], destroy);
  return is_javascript;
}

/* GJS marks the classes that scripts define, and their subclasses. */
gboolean
tfg_type_is_javascript (GType type)
{
  GQuark mark = g_quark_try_string ("gjs::custom-type");

  return mark != 0 && g_type_get_qdata (type, mark) != NULL;
}
