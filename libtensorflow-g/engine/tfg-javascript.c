#include "config.h"

#include <dlfcn.h>
#include <unistd.h>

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

/* SpiderMonkey 102 may pause a collection in the middle of its sweep. GJS then takes the sweep to
 * be under way until the next slice, and drops every callback: promises never settle and operators
 * fail. Scripts cannot reach the switch, so it is thrown here, as GJS's thread loads the library.
 */
__attribute__ ((constructor)) static void
make_collections_whole (void)
{
  enum
  {
    JSGC_INCREMENTAL_GC_ENABLED = 5,
  };
  gpointer gjs = gettid () == getpid () ? dlopen ("libgjs.so.0", RTLD_LAZY | RTLD_NOLOAD) : NULL;

  if (gjs == NULL)
    return;

  const char *(*get_version) (void) = dlsym (gjs, "gjs_get_js_version");
  gpointer (*get_current) (void) = dlsym (gjs, "gjs_context_get_current");
  gpointer (*get_native) (gpointer) = dlsym (gjs, "gjs_context_get_native_context");
  void (*set_parameter) (gpointer, int, guint32) =
      dlsym (gjs, "_Z17JS_SetGCParameterP9JSContext12JSGCParamKeyj");

  if (get_version != NULL && get_current != NULL && get_native != NULL && set_parameter != NULL &&
      g_str_has_prefix (get_version (), "JavaScript-C102.") && get_current () != NULL)
    set_parameter (get_native (get_current ()), JSGC_INCREMENTAL_GC_ENABLED, FALSE);
  dlclose (gjs);
}
