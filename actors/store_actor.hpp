#pragma once

#include "actors/link.hpp"
#include "store/store.hpp"

namespace shoal::actors {

/// Does the scheduler's waiting for SQLite: stores batches, and answers questions about the past. Replies
/// come as calls on the loop.
class StoreActor {
 public:
  struct Write {
    store::Batch batch;
    std::function<void()> done;
  };
  /// A client's request about a job that has ended, about any job's logs or output, or for the list of jobs.
  struct Ask {
    Frame request;
    /// The statuses of those jobs that have not ended, as far as the request concerns them.
    std::vector<Frame> live;
    std::function<void(Frame)> reply;
  };
  using Message = std::variant<Write, Ask>;

  StoreActor(Runtime& runtime, const Address<Message>& /*self*/, std::unique_ptr<store::Store> store)
      : runtime_(runtime), store_(std::move(store)) {}

  void on(Write write);
  void on(Ask ask);

 private:
  Frame list_jobs(std::vector<Frame> live);
  Frame read_page(msg::ReadPage::Reader request, bool live);
  Frame status_of(JobId job);

  Runtime& runtime_;
  std::unique_ptr<store::Store> store_;
};

/// The job that a client's request is about.
JobId job_asked_about(const Frame& request);

}  // namespace shoal::actors
