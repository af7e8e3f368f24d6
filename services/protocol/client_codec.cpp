#include "protocol/client_codec.hpp"

#include <algorithm>
#include <cstring>

#include "base/unix_time.hpp"
#include "protocol/plan_codec.hpp"

namespace shoal::protocol {
namespace {

struct NodeRow {
  const scheduler::WorkerOffer* offer;
  const placement::NodeSnapshot* state;  ///< Null for one that is lost.
  msg::Node::State standing = msg::Node::State::LOST;
};

msg::Node::State standing_of(const scheduler::Worker& worker) {
  using State = scheduler::Worker::State;
  if (worker.state == State::up) return msg::Node::State::UP;
  return worker.state == State::draining ? msg::Node::State::DRAINING : msg::Node::State::DRAINED;
}

void encode_times(const scheduler::JobStatus::Stage& stage, msg::JobStatus::Stage::Builder out) {
  auto start = stage.figures.started_unix;
  if (const auto since = stage.figures.open_since)
    start = start == Duration::zero() ? to_unix(*since) : std::min(start, to_unix(*since));
  const auto end = stage.running == 0 ? stage.figures.ended_unix : unix_now();
  out.setStartedUnixNanoseconds(start.count());
  out.setElapsedNanoseconds(std::max(end - start, Duration::zero()).count());
  out.setBusyNanoseconds(stage.busy.count());
  out.setSlowestTask(stage.figures.slowest_task);
  out.setSlowestNanoseconds(stage.figures.slowest.count());
  out.setMeanNanoseconds(stage.figures.mean().count());
}

void encode_stage(const scheduler::JobStatus::Stage& stage, msg::JobStatus::Stage::Builder out) {
  out.setName(stage.name);
  out.setIndex(stage.index);
  out.setInputs(kj::arrayPtr(stage.inputs.data(), stage.inputs.size()));
  out.setHousekeeping(stage.housekeeping);
  out.setTasks(stage.tasks);
  out.setDone(stage.done);
  out.setRunning(stage.running);
  out.setRetries(stage.figures.retries);
  out.setInputBytes(stage.file_bytes + stage.figures.block_bytes_read);
  out.setOutputBytes(stage.output_bytes);
  out.setSpilledBytes(stage.figures.spilled_bytes);
  out.setPeakMemoryBytes(stage.figures.peak_memory_bytes);
  encode_times(stage, out);
}

}  // namespace

Frame encode_stored_job(const Arenas& arenas, msg::Submit::Reader submit, const std::string& account,
                        std::uint64_t token, Duration since_unix_epoch) {
  return Frame::encode(arenas, blocks::encoded_bytes(submit) + account.size(),
                       [&](msg::Message::Builder out) {
                         auto job = out.initStoredJob();
                         job.setSubmit(submit);
                         job.setAccount(account);
                         job.setToken(token);
                         job.setSubmittedUnixNanoseconds(since_unix_epoch.count());
                       });
}

Frame encode_retry(const Arenas& arenas, msg::Submit::Reader submit) {
  return Frame::encode(arenas, blocks::encoded_bytes(submit), [&](msg::Message::Builder out) {
    out.setSubmit(submit);
    out.getSubmit().setAttach(false);
    if (submit.getEnvironment().hasKeeping()) out.getSubmit().getEnvironment().getKeeping().setResume(true);
  });
}

Frame encode(const Arenas& arenas, const scheduler::JobStatus& status, Duration submitted_since_unix_epoch,
             Duration elapsed) {
  auto bytes = status.name.size() + status.user.size() + status.queue.size() + status.waiting.size() +
               (status.failure ? std::strlen(status.failure->what()) : 0);
  for (const auto& stage : status.stages) bytes += 136 + stage.name.size() + 4 * stage.inputs.size();
  return Frame::encode(arenas, bytes, [&](msg::Message::Builder out) {
    auto job = out.initJobStatus();
    job.setId(raw(status.id));
    job.setName(status.name);
    job.setUser(status.user);
    job.setQueue(status.queue);
    job.setState(static_cast<msg::JobStatus::State>(status.state));
    if (status.failure) blocks::encode_failure(*status.failure, job.initFailure());
    job.setWaiting(status.waiting);
    job.setSubmittedUnixNanoseconds(submitted_since_unix_epoch.count());
    job.setElapsedNanoseconds(elapsed.count());
    job.setSyncNanoseconds(status.sync.count());
    auto stages = job.initStages(status.stages.size());
    for (unsigned i = 0; i < stages.size(); ++i) encode_stage(status.stages[i], stages[i]);
  });
}

Frame encode_whole_jobs(const Arenas& arenas, std::span<const Frame> statuses) {
  std::size_t bytes = 0;
  for (const auto& frame : statuses) bytes += frame.bytes().size();
  return Frame::encode(arenas, bytes, [&](msg::Message::Builder out) {
    auto jobs = out.initJobs(statuses.size());
    for (unsigned i = 0; i < jobs.size(); ++i) jobs.setWithCaveats(i, statuses[i]->getJobStatus());
  });
}

Frame encode_jobs(const Arenas& arenas, std::span<const Frame> statuses) {
  std::size_t bytes = 0;
  for (const auto& frame : statuses) {
    const auto status = frame->getJobStatus();
    bytes += 128 + status.getName().size() + status.getUser().size() + status.getQueue().size();
  }
  return Frame::encode(arenas, bytes, [&](msg::Message::Builder out) {
    auto jobs = out.initJobs(statuses.size());
    for (unsigned i = 0; const auto& frame : statuses) {
      const auto status = frame->getJobStatus();
      auto job = jobs[i++];
      job.setId(status.getId());
      job.setName(status.getName());
      job.setUser(status.getUser());
      job.setQueue(status.getQueue());
      job.setState(status.getState());
      job.setSubmittedUnixNanoseconds(status.getSubmittedUnixNanoseconds());
      job.setElapsedNanoseconds(status.getElapsedNanoseconds());
      job.setSyncNanoseconds(status.getSyncNanoseconds());
    }
  });
}

Frame encode_nodes(const Arenas& arenas, const placement::Snapshot& snapshot,
                   const scheduler::Cluster& cluster) {
  std::vector<NodeRow> rows;
  rows.reserve(snapshot.nodes.size() + cluster.lost().size());
  for (const auto& node : snapshot.nodes) {
    const auto& worker = cluster.at(node.id);
    rows.push_back({&worker.offer, &node, standing_of(worker)});
  }
  for (const auto& [name, offer] : cluster.lost()) rows.push_back({&offer, nullptr});
  std::ranges::sort(rows, {}, [](const NodeRow& row) -> const std::string& { return row.offer->name; });
  std::size_t bytes = 0;
  for (const auto& [offer, state, standing] : rows) {
    bytes += 80 + offer->name.size() + 2 * bytes_for(offer->resources) + bytes_for(offer->labels);
  }
  return Frame::encode(arenas, bytes, [&](msg::Message::Builder out) {
    auto nodes = out.initNodes(rows.size());
    for (unsigned i = 0; const auto& [offer, state, standing] : rows) {
      auto node = nodes[i++];
      node.setName(offer->name);
      node.setState(standing);
      encode(offer->resources, node.initCapacity(offer->resources.size()));
      encode(offer->labels, node.initLabels(offer->labels.size()));
      if (state == nullptr) continue;
      const auto used = snapshot.types.named(state->used);
      encode(used, node.initUsed(used.size()));
      node.setLeases(state->running_slots);
    }
  });
}

Frame encode_queues(const Arenas& arenas, const placement::Snapshot& snapshot) {
  std::size_t amounts_bytes = 8;
  for (const auto& name : snapshot.types.names()) amounts_bytes += 24 + name.size();
  std::size_t bytes = 0;
  for (const auto& queue : snapshot.queues) bytes += 72 + queue.path.size() + 4 * amounts_bytes;
  return Frame::encode(arenas, bytes, [&](msg::Message::Builder out) {
    auto queues = out.initQueues(snapshot.queues.size());
    for (unsigned i = 0; const auto& queue : snapshot.queues) {
      using Queue = msg::Queue::Builder;
      auto item = queues[i++];
      item.setPath(queue.path);
      item.setDepth(queue.depth);
      item.setJobs(queue.jobs);
      item.setRunningSlots(queue.running_slots);
      item.setWaitingTasks(queue.waiting_tasks);
      for (const auto& [init, amounts] : {std::pair(&Queue::initUsed, &queue.used),
                                          {&Queue::initGuarantee, &queue.guarantee},
                                          {&Queue::initMax, &queue.max},
                                          {&Queue::initHeadroom, &queue.headroom}}) {
        const auto named = snapshot.types.named(*amounts);
        encode(named, (item.*init)(named.size()));
      }
    }
  });
}

Frame encode_explanation(const Arenas& arenas, const std::string& text) {
  return Frame::encode(arenas, text.size(), [&](msg::Message::Builder out) { out.setExplanation(text); });
}

Frame encode_page(const Arenas& arenas, std::span<const std::string> chunks, std::uint64_t cursor,
                  bool job_ended, std::span<const LogSource> sources) {
  std::size_t bytes = 0;
  for (const auto& source : sources) bytes += 24 + source.stage.size();
  for (const auto& chunk : chunks) bytes += 16 + chunk.size();
  return Frame::encode(arenas, bytes, [&](msg::Message::Builder out) {
    auto page = out.initPage();
    page.setCursor(cursor);
    page.setJobEnded(job_ended);
    auto list = page.initChunks(chunks.size());
    for (unsigned i = 0; i < chunks.size(); ++i) list.set(i, as_data(chunks[i]));
    auto source_list = page.initSources(sources.size());
    for (unsigned i = 0; i < sources.size(); ++i) {
      source_list[i].setStage(sources[i].stage);
      source_list[i].setTask(sources[i].task);
      source_list[i].setAttempt(sources[i].attempt);
    }
  });
}

Frame encode_notice(const Arenas& arenas, JobId job, std::string_view text) {
  return Frame::encode(arenas, text.size(), [&](msg::Message::Builder out) {
    auto log = out.initLog();
    log.setJob(raw(job));
    log.setText(as_data(text));
  });
}

}  // namespace shoal::protocol
