#pragma once

#include "tfg-context.h"
#include "tfg-list-private.h"

typedef struct _TfgRawTask TfgRawTask;

/* The error of a failed task, shared by every variable and task that inherits it. */
typedef struct
{
  /* In the scheduler's list until a wait reports it. */
  TfgLink link;
  GError *error;

  /* Copied from the task, to tell which waits cover it. */
  guint64 sequence;
  guint64 root;
  TfgContext *context;
  TfgRawTask *parent;

  /* The last sequence number given out when a wait reported it; 0 before. */
  guint64 reported_at;
} TfgFault;

/* Takes @error. */
TfgFault *tfg_fault_new (GError *error);
TfgFault *tfg_fault_ref (TfgFault *self);
void tfg_fault_unref (TfgFault *self);

/* Makes it known to wait_all() as the failure of @task. */
void tfg_fault_list_locked (TfgFault *self, const TfgRawTask *task);
void tfg_fault_unlist_locked (TfgFault *self);

/* Passes the faults of a task's inner work on to its own parent. */
void tfg_faults_hand_over_locked (const TfgRawTask *task);

/* Copies the error out, and counts it as reported. Returns FALSE. */
gboolean tfg_fault_report_locked (TfgFault *self, GError **error);
