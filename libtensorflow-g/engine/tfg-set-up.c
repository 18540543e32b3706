#include "config.h"

#include "tfg-cpu-count-private.h"
#include "tfg-engine.h"
#include "tfg-scheduler-private.h"
#include "tfg-settings-private.h"

static void
read_settings (void)
{
  static const GEnumValue kinds[] = {
    { TFG_ENGINE_KIND_THREADED, NULL, "threaded" },
    { TFG_ENGINE_KIND_NAIVE, NULL, "naive" },
    { TFG_ENGINE_KIND_THREADED, NULL, "ThreadedEngine" },
    { TFG_ENGINE_KIND_THREADED, NULL, "ThreadedEnginePerDevice" },
    { TFG_ENGINE_KIND_NAIVE, NULL, "NaiveEngine" },
    { 0 },
  };
  static const GEnumValue switches[] = {
    { FALSE, NULL, "0" },
    { TRUE, NULL, "1" },
    { FALSE, NULL, "false" },
    { TRUE, NULL, "true" },
    { 0 },
  };
  TfgScheduler *scheduler = &tfg_scheduler;
  guint n_cpus = MIN (tfg_count_cpus (), TFG_MAX_THREADS);

  scheduler->naive = tfg_setting_get_choice ("TFG_ENGINE_TYPE", "MXNET_ENGINE_TYPE", kinds,
                                             TFG_ENGINE_KIND_THREADED) == TFG_ENGINE_KIND_NAIVE;
  scheduler->workers.limit = tfg_setting_get_number (
      "TFG_CPU_WORKER_NTHREADS", "MXNET_CPU_WORKER_NTHREADS", 1, TFG_MAX_THREADS, n_cpus);
  scheduler->pool.limit =
      tfg_setting_get_number ("TFG_CUSTOM_OP_NUM_THREADS", "MXNET_CUSTOM_OP_NUM_THREADS", 1,
                              TFG_MAX_THREADS, MAX (n_cpus, TFG_DEFAULT_USER_THREADS));
  scheduler->max_pending = tfg_setting_get_number ("TFG_MAX_PENDING_TASKS", NULL, 1, G_MAXINT,
                                                   TFG_DEFAULT_MAX_PENDING_TASKS);
  scheduler->max_pending_bytes = tfg_setting_get_number ("TFG_MAX_PENDING_BYTES", NULL, 1,
                                                         G_MAXSSIZE, TFG_DEFAULT_MAX_PENDING_BYTES);
  scheduler->logs_waits =
      tfg_setting_get_choice ("TFG_ENGINE_INFO", "MXNET_ENGINE_INFO", switches, FALSE);
  atomic_store (&scheduler->width, scheduler->workers.limit);
}

void
tfg_set_up (void)
{
  read_settings ();

  tfg_lock ();
  tfg_scheduler.global_queue = tfg_main_queue_new_global ();
  tfg_notice_init_global (&tfg_scheduler.idle_notice, tfg_engine_deliver_idle);
  tfg_task_events_set_up ();
  tfg_unlock ();

  tfg_devices_set_trim_request_func (tfg_workers_request_trim);
  tfg_fork_set_up ();
  tfg_profiler_set_up ();
  tfg_exit_set_up ();
}
