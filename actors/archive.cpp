#include "actors/archive.hpp"

#include "base/error.hpp"

namespace shoal::actors {
namespace {

/// Workers keep their reports meanwhile, so nothing is at risk.
constexpr Duration gathering_time = std::chrono::milliseconds(100);

}  // namespace

void Archive::add(store::Change change) {
  if (!store_) return;
  batch_.push_back(std::move(change));
  ++figures_.backlog;
  schedule();
}

void Archive::later(std::function<void()> action) {
  if (!store_) {
    ++commits_;
    return runtime_.defer(std::move(action));
  }
  actions_.push_back(std::move(action));
  schedule();
}

void Archive::soon(std::function<void()> action) {
  later(std::move(action));
  if (!store_) return;
  due_ = Time::min();
  // Not at once, so that all changes of one event are stored together.
  runtime_.defer([this] { flush(); });
}

void Archive::ask(StoreActor::Ask ask) {
  if (!store_) fail(Fault::invalid, "an embedded cluster keeps no history");
  soon([this, ask = std::move(ask)] { store_->send(ask); });
}

void Archive::schedule() {
  if (!due_) flush_at_(*(due_ = runtime_.now() + gathering_time));
}

void Archive::flush() {
  if (writing_ || !due_) return;
  if (*due_ > runtime_.now()) return flush_at_(*due_);
  due_.reset();
  writing_ = true;
  ++commits_;
  auto done = [this, actions = std::exchange(actions_, {}), changes = batch_.size(), start = runtime_.now()] {
    writing_ = false;
    // With no change, it only keeps the actions in their turn.
    if (changes != 0) figures_.commits.add(runtime_.now() - start);
    figures_.changes_stored += changes;
    figures_.backlog -= changes;
    for (const auto& action : actions) action();
    flush();
  };
  store_->send(StoreActor::Write{std::exchange(batch_, {}), std::move(done)});
}

}  // namespace shoal::actors
