#include "cli/attached_job.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/interrupts.hpp"
#include "cli/job_status.hpp"
#include "cli/payloads.hpp"
#include "cli/print.hpp"

namespace shoal::cli {
namespace {

constexpr auto progress_period = std::chrono::milliseconds(200);
constexpr auto prompt_start = std::chrono::milliseconds(20);
constexpr auto reason_period = std::chrono::seconds(1);

}  // namespace

AttachedJob::AttachedJob(Client& client, std::uint64_t id, int interrupt_fd, bool may_wait_for_workers,
                         ResultFilter filter)
    : client_(client),
      id_(id),
      interrupt_fd_(interrupt_fd),
      awaits_reason_(may_wait_for_workers),
      filter_(std::move(filter)) {
  plan_next_question();
}

blocks::Frame AttachedJob::follow(std::function<void()> check_meanwhile) {
  check_meanwhile_ = std::move(check_meanwhile);
  if (check_meanwhile_) next_question_ = started_ + prompt_start;
  for (bool again = false;; again = true) {
    try {
      if (again) reattach();
      return follow_link();
    } catch (const LinkBroken& broken) {
      if (cancelled_) throw;
      progress_.erase();
      progress_.end_log_line();
      client_.reconnect(broken);
    }
  }
}

void AttachedJob::reattach() {
  announced_ = {};
  client_.send([&](msg::Message::Builder out) {
    if (delivered_) return out.setReattach(delivered_->getPrinted());
    out.initReattach().setJob(id_);
  });
  plan_next_question();
}

blocks::Frame AttachedJob::follow_link() {
  for (;;) {
    if (!cancelled_ && (interrupted() || write_error_)) cancel();
    if (next_question_ && *next_question_ <= std::chrono::steady_clock::now()) ask_status();
    if (!client_.await_frame(next_question_, cancelled_ ? -1 : interrupt_fd_)) continue;

    auto frame = client_.receive();
    if (frame->isLog()) {
      progress_.print_log(view(frame->getLog().getText()));
    } else if (frame->isPrinted()) {
      announced_ = frame;
    } else if (frame->isFetched()) {
      on_results(frame.attachment());
      if (!announced_) continue;
      delivered_ = std::exchange(announced_, {});
      client_.send([&](msg::Message::Builder out) { out.setPrinted(delivered_->getPrinted()); });
    } else if (frame->isJobStatus()) {
      if (has_ended(frame->getJobStatus())) {
        progress_.erase();
        return frame;
      }
      on_status(frame->getJobStatus());
    }
  }
}

void AttachedJob::conclude(msg::JobStatus::Reader final_status) {
  const auto state = final_status.getState();
  const bool succeeded = state == msg::JobStatus::State::SUCCEEDED;
  if (!succeeded) progress_.end_log_line();
  if (write_error_ && state != msg::JobStatus::State::FAILED) {
    try {
      std::rethrow_exception(write_error_);
    } catch (const OutputClosed&) {
      if (succeeded) return;
      throw;
    }
  }
  require_success(final_status);
  if (filter_) print(filter_({}, true));
  if (interrupted()) fail(Fault::failed, "interrupted; the job had succeeded, but may not have printed all");
}

void AttachedJob::cancel() {
  cancelled_ = true;
  client_.send([&](msg::Message::Builder out) { out.setCancel(id_); });
}

void AttachedJob::ask_status() {
  next_question_.reset();
  client_.send([&](msg::Message::Builder out) { out.setGetStatus(id_); });
}

void AttachedJob::on_status(msg::JobStatus::Reader status) {
  const auto check = std::exchange(check_meanwhile_, {});
  if (check && status.getState() == msg::JobStatus::State::QUEUED) check();
  const auto reason = view(status.getWaiting());
  if (awaits_reason_ && !reason.empty() && std::chrono::steady_clock::now() - started_ >= reason_period) {
    awaits_reason_ = false;
    progress_.end_log_line();
    progress_.print_log(fmt::format("job {} is waiting: {}\n", id_, printable(reason)));
  }
  progress_.draw(status);
  plan_next_question();
}

void AttachedJob::on_results(const blocks::Attachment& results) {
  if (write_error_) return;
  auto payloads = payloads_of(results.pieces);
  if (payloads.empty()) return;
  std::string filtered;
  if (filter_) {
    for (const auto payload : payloads) filtered += filter_(payload, false);
    payloads = {filtered};
  }
  try {
    progress_.print_results(payloads);
  } catch (const Error&) {
    write_error_ = std::current_exception();
  }
}

void AttachedJob::plan_next_question() {
  if (progress_.enabled()) {
    next_question_ = std::chrono::steady_clock::now() + progress_period;
  } else if (awaits_reason_) {
    next_question_ = std::chrono::steady_clock::now() + reason_period;
  }
}

}  // namespace shoal::cli
