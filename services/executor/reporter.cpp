#include "executor/reporter.hpp"

#include <cstring>

#include "base/unix_time.hpp"
#include "executor/query.hpp"
#include "wire/lease_codec.hpp"

namespace shoal::executor {
namespace {

void encode_usage(const Usage& usage, msg::Report::Builder report) {
  report.setPeakMemoryBytes(usage.peak_memory_bytes);
  auto counters = report.getCounters();
  counters.setOperatorBytesSpilled(usage.spilled_bytes);
  counters.setCollectives(usage.group.collectives);
  counters.setGroupMessages(usage.group.messages);
  counters.setGroupBytesShared(usage.group.shared_bytes);
  counters.setGroupBytesLinked(usage.group.network_bytes);
  counters.setGroupWaitNanoseconds(usage.group.waited.count());
}

}  // namespace

void Reporter::begin(const Lease& lease, std::uint32_t measured_partitions) {
  const std::lock_guard lock(mutex_);
  lease_ = lease;
  measured_partitions_ = measured_partitions;
  done_end_ = claimed_end_ = lease.tasks.first;
  meter_.begin_lease(lease.stage);
  since_ = Time::clock::now();
}

void Reporter::restart_clock() {
  const std::lock_guard lock(mutex_);
  since_ = Time::clock::now();
}

std::optional<TaskIndex> Reporter::claim() {
  const std::lock_guard lock(mutex_);
  if (silent_ || claimed_end_ >= lease_->tasks.end) return {};
  claimed_at_ = Time::clock::now();
  return claimed_end_++;
}

void Reporter::add(TaskResult result) {
  const std::lock_guard lock(mutex_);
  if (const auto time = Time::clock::now() - claimed_at_; time >= slowest_time_) {
    slowest_task_ = done_end_;
    slowest_time_ = time;
  }
  ++done_end_;
  unreported_.entries.insert(unreported_.entries.end(), result.entries.begin(), result.entries.end());
  unreported_.held_back = result.held_back;
  unreported_.output_bytes += result.output_bytes;
  unreported_.checksum += result.checksum;
  unreported_.block_bytes_encoded += result.block_bytes_encoded;
  unreported_.block_bytes_read += result.block_bytes_read;
  unreported_.sync += result.sync;
  unreported_.refinement = std::move(result.refinement);
  unreported_.steps = std::move(result.steps);
}

void Reporter::add_held_back(const std::vector<blocks::BlockEntry>& entries) {
  const std::lock_guard lock(mutex_);
  unreported_.entries.insert(unreported_.entries.end(), entries.begin(), entries.end());
  unreported_.held_back = false;
}

void Reporter::note_failure(const Error& error) {
  const std::lock_guard lock(mutex_);
  if (!silent_) noted_failure_.emplace(error, Time::clock::now());
}

void Reporter::end(Ending ending, const Error* error, WorkerId lost_holder) {
  const std::lock_guard lock(mutex_);
  if (silent_) return;
  report(ending, error, lost_holder);
  lease_.reset();
  noted_failure_.reset();
}

void Reporter::give_back() {
  const std::lock_guard lock(mutex_);
  report_so_far();
}

void Reporter::fall_silent() {
  const std::lock_guard lock(mutex_);
  silent_ = true;
  report_so_far();
}

void Reporter::report_noted_failure() {
  const std::lock_guard lock(mutex_);
  if (noted_failure_) report(Ending::failed, &noted_failure_->first, {});
}

void Reporter::report_so_far() {
  if (!lease_) return;
  // One task stays at the least, so that every lease gets somewhere.
  const auto end = std::min(lease_->tasks.end, std::max(claimed_end_, lease_->tasks.first + 1));
  const bool shortened = std::exchange(lease_->tasks.end, end) != end;
  if (unreported_.held_back) {
    if (shortened) report_new_end();
  } else if (shortened || done_end_ != lease_->tasks.first) {
    report(Ending::none, nullptr, {});
  }
}

void Reporter::report_new_end() {
  link_.send(0, [&](msg::Message::Builder out) {
    auto report = out.initReport();
    wire::encode_lease(*lease_, report.initLease());
    report.setDoneEnd(lease_->tasks.first);
    report.setEndedUnixNanoseconds(to_unix(since_).count());
  });
}

void Reporter::publish() {
  const auto& entries = unreported_.entries;
  auto fill = [&](msg::Message::Builder out) {
    auto publish = out.initPublish();
    publish.setFirstTask(lease_->tasks.first);
    auto list = publish.initEntries(entries.size());
    for (unsigned i = 0; i < entries.size(); ++i) {
      list[i].setSegment(raw(entries[i].segment));
      list[i].setOffset(entries[i].offset);
      list[i].setBytes(entries[i].bytes);
      list[i].setTask(entries[i].task);
      list[i].setPartition(entries[i].partition);
    }
  };
  link_.send(24 * entries.size(), fill, WorkerLink::Leave::with_next);
}

void Reporter::report(Ending ending, const Error* error, WorkerId lost_holder) {
  if (unreported_.held_back) {
    done_end_ = lease_->tasks.first;
    unreported_ = {};
  }
  if (!unreported_.entries.empty()) publish();
  const auto now = noted_failure_ ? noted_failure_->second : Time::clock::now();
  const auto usage = meter_.take();
  const auto counted = link_.arenas().counters();
  const auto& refinement = unreported_.refinement;
  const auto& steps = unreported_.steps;
  const auto* replan = dynamic_cast<const Replan*>(error);
  const auto extra_bytes = (refinement ? refinement->bytes.size() : 0) + 16 * steps.size() +
                           (error ? std::strlen(error->what()) : 0) + (replan ? replan->lesson.size() : 0);
  std::vector<std::uint64_t> partition_bytes(measured_partitions_);
  for (const auto& entry : unreported_.entries) {
    if (entry.partition < measured_partitions_) partition_bytes[entry.partition] += entry.payload_bytes;
  }
  link_.send(extra_bytes + 8 * partition_bytes.size(), [&](msg::Message::Builder out) {
    auto report = out.initReport();
    wire::encode_lease(*lease_, report.initLease());
    report.setDoneEnd(done_end_);
    report.setEnding(static_cast<msg::Report::Ending>(ending));
    if (error != nullptr) blocks::encode_failure(*error, report.initFailure());
    report.setLostHolder(raw(lost_holder));
    report.setOutputBytes(unreported_.output_bytes);
    report.setChecksum(unreported_.checksum);
    report.setBusyNanoseconds((now - since_).count());
    report.setEndedUnixNanoseconds(to_unix(now).count());
    report.setSlowestTask(slowest_task_);
    report.setSlowestNanoseconds(slowest_time_.count());
    report.setSyncNanoseconds(unreported_.sync.count());
    if (refinement) {
      report.getRefinement().setData(as_data(refinement->bytes));
      report.getRefinement().setTasks(refinement->tasks);
      report.getRefinement().setInputBytes(refinement->total_bytes);
      auto sizes = report.getRefinement().initSteps(steps.size());
      for (unsigned i = 0; i < sizes.size(); ++i) {
        sizes[i].setTasks(steps[i].tasks);
        sizes[i].setPartitions(steps[i].partitions);
        sizes[i].setCores(steps[i].cores);
      }
    }
    if (replan != nullptr) report.setLesson(as_data(replan->lesson));
    report.setPartitionBytes(kj::arrayPtr(partition_bytes.data(), partition_bytes.size()));
    auto counters = report.initCounters();
    // The arenas count a message once it is built, so this one is added here and left out next time.
    const auto reports = link_.arenas().counters().encoded[msg::Message::REPORT] + 1;
    counters.setReportsEncoded(reports - counted_.encoded[msg::Message::REPORT]);
    counters.setArenasAllocated(counted.allocated - counted_.allocated);
    counters.setBlockBytesEncoded(unreported_.block_bytes_encoded);
    counters.setBlockBytesRead(unreported_.block_bytes_read);
    encode_usage(usage, report);
  });
  counted_ = link_.arenas().counters();
  counted_.allocated = counted.allocated;
  lease_->tasks.first = done_end_;
  since_ = now;
  unreported_ = {};
  slowest_task_ = 0;
  slowest_time_ = {};
}

}  // namespace shoal::executor
