#pragma once

#include "actors/runtime.hpp"
#include "blocks/block_store.hpp"

namespace shoal::actors {

/// Moves blocks between the pools and their spill files, so that the loop never waits for the disk.
class DiskActor {
 public:
  struct Copy {
    std::vector<blocks::DiskCopy> copies;
    void (blocks::DiskCopy::*direction)() const;
    /// Is called on the loop, with what went wrong if anything did.
    std::function<void(const std::optional<Error>&)> done;
  };
  using Message = std::variant<Copy>;

  DiskActor(Runtime& runtime, const Address<Message>& /*self*/) : runtime_(runtime) {}

  void on(Copy request) {
    std::optional<Error> failure;
    try {
      for (const auto& copy : std::exchange(request.copies, {})) (copy.*request.direction)();
    } catch (const Error& error) {
      failure = error;
    }
    runtime_.defer([done = std::move(request.done), failure] { done(failure); });
  }

 private:
  Runtime& runtime_;
};

}  // namespace shoal::actors
