#include "actors/job_desk.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include "actors/heartbeat.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/unix_time.hpp"
#include "protocol/client_codec.hpp"
#include "protocol/plan_codec.hpp"
#include "protocol/timeline.hpp"

namespace shoal::actors {
namespace {

using scheduler::Commands;

constexpr std::size_t max_unfinished_jobs = 100'000;
constexpr std::uint64_t max_unfinished_bytes_of_user = 2 * gib;
constexpr std::size_t max_jobs_listed_whole = 1000;
constexpr std::uint32_t kept_jobs = 10'000;
constexpr std::size_t jobs_before_idle_trim = 1000;
constexpr std::size_t jobs_between_busy_trims = 10'000;
constexpr auto kept_time = std::chrono::days(30);
constexpr auto prune_period = std::chrono::milliseconds(250);
constexpr std::uint64_t max_stored_log_bytes = 64 * mib;
constexpr std::uint64_t max_stored_output_bytes = gib;
/// Past the first, a client gets no more output until it has read; past the second, it misses logs.
constexpr std::size_t output_window_bytes = 2 * mib;
constexpr std::size_t log_window_bytes = 64 * mib;
/// How many times `worker_timeout` a restarted scheduler waits for a `shoal run`.
constexpr int timeouts_for_clients = 3;

std::optional<std::string> kept_folder(const std::string& user, msg::Submit::Reader submit) {
  const auto environment = submit.getEnvironment();
  if (!environment.hasKeeping()) return {};
  return fmt::format("{}:{}/{}", user, view(environment.getFolder()),
                     view(environment.getKeeping().getName()));
}

}  // namespace

JobDesk::JobDesk(const Runtime& runtime, scheduler::Scheduler& core, Archive& archive,
                 const Registrar& registrar, Drive drive, JobId last_job)
    : runtime_(runtime),
      arenas_(runtime.arenas),
      core_(core),
      archive_(archive),
      registrar_(registrar),
      drive_(std::move(drive)),
      last_job_(last_job) {}

void JobDesk::admit(JobId job, const std::string& user, const Frame& stored) {
  const auto submit = stored->getStoredJob().getSubmit();
  core_.admit({job, user, protocol::decode_plan(submit.getPlan()), submit.getAttach(), !archive_.keeps(),
               stored->getStoredJob().getAccount(), submit.getEnvironment().hasKeeping()},
              runtime_.now());
  enter(job, user, stored);
}

void JobDesk::enter(JobId job, const std::string& user, const Frame& stored) {
  jobs_[job] = {stored, user};
  stored_bytes_[user] += stored.bytes().size();
  if (const auto folder = kept_folder(user, stored->getStoredJob().getSubmit())) keepers_[*folder] = job;
}

void JobDesk::forget(JobId job) {
  const auto entry = jobs_.extract(job);
  if (const auto folder = kept_folder(entry.mapped().user, entry.mapped().stored->getStoredJob().getSubmit()))
    keepers_.erase(*folder);
  const auto total = stored_bytes_.find(entry.mapped().user);
  total->second -= entry.mapped().stored.bytes().size();
  if (total->second == 0) stored_bytes_.erase(total);
  // Otherwise the heap would stay as large as the worst burst of jobs has made it.
  ++forgotten_;
  if (jobs_.empty() ? forgotten_ < jobs_before_idle_trim : forgotten_ % jobs_between_busy_trims != 0) return;
  ::malloc_trim(0);
  if (jobs_.empty()) forgotten_ = 0;
}

void JobDesk::check_recoverable(const blocks::Arenas& arenas, const ClusterConfig& config,
                                std::span<const store::UnfinishedJob> jobs) {
  constexpr std::size_t most_listed = 20;
  placement::Allocator trial(config);
  std::map<std::string, std::vector<std::uint64_t>> refused;
  for (const auto& stored : jobs) {
    const auto frame = Frame::copy_of(arenas, stored.submission);
    const auto plan = frame->getStoredJob().getSubmit().getPlan();
    try {
      trial.remove_job(trial.add_job({plan.getQueue(), stored.user}, {}));
      for (const auto stage : plan.getStages()) charge_for(config, view(stage.getProfile()), {});
    } catch (const Error& error) {
      refused[error.what()].push_back(raw(stored.job));
    }
  }
  if (refused.empty()) return;
  std::string reasons;
  for (const auto& [reason, ids] : refused) {
    const auto listed = std::span(ids).first(std::min(ids.size(), most_listed));
    reasons += fmt::format("  job{} {}{}: {}\n", ids.size() == 1 ? "" : "s", fmt::join(listed, ", "),
                           ids.size() > most_listed ? ", ..." : "", reason);
  }
  fail(Fault::invalid,
       "the configuration does not suit the unfinished jobs:\n{}start with the --config that they were "
       "submitted "
       "under; to change it, let them end or cancel them, and then use `shoal reload`",
       reasons);
}

void JobDesk::recover(const store::UnfinishedJob& stored) {
  const auto job = stored.job;
  const auto frame = Frame::copy_of(arenas_, stored.submission);
  const auto submit = frame->getStoredJob().getSubmit();
  try {
    admit(job, stored.user, frame);
  } catch (const Error& error) {
    // This version refuses its plan, which no configuration would mend.
    enter(job, stored.user, frame);
    return on_ended({job,
                     submit.getPlan().getName(),
                     stored.user,
                     submit.getPlan().getQueue(),
                     scheduler::JobState::failed,
                     {},
                     Error(Fault::failed,
                           fmt::format("the restarted scheduler cannot take the job up: {}", error.what()))});
  }
  for (const auto& entry : stored.journal)
    core_.replay(job, protocol::decode_journal_entry(Frame::copy_of(arenas_, entry)));
  if (submit.getAttach()) {
    core_.await_client(job);
    orphans_.insert(job);
  }
  drive_([&](Commands& out) { core_.start(job, out); });
}

void JobDesk::on_beat() {
  if (orphans_.empty() || ++beats_ <= timeouts_for_clients * beats_per_timeout) return;
  for (const JobId job : std::exchange(orphans_, {})) drive_([&](Commands& out) { core_.cancel(job, out); });
}

void JobDesk::attach(const LinkPtr& client, JobId job) {
  jobs_.at(job).attached = client;
  jobs_.at(job).waiting.push_back(client);
  interests_.emplace(client, job);
}

void JobDesk::retry(const LinkPtr& client, const Frame& stored, const std::string& user) {
  try {
    const auto before = stored->getStoredJob().getSubmit();
    for (const auto stage : before.getPlan().getStages()) {
      if (stage.getRerun() || before.getEnvironment().hasKeeping()) continue;
      fail(Fault::invalid,
           "stage {} has rerun = false, and without --keep-going the job kept no record of what it has run",
           quote(view(stage.getName())));
    }
    submit(client, user, protocol::encode_retry(arenas_, before)->getSubmit());
  } catch (const Error& error) {
    client->send(blocks::failure_frame(arenas_, error));
  }
}

void JobDesk::submit(const LinkPtr& client, const std::string& user, msg::Submit::Reader submit) {
  if (jobs_.size() >= max_unfinished_jobs) {
    fail(Fault::unreachable, "the cluster has {} unfinished jobs, which is its limit", max_unfinished_jobs);
  }
  if (const auto keeper = keepers_.find(kept_folder(user, submit).value_or("")); keeper != keepers_.end()) {
    fail(Fault::invalid,
         "job {} is the same job, and uses the results that it keeps; wait for it, or cancel it",
         raw(keeper->second));
  }
  const JobId job{raw(last_job_) + 1};
  const auto stored =
      protocol::encode_stored_job(arenas_, submit, registrar_.account_of(user), random_u64(), unix_now());
  if (const auto total = stored_bytes_.find(user);
      total != stored_bytes_.end() && total->second + stored.bytes().size() > max_unfinished_bytes_of_user) {
    fail(Fault::unreachable, "the unfinished jobs of {} would take more than {}, which is a user's limit",
         quote(user), format_size(max_unfinished_bytes_of_user));
  }
  admit(job, user, stored);
  // No other worker will ever join an embedded cluster.
  if (const auto obstacle = archive_.keeps() ? std::nullopt : core_.find(job)->obstacle(true)) {
    core_.withdraw(job);
    forget(job);
    fail(Fault::invalid, "{}", *obstacle);
  }
  last_job_ = job;
  if (submit.getAttach()) attach(client, job);
  log::info("job {} {} is submitted by {}", raw(job), quote(view(submit.getPlan().getName())), quote(user));
  archive_.add(store::AddJob{job, user, std::string(stored.bytes())});
  archive_.soon([this, client, job] {
    client->send(protocol::simple(arenas_, &msg::Message::Builder::setSubmitted, raw(job)));
    drive_([&](Commands& out) { core_.start(job, out); });
  });
}

void JobDesk::on_request(const LinkPtr& client, const Caller& caller, const Frame& request) {
  if (request->isSubmit()) return submit(client, caller.name, request->getSubmit());
  if (request->isListJobs() && request->getListJobs() != 0)
    return client->send(unfinished_jobs(caller, request->getListJobs()));
  StoreActor::Ask ask{request, caller, {}, [this, client](const Frame& answer, const std::string& owner) {
                        answer->isStoredJob() ? retry(client, answer, owner) : client->send(answer);
                      }};
  if (request->isListJobs()) {
    for (const auto& [id, job] : jobs_) {
      if (!caller.may_see(job.user)) continue;
      ask.live.push_back(job.final_status ? job.final_status : encode(core_.find(id)->outline()));
    }
    return archive_.ask(std::move(ask));
  }
  const auto id = job_asked_about(request);
  const auto job = jobs_.find(id);
  if (request->isPrinted()) {
    if (job != jobs_.end() && job->second.attached == client)
      drive_([&](Commands& out) { core_.on_delivered(id, out); });
    return;
  }
  if (job != jobs_.end()) caller.require_right_to(id, job->second.user);
  if (job == jobs_.end() || request->isReadPage() || (request->isRetry() && job->second.final_status)) {
    if (job != jobs_.end()) ask.live.push_back(status_of(id));
    return archive_.ask(std::move(ask));
  }
  if (request->isGetTimeline()) {
    ask.live.push_back(live_timeline_of(id));
    return archive_.ask(std::move(ask));
  }
  if (request->isGetStatus()) return client->send(status_of(id));
  if (request->isExplain()) return client->send(protocol::encode_explanation(arenas_, core_.explain(id)));
  if (request->isRetry()) fail(Fault::invalid, "job {} has not ended", raw(id));
  if (request->isReattach() && orphans_.erase(id) != 0) {
    attach(client, id);
    return drive_(
        [&](Commands& out) { core_.resume_printing(id, protocol::decode(request->getReattach()), out); });
  }
  if (request->isReattach() && job->second.attached) {
    // The old link has broken without the scheduler's noticing, and what was on its way is lost.
    const Error broken(Fault::unreachable, "the link between the scheduler and the job's client broke");
    drive_([&](Commands& out) { core_.fail(id, broken, out); });
  }
  if (client != job->second.attached) {
    job->second.waiting.push_back(client);
    interests_.emplace(client, id);
  }
  if (request->isCancel()) drive_([&](Commands& out) { core_.cancel(id, out); });
}

void JobDesk::on_client_gone(const LinkPtr& client) {
  while (const auto interest = interests_.extract(client)) {
    const auto job = jobs_.find(interest.mapped());
    if (job == jobs_.end()) continue;
    std::erase(job->second.waiting, client);
    if (job->second.attached == client) drive_([&](Commands& out) { core_.cancel(interest.mapped(), out); });
  }
}

void JobDesk::on_log(const Frame& frame) {
  const auto found = jobs_.find(JobId{frame->getLog().getJob()});
  if (found == jobs_.end()) return;
  auto& [id, job] = *found;
  if (archive_.keeps()) store_log(job, frame->getLog());
  if (!job.attached) return;
  const bool behind = job.attached->backlog_bytes() > log_window_bytes;
  if (!behind) job.attached->send(frame);
  if (!std::exchange(job.logs_dropped, behind) && behind) {
    job.attached->send(protocol::encode_notice(
        arenas_, id, "\nshoal: standard error is read too slowly; some is left out\n"));
  }
}

void JobDesk::store_log(Job& job, msg::Log::Reader log) {
  if (job.log_bytes > max_stored_log_bytes) return;
  store::LogChunk chunk{log.getStage(), log.getTask(), log.getAttempt(), std::string(view(log.getText()))};
  job.log_bytes += chunk.bytes.size();
  if (job.log_bytes > max_stored_log_bytes) {
    chunk.bytes +=
        fmt::format("\nshoal: a job's logs past {} are dropped\n", format_size(max_stored_log_bytes));
  }
  archive_.add(store::AppendLog{JobId{log.getJob()}, std::move(chunk)});
}

void JobDesk::print(JobId id, const Frame& fetched) {
  auto& job = jobs_.at(id);
  const auto resume = [this, id] { drive_([&](Commands& out) { core_.on_printed(id, out); }); };
  if (job.attached) {
    job.attached->send(protocol::encode_printed(arenas_, id, core_.find(id)->print_position()));
    job.attached->send(fetched);
    return job.attached->backlog_bytes() > output_window_bytes ? job.attached->when_drained(resume)
                                                               : resume();
  }
  store::AppendOutput change{id};
  for (const auto piece : fetched.attachment().pieces) change.bytes += piece;
  const auto before = std::exchange(job.output_bytes, job.output_bytes + change.bytes.size());
  archive_.add(std::move(change));
  if (job.output_bytes > max_stored_output_bytes) {
    const Error error(Fault::failed,
                      fmt::format("a submitted job may print at most {}; give its last stage an `output`",
                                  format_size(max_stored_output_bytes)));
    return drive_([&](Commands& out) { core_.fail(id, error, out); });
  }
  before / output_window_bytes == job.output_bytes / output_window_bytes ? resume() : archive_.soon(resume);
}

void JobDesk::on_ended(const scheduler::JobStatus& status) {
  const auto id = status.id;
  const auto frame = jobs_.at(id).final_status = encode(status);
  // Later lines hold a task's standard error, which is for the job's owner.
  const std::string_view cause = status.failure ? status.failure->what() : "it succeeded";
  log::info("job {} has ended: {}", raw(id), cause.substr(0, cause.find('\n')));
  const auto time = std::chrono::system_clock::now();
  archive_.add(store::FinishJob{id, std::string(frame.bytes()), time, status.failure.has_value()});
  // It walks the whole history, so it is not done for every job.
  if (time >= next_prune_) {
    next_prune_ = time + prune_period;
    archive_.add(store::Prune{kept_jobs, time - kept_time});
  }
  archive_.soon([this, id, frame] {
    for (const auto& client : jobs_.at(id).waiting) client->send(frame);
    // With no store, this is all that can answer a request that crossed the job's end.
    if (archive_.keeps()) forget(id);
  });
}

Frame JobDesk::encode(const scheduler::JobStatus& status) const {
  const Duration submitted{definition(status.id).getSubmittedUnixNanoseconds()};
  return protocol::encode(arenas_, status, submitted, unix_now() - submitted);
}

Frame JobDesk::status_of(JobId job) const {
  const auto* run = core_.find(job);
  return run == nullptr ? jobs_.at(job).final_status : encode(run->status());
}

Frame JobDesk::live_timeline_of(JobId job) const {
  const auto* run = core_.find(job);
  return protocol::encode_live_timeline(
      arenas_, status_of(job), run == nullptr ? std::vector<scheduler::OpenLease>{} : run->open_leases());
}

Frame JobDesk::unfinished_jobs(const Caller& caller, std::size_t most) const {
  most = std::min(most, max_jobs_listed_whole);
  std::vector<JobId> running;
  std::vector<JobId> queued;
  for (const auto& [id, job] : jobs_) {
    if (running.size() == most) break;
    const auto* run = caller.may_see(job.user) ? core_.find(id) : nullptr;
    if (run != nullptr) (run->state() == scheduler::JobState::running ? running : queued).push_back(id);
  }
  std::vector<Frame> statuses;
  for (const auto* ids : {&running, &queued}) {
    for (const JobId id : std::span(*ids).first(std::min(ids->size(), most - statuses.size())))
      statuses.push_back(status_of(id));
  }
  return protocol::encode_whole_jobs(arenas_, statuses);
}

}  // namespace shoal::actors
