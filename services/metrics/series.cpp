#include "metrics/series.hpp"

#include <capnp/schema.h>
#include <schema/message.capnp.h>

#include "scheduler/commands.hpp"

namespace shoal::metrics {
namespace {

using namespace std::chrono_literals;
using placement::QueueSnapshot;

/// What the cluster or one queue has.
struct Holding {
  Resources amounts;
  SeriesLabels labels;
};

double whole_units(Amount amount) { return static_cast<double>(amount) / static_cast<double>(whole_unit); }

/// One family for each unit. `what` ends their help.
void add_resources(Sheet& sheet, const std::string& name, const std::string& what, const TypeTable& types,
                   const std::vector<Holding>& holdings) {
  sheet.family(name + "_cpu_cores", "Cores " + what);
  for (const auto& [amounts, labels] : holdings) sheet.add(whole_units(amounts[cpu_type]), labels);
  sheet.family(name + "_memory_bytes", "Memory " + what);
  for (const auto& [amounts, labels] : holdings) sheet.add(amounts[memory_type], labels);

  std::vector<std::string> others(types.names().begin() + memory_type + 1, types.names().end());
  // So that the family is there before any worker has joined.
  if (!types.find("gpu")) others.emplace_back("gpu");
  sheet.family(name + "_resource_units", "GPUs and other counted resources " + what);
  for (const auto& holding : holdings) {
    for (const auto& resource : others) {
      auto labels = holding.labels;
      labels.push_back({"resource", resource});
      const auto type = types.find(resource);
      sheet.add(type ? whole_units(holding.amounts[*type]) : 0, std::move(labels));
    }
  }
}

void add_arenas(Sheet& sheet, const blocks::ArenaCounters& arenas) {
  sheet.family("arenas_allocated_total", "Message buffers taken from the heap.").add(arenas.allocated);
  sheet.family("arenas_recycled_total", "Message buffers used again.").add(arenas.recycled);
  sheet.family("messages_encoded_total", "Messages that this process has built.");
  for (const auto kind : capnp::Schema::from<msg::Message>().getUnionFields()) {
    sheet.add(arenas.encoded.at(kind.getIndex()), {{"kind", kind.getProto().getName().cStr()}});
  }
}

void add_jobs(Sheet& sheet, const scheduler::Counters& counters) {
  using scheduler::JobState;
  const auto add = [&](JobState state, const char* name) {
    sheet.add(counters.jobs.at(raw(state)), {{"state", name}});
  };
  sheet.family("jobs", "Jobs that have not ended.");
  add(JobState::queued, "queued");
  add(JobState::running, "running");
  sheet.family("jobs_ended_total", "Jobs that have ended.");
  add(JobState::succeeded, "succeeded");
  add(JobState::failed, "failed");
  add(JobState::cancelled, "cancelled");
}

void add_tasks(Sheet& sheet, const scheduler::Counters& counters) {
  sheet.family("tasks_done_total", "Attempts that have succeeded.").add(counters.tasks_done);
  sheet.family("tasks_failed_total", "Attempts that have failed, or crashed their executor.")
      .add(counters.tasks_failed);
  sheet.family("tasks_retried_total", "Attempts, done or failed, that were not their task's first.")
      .add(counters.tasks_retried);
  sheet.family("tasks_lost_total", "Attempts cut off by the loss of their worker or their input.")
      .add(counters.tasks_lost);
  sheet.family("leases_total", "Leases granted.").add(counters.leases);
  sheet.family("reports_total", "Reports received.").add(counters.reports);
}

void add_workers(Sheet& sheet, const scheduler::Counters& counters) {
  const auto& [up, draining, drained, set_aside, lost] = counters.workers;
  sheet.family("workers", "Workers that the scheduler knows.");
  sheet.add(up, {{"state", "up"}});
  sheet.add(draining, {{"state", "draining"}});
  sheet.add(drained, {{"state", "drained"}});
  sheet.add(set_aside, {{"state", "set_aside"}});
  sheet.add(lost, {{"state", "lost"}});
  sheet.family("workers_lost_total", "Workers that have gone without being drained.")
      .add(counters.workers_lost);
  sheet.family("workers_left_total", "Workers that have gone once they were drained.")
      .add(counters.workers_left);
}

/// An inner queue's figures include its descendants', so a sum wants only the leaves.
SeriesLabels labels_of(const QueueSnapshot& queue) {
  return {{"queue", queue.path}, {"leaf", queue.leaf ? "true" : "false"}};
}

void add_queues(Sheet& sheet, const placement::Snapshot& snapshot) {
  const auto add_count = [&](const char* name, const char* help, auto QueueSnapshot::* count) {
    sheet.family(name, help);
    for (const auto& queue : snapshot.queues) sheet.add(queue.*count, labels_of(queue));
  };
  add_count("queue_jobs", "Jobs in the queue and below.", &QueueSnapshot::jobs);
  add_count("queue_waiting_tasks", "Tasks that could start, in the queue and below.",
            &QueueSnapshot::waiting_tasks);
  add_count("queue_leases", "Slots in use, in the queue and below.", &QueueSnapshot::running_slots);

  const auto add_amounts = [&](const char* name, const char* what, Resources QueueSnapshot::* amounts) {
    std::vector<Holding> holdings;
    holdings.reserve(snapshot.queues.size());
    for (const auto& queue : snapshot.queues) holdings.push_back({queue.*amounts, labels_of(queue)});
    add_resources(sheet, name, what, snapshot.types, holdings);
  };
  add_amounts("queue_used", "in use, in the queue and below.", &QueueSnapshot::used);
  add_amounts("queue_guaranteed", "that the queue is guaranteed.", &QueueSnapshot::guarantee);
  add_amounts("queue_max", "that the queue may use at most.", &QueueSnapshot::max);
}

void add_leaves(Sheet& sheet, const placement::Snapshot& snapshot, const scheduler::Counters& counters) {
  using Totals = scheduler::Counters::Queue;
  const auto for_leaves = [&](const auto& add) {
    for (const auto& queue : snapshot.queues) {
      const auto found = counters.queues.find(queue.path);
      if (queue.leaf) add(queue, found == counters.queues.end() ? Totals{} : found->second);
    }
  };
  sheet.family("queue_starved", "1 while the queue waits for room that it is guaranteed and others have.");
  for_leaves([&](const QueueSnapshot& leaf, const Totals&) { sheet.add(leaf.starved, labels_of(leaf)); });
  sheet.family("preemptions_total", "Leases of the queue that were stopped for another's guarantee.");
  for_leaves([&](const QueueSnapshot& leaf, const Totals& totals) {
    sheet.add(totals.preemptions, labels_of(leaf));
  });
  sheet.family("stage_wait_seconds", "From when a stage could run to its first lease.");
  for_leaves([&](const QueueSnapshot& leaf, const Totals& totals) {
    sheet.add(totals.first_waits, {1ms, 6h}, labels_of(leaf));
  });
}

void add_store(Sheet& sheet, const StoreFigures& store) {
  sheet.family("store_commit_duration_seconds", "How long a group of changes takes to reach the disk.")
      .add(store.commits, {100us, 30s});
  sheet.family("store_changes_total", "Changes stored.").add(store.changes_stored);
  sheet.family("store_backlog_changes", "Changes that are not yet on disk.").add(store.backlog);
  sheet.family("store_size_bytes", "The size of the store's files.").add(store.size_bytes);
}

void add_blocks(Sheet& sheet, const WorkerFigures& figures) {
  sheet.family("block_encoded_bytes_total", "Records written into blocks.").add(figures.block_bytes_encoded);
  sheet.family("block_read_bytes_total", "Records read from blocks, in place.").add(figures.block_bytes_read);
  sheet.family("block_sent_bytes_total", "Blocks sent to other workers or to the scheduler.")
      .add(figures.block_bytes_sent);
  sheet.family("block_spilled_bytes_total", "Blocks written to the spill file.")
      .add(figures.block_bytes_spilled);
  sheet.family("block_loaded_bytes_total", "Blocks read back from the spill file.")
      .add(figures.block_bytes_loaded);
  sheet.family("operator_spilled_bytes_total", "What operators have written to scratch files.")
      .add(figures.operator_bytes_spilled);
}

void add_pools(Sheet& sheet, const WorkerFigures& figures) {
  const auto& pools = figures.pools;
  sheet.family("pool_bytes", "What the pools hold.");
  sheet.add(pools.used_bytes, {{"state", "used"}});
  sheet.add(pools.idle_bytes, {{"state", "idle"}});
  sheet.add(pools.spilled_bytes, {{"state", "spilled"}});
  sheet.family("pool_budget_bytes", "The memory that the pools may use before they spill.")
      .add(figures.pool_budget_bytes);
  sheet.family("segments_allocated_total", "Pool segments taken from the kernel.")
      .add(pools.segments_allocated);
  sheet.family("segments_recycled_total", "Pool segments used again.").add(pools.segments_recycled);
}

void add_groups(Sheet& sheet, const WorkerFigures& figures) {
  sheet.family("group_collectives_total", "Collective calls, once for each rank.").add(figures.collectives);
  sheet.family("group_messages_total", "Messages that ranks have sent, within collectives too.")
      .add(figures.group_messages);
  sheet.family("group_sent_bytes_total", "What ranks have sent to each other.");
  sheet.add(figures.group_bytes_shared, {{"transport", "memory"}});
  sheet.add(figures.group_bytes_linked, {{"transport", "network"}});
  sheet.family("group_wait_seconds_total", "The time that ranks have waited for each other.")
      .add(figures.group_wait_seconds);
}

}  // namespace

Families series_of(const SchedulerFigures& figures) {
  const auto& snapshot = *figures.snapshot;
  Sheet sheet;
  sheet.family("scheduler_epoch", "How often a scheduler has started on this store.").add(raw(figures.epoch));
  sheet.family("scheduler_recovering", "1 while it waits for its workers after a restart.")
      .add(figures.recovering);
  sheet.family("scheduler_round_duration_seconds", "How long a round takes to place tasks and send leases.")
      .add(figures.rounds, {10us, 3s});
  add_jobs(sheet, figures.counters);
  add_tasks(sheet, figures.counters);
  add_workers(sheet, figures.counters);
  add_resources(sheet, "capacity", "of the workers that are connected.", snapshot.types,
                {{snapshot.capacity}});
  add_resources(sheet, "used", "that leases hold.", snapshot.types, {{snapshot.used}});
  add_queues(sheet, snapshot);
  add_leaves(sheet, snapshot, figures.counters);
  add_store(sheet, figures.store);
  add_arenas(sheet, figures.arenas);
  return sheet.take();
}

Families series_of(const WorkerFigures& figures) {
  Sheet sheet;
  sheet.family("worker_connected", "1 while the scheduler has this worker.").add(figures.connected);
  sheet.family("worker_leases", "Leases that run here.").add(figures.leases);
  sheet.family("executors", "Executor processes.").add(figures.executors);
  sheet.family("executors_started_total", "Executor processes started.").add(figures.executors_started);
  sheet.family("executor_reports_encoded_total", "Reports that executors have built.")
      .add(figures.executor_reports_encoded);
  sheet.family("executor_arenas_allocated_total", "Message buffers that executors took from the heap.")
      .add(figures.executor_arenas_allocated);
  add_blocks(sheet, figures);
  add_pools(sheet, figures);
  add_groups(sheet, figures);
  add_arenas(sheet, figures.arenas);
  return sheet.take();
}

}  // namespace shoal::metrics
