#include "metrics/series.hpp"

#include <capnp/schema.h>
#include <schema/message.capnp.h>

#include "scheduler/commands.hpp"

namespace shoal::metrics {
namespace {

using SeriesLabels = std::vector<prometheus::ClientMetric::Label>;

class Sheet {
 public:
  /// Starts a family. As Prometheus has it, a name that ends in `_total` is a counter's.
  Sheet& family(const std::string& name, const char* help) {
    using prometheus::MetricType;
    families_.push_back(
        {"shoal_" + name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    return *this;
  }

  template <class Number>
  void add(Number value, SeriesLabels labels = {}) {
    auto& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  /// One series for each type, in bytes of memory and whole units of the rest.
  void add(const TypeTable& types, const Resources& amounts, const SeriesLabels& labels = {}) {
    for (ResourceType type = 0; const auto& name : types.names()) {
      auto all = labels;
      all.push_back({"resource", name});
      add(static_cast<double>(amounts[type]) / static_cast<double>(type == memory_type ? 1 : whole_unit),
          std::move(all));
      ++type;
    }
  }

  Families take() { return std::move(families_); }

 private:
  Families families_;
};

void add_arenas(Sheet& sheet, const blocks::ArenaCounters& arenas) {
  sheet.family("arenas_allocated_total", "Message buffers taken from the heap.").add(arenas.allocated);
  sheet.family("arenas_recycled_total", "Message buffers used again.").add(arenas.recycled);
  sheet.family("messages_encoded_total", "Messages that this process has built.");
  for (const auto kind : capnp::Schema::from<msg::Message>().getUnionFields()) {
    sheet.add(arenas.encoded.at(kind.getIndex()), {{"kind", kind.getProto().getName().cStr()}});
  }
}

void add_queues(Sheet& sheet, const placement::Snapshot& snapshot) {
  const auto& queues = snapshot.queues;
  sheet.family("queue_waiting_tasks", "Tasks that could start, in the queue and below.");
  for (const auto& queue : queues) sheet.add(queue.waiting_tasks, {{"queue", queue.path}});
  sheet.family("queue_leases", "Slots in use, in the queue and below.");
  for (const auto& queue : queues) sheet.add(queue.running_slots, {{"queue", queue.path}});
  sheet.family("queue_used", "Resources in use, in the queue and below.");
  for (const auto& queue : queues) sheet.add(snapshot.types, queue.used, {{"queue", queue.path}});
  sheet.family("queue_guarantee", "Resources that the queue is guaranteed.");
  for (const auto& queue : queues) sheet.add(snapshot.types, queue.guarantee, {{"queue", queue.path}});
}

}  // namespace

Families series_of(const SchedulerFigures& figures) {
  using scheduler::JobState;
  const auto& [arenas, counters, snapshot] = figures;
  Sheet sheet;
  const auto add_jobs = [&](JobState state, const char* name) {
    sheet.add(figures.counters.jobs.at(raw(state)), {{"state", name}});
  };
  sheet.family("jobs", "Jobs that have not ended.");
  add_jobs(JobState::queued, "queued");
  add_jobs(JobState::running, "running");
  sheet.family("jobs_ended_total", "Jobs that have ended.");
  add_jobs(JobState::succeeded, "succeeded");
  add_jobs(JobState::failed, "failed");
  add_jobs(JobState::cancelled, "cancelled");
  sheet.family("tasks_done_total", "Attempts that have succeeded.").add(counters.tasks_done);
  sheet.family("leases_total", "Leases granted.").add(counters.leases);
  sheet.family("reports_total", "Reports received.").add(counters.reports);
  sheet.family("preemptions_total", "Leases stopped for a queue under its guarantee.")
      .add(snapshot->preemptions);
  sheet.family("workers", "Workers that are up.").add(snapshot->nodes.size());
  sheet.family("workers_lost_total", "Workers that have left or timed out.").add(counters.workers_lost);
  sheet.family("capacity", "Resources of the workers that are up.").add(snapshot->types, snapshot->capacity);
  sheet.family("used", "Resources that leases hold.").add(snapshot->types, snapshot->used);
  add_queues(sheet, *snapshot);
  add_arenas(sheet, arenas);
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
  sheet.family("block_bytes_encoded_total", "Bytes of records written into blocks.")
      .add(figures.block_bytes_encoded);
  sheet.family("block_bytes_read_total", "Bytes of records read from blocks, in place.")
      .add(figures.block_bytes_read);
  sheet.family("block_bytes_copied_total", "Bytes of whole blocks that left or re-entered the pool.");
  sheet.add(figures.block_bytes_sent, {{"to", "link"}});
  sheet.add(figures.block_bytes_spilled, {{"to", "disk"}});
  sheet.add(figures.block_bytes_loaded, {{"to", "memory"}});
  sheet.family("pool_bytes", "What the pools hold.");
  sheet.add(figures.pools.used_bytes, {{"state", "used"}});
  sheet.add(figures.pools.idle_bytes, {{"state", "idle"}});
  sheet.add(figures.pools.spilled_bytes, {{"state", "spilled"}});
  sheet.family("segments_allocated_total", "Pool segments taken from the kernel.")
      .add(figures.pools.segments_allocated);
  sheet.family("segments_recycled_total", "Pool segments used again.").add(figures.pools.segments_recycled);
  add_arenas(sheet, figures.arenas);
  return sheet.take();
}

}  // namespace shoal::metrics
