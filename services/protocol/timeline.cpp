#include "protocol/timeline.hpp"

#include <algorithm>

#include "base/unix_time.hpp"

namespace shoal::protocol {
namespace {

constexpr std::size_t encoded_run_bytes = sizeof(capnp::word) * capnp::sizeInWords<msg::Timeline::Run>();

msg::Timeline::Outcome outcome_of(const scheduler::Report& report) {
  using Outcome = msg::Timeline::Outcome;
  if (!report.cut_short()) return Outcome::SUCCEEDED;
  if (report.ending == Ending::crashed) return Outcome::CRASHED;
  if (report.ending == Ending::input_lost || (report.ending == Ending::stopped && report.failure))
    return Outcome::LOST;
  return report.ending == Ending::failed && report.lesson.empty() ? Outcome::FAILED : Outcome::STOPPED;
}

}  // namespace

void TimelineBuilder::add_running(msg::Timeline::Reader live) {
  for (const auto message : live.getRuns()) {
    const Duration start{message.getStartedUnixNanoseconds()};
    const Run run{.stage = message.getStage(),
                  .attempt = message.getAttempt(),
                  .done = {message.getFirstTask(), message.getFirstTask()},
                  .worker = WorkerId{message.getWorker()},
                  .started_unix = start,
                  .ended_unix = start + Duration(message.getNanoseconds()),
                  .outcome = Outcome::RUNNING};
    running_.emplace(start_of(run), run);
  }
}

void TimelineBuilder::add(const Frame& entry) {
  if (entry->isReport()) add(decode(entry->getReport()));
  if (entry->isInterrupted()) add(decode(entry->getInterrupted()));
}

void TimelineBuilder::add(const scheduler::Report& report) {
  // What is left of a lease that has given all its tasks back would be taken for their next lease.
  if (report.lease.tasks.empty()) return;
  const auto& measures = report.measures;
  Run run{.stage = report.lease.stage.index,
          .attempt = report.lease.attempt,
          .done = {report.lease.tasks.first, report.done_end},
          .worker = report.lease.worker,
          .started_unix = report.started_unix(),
          .ended_unix = measures.ended_unix,
          .slowest = measures.slowest,
          .slowest_task = measures.slowest_task,
          .outcome = outcome_of(report),
          .output_bytes = report.output_bytes,
          .peak_memory_bytes = measures.peak_memory_bytes};
  if (report.failure && report.cut_short() && errors_++ < max_errors)
    run.error = std::string_view(report.failure->what()).substr(0, max_error_bytes);

  const Place end{run.worker, run.stage, run.attempt, run.done.end};
  auto overtaken = running_.extract(start_of(run));
  join_earlier_part(run);
  if (report.ending != Ending::none || report.done_end == report.lease.tasks.end) return keep(std::move(run));
  unfinished_.insert_or_assign(end, std::move(run));
  if (!overtaken) return;
  overtaken.mapped().done = {report.done_end, report.done_end};
  running_.emplace(end, std::move(overtaken.mapped()));
}

void TimelineBuilder::join_earlier_part(Run& run) {
  const auto found = unfinished_.extract(start_of(run));
  if (!found) return;
  const Run& earlier = found.mapped();
  run.done.first = earlier.done.first;
  run.started_unix = std::min(earlier.started_unix, run.ended_unix);
  run.output_bytes += earlier.output_bytes;
  run.peak_memory_bytes = std::max(run.peak_memory_bytes, earlier.peak_memory_bytes);
  if (earlier.slowest <= run.slowest) return;
  run.slowest = earlier.slowest;
  run.slowest_task = earlier.slowest_task;
}

bool TimelineBuilder::matters_more(const Run& a, const Run& b) {
  const auto weight = [](const Run& run) {
    return std::tuple(!run.error.empty(),
                      run.outcome != Outcome::SUCCEEDED && run.outcome != Outcome::STOPPED,
                      run.ended_unix - run.started_unix);
  };
  return weight(a) > weight(b);
}

void TimelineBuilder::keep(Run run) {
  // The journal of an older store has no times.
  if (run.started_unix <= Duration::zero()) return;
  runs_.push_back(std::move(run));
  std::ranges::push_heap(runs_, matters_more);
  if (runs_.size() <= max_runs_) return;
  std::ranges::pop_heap(runs_, matters_more);
  runs_.pop_back();
  ++omitted_;
}

void TimelineBuilder::encode_run(const Run& run, msg::Timeline::Run::Builder out) {
  out.setStage(run.stage);
  out.setAttempt(run.attempt);
  out.setFirstTask(run.done.first);
  out.setDoneEnd(run.done.end);
  out.setWorker(raw(run.worker));
  out.setStartedUnixNanoseconds(run.started_unix.count());
  out.setNanoseconds((run.ended_unix - run.started_unix).count());
  out.setSlowestNanoseconds(run.slowest.count());
  out.setSlowestTask(run.slowest_task);
  out.setOutcome(run.outcome);
  out.setOutputBytes(run.output_bytes);
  out.setPeakMemoryBytes(run.peak_memory_bytes);
  if (!run.error.empty()) out.setError(run.error);
}

Frame TimelineBuilder::finish(const Arenas& arenas, const std::function<std::string(WorkerId)>& name_of) && {
  for (auto& [place, run] : running_) {
    join_earlier_part(run);
    keep(std::move(run));
  }
  for (auto& [place, run] : unfinished_) {
    if (!run.done.empty()) keep(std::move(run));
  }
  std::ranges::sort(runs_, {}, &Run::started_unix);

  std::map<WorkerId, std::string> names;
  std::size_t bytes = encoded_run_bytes * runs_.size();
  for (const auto& run : runs_) {
    if (!run.error.empty()) bytes += 8 + run.error.size();
    if (!names.contains(run.worker)) bytes += 24 + (names[run.worker] = name_of(run.worker)).size();
  }
  return Frame::encode(arenas, bytes, [&](msg::Message::Builder out) {
    auto timeline = out.initTimeline();
    timeline.setOmittedRuns(omitted_);
    auto workers = timeline.initWorkers(names.size());
    for (unsigned i = 0; const auto& [id, name] : names) {
      workers[i].setId(raw(id));
      workers[i++].setName(name);
    }
    auto runs = timeline.initRuns(runs_.size());
    for (unsigned i = 0; i < runs.size(); ++i) encode_run(runs_[i], runs[i]);
  });
}

Frame encode_live_timeline(const Arenas& arenas, const Frame& status,
                           std::span<const scheduler::OpenLease> leases) {
  const auto bytes = status.bytes().size() + encoded_run_bytes * leases.size();
  return Frame::encode(arenas, bytes, [&](msg::Message::Builder out) {
    auto timeline = out.initTimeline();
    timeline.setStatus(status->getJobStatus());
    auto runs = timeline.initRuns(leases.size());
    for (unsigned i = 0; const auto& [lease, since] : leases) {
      auto run = runs[i++];
      run.setStage(lease.stage.index);
      run.setAttempt(lease.attempt);
      run.setFirstTask(lease.tasks.first);
      run.setWorker(raw(lease.worker));
      run.setStartedUnixNanoseconds(to_unix(since).count());
      run.setNanoseconds((Time::clock::now() - since).count());
    }
  });
}

Frame with_status(const Arenas& arenas, const Frame& timeline, msg::JobStatus::Reader status) {
  const auto bytes = timeline.bytes().size() + blocks::encoded_bytes(status);
  return Frame::encode(arenas, bytes, [&](msg::Message::Builder out) {
    out.setTimeline(timeline->getTimeline());
    out.getTimeline().setStatus(status);
  });
}

}  // namespace shoal::protocol
