#include "config.h"

#include <sched.h>

#include "tfg-parallel-private.h"
#include "tfg-scheduler-private.h"

/* With several ranges for each worker, one that starts late or loses its core delays little. */
#define RANGES_PER_LANE 16

#define MAX_SHARES 16

/* A range that changes cores takes its part of the arrays along, and the next task fetches them
 * back. So a thread that has finished its share gives the others this long to finish theirs. */
#define PATIENCE_US 8

/* Neighbouring slices. A core starts on the same share of one task after another, and so finds its
 * part of the arrays in its own cache. Then it helps with the other shares. */
typedef struct
{
  _Alignas(TFG_CACHE_LINE) _Atomic gint64 next;
  gint64 begin;
  gint64 end;
} Share;

/* On the stack of the thread that split its task. */
typedef struct
{
  TfgSliceFunc func;
  gpointer data;
  Share *shares;
  guint n_shares;
  gboolean is_short;
  gboolean is_range;
  gboolean goes_backwards;
  const TfgTaskProfile *profile;

  /* Changed under the scheduler's lock. Listed while it has open lanes. */
  TfgLink link;
  guint n_lanes;
  guint n_lanes_taken;
  /* A bit for each share that a thread has started on. */
  guint shares_taken;
  atomic_uint n_helpers;
  TfgThread *sleeper;
} Split;

guint
tfg_parallel_get_width (void)
{
  tfg_thread_get ();
  return atomic_load_explicit (&tfg_scheduler.width, memory_order_relaxed);
}

static guint
take_share_locked (Split *split)
{
  guint share = (guint) MAX (sched_getcpu (), 0) % split->n_shares;

  for (guint i = 0; i < split->n_shares && (split->shares_taken & 1u << share); i++)
    share = (share + 1) % split->n_shares;
  split->shares_taken |= 1u << share;
  return share;
}

static gboolean
is_under_way (Share *share)
{
  gint64 next = atomic_load_explicit (&share->next, memory_order_relaxed);

  return next > share->begin && next < share->end;
}

static void
run_slices (Split *split, guint lane, guint first_share)
{
  guint patience = split->is_range ? PATIENCE_US : 0;

  for (guint i = 0; i < split->n_shares; i++)
    {
      Share *share = &split->shares[(first_share + i) % split->n_shares];
      gint64 slice;

      for (; i > 0 && patience > 0 && is_under_way (share); patience--)
        tfg_cpu_delay (1000);

      while ((slice = atomic_fetch_add_explicit (&share->next, 1, memory_order_relaxed)) <
             share->end)
        split->func (split->goes_backwards ? share->begin + share->end - 1 - slice : slice, lane,
                     split->data);
    }
}

static void
close_lanes_locked (Split *split)
{
  tfg_scheduler.workers.n_open_lanes -= split->n_lanes - split->n_lanes_taken;
  split->n_lanes_taken = split->n_lanes;
  tfg_list_remove (&split->link);
}

gboolean
tfg_parallel_is_short_locked (void)
{
  return TFG_CONTAINER_OF (tfg_scheduler.workers.splits.next, Split, link)->is_short;
}

void
tfg_parallel_help_locked (void)
{
  Split *split = TFG_CONTAINER_OF (tfg_scheduler.workers.splits.next, Split, link);
  guint lane = split->n_lanes_taken++;
  guint share = take_share_locked (split);

  tfg_scheduler.workers.n_open_lanes--;
  if (split->n_lanes_taken == split->n_lanes)
    close_lanes_locked (split);
  atomic_fetch_add_explicit (&split->n_helpers, 1, memory_order_relaxed);

  tfg_unlock ();
  gint64 begin = split->profile != NULL ? tfg_profile_get_time () : 0;
  run_slices (split, lane, share);
  if (split->profile != NULL)
    tfg_profile_add_slices (split->profile, begin);
  tfg_lock ();

  close_lanes_locked (split);
  if (split->sleeper != NULL)
    tfg_wake_locked (split->sleeper);
  /* The split may be gone right after this. */
  atomic_fetch_sub_explicit (&split->n_helpers, 1, memory_order_release);
}

static void
wait_for_helpers (Split *split)
{
  if (atomic_load_explicit (&split->n_helpers, memory_order_acquire) == 0 ||
      tfg_thread_spin_until (&split->n_helpers, 0))
    return;

  tfg_lock ();
  split->sleeper = tfg_current_thread;
  while (atomic_load_explicit (&split->n_helpers, memory_order_acquire) > 0)
    tfg_thread_park_locked (split->sleeper, -1);
  tfg_unlock ();
}

/* A range starts where the split before it ended. What that one touched last is
 * still in the cache, even if its arrays as a whole do not fit. */
static void
run_split (gint64 n_slices, guint n_lanes, gboolean is_range, TfgSliceFunc func, gpointer data)
{
  guint width = tfg_parallel_get_width ();
  Share shares[MAX_SHARES];
  Split split = {
    .func = func,
    .data = data,
    .shares = shares,
    .is_range = is_range,
    .n_lanes = (guint) CLAMP (n_slices, 1, MAX (MIN (n_lanes, width), 1)),
    .n_lanes_taken = 1,
  };

  if (split.n_lanes == 1)
    {
      for (gint64 slice = 0; slice < n_slices; slice++)
        func (slice, 0, data);
      return;
    }

  split.n_shares = MIN (split.n_lanes, MAX_SHARES);
  for (guint i = 0; i < split.n_shares; i++)
    {
      shares[i].begin = n_slices * i / split.n_shares;
      atomic_init (&shares[i].next, shares[i].begin);
      shares[i].end = n_slices * (i + 1) / split.n_shares;
    }

  const TfgRawTask *task = tfg_current_thread->work;
  split.is_short = task != NULL && tfg_task_is_short (task);
  split.profile = tfg_profile_get_running ();
  tfg_lock ();
  split.goes_backwards = is_range && !tfg_scheduler.workers.went_backwards;
  tfg_scheduler.workers.went_backwards = split.goes_backwards;
  guint share = take_share_locked (&split);
  tfg_list_append (&tfg_scheduler.workers.splits, &split.link);
  tfg_scheduler.workers.n_open_lanes += split.n_lanes - 1;
  tfg_unlock ();

  run_slices (&split, 0, share);

  tfg_lock ();
  close_lanes_locked (&split);
  tfg_unlock ();
  wait_for_helpers (&split);
}

void
tfg_parallel_for (gint64 n_slices, guint n_lanes, TfgSliceFunc func, gpointer data)
{
  run_split (n_slices, n_lanes, FALSE, func, data);
}

typedef struct
{
  TfgRangeFunc func;
  gpointer data;
  gint64 length;
  gint64 grain;
  gint64 n_grains;
  gint64 n_ranges;
} Ranges;

static gint64
find_start (const Ranges *ranges, gint64 slice)
{
  gint64 each = ranges->n_grains / ranges->n_ranges, rest = ranges->n_grains % ranges->n_ranges;

  return MIN ((each * slice + rest * slice / ranges->n_ranges) * ranges->grain, ranges->length);
}

static void
run_range (gint64 slice, guint lane, gpointer data)
{
  const Ranges *ranges = data;

  ranges->func (find_start (ranges, slice), find_start (ranges, slice + 1), ranges->data);
}

void
tfg_parallel_range (gint64 length, gint64 grain, TfgRangeFunc func, gpointer data)
{
  if (length <= 0)
    return;

  grain = MAX (grain, 1);
  if (length <= grain || tfg_parallel_get_width () == 1)
    {
      func (0, length, data);
      return;
    }

  guint width = tfg_parallel_get_width ();
  gint64 n_grains = (length - 1) / grain + 1;
  Ranges ranges = { func,  data,     length,
                    grain, n_grains, MIN (n_grains, (gint64) width * RANGES_PER_LANE) };

  run_split (ranges.n_ranges, width, TRUE, run_range, &ranges);
}

typedef struct
{
  guint8 *to;
  const guint8 *from;
} Copy;

static void
copy_range (gint64 begin, gint64 end, gpointer data)
{
  const Copy *copy = data;

  memcpy (copy->to + begin, copy->from + begin, end - begin);
}

void
tfg_parallel_copy (gpointer to, gconstpointer from, gint64 n_bytes)
{
  /* About ten microseconds of memcpy(). */
  const gint64 grain = 128 << 10;

  tfg_parallel_range (n_bytes, grain, copy_range, &(Copy){ to, from });
}
