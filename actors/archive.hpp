#pragma once

#include "actors/store_actor.hpp"
#include "metrics/store_figures.hpp"

namespace shoal::actors {

/// The scheduler's side of its store. It gathers changes into group commits, one at a time, and calls back on
/// the loop. An embedded scheduler has no store, and keeps nothing.
class Archive {
 public:
  /// `flush_at` asks for a call of `flush`.
  Archive(Runtime& runtime, std::optional<Address<StoreActor::Message>> store,
          std::function<void(Time)> flush_at)
      : runtime_(runtime), store_(std::move(store)), flush_at_(std::move(flush_at)) {}

  [[nodiscard]] bool keeps() const { return store_.has_value(); }

  void add(store::Change change);
  /// Calls `action` once all changes so far are durable. `soon` hurries that; `later` waits for a sync to
  /// share.
  void soon(std::function<void()> action);
  void later(std::function<void()> action);
  /// The answer reflects all changes so far.
  void ask(StoreActor::Ask ask);

  /// Numbers the group commit that changes now go into.
  [[nodiscard]] std::uint64_t next_commit() const { return commits_; }
  void flush();

  /// All but the size.
  [[nodiscard]] const metrics::StoreFigures& figures() const { return figures_; }

 private:
  void schedule();

  Runtime& runtime_;
  std::optional<Address<StoreActor::Message>> store_;
  std::function<void(Time)> flush_at_;
  store::Batch batch_;
  std::vector<std::function<void()>> actions_;
  std::optional<Time> due_;
  std::uint64_t commits_ = 0;
  bool writing_ = false;
  metrics::StoreFigures figures_;
};

}  // namespace shoal::actors
