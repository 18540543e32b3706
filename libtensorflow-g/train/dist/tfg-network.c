#include "config.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "tfg-loadable-private.h"
#include "tfg-network-private.h"
#include "tfg-scheduler-private.h"
#include "tfg-settings-private.h"
#include "tfg-version.h"
#include "tfg-watchdog-private.h"

#define DEFAULT_TIMEOUT_SECONDS 600

/* MPI cannot wait without spinning, and the workers need the cores. So the thread spins briefly,
 * and then sleeps for a share of the time that nothing has happened. */
#define SPIN_US 50
#define SLEEP_SHARE 16
#define MAX_SLEEP_US 1000

TfgNetwork tfg_network = {
  .n_ranks = 1,
  .collectives = TFG_LIST_INIT (tfg_network.collectives),
  .requests = TFG_LIST_INIT (tfg_network.requests),
};

/* Guarded by the network's mutex. */
static struct
{
  GThread *thread;
  pid_t process;
  /* The last errand, and whether it has ended well. */
  TfgErrand *farewell;
  gboolean has_left;
  gboolean is_stopped;
} life;

gint64
tfg_network_get_default_timeout (void)
{
  gint64 seconds = (gint64) tfg_setting_get_number ("TFG_DIST_TIMEOUT", NULL, 0, G_MAXINT,
                                                    DEFAULT_TIMEOUT_SECONDS);

  return seconds > 0 ? seconds * G_USEC_PER_SEC : -1;
}

gboolean
tfg_network_check_code (int code, GError **error)
{
  if (code == 0)
    return TRUE;
  if (code == TFG_TRANSPORT_FINALIZED)
    return tfg_fail (error, TFG_ERROR_NETWORK, _ ("the program has finalized MPI already"));
  if (code == TFG_TRANSPORT_NOT_THREADED)
    return tfg_fail (error, TFG_ERROR_NETWORK,
                     _ ("MPI has to be initialized with MPI_THREAD_MULTIPLE"));
  if (code == TFG_TRANSPORT_NO_MEMORY)
    return tfg_fail (error, TFG_ERROR_OUT_OF_MEMORY,
                     _ ("out of memory: cannot receive another rank’s message"));

  g_autofree char *text = tfg_network.transport->describe (code);

  return tfg_fail (error, TFG_ERROR_NETWORK, _ ("MPI failed: %s"), text);
}

static gboolean
is_forked (void)
{
  return life.process != getpid ();
}

gboolean
tfg_network_check (GError **error)
{
  if (is_forked ())
    return tfg_fail (error, TFG_ERROR_NETWORK, _ ("a forked process is no part of the job"));

  g_mutex_lock (&tfg_network.mutex);
  gboolean is_sound = tfg_network.failure == NULL;
  if (!is_sound)
    g_propagate_error (error, g_error_copy (tfg_network.failure));
  g_mutex_unlock (&tfg_network.mutex);
  return is_sound;
}

void
tfg_network_wake_locked (void)
{
  tfg_network.has_news = TRUE;
  g_cond_broadcast (&tfg_network.changed);
}

void
tfg_network_enlist (TfgErrand *errand)
{
  if (is_forked ())
    return;

  g_mutex_lock (&tfg_network.mutex);
  tfg_list_append (&tfg_network.collectives, &((TfgErrand *) tfg_shared_ref (errand))->link);
  g_mutex_unlock (&tfg_network.mutex);
}

void
tfg_network_accept (TfgErrand *errand, TfgRawTask *task, const char *failure)
{
  if (is_forked ())
    return;

  g_mutex_lock (&tfg_network.mutex);
  errand->task = task;
  errand->failure = g_strdup (failure);
  if (errand->kind == TFG_ERRAND_REQUEST)
    tfg_list_append (&tfg_network.requests, &((TfgErrand *) tfg_shared_ref (errand))->link);
  tfg_network_wake_locked ();
  g_mutex_unlock (&tfg_network.mutex);
}

static TfgErrand *
take_any_ready (TfgLink *list)
{
  TfgErrand *found = NULL;

  g_mutex_lock (&tfg_network.mutex);
  for (TfgLink *link = list->next; link != list && found == NULL; link = link->next)
    {
      TfgErrand *errand = TFG_CONTAINER_OF (link, TfgErrand, link);

      if (errand->task != NULL || errand->failure != NULL)
        found = errand;
    }
  if (found != NULL)
    tfg_list_remove (&found->link);
  g_mutex_unlock (&tfg_network.mutex);
  return found;
}

static void
fail_all (const GError *error)
{
  tfg_letters_fail_all (error);
  for (TfgErrand *errand; (errand = take_any_ready (&tfg_network.collectives)) != NULL ||
                          (errand = take_any_ready (&tfg_network.requests)) != NULL;)
    tfg_errand_finish (errand, error);
}

static void
rest_locked (const TfgPulse *pulse, gint64 idle_since)
{
  gint64 now = g_get_monotonic_time ();

  if (tfg_network.has_news || pulse->is_busy || (pulse->is_waiting && now - idle_since < SPIN_US))
    return;
  if (pulse->is_waiting)
    g_cond_wait_until (&tfg_network.changed, &tfg_network.mutex,
                       now + MIN ((now - idle_since) / SLEEP_SHARE, MAX_SLEEP_US));
  else
    g_cond_wait (&tfg_network.changed, &tfg_network.mutex);
}

/* The farewell is ready once all earlier work is done: the other ranks count on this one's part,
 * and a letter to a rank that has left would never arrive. */
static gboolean
prepare_farewell (gint64 idle_since, TfgPulse *pulse, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tfg_network.mutex);

  if (life.farewell == NULL || tfg_network.is_leaving)
    return TRUE;

  TfgErrand *first = TFG_CONTAINER_OF (tfg_network.collectives.next, TfgErrand, link);

  pulse->is_waiting = TRUE;
  if (first == life.farewell && tfg_list_is_empty (&tfg_network.requests) &&
      tfg_letters_are_answered ())
    {
      /* It needs no task, and the engine may be stuck or gone. */
      first->failure = g_strdup ("");
      tfg_network.is_leaving = TRUE;
    }
  else if (first->task == NULL && first->failure == NULL && first->timeout_us >= 0 &&
           !tfg_network.has_news && !pulse->is_busy &&
           g_get_monotonic_time () - idle_since > first->timeout_us)
    return tfg_fail (
        error, TFG_ERROR_TIMED_OUT,
        /* Translators: %s is what a rank does, such as “saves a checkpoint”. */
        _ ("rank %d is at its end, and has waited %g s in vain for its own work where it %s"),
        tfg_network.rank, (double) first->timeout_us / G_USEC_PER_SEC, first->description);
  return TRUE;
}

/* Once it has failed, it makes no more calls to MPI, and only fails what comes. */
static gpointer
run_thread (gpointer unused)
{
  gint64 idle_since = g_get_monotonic_time ();

  tfg_thread_get ()->scope.never_wait = TRUE;
  for (GError *error = NULL;;)
    {
      TfgPulse pulse = { 0 };

      if (error == NULL && tfg_letters_step (&pulse, &error) &&
          prepare_farewell (idle_since, &pulse, &error))
        tfg_rounds_step (&pulse, &error);

      g_mutex_lock (&tfg_network.mutex);
      if (error == NULL && life.farewell != NULL && !tfg_link_is_listed (&life.farewell->link) &&
          tfg_letters_are_sent ())
        {
          life.has_left = TRUE;
          tfg_set_error (&error, TFG_ERROR_NETWORK, _ ("this process has left the job"));
        }
      tfg_network.failure = error;
      g_mutex_unlock (&tfg_network.mutex);

      if (error != NULL)
        {
          pulse = (TfgPulse){ 0 };
          fail_all (error);
        }

      g_mutex_lock (&tfg_network.mutex);
      if (error != NULL && !life.is_stopped)
        {
          life.is_stopped = TRUE;
          g_cond_broadcast (&tfg_network.changed);
        }
      rest_locked (&pulse, idle_since);
      /* After the rest, since news that ends a long sleep starts the time anew too. */
      if (pulse.is_busy || tfg_network.has_news)
        idle_since = g_get_monotonic_time ();
      tfg_network.has_news = FALSE;
      g_mutex_unlock (&tfg_network.mutex);
    }
  return NULL;
}

/* One rank may go on for any time after the others are done, so this has no timeout. */
static TfgErrand *
new_last_errand (const char *signature)
{
  /* Translators: follows “rank 3”. A rank is one process of a distributed job. */
  return tfg_errand_new (TFG_ERRAND_EXCHANGE, g_strdup (_ ("is at its end")), signature, 0);
}

/* Other ranks' requests may still need this one's interpreter, which is about to go. */
static void
on_shutdown (void)
{
  g_autoptr (TfgErrand) errand = new_last_errand ("shutdown");

  if (tfg_network.serves && tfg_network_check (NULL))
    tfg_errand_push (errand, (TfgErrandOrder[2]){ { NULL } }, 0, NULL);
}

/* Returns whether all ranks are leaving, so that MPI can be finalized. */
static gboolean
leave (void)
{
  g_mutex_lock (&tfg_network.mutex);
  if (life.farewell == NULL)
    {
      life.farewell = tfg_shared_ref (new_last_errand ("exit"));
      tfg_list_append (&tfg_network.collectives, &life.farewell->link);
      tfg_network_wake_locked ();
    }
  while (!life.is_stopped)
    g_cond_wait (&tfg_network.changed, &tfg_network.mutex);
  g_mutex_unlock (&tfg_network.mutex);
  return life.has_left;
}

/* MPI_Finalize() would wait for ranks that are lost. */
static void
on_finalize (void)
{
  if (life.thread == NULL || leave ())
    return;
  g_printerr ("%s: %s\n", GETTEXT_PACKAGE, tfg_network.failure->message);
  tfg_network.transport->abort ();
}

/* A process that exits without finalizing MPI makes the launcher end the job. */
static void
on_process_exit (int status, void *unused)
{
  if (status != 0 || is_forked ())
    return;
  if (life.thread == NULL || leave ())
    tfg_network.transport->close ();
  else
    g_printerr ("%s: %s\n", GETTEXT_PACKAGE, tfg_network.failure->message);
}

static gboolean
is_launched (void)
{
  static const char *const names[] = { "OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK",
                                       "SLURM_STEP_NUM_TASKS" };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (g_getenv (names[i]) != NULL)
      return TRUE;
  return FALSE;
}

/* Under a launcher that it does not know, MPI makes each process a job of its own. */
static gboolean
check_launcher (GError **error)
{
  static const char *const names[] = { "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS" };
  const char *text = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (names) && text == NULL; i++)
    text = g_getenv (names[i]);

  gint64 n_started = text != NULL ? g_ascii_strtoll (text, NULL, 10) : 1;

  return n_started <= 1 ||
         tfg_fail (error, TFG_ERROR_NETWORK,
                   g_dngettext (GETTEXT_PACKAGE,
                                "the launcher has started %lld process, but MPI sees only this "
                                "one; use Open MPI’s mpirun, or srun --mpi=pmix",
                                "the launcher has started %lld processes, but MPI sees only this "
                                "one; use Open MPI’s mpirun, or srun --mpi=pmix",
                                n_started),
                   (long long) n_started);
}

static const TfgTransport *
load_transport (GError **error)
{
  const TfgTransport *transport =
      tfg_loadable_open ("MPI", "libtfg-mpi.so", "train/dist", "TFG_MPI_MODULE",
                         TFG_TRANSPORT_SYMBOL, TFG_ERROR_NETWORK, error);

  if (transport == NULL || g_str_equal (transport->version, TFG_VERSION_STRING))
    return transport;
  tfg_set_error (error, TFG_ERROR_NETWORK,
                 _ ("the MPI module is of version %s, but the library of %s"), transport->version,
                 TFG_VERSION_STRING);
  return NULL;
}

static gboolean
join (GError **error)
{
  life.process = getpid ();
  if (!is_launched ())
    return TRUE;
  if ((tfg_network.transport = load_transport (error)) == NULL)
    return FALSE;

  /* Translators: what was going on; a colon and an error follow. */
  tfg_watchdog_begin (_ ("joining the job"), tfg_network_get_default_timeout ());
  int code = tfg_network.transport->open (&tfg_network.rank, &tfg_network.n_ranks, on_finalize);
  tfg_watchdog_end ();

  if (!tfg_network_check_code (code, error))
    return FALSE;
  on_exit (on_process_exit, NULL);
  if (tfg_network.n_ranks == 1)
    return check_launcher (error);

  tfg_shutdown_set_hook (on_shutdown);
  life.thread = g_thread_try_new ("tfg-network", run_thread, NULL, error);
  return life.thread != NULL;
}

gboolean
tfg_network_join (GError **error)
{
  static gsize is_done;
  static GError *failure;

  if (g_once_init_enter (&is_done))
    {
      join (&failure);
      g_once_init_leave (&is_done, 1);
    }
  if (failure != NULL)
    g_propagate_error (error, g_error_copy (failure));
  return failure == NULL;
}
