#include "base/error.hpp"
#include "groups/team.hpp"
#include "shoal/group.hpp"

namespace shoal {
namespace {

groups::Schedule& require_call(const std::unique_ptr<groups::Schedule>& schedule) {
  if (!schedule) fail(Fault::invalid, "this request or loan is empty, or has been released");
  return *schedule;
}

void finish_call(groups::Schedule& schedule) {
  if (schedule.paused()) schedule.resume();
  schedule.wait();
}

}  // namespace

Request::Request() = default;
Request::Request(std::unique_ptr<groups::Schedule> schedule) : schedule_(std::move(schedule)) {}
Request::Request(Request&& other) noexcept = default;

Request& Request::operator=(Request&& other) noexcept {
  const Request replaced(std::exchange(schedule_, std::move(other.schedule_)));
  return *this;
}

Request::~Request() {
  if (!schedule_ || schedule_->idle()) return;
  auto& engine = *schedule_->team().engine;
  try {
    // The other ranks may never do their part, and the call's memory is about to go.
    if (std::uncaught_exceptions() > 0 && schedule_->needs_others()) {
      fail(Fault::failed, "an exception cut short its {}", groups::describe(schedule_->signature()));
    }
    finish_call(*schedule_);
  } catch (...) {
    // The group's next call throws it.
    engine.end(std::current_exception());
  }
}

void Request::start() { require_call(schedule_).start(); }

Receipt Request::wait() {
  require_call(schedule_).wait();
  return schedule_->receipt();
}

bool Request::test() { return require_call(schedule_).test(); }

std::size_t Loan::parts() const { return request_.schedule_ ? request_.schedule_->parts() : 0; }

std::span<const char> Loan::bytes(std::size_t part) const {
  if (part >= parts())
    fail(Fault::invalid, "there is no part {} among the {} that are borrowed", part, parts());
  return request_.schedule_->part(part);
}

Receipt Loan::receipt() const { return require_call(request_.schedule_).receipt(); }

void Loan::release() {
  if (const auto schedule = std::move(request_.schedule_)) finish_call(*schedule);
}

}  // namespace shoal
