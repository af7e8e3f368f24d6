#include "actors/store_actor.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "protocol/client_codec.hpp"

namespace shoal::actors {
namespace {

constexpr std::size_t page_bytes = mib;

std::string ending_of(msg::JobStatus::Reader status) {
  if (!status.hasFailure()) return "The job has ended: it succeeded.\n";
  return fmt::format("The job has ended: {}\n", view(status.getFailure().getMessage()));
}

}  // namespace

JobId job_asked_about(const Frame& request) {
  if (request->isGetStatus()) return JobId{request->getGetStatus()};
  if (request->isWait()) return JobId{request->getWait()};
  if (request->isCancel()) return JobId{request->getCancel()};
  if (request->isExplain()) return JobId{request->getExplain()};
  if (request->isReadPage()) return JobId{request->getReadPage().getJob()};
  fail(Fault::invalid, "the scheduler does not know this request; run one version of Shoal on both ends");
}

void StoreActor::on(Write write) {
  // A failure ends the scheduler: it must not act on what it could not store. The store stays as it was.
  store_->apply(write.batch);
  runtime_.defer(std::move(write.done));
}

void StoreActor::on(Ask ask) {
  Frame answer;
  try {
    if (ask.request->isListJobs()) {
      answer = list_jobs(std::move(ask.live));
    } else if (ask.request->isReadPage()) {
      answer = read_page(ask.request->getReadPage(), !ask.live.empty());
    } else {
      answer = status_of(job_asked_about(ask.request));
      if (ask.request->isExplain())
        answer = protocol::encode_explanation(runtime_.arenas, ending_of(answer->getJobStatus()));
    }
  } catch (const Error& error) {
    answer = blocks::failure_frame(runtime_.arenas, error);
  }
  runtime_.defer([reply = std::move(ask.reply), answer] { reply(answer); });
}

Frame StoreActor::list_jobs(std::vector<Frame> live) {
  std::vector<Frame> all;
  for (const auto& job : store_->finished_jobs()) all.push_back(Frame::copy_of(runtime_.arenas, job.status));
  all.insert(all.end(), live.begin(), live.end());
  // A job that has just ended may be in both.
  const auto id = [](const Frame& status) { return status->getJobStatus().getId(); };
  std::ranges::stable_sort(all, {}, id);
  all.erase(std::ranges::unique(all, {}, id).begin(), all.end());
  return protocol::encode_jobs(runtime_.arenas, all);
}

Frame StoreActor::read_page(msg::ReadPage::Reader request, bool live) {
  const JobId job{request.getJob()};
  if (!live) status_of(job);  // Throws for an unknown one.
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
  for (auto& chunk : page.chunks) texts.push_back(std::move(chunk.bytes));
  return protocol::encode_page(runtime_.arenas, texts, page.next, !live);
}

Frame StoreActor::status_of(JobId job) {
  const auto finished = store_->finished_job(job);
  if (!finished) fail(Fault::invalid, "there is no job {}; `shoal jobs` lists them", raw(job));
  return Frame::copy_of(runtime_.arenas, finished->status);
}

}  // namespace shoal::actors
