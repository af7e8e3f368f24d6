#include "actors/store_actor.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "protocol/client_codec.hpp"
#include "protocol/timeline.hpp"

namespace shoal::actors {
namespace {

constexpr std::size_t page_bytes = mib;

std::string ending_of(msg::JobStatus::Reader status) {
  if (!status.hasFailure()) return "The job has ended: it succeeded.\n";
  return fmt::format("The job has ended: {}\n", view(status.getFailure().getMessage()));
}

}  // namespace

void Caller::require_right_to(JobId job, const std::string& owner) const {
  if (!may_see(owner)) fail(Fault::unreachable, "job {} is another user's", raw(job));
}

JobId job_asked_about(const Frame& request) {
  if (request->isGetStatus()) return JobId{request->getGetStatus()};
  if (request->isWait()) return JobId{request->getWait()};
  if (request->isCancel()) return JobId{request->getCancel()};
  if (request->isRetry()) return JobId{request->getRetry()};
  if (request->isPrinted()) return JobId{request->getPrinted().getJob()};
  if (request->isReattach()) return JobId{request->getReattach().getJob()};
  if (request->isExplain()) return JobId{request->getExplain()};
  if (request->isGetTimeline()) return JobId{request->getGetTimeline()};
  if (request->isReadPage()) return JobId{request->getReadPage().getJob()};
  refuse_unknown_request();
}

void refuse_unknown_request() {
  fail(Fault::invalid, "the scheduler does not know this request; run one version of Shoal on both ends");
}

void StoreActor::on(Write write) {
  // A failure ends the scheduler: it must not act on what it could not store. The store stays as it was.
  store_->apply(write.batch, [this](JobId job) { return store::Bytes(timeline_from_journal(job).bytes()); });
  runtime_.defer(std::move(write.done));
}

void StoreActor::on(Ask ask) {
  Frame answer;
  std::string owner;
  try {
    if (ask.request->isListJobs()) {
      answer = list_jobs(ask.caller, ask.live);
    } else if (ask.request->isReadPage() && !ask.live.empty()) {
      answer = read_page(ask.request->getReadPage(), true);
    } else if (ask.request->isGetTimeline() && !ask.live.empty()) {
      answer = live_timeline(job_asked_about(ask.request), ask.live.front()->getTimeline());
    } else {
      const auto job = find(ask.caller, job_asked_about(ask.request));
      owner = job.user;
      answer = answer_about(job, ask.request);
    }
  } catch (const Error& error) {
    answer = blocks::failure_frame(runtime_.arenas, error);
  }
  runtime_.defer([reply = std::move(ask.reply), answer, owner] { reply(answer, owner); });
}

Frame StoreActor::answer_about(const store::FinishedJob& job, const Frame& request) {
  if (request->isReadPage()) return read_page(request->getReadPage(), false);
  if (request->isGetTimeline()) return finished_timeline(job);
  if (request->isRetry()) {
    const auto submission = store_->kept_submission(job.job);
    if (!submission) fail(Fault::invalid, "job {} has succeeded, so there is nothing to retry", raw(job.job));
    return Frame::copy_of(runtime_.arenas, *submission);
  }
  auto status = Frame::copy_of(runtime_.arenas, job.status);
  if (!request->isExplain()) return status;
  return protocol::encode_explanation(runtime_.arenas, ending_of(status->getJobStatus()));
}

Frame StoreActor::timeline_from_journal(JobId job, msg::Timeline::Reader live) {
  protocol::TimelineBuilder builder;
  builder.add_running(live);
  store_->read_journal(
      job, [&](const store::Bytes& entry) { builder.add(Frame::copy_of(runtime_.arenas, entry)); });
  return std::move(builder).finish(
      runtime_.arenas, [this](WorkerId worker) { return store_->worker_name(worker).value_or("?"); });
}

Frame StoreActor::live_timeline(JobId job, msg::Timeline::Reader live) {
  // Its end may have overtaken the question.
  if (const auto finished = store_->finished_job(job)) return finished_timeline(*finished);
  return protocol::with_status(runtime_.arenas, timeline_from_journal(job, live), live.getStatus());
}

Frame StoreActor::finished_timeline(const store::FinishedJob& job) {
  const auto stored = store_->timeline(job.job);
  if (!stored) fail(Fault::invalid, "job {} ended before this scheduler kept timelines", raw(job.job));
  return protocol::with_status(runtime_.arenas, Frame::copy_of(runtime_.arenas, *stored),
                               Frame::copy_of(runtime_.arenas, job.status)->getJobStatus());
}

Frame StoreActor::list_jobs(const Caller& caller, const std::vector<Frame>& live) {
  std::vector<Frame> finished;
  for (const auto& job : store_->finished_jobs()) {
    if (caller.may_see(job.user)) finished.push_back(Frame::copy_of(runtime_.arenas, job.status));
  }
  // Both are in order, and a job that has just ended may be in both.
  const auto id = [](const Frame& status) { return status->getJobStatus().getId(); };
  std::vector<Frame> all;
  std::ranges::set_union(finished, live, std::back_inserter(all), {}, id, id);
  return protocol::encode_jobs(runtime_.arenas, all);
}

Frame StoreActor::read_page(msg::ReadPage::Reader request, bool live) {
  const JobId job{request.getJob()};
  if (request.isOutput()) {
    const auto page = store_->output(job, request.getCursor(), page_bytes);
    return protocol::encode_page(runtime_.arenas, page.chunks, page.next, !live);
  }
  store::LogFilter filter;
  const auto logs = request.getLogs();
  if (logs.getStage().size() != 0) filter.stage = logs.getStage();
  if (logs.getTask() >= 0) filter.task = logs.getTask();
  auto page = store_->logs(job, filter, request.getCursor(), page_bytes);
  std::vector<std::string> texts;
  texts.reserve(page.chunks.size());
  std::vector<protocol::LogSource> sources;
  for (auto& chunk : page.chunks) {
    texts.push_back(std::move(chunk.bytes));
    sources.push_back({std::move(chunk.stage), chunk.task, chunk.attempt});
  }
  return protocol::encode_page(runtime_.arenas, texts, page.next, !live, sources);
}

store::FinishedJob StoreActor::find(const Caller& caller, JobId job) {
  auto finished = store_->finished_job(job);
  if (!finished) fail(Fault::invalid, "there is no job {}; `shoal jobs` lists them", raw(job));
  caller.require_right_to(job, finished->user);
  return std::move(*finished);
}

}  // namespace shoal::actors
