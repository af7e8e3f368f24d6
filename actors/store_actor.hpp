#pragma once

#include "actors/link.hpp"
#include "store/store.hpp"

namespace shoal::actors {

/// Who has made a request.
struct Caller {
  std::string name;
  bool is_admin = false;

  [[nodiscard]] bool may_see(const std::string& owner) const { return is_admin || owner == name; }
  /// Throws an `unreachable` error unless the job is the caller's to see and control.
  void require_right_to(JobId job, const std::string& owner) const;
};

/// Does the scheduler's waiting for SQLite: stores batches, and answers questions about the past. Replies
/// come as calls on the loop.
class StoreActor {
 public:
  struct Write {
    store::Batch batch;
    std::function<void()> done;
  };
  /// A client's request about a job that has ended, about any job's logs, output or timeline, or for the list
  /// of jobs.
  struct Ask {
    Frame request;
    Caller caller;
    /// The statuses of those jobs that have not ended, as far as the request concerns them. For a timeline,
    /// what `protocol::encode_live_timeline` gives.
    std::vector<Frame> live;
    /// A `retry` is answered by the `storedJob`.
    std::function<void(const Frame&, const std::string& owner)> reply;
  };
  using Message = std::variant<Write, Ask>;

  StoreActor(Runtime& runtime, const Address<Message>& /*self*/, std::unique_ptr<store::Store> store)
      : runtime_(runtime), store_(std::move(store)) {}

  void on(Write write);
  void on(Ask ask);

 private:
  Frame list_jobs(const Caller& caller, const std::vector<Frame>& live);
  Frame timeline_from_journal(JobId job, msg::Timeline::Reader live = {});
  Frame live_timeline(JobId job, msg::Timeline::Reader live);
  Frame finished_timeline(const store::FinishedJob& job);
  Frame read_page(msg::ReadPage::Reader request, bool live);
  /// Throws for a job that is unknown or another's.
  store::FinishedJob find(const Caller& caller, JobId job);
  Frame answer_about(const store::FinishedJob& job, const Frame& request);

  Runtime& runtime_;
  std::unique_ptr<store::Store> store_;
};

/// The job that a client's request is about.
JobId job_asked_about(const Frame& request);
[[noreturn]] void refuse_unknown_request();

}  // namespace shoal::actors
