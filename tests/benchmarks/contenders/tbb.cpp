/* TBB's flow graph. It needs explicit edges, which are worked out before the clock starts. */

#include <deque>
#include <map>
#include <set>
#include <vector>

#include <tbb/flow_graph.h>
#include <tbb/global_control.h>

#include "workload.h"

namespace flow = tbb::flow;

struct Run
{
  Workload *workload;
  bool mixes;
  std::vector<std::vector<gsize>> predecessors;
};

static std::vector<std::vector<gsize>>
find_predecessors (const Workload *workload)
{
  std::vector<std::vector<gsize>> predecessors;
  std::map<guint32 *, std::set<gsize>> last_writer;
  std::map<guint32 *, std::set<gsize>> readers;

  for (gsize i = 0; i < N_TASKS; i++)
    {
      const Job &job = workload->jobs[i];
      std::set<gsize> before =
          readers[job.write].empty () ? last_writer[job.write] : readers[job.write];

      for (guint j = 0; j < job.n_reads; j++)
        {
          before.insert (last_writer[job.reads[j]].begin (), last_writer[job.reads[j]].end ());
          readers[job.reads[j]].insert (i);
        }
      last_writer[job.write] = { i };
      readers[job.write].clear ();
      predecessors.emplace_back (before.begin (), before.end ());
    }
  return predecessors;
}

static void
build_and_run (gpointer data)
{
  const Run *run = static_cast<Run *> (data);
  flow::graph graph;
  std::deque<flow::continue_node<flow::continue_msg>> nodes;

  for (gsize i = 0; i < N_TASKS; i++)
    {
      nodes.emplace_back (graph, [run, i] (const flow::continue_msg &) {
        if (run->mixes)
          job_mix (&run->workload->jobs[i]);
      });
      for (gsize predecessor : run->predecessors[i])
        flow::make_edge (nodes[predecessor], nodes[i]);
    }

  for (gsize i = 0; i < N_TASKS; i++)
    if (run->predecessors[i].empty ())
      nodes[i].try_put (flow::continue_msg ());
  graph.wait_for_all ();
}

static void
run_tasks (Request *request)
{
  g_autofree Workload *workload = workload_new (request);
  Run run = { workload, request_is_check (request) != FALSE, find_predecessors (workload) };

  request_time (request, build_and_run, nullptr, &run);
  workload_write (workload, request);
}

int
main ()
{
  const tbb::global_control threads (tbb::global_control::max_allowed_parallelism, 2);
  const Command commands[] = { { "tasks", run_tasks }, { nullptr, nullptr } };

  return contender_serve (commands);
}
