/* A pusher, a waiter and two workers. Every program of three tasks on two variables is tried in
 * every interleaving.
 *
 * A d_step is one hold of the scheduler's lock. What the engine does without the lock is a step of
 * its own: running a task, spinning, posting a semaphore and sleeping on one. Inlines are
 * named after the C functions that they stand for. Slices, users' tasks, errors and the bounds on
 * pending work are left out, and bulks are in bulk.pml.
 *
 * Each FAULT_ macro plants a mistake that `run` expects to be found. */

#define N_TASKS 3
#define N_VARIABLES 2
#define N_WORKERS 2

/* Tasks are numbered in push order. The next number is the wait's place in a queue. */
#define PLACE N_TASKS
#define N_ENTRIES (N_TASKS + 1)

/* Workers are threads 0 and up. */
#define WAITER N_WORKERS
#define N_THREADS (N_WORKERS + 1)

#define NONE 0
#define READ 1
#define WRITE 2

#define BIT(n) (1 << (n))
#define USE(task, variable) uses[(task) * N_VARIABLES + (variable)]
#define QUEUE(variable, index) queues[(variable) * N_ENTRIES + (index)]

byte uses[N_ENTRIES * N_VARIABLES];
byte n_waiting[N_ENTRIES];
byte queues[N_VARIABLES * N_ENTRIES];
byte length[N_VARIABLES];
byte first_waiting[N_VARIABLES];

/* A set of tasks. */
byte ready;
byte n_threads;
byte n_searching;
byte sleepers[N_WORKERS];
byte n_sleepers;
bool listed[N_WORKERS];
byte wake_up[N_THREADS];

bool place_granted;
bool wait_done;
bool waiter_parked;

/* Scratch, which does not outlive a d_step. */
hidden byte v, i, at, entry, demand;

/* The properties. They rest on these sets of tasks, which the engine's model never reads. */

byte unfinished;
byte running;
byte awaited;
byte n_returned;

#define CLASH(a, b, variable) (USE(a, variable) * USE(b, variable) >= READ * WRITE)
#define CONFLICT(a, b) (CLASH(a, b, 0) || CLASH(a, b, 1))

hidden byte mutual_exclusion, push_order, no_lost_wake_up;

inline check_start(task)
{
  for (i : 0 .. N_TASKS - 1) {
    mutual_exclusion = !((running & BIT(i)) && CONFLICT(i, task));
    assert(mutual_exclusion)
  }
  running = running | BIT(task)
}

inline check_end(task)
{
  for (i : 0 .. N_TASKS - 1) {
    push_order = !(i < task && (unfinished & BIT(i)) && CONFLICT(i, task));
    assert(push_order)
  }
  running = running & ~BIT(task);
  unfinished = unfinished & ~BIT(task);
  awaited = awaited & ~BIT(task)
}

/* `timeout` holds once no thread can take a step. */
active proctype judge()
{
  timeout;
  d_step {
    no_lost_wake_up = unfinished == 0 && n_returned == 2;
    assert(no_lost_wake_up)
  }
}

/* tfg-dependencies.c */

#define HEAD_USE USE(QUEUE(v, 0), v)
#ifdef FAULT_WRITE_JOINS_READS
#define CAN_GRANT(index) (index == 0 || HEAD_USE != WRITE)
#else
#define CAN_GRANT(index) (index == 0 || (HEAD_USE != WRITE && USE(QUEUE(v, index), v) != WRITE))
#endif

inline dependencies_enter(task)
{
  for (v : 0 .. N_VARIABLES - 1) {
    if
    :: USE(task, v) != NONE ->
      at = length[v];
      QUEUE(v, at) = task;
      length[v]++;
#ifdef FAULT_READ_OVERTAKES
      if
      :: first_waiting[v] < at && CAN_GRANT(at) ->
        QUEUE(v, at) = QUEUE(v, first_waiting[v]);
        at = first_waiting[v];
        QUEUE(v, at) = task
      :: else
      fi;
#endif
      if
      :: first_waiting[v] == at && CAN_GRANT(at) -> first_waiting[v]++
      :: else -> n_waiting[task]++
      fi
    :: else
    fi
  }
}

inline grant_waiting()
{
  do
  :: first_waiting[v] < length[v] && CAN_GRANT(first_waiting[v]) ->
    entry = QUEUE(v, first_waiting[v]);
    first_waiting[v]++;
    n_waiting[entry]--;
    if
    :: n_waiting[entry] == 0 && entry == PLACE -> place_granted = true
    :: n_waiting[entry] == 0 && entry != PLACE -> ready = ready | BIT(entry)
    :: else
    fi
  :: else -> break
  od
}

inline remove_from_queue(task)
{
  at = 0;
  do
  :: QUEUE(v, at) != task -> at++
  :: else -> break
  od;
  first_waiting[v] = first_waiting[v] - (at < first_waiting[v]);
  length[v]--;
  for (i : at .. length[v] - 1) {
    QUEUE(v, i) = QUEUE(v, i + 1)
  }
  QUEUE(v, length[v]) = 0
}

inline dependencies_leave(task)
{
  for (v : 0 .. N_VARIABLES - 1) {
    if
    :: USE(task, v) != NONE ->
      remove_from_queue(task);
#ifdef FAULT_READ_GRANTS_NOTHING
      if
      :: USE(task, v) == WRITE -> grant_waiting()
      :: else
      fi;
#else
      grant_waiting();
#endif
      USE(task, v) = NONE
    :: else
    fi
  }
  n_waiting[task] = 0
}

/* tfg-scheduler.c. Each thread has a set `to_wake` of the threads that it posts once unlocked. */

inline end_granted_waits()
{
  if
  :: place_granted ->
    push_order = awaited == 0;
    assert(push_order);
    place_granted = false;
    dependencies_leave(PLACE);
    wait_done = true;
#ifndef FAULT_WAITER_NOT_WOKEN
    to_wake = to_wake | (waiter_parked << WAITER);
#endif
    waiter_parked = false
  :: else
  fi
}

inline finish(task)
{
  check_end(task);
  dependencies_leave(task);
  end_granted_waits()
}

/* tfg-lock.c and tfg-workers.c */

inline unlock()
{
  demand = 0;
  for (i : 0 .. N_TASKS - 1) {
    demand = demand + (ready >> i & 1)
  }
  do
  :: n_searching < demand && n_sleepers > 0 ->
    n_sleepers--;
    listed[sleepers[n_sleepers]] = false;
    to_wake = to_wake | BIT(sleepers[n_sleepers]);
    sleepers[n_sleepers] = 0;
    n_searching++
  :: n_searching < demand && n_sleepers == 0 && n_threads < N_WORKERS ->
    n_threads++;
    n_searching++
  :: else -> break
  od;
  skip
}

#define POST(thread) d_step { to_wake & BIT(thread) -> to_wake = to_wake & ~BIT(thread); wake_up[thread]++ }
#define SEM_WAIT(thread) d_step { wake_up[thread] > 0 -> wake_up[thread]-- }

inline post_wake_ups()
{
  do
  :: POST(0)
  :: POST(1)
  :: POST(WAITER)
  :: to_wake == 0 -> break
  od;
  /* Spin allows no jump straight into a d_step. */
  skip
}

mtype = { RUN, SPIN, SLEEP };

/* The top of run_worker()'s loop. */
inline look_for_work()
{
  if
  :: ready != 0 ->
    do
    :: !(ready & BIT(task)) -> task++
    :: else -> break
    od;
    ready = ready & ~BIT(task);
    next = RUN
  :: else ->
    n_searching++;
    next = SPIN
  fi
}

/* The hint only decides when a spinner comes back for the lock, so here it may at any time. */
inline end_spin()
{
  n_searching--;
  if
  :: ready == 0 ->
#ifdef FAULT_SLEEPER_COUNTS_AS_SEARCHING
    n_searching++;
#endif
    sleepers[n_sleepers] = me;
    n_sleepers++;
    listed[me] = true;
    next = SLEEP
  :: else -> look_for_work()
  fi
}

proctype worker(byte me)
{
  byte task, to_wake;
  mtype next;

end_not_started:
  d_step { n_threads > me -> n_searching--; look_for_work(); unlock() }
  do
  :: next == RUN ->
    post_wake_ups();
    d_step { check_start(task) }
    d_step { finish(task); task = 0; look_for_work(); unlock() }
  :: next == SPIN ->
    post_wake_ups();
    d_step { end_spin(); unlock() }
  :: next == SLEEP ->
    post_wake_ups();
end_asleep:
    SEM_WAIT(me);
    d_step {
      if
      :: listed[me]
      :: else -> n_searching--; look_for_work()
      fi;
      unlock()
    }
  od
}

/* tfg-push.c */

/* A task uses at least one variable. */
inline choose_uses(task)
{
  if
  :: USE(task, 0) = NONE
  :: USE(task, 0) = READ
  :: USE(task, 0) = WRITE
  fi;
  if
  :: USE(task, 0) != NONE
  :: USE(task, 1) = READ
  :: USE(task, 1) = WRITE
  fi
}

active proctype pusher()
{
  byte task, to_wake;
  bool runs_in_push;

  atomic { run worker(0); run worker(1) }
  do
  :: task < N_TASKS ->
    atomic {
      choose_uses(task);
      if
      :: runs_in_push = true
      :: skip
      fi;
      d_step {
        unfinished = unfinished | BIT(task);
        dependencies_enter(task);
        runs_in_push = runs_in_push && n_waiting[task] == 0;
        ready = ready | ((n_waiting[task] == 0 && !runs_in_push) << task);
        unlock()
      }
    }
    post_wake_ups();
    if
    :: runs_in_push ->
      d_step { check_start(task) }
      d_step { finish(task); runs_in_push = false; unlock() }
      post_wake_ups()
    :: else
    fi;
    task++
  :: else -> break
  od;
  n_returned++
}

/* tfg-wait.c. The variables are alike, so the waiter may as well take the first. */

inline begin_wait()
{
  for (i : 0 .. N_TASKS - 1) {
    awaited = awaited | (((unfinished & BIT(i)) && CONFLICT(i, PLACE)) << i)
  }
  dependencies_enter(PLACE);
  place_granted = n_waiting[PLACE] == 0;
  end_granted_waits();
  waiter_parked = !wait_done
}

active proctype waiter()
{
  byte to_wake;
  bool timed, timed_out, returns;

  atomic {
    if
    :: USE(PLACE, 0) = READ
    :: USE(PLACE, 0) = WRITE
    fi;
    d_step { begin_wait(); returns = wait_done; unlock() }
    if
    :: timed = !returns
    :: skip
    fi
  }
  post_wake_ups();
  do
  :: returns -> break
  :: else ->
    if
    :: SEM_WAIT(WAITER)
    :: d_step { timed -> timed_out = true }
    fi;
    d_step {
      returns = !waiter_parked || timed_out;
      if
      :: timed_out && !wait_done ->
        waiter_parked = false;
        awaited = 0;
        dependencies_leave(PLACE)
      :: else
      fi;
      timed = timed && !returns;
      timed_out = false;
      unlock()
    }
    post_wake_ups()
  od;
  n_returned++
}
